"""One class for each question: heads under the masked softmax loss, and the router."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from slimheads.core.settings import Recipe
from slimheads.core.statistics import effective_count, interval
from slimheads.core.task import MISSING, tensor_names
from slimheads.core.watcher import Watcher
from slimheads.data.shards import Batch
from slimheads.inference.description import FOLDS_FILE, Description
from slimheads.kinds.classes import scoring
from slimheads.kinds.classes.calibration import fit_temperature, fit_trunk_temperature
from slimheads.kinds.classes.model import HEAT_MAP, LINEAR, ROUTER, TRUNK, Model
from slimheads.kinds.classes.scoring import Tally
from slimheads.kinds.classes.summaries import mistakes
from slimheads.modeling.network import NamedAxes, Values
from slimheads.modeling.objective import ClassCounts, HeldOut, Measurements, Objective, Tensors
from slimheads.modeling.runs import Run
from slimheads.support.stored import npz_bytes
from slimheads.support.tf import Tensor, tf

_KEPT_PROBABILITIES = 2_000_000


class Classes(Objective):
    def model(self, is_training: bool = False, folded: bool = False) -> Model:
        return Model(
            is_training,
            self.task.sizes,
            exclusive=self.task.exclusive,
            architecture=self.architecture,
            folded=folded,
            temperatures=self.temperatures,
        )

    def predict(self, frozen_features: Tensor, is_training: bool, folded: bool = False) -> Tensors:
        with_heat_map = len(self.task.input.shape) == 3 and not is_training
        return self.model(is_training, folded).predict_from(frozen_features, with_heat_map)

    def loss(self, prediction: Tensors, labels: Tensor, recipe: Recipe, counts: ClassCounts) -> Tensor:
        return self.model(is_training=True).loss(
            prediction,
            labels,
            head_weights=self.head_weights(recipe, counts),
            class_weights=self.class_weights(recipe, counts),
            label_smoothing=recipe.label_smoothing,
        )

    def head_weights(self, recipe: Recipe, counts: ClassCounts) -> dict[str, float]:
        weights = dict.fromkeys(self.task.sizes, 1.0)
        if self.task.exclusive and self.architecture.router:
            # Weighted by their shares, the heads' and the router's losses add up to the final answer's cross-entropy.
            total = sum(map(sum, counts))
            weights = {name: sum(row) / total for name, row in zip(weights, counts, strict=True)}
        for name, weight in recipe.head_weights:
            weights[name] *= weight
        return weights

    def class_weights(self, recipe: Recipe, counts: ClassCounts) -> dict[str, Any]:
        """By head, a weight for each class; empty if all are 1."""
        if not (recipe.balance_classes or recipe.class_weights):
            return {}
        given, weights = dict(recipe.class_weights), {}
        for head, row in zip(self.task.heads, counts, strict=True):
            weights[head.name] = np.array([given.get(name, 1.0) for name in head.classes])
            if recipe.balance_classes:
                rivals = np.concatenate(counts) if self.task.exclusive else np.array(row)
                weights[head.name] *= rivals.sum() / max(np.count_nonzero(rivals), 1) / np.clip(row, 1, None)
        return weights

    def outputs(self, prediction: Tensors) -> Tensors:
        model = self.model()
        heads = model.postprocess(prediction)
        outputs = {tensor: heads[head] for head, tensor in tensor_names(self.task.sizes).items()}
        if self.task.exclusive:
            with tf.name_scope("answer"):
                outputs["probabilities"] = model.probabilities(heads)
                outputs["classes"] = likeliest(outputs["probabilities"])
        if HEAT_MAP in prediction:
            outputs.setdefault("heat_map", prediction[HEAT_MAP])  # A head of that name keeps its tensor.
        return outputs

    def measures(self, prediction: Tensors, labels: Tensor) -> dict[str, Any]:
        model = self.model()
        return {
            "labels": tf.identity(labels),
            "losses": model.losses(model.logits(prediction), labels),
            "probabilities": model.probabilities(model.postprocess(prediction)),
        }

    def score(self, batches: Iterable[dict[str, Any]], recipe: Recipe, counts: ClassCounts) -> Measurements:
        heads = list(self.task.sizes)
        tally, loss_sums = Tally.empty(self.task), dict.fromkeys([*heads, ROUTER], 0.0)
        examples, first = 0, []
        for batch in batches:
            own = Tally.of(self.task, batch["probabilities"], batch["labels"])
            tally += own
            sizes = {**dict(zip(heads, own.labelled, strict=True)), ROUTER: len(batch["labels"])}
            for name, loss in batch["losses"].items():
                loss_sums[name] += float(loss * sizes[name])
            if examples * len(self.task.classes) < _KEPT_PROBABILITIES:
                first.append(batch)
            examples += len(batch["labels"])
        losses = {head: loss_sums[head] / count for head, count in zip(heads, tally.labelled, strict=True) if count}
        weights = self.head_weights(recipe, counts)
        curves = {
            "loss": sum(weights[head] * loss for head, loss in losses.items()) + loss_sums[ROUTER] / examples,
            "accuracy": tally.accuracy_with_nones,
            "balanced_accuracy": tally.balanced_accuracy,
            **{f"loss/{head}": loss for head, loss in losses.items()},
            **{f"accuracy/{head}": accuracy for head, accuracy in tally.by_head.items()},
        }
        probabilities = np.concatenate([batch["probabilities"] for batch in first])
        labels = np.concatenate([batch["labels"] for batch in first])
        return Measurements(tally.accuracy_with_nones, tally.merit, curves, probabilities, labels)

    def uncalibrated(self, prediction: Tensors) -> Tensors:
        model = self.model()
        return prediction if model.linear_path and model.linear_path.fits_weight else model.logits(prediction)

    def probabilities(self, uncalibrated: Values) -> np.ndarray:
        model = self.model()
        return _computed(lambda prediction: model.probabilities(model.postprocess(prediction)), uncalibrated)

    def calibrate(self, uncalibrated: Values, labels: np.ndarray) -> dict[str, float]:
        """One temperature for each head and the router; and for the trunk, where its share is fitted."""
        targets, temperatures = dict(zip(self.task.sizes, labels.T, strict=True)), {}
        if LINEAR in uncalibrated and (path := self.model().linear_path):
            own, linear = _computed(self.model().paths, uncalibrated)
            heads = [(path.trunk_weight * own[name], linear[name], truths) for name, truths in targets.items()]
            temperatures[TRUNK] = fit_trunk_temperature(heads)
            uncalibrated = _computed(replace(self, temperatures=temperatures).model().logits, uncalibrated)
        if not self.architecture.router:
            return temperatures
        if ROUTER in uncalibrated:
            labelled = labels != MISSING
            none = len(targets) if self.architecture.none else MISSING
            targets[ROUTER] = np.where(labelled.any(axis=1), labelled.argmax(axis=1), none)
        return temperatures | {name: fit_temperature(uncalibrated[name], truths) for name, truths in targets.items()}

    def disagreement(self, expected: Values, got: Values) -> float:
        """In probability. The logarithm of a tiny one may differ far more without harm."""
        as_probabilities = np.exp if self.architecture.router else lambda logits: special.softmax(logits, axis=1)
        heads = set(tensor_names(self.task.sizes).values())
        differences = []
        for name, value in expected.items():
            if name in heads:
                differences.append(np.abs(as_probabilities(got[name]) - as_probabilities(value)).max())
            elif name == "classes":  # By its probability, since a tie may go either way.
                chosen = expected["probabilities"][np.arange(len(value)), got[name]]
                differences.append((expected["probabilities"].max(axis=1) - chosen).max())
            elif name != "heat_map":  # It is only looked at.
                differences.append(np.abs(got[name] - value).max())
        return float(np.max(differences))

    def named_axes(self) -> NamedAxes:
        model, scopes = self.model(), tensor_names(self.task.sizes)
        columns = {head.name: [(head.name, name) for name in head.classes] for head in self.task.heads}
        routes = [*self.task.sizes, None][: model.routes]  # None stands for "none of them".
        axes: NamedAxes = {}
        for kind in ("weights", "biases"):
            axes |= {f"heads/{scopes[head]}/{kind}": {-1: keys} for head, keys in columns.items()}
            axes |= {f"router/hidden/{kind}": {}, f"router/logits/{kind}": {-1: routes}}
        if model.linear_path:
            every_column = [key for keys in columns.values() for key in keys]
            axes[model.linear_path.output_variable(self.architecture)] = {-1: [*every_column, *routes]}
        return axes

    def chance(self, counts: ClassCounts, total: int) -> float:
        if self.task.exclusive:
            classes = [count for row in counts for count in row]
            return max(*classes, total - sum(classes)) / total
        return float(np.mean([max(row) / sum(row) for row in counts if sum(row)]))

    def summaries(self, measured: Measurements, examples: Batch) -> list[Any]:
        return mistakes(self.task, measured, examples)

    def settle(
        self, run: Run, description: Description, held_out: HeldOut | None, options: Any, watcher: Watcher
    ) -> tuple[Description, dict[str, bytes]]:
        """A cross-validated model also gets its figures, and its out-of-fold answers for `evaluate`."""
        description, files = super().settle(run, description, held_out, options, watcher)
        if not (held_out and run.recipe.folds):
            return description, files
        task, labels = self.task, held_out.labels
        probabilities = replace(self, temperatures=description.temperatures).probabilities(held_out.uncalibrated)
        tally = Tally.of(task, probabilities, labels)
        figures = {
            "folds": run.recipe.folds,
            "count": len(labels),
            "accuracy": tally.accuracy,
            "interval": interval(tally.accuracy, effective_count(held_out.groups)),
            "balanced_accuracy": tally.balanced_accuracy,
        }
        arrays = {"truths": task.truths(labels), "groups": held_out.groups}
        arrays["answers"], arrays["confidences"] = scoring.answers(task, probabilities)
        arrays["rivals"], arrays["doubts"] = scoring.doubts(task, probabilities, labels)
        return replace(description, cross_validation=figures), {FOLDS_FILE: npz_bytes(arrays)}


def likeliest(probabilities: Tensor) -> Tensor:
    """By way of `[N, 1]`, because OpenCV 4.14 leaves a one-dimensional ArgMax unwritten."""
    rows = tf.reshape(probabilities, [-1, 1, int(probabilities.shape[1])])
    return tf.reshape(tf.argmax(rows, axis=2, output_type=tf.int32), [-1])


def _computed(build: Callable[[Tensors], Any], values: Values) -> Any:
    """What some of the model's last layers make of arrays."""
    with tf.Graph().as_default(), tf.Session() as session:
        return session.run(build({name: tf.constant(value) for name, value in values.items()}))
