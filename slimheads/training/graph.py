"""The training graph and its session: one update, one validation pass."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from slimheads.modeling.layers import conv_bn
from slimheads.modeling.network import Values
from slimheads.modeling.objective import ClassCounts, Measurements, Tensors
from slimheads.modeling.runs import Run
from slimheads.modeling.trunk import Trunk
from slimheads.modeling.variables import assign, sum_over_replicas, variables_by_name
from slimheads.support.parallel import chunked
from slimheads.support.speed import never_alone
from slimheads.support.tf import Tensor, slim, tf
from slimheads.training.cluster import Cluster
from slimheads.training.feed import Arrays
from slimheads.training.optimizers import Optimizers

_SIGNALS = 32  # Signal numbers lie below this.


@dataclass(frozen=True)
class Step:
    loss: float  # Of all replicas' examples together.
    stop: int  # The signal that a worker received, or 0.
    measured: Measurements | None  # Of this worker's first replica.


class TrainingGraph:
    """Built in the default graph.

    Args:
        run: What to train.
        cluster: Where to train it.
        counts: The training split's labels, by head and class.
        feature_shape: If given, batches hold the frozen stages' output of this shape, and not inputs.
        is_saved: If not, and batches hold features, the frozen stages are left out.
    """

    def __init__(
        self,
        run: Run,
        cluster: Cluster,
        counts: ClassCounts,
        feature_shape: tuple[int | None, ...] | None,
        is_saved: bool = True,
    ) -> None:
        self._objective, self._recipe, self._counts = run.objective, run.recipe, counts
        self._cluster, self.session, strategy = cluster, cluster.session, cluster.strategy
        self._trunk = Trunk(run.architecture, is_training=False)  # For its stages that are never trained.
        spec = run.task.input
        with tf.name_scope("inputs"):
            self._inputs = tf.placeholder(spec.dtype, [None, *spec.training_shape], "examples")
            self._labels = tf.placeholder(tf.int32, [None, run.task.label_width], "labels")
            self._rate = tf.placeholder(tf.float32, [], "learning_rate")
            self._decay = tf.placeholder(tf.float32, [], "weight_decay")
            self._signal = tf.placeholder(tf.int32, [], "signal")
        self.takes_features = feature_shape is not None
        with strategy.scope():
            if feature_shape:
                if is_saved:
                    self._frozen_features(self._inputs)  # For its variables, which belong in the checkpoint.
                self._inputs = tf.placeholder(run.network.feature_type, [None, *feature_shape], "features")
            with tf.name_scope("validation"):
                prediction = self._predict(self._inputs, is_training=False)
                self._validation = self._measures(prediction, self._labels)
                self._uncalibrated = self._objective.uncalibrated(prediction)
            self.model_names = list(variables_by_name())  # Before the optimisers add theirs.
            optimizers = Optimizers(run.network.parameter_groups, run.recipe, self._rate, self._decay)
            by_replica = strategy.experimental_local_results(strategy.run(self._replica_step, (optimizers,)))
            _, loss, signals, self._watched = by_replica[0]
            self._step = {"update": tf.group([replica[:3] for replica in by_replica]), "loss": loss, "signals": signals}
            variables = variables_by_name()
            self._variables = {name: strategy.experimental_local_results(v)[0] for name, v in variables.items()}
            self._spread = []
            if cluster.replica_count > 1:
                chiefs = cluster.from_chief(list(variables.values()))
                self._spread = [v.assign(x, read_value=False) for v, x in zip(variables.values(), chiefs, strict=True)]
        self.weight_names = [v.name.removesuffix(":0") for v in tf.trainable_variables() if v.shape.rank > 1]
        self.saver = tf.train.Saver(self._variables, max_to_keep=None) if is_saved else None
        with tf.name_scope("checks"):
            self._finite = tf.reduce_all([tf.reduce_all(tf.is_finite(v)) for v in self._variables.values()])
        self._initialise = tf.global_variables_initializer()
        cluster.run_together(self._initialise)

    def reset(self, values: Values) -> None:
        """Starts afresh, from `values` where it names a variable."""
        self.session.run(self._initialise)
        self.load(values)

    def load(self, values: Values) -> None:
        """Sets the chief's variables that `values` names, then gives every replica the chief's."""
        assign(self.session, {name: self._variables[name] for name in values}, values)
        self._cluster.run_together(self._spread)

    def values(self, names: Iterable[str]) -> Values:
        return self.session.run({name: self._variables[name] for name in names})

    def is_finite(self) -> bool:
        return bool(self.session.run(self._finite))

    def uncalibrated(self, batches: Iterable[np.ndarray]) -> Values:
        def run(inputs: np.ndarray) -> Values:
            return self.session.run(self._uncalibrated, {self._inputs: inputs})

        results = [never_alone(run, inputs) for inputs in batches]
        return {name: np.concatenate([result[name] for result in results]) for name in self._uncalibrated}

    def step(self, batch: Arrays, rate: float, decay: float, signal: int = 0, watch: bool = False) -> Step:
        """One update, from this worker's share of the batch. It is measured only if `watch`."""
        settings = {self._rate: rate, self._decay: decay, self._signal: signal}
        feed = {self._inputs: batch[0], self._labels: batch[1], **settings}
        results = self._cluster.run_together({**self._step, "measures": self._watched if watch else []}, feed)
        stop = int(np.flatnonzero(results["signals"])[-1])
        return Step(float(results["loss"]), stop, self._score([results["measures"]]) if watch else None)

    def validate(self, batches: Iterable[Arrays]) -> Measurements:
        feeds = ({self._inputs: inputs, self._labels: labels} for inputs, labels in batches)
        run, threads = partial(self.session.run, self._validation), self._cluster.slices
        with ThreadPoolExecutor(threads) as pool:
            return self._score(result for some in chunked(feeds, 4 * threads) for result in pool.map(run, some))

    def _replica_step(self, optimizers: Optimizers) -> tuple[Any, Tensor, Tensor, dict[str, Any]]:
        """The update, all replicas' loss, how many of them received each signal, and this one's measures."""
        inputs, labels = self._inputs, self._labels
        if (local := self._cluster.replica_count // self._cluster.worker_count) > 1:
            first = tf.distribute.get_replica_context().replica_id_in_sync_group % local
            inputs, labels = inputs[first::local], labels[first::local]
        is_sliced = self._cluster.slices > 1
        prediction = self._predict_in_slices(inputs) if is_sliced else self._predict(inputs, is_training=True)
        loss = self._objective.loss(prediction, labels, self._recipe, self._counts)
        # All workers must see a NaN or a request to stop at the same step. One exchange carries both.
        own_signal = tf.one_hot(self._signal, _SIGNALS)  # Signal 0 is none.
        summed = sum_over_replicas(tf.concat([[loss], own_signal], axis=0))
        return optimizers.minimise(loss), summed[0], summed[1:], self._measures(prediction, labels)

    def _frozen_features(self, inputs: Tensor) -> Tensor:
        return self._trunk.frozen_features(self._trunk.preprocess(inputs))

    def _predict(self, inputs: Tensor, is_training: bool) -> Tensors:
        features = tf.cast(inputs, tf.float32) if self.takes_features else self._frozen_features(inputs)
        return self._objective.predict(features, is_training)

    def _predict_in_slices(self, inputs: Tensor) -> Tensors:
        """Cores that share every small operation spend much of their time waiting for each other."""
        slices = self._cluster.slices
        rows = [tf.range(first, tf.shape(inputs)[0], slices) for first in range(slices)]
        parts: list[Tensors] = []
        for chosen in rows:
            with slim.arg_scope([conv_bn], tracks=not parts):  # Slices that all wrote the statistics would race.
                parts.append(self._predict(tf.gather(inputs, chosen), is_training=True))
        return {name: tf.dynamic_stitch(rows, [part[name] for part in parts]) for name in parts[0]}

    def _measures(self, prediction: Tensors, labels: Tensor) -> dict[str, Any]:
        with tf.name_scope("measures"):
            return self._objective.measures(prediction, labels)

    def _score(self, batches: Iterable[dict[str, Any]]) -> Measurements:
        return self._objective.score(batches, self._recipe, self._counts)
