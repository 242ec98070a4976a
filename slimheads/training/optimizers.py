"""Which optimiser updates which variable."""

from collections.abc import Mapping
from typing import Any

from slimheads.core.settings import Recipe
from slimheads.support.tf import Tensor, tf

# Rates as multiples of the recipe's.
_MUON_RATE, _PRETRAINED_RATE = 3.0, 0.15
_SPARSE_RATE = 1.0  # Absolute, at the schedule's peak.


class Muon(tf.train.Optimizer):
    """Nesterov momentum whose update is made roughly orthogonal, so that every direction of a kernel learns alike.

    The method and its polynomial are Keller Jordan's (kellerjordan.github.io/posts/muon).
    """

    def __init__(self, rate: Tensor, weight_decay: Tensor) -> None:
        super().__init__(use_locking=False, name="Muon")
        self._rate, self._weight_decay = rate, weight_decay

    def _create_slots(self, variables: list[Any]) -> None:
        for variable in variables:
            self._zeros_slot(variable, "momentum", self._name)

    def _resource_apply_dense(self, gradient: Tensor, variable: Any) -> Tensor:
        slot = self.get_slot(variable, "momentum")
        momentum = slot.assign(0.85 * slot + gradient)
        width = int(variable.shape[-1])
        update = tf.reshape(gradient + 0.85 * momentum, [-1, width])
        update *= tf.rsqrt(tf.reduce_sum(update * update) + 1e-20)
        for _ in range(3):
            gram = tf.matmul(update, update, transpose_a=True)
            update = tf.matmul(update, 3.4445 * tf.eye(width) - 4.775 * gram + 2.0315 * tf.matmul(gram, gram))
        return variable.assign_sub(self._rate * (tf.reshape(update, variable.shape) + self._weight_decay * variable))


class Optimizers:
    """Made once, outside the replicas; `minimise` is called in each. `groups` is a network's `parameter_groups`."""

    def __init__(
        self, groups: Mapping[str, tuple[str, ...]], recipe: Recipe, rate: Tensor, weight_decay: Tensor
    ) -> None:
        self._groups = groups
        self._decay = rate * weight_decay
        self._uses_muon = recipe.optimizer == "muon"
        self._by_role = {
            "plain": _optimizer(recipe.optimizer, rate),
            "pretrained": _optimizer(recipe.optimizer, rate * _PRETRAINED_RATE),
            "decayed": _optimizer(recipe.optimizer, rate),
            "kernel": Muon(rate * _MUON_RATE, weight_decay),
            # Adagrad touches only the rows in the batch, and gives rare n-grams the larger steps that they need.
            "sparse": tf.train.AdagradOptimizer(rate * (_SPARSE_RATE / recipe.learning_rate), 1e-5),
            # With so high a start, rare n-grams take no larger steps than their weights already give them.
            "ngrams": tf.train.AdagradOptimizer(rate * recipe.ngram_rate, 1e-3),
        }

    def minimise(self, loss: Tensor) -> Any:
        """The op that updates every trainable variable once, from the sum of all replicas' gradients."""
        variables = [variable for variable in tf.trainable_variables() if self._role(variable) != "fixed"]
        groups: dict[str, list[tuple[Tensor, Any]]] = {}
        for gradient, variable in zip(tf.gradients(loss, variables), variables, strict=True):
            role = self._role(variable)
            # Adam's sparse update still visits every row, more slowly than its dense one.
            kept = gradient if role in ("sparse", "ngrams") else tf.convert_to_tensor(gradient)
            groups.setdefault(role, []).append((kept, variable))
        with tf.name_scope("updates"):
            updates = {role: self._by_role[role].apply_gradients(pairs) for role, pairs in groups.items()}
            with tf.control_dependencies([updates["decayed"]] if "decayed" in updates else []):
                decays = [variable.assign_sub(self._decay * variable) for _, variable in groups.get("decayed", ())]
            return tf.group([*updates.values(), *decays])

    def _role(self, variable: Any) -> str:
        for role, scopes in self._groups.items():
            if variable.name.startswith(scopes):
                return role
        # The first kernel, which sees only the colour channels, gains nothing from Muon.
        is_inner_kernel = variable.shape.rank == 4 and variable.shape[2] > 4
        return "kernel" if self._uses_muon and is_inner_kernel else "plain"


def _optimizer(name: str, rate: Tensor) -> Any:
    if name == "momentum":
        return tf.train.MomentumOptimizer(rate, 0.9)
    if name == "sgd":
        return tf.train.GradientDescentOptimizer(rate)
    return tf.train.AdamOptimizer(rate, beta2=0.99 if name == "muon" else 0.999)
