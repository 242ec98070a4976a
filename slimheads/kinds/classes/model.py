"""One trunk, several heads, the masked softmax loss and the router."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from slimheads.core.settings import Architecture
from slimheads.core.task import MISSING, tensor_names
from slimheads.kinds.classes import locations
from slimheads.modeling.layers import global_pool
from slimheads.modeling.network import network_named
from slimheads.modeling.trunk import Trunk, shared_scope
from slimheads.modeling.variables import sum_over_replicas
from slimheads.support.tf import Tensor, slim, tf

# A prediction holds each head's logits under its name, and these beside them.
ROUTER, LINEAR, HEAT_MAP = "/router", "/linear", "/heat_map"
TRUNK = "/trunk"  # Among the temperatures: that of the trunk's logits, where a linear path's are added to them.
Tensors = dict[str, Tensor]


class BaseModel(ABC):
    """The tensor contract: `postprocess(predict(preprocess(inputs)))`."""

    def __init__(self, is_training: bool, num_classes_dict: Mapping[str, int]) -> None:
        if not num_classes_dict or min(num_classes_dict.values()) < 1:
            raise ValueError(f"num_classes_dict needs a head, and a class in each head; got {num_classes_dict}")
        self.is_training = is_training
        self.num_classes_dict = dict(num_classes_dict)

    @abstractmethod
    def preprocess(self, inputs: Tensor) -> Tensor:
        """Images `[N, height, width, channels]` from 0 to 255, or int32 token ids `[N, length]` -> network input."""

    @abstractmethod
    def predict(self, preprocessed: Tensor) -> Tensors:
        """Raw logits `[N, classes]` by head."""

    @abstractmethod
    def postprocess(self, prediction: Tensors) -> Tensors:
        """The outputs that are exported, `[N, classes]` by head."""

    @abstractmethod
    def loss(self, prediction: Tensors, labels: Tensor) -> Tensor:
        """A scalar. `labels` is int `[N, heads]` with -1 for none, or `[N]` counting through all heads' classes."""

    @abstractmethod
    def accuracy(self, outputs: Tensors, labels: Tensor) -> Tensor:
        """A scalar, from `postprocess`'s outputs. The label never chooses the head."""


class Model(BaseModel):
    """A classifier. Models built in one graph share their variables.

    Args:
        is_training: Whether dropout is on, and batch norm uses and tracks the batch's statistics.
        num_classes_dict: Each head's name and number of classes.
        exclusive: Whether an input belongs to one head. If not, each head answers for every input.
        architecture: The network and its settings.
        folded: Builds the layers for `layers.fold`'s values.
        temperatures: By head, ROUTER or TRUNK; they calibrate `postprocess`'s outputs.
        **fields: Fields of `Architecture`, such as `network="vgg6"` or `router=False`.
    """

    def __init__(
        self,
        is_training: bool,
        num_classes_dict: Mapping[str, int],
        *,
        exclusive: bool = True,
        architecture: Architecture | None = None,
        folded: bool = False,
        temperatures: Mapping[str, float] | None = None,
        **fields: Any,
    ) -> None:
        super().__init__(is_training, num_classes_dict)
        self.architecture = replace(
            architecture or network_named(fields.get("network", "compact")).architecture(), **fields
        )
        self.trunk = Trunk(self.architecture, is_training, folded)
        self.exclusive = exclusive
        self.temperatures = dict(temperatures or {})
        routes = len(num_classes_dict) + self.architecture.none
        self.routes = routes if exclusive and self.architecture.router and routes > 1 else 0
        path = self.trunk.network.linear_path
        self.linear_path = path if path and path.is_used(self.architecture) else None

    def preprocess(self, inputs: Tensor) -> Tensor:
        return self.trunk.preprocess(inputs)

    def predict(self, preprocessed: Tensor) -> Tensors:
        return self.predict_from(self.trunk.frozen_features(preprocessed))

    def predict_from(self, inputs: Tensor, with_heat_map: bool = False) -> Tensors:
        """`predict`, starting from the trunk's `frozen_features`. It can add HEAT_MAP, `[N, height, width]`."""
        path = self.linear_path
        prediction = self._through_trunk(inputs, with_heat_map) if not path or path.trunk_weight else {}
        if path:
            with shared_scope(path.scope):
                columns = sum(self.num_classes_dict.values()) + self.routes
                prediction[LINEAR] = path.logits(inputs, columns, self.architecture, self.trunk.folded)
        return prediction

    def _through_trunk(self, inputs: Tensor, with_heat_map: bool) -> Tensors:
        feature_map, scopes = self.trunk.feature_map(inputs), tensor_names(self.num_classes_dict)
        if self.architecture.pooling == "local":
            [(head, size)] = self.num_classes_dict.items()
            located = self.trunk.locate(feature_map)
            with shared_scope("heads"), tf.variable_scope(scopes[head]):
                logits, heat_map = locations.best_few(located, size, self.architecture.background)
            # What the router learns of blank pictures must not blunt the search for defects.
            features, prediction = tf.stop_gradient(global_pool(located, "mean")), {head: logits}
        else:
            features = self.trunk.pool(feature_map)
            with shared_scope("heads"):
                prediction = {
                    head: slim.fully_connected(features, self.num_classes_dict[head], activation_fn=None, scope=scope)
                    for head, scope in scopes.items()
                }
            heat_map = self._heat_map(feature_map) if with_heat_map else None
        if with_heat_map:
            prediction[HEAT_MAP] = heat_map
        if self.routes:
            with shared_scope("router"):
                # A head is a union of unlike classes, which one linear layer separates poorly.
                hidden = slim.fully_connected(features, 64, scope="hidden")
                prediction[ROUTER] = slim.fully_connected(hidden, self.routes, activation_fn=None, scope="logits")
        return prediction

    def logits(self, prediction: Tensors) -> Tensors:
        """Logits by head and ROUTER, with those of the network's linear path added."""
        own, *linear = self.paths(prediction)
        if not (linear and self.linear_path):
            return own
        weight = self.linear_path.trunk_weight / self.temperatures.get(TRUNK, 1)
        return {name: weight * own[name] + linear[0][name] for name in own}

    def paths(self, prediction: Tensors) -> list[Tensors]:
        """The logits of the trunk and then of the linear path, for those that there are."""
        own = {name: logits for name, logits in prediction.items() if name not in (LINEAR, HEAT_MAP)}
        if LINEAR not in prediction:
            return [own]
        sizes = {**self.num_classes_dict, **({ROUTER: self.routes} if self.routes else {})}
        linear = dict(zip(sizes, tf.split(prediction[LINEAR], list(sizes.values()), axis=1), strict=True))
        return [own, linear] if own else [linear]

    def postprocess(self, prediction: Tensors) -> Tensors:
        """`log_softmax(head) + log P(head)`, so that heads can be compared; raw logits with `router=False`."""
        with tf.name_scope("postprocess"):
            logits = self.logits(prediction)
            if not self.architecture.router:
                return {head: logits[head] for head in self.num_classes_dict}
            scaled = {name: value * (1 / self.temperatures.get(name, 1)) for name, value in logits.items()}
            outputs = {name: tf.nn.log_softmax(value) for name, value in scaled.items()}
            if (routes := outputs.pop(ROUTER, None)) is not None:
                for index, (head, size) in enumerate(self.num_classes_dict.items()):
                    # One product picks the column and repeats it, in a form that older OpenCV runs.
                    outputs[head] += tf.matmul(routes, np.eye(self.routes, dtype=np.float32)[:, [index] * size])
            return outputs

    def probabilities(self, outputs: Tensors) -> Tensor:
        """`[N, all classes]` from `postprocess`'s outputs. For exclusive heads a row sums to 1 - P(none)."""
        with tf.name_scope("postprocess"):
            heads = [outputs[head] for head in self.num_classes_dict]
            if not self.exclusive:
                return tf.concat([tf.nn.softmax(head) for head in heads], axis=1)
            return (tf.exp if self.architecture.router else tf.nn.softmax)(tf.concat(heads, axis=1))

    def loss(
        self,
        prediction: Tensors,
        labels: Tensor,
        *,
        head_weights: Mapping[str, float] | None = None,
        class_weights: Mapping[str, Sequence[float]] | None = None,
        label_smoothing: float = 0.0,
    ) -> Tensor:
        """The sum of each head's masked mean and the router's. A linear path has the same loss, on its own.

        Under a `tf.distribute` strategy this is one replica's part, and the parts add up to the joined batch's loss.
        """
        with tf.name_scope("loss"):
            terms = [
                (head_weights or {}).get(name, 1) * value
                for path in self.paths(prediction)
                for name, value in self.losses(
                    path, labels, class_weights, label_smoothing, across_replicas=True
                ).items()
            ]
            if decay := self.architecture.head_decay:
                decay /= tf.distribute.get_strategy().num_replicas_in_sync
                terms += [decay * tf.nn.l2_loss(variable) for variable in tf.trainable_variables("heads/")]
            return tf.add_n(terms, name="total")

    def losses(
        self,
        logits: Tensors,
        labels: Tensor,
        class_weights: Mapping[str, Sequence[float]] | None = None,
        label_smoothing: float = 0.0,
        across_replicas: bool = False,
    ) -> Tensors:
        """By head and ROUTER: the cross-entropy of the examples labelled for it, divided by their count."""
        targets = dict(zip(self.num_classes_dict, tf.unstack(self._by_head(labels), axis=1), strict=True))
        weights = {
            head: tf.gather(np.array(table, np.float32), tf.maximum(targets[head], 0))
            for head, table in (class_weights or {}).items()
        }
        if ROUTER in logits:
            route = tf.fill(tf.shape(labels)[:1], len(targets) if self.architecture.none else MISSING)
            route_weight = tf.ones_like(route, tf.float32)
            for index, (head, target) in enumerate(targets.items()):
                route = tf.where_v2(target >= 0, index, route)
                route_weight = tf.where_v2(target >= 0, weights.get(head, 1.0), route_weight)
            targets[ROUTER], weights[ROUTER] = route, route_weight
        masks = tf.cast(tf.stack(list(targets.values())) >= 0, tf.float32)
        counts = tf.reduce_sum(masks, axis=1)
        counts = tf.maximum(sum_over_replicas(counts) if across_replicas else counts, 1)
        losses = {}
        for (name, target), mask, count in zip(targets.items(), tf.unstack(masks), tf.unstack(counts), strict=True):
            size = int(logits[name].shape[1])
            wanted = tf.one_hot(target, size, 1 - label_smoothing + label_smoothing / size, label_smoothing / size)
            each = -tf.reduce_sum(wanted * tf.nn.log_softmax(logits[name]), axis=1)
            losses[name] = tf.reduce_sum(each * mask * weights.get(name, 1.0)) / count
        return losses

    def accuracy(self, outputs: Tensors, labels: Tensor) -> Tensor:
        """For independent heads, the mean over the heads that have labels in the batch."""
        with tf.name_scope("accuracy"):
            labels = self._by_head(labels)
            heads = [outputs[head] for head in self.num_classes_dict]
            if self.exclusive:
                answers = self._by_head(tf.argmax(tf.concat(heads, axis=1), axis=1))
            else:
                answers = tf.stack([tf.argmax(head, axis=1, output_type=tf.int32) for head in heads], axis=1)
            labelled = tf.cast(labels >= 0, tf.float32)
            axis = None if self.exclusive else 0
            counts = tf.reduce_sum(labelled, axis)
            accuracies = tf.div_no_nan(
                tf.reduce_sum(labelled * tf.cast(tf.equal(answers, labels), tf.float32), axis), counts
            )
            return tf.div_no_nan(tf.reduce_sum(accuracies), tf.reduce_sum(tf.sign(counts)))

    def _heat_map(self, feature_map: Tensor) -> Tensor:
        """The highest logit that each location would give alone; or, where heads see no locations, its activity."""
        located = self.trunk.locate(feature_map)
        if located is None or self.architecture.pooling == "grid":
            return locations.activity(feature_map if located is None else located)
        with shared_scope("heads"):
            weights = [tf.get_variable(f"{scope}/weights") for scope in tensor_names(self.num_classes_dict).values()]
        return locations.highest_logit(located, tf.concat(weights, axis=1), self.architecture.background)

    def _by_head(self, labels: Tensor) -> Tensor:
        labels = tf.cast(labels, tf.int32)
        if labels.shape.rank == 2:
            return labels
        sizes = np.array(list(self.num_classes_dict.values()), np.int32)
        within = labels[:, None] - (np.cumsum(sizes, dtype=np.int32) - sizes)
        return tf.where_v2((within >= 0) & (within < sizes), within, MISSING)
