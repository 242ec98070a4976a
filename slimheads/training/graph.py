"""The training graph and its session: one update, one validation pass."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from slimheads.model import ROUTER, Model, Tensors, sum_over_replicas
from slimheads.networks.layers import conv_bn
from slimheads.parallel import chunked
from slimheads.runs import Run, assign, variables_by_name
from slimheads.scoring import Tally
from slimheads.task import ImageSpec
from slimheads.tf import Tensor, slim, tf
from slimheads.training.cluster import Cluster
from slimheads.training.feed import Arrays
from slimheads.training.optimizers import Optimizers

_SIGNALS = 32


@dataclass(frozen=True)
class Scores:
    tally: Tally
    loss: float
    head_losses: dict[str, float]
    probabilities: np.ndarray  # Of the first examples, for pictures of the mistakes.
    labels: np.ndarray


@dataclass(frozen=True)
class Step:
    loss: float  # Of all replicas' examples together.
    stop: int  # The signal that a worker received, or 0.
    scores: Scores | None  # Of this worker's first replica.


class TrainingGraph:
    """Built in the default graph. If `cacheable` allows it for the frozen stages' size, batches hold their output."""

    def __init__(
        self, run: Run, cluster: Cluster, loss_weights: dict[str, Any], cacheable: Callable[[int], bool]
    ) -> None:
        self._task, self._cluster, self._loss_weights = run.task, cluster, loss_weights
        trained, checked = (Model.for_task(mode, run.task, run.architecture) for mode in (True, False))
        self.session, self._slices, strategy = cluster.session, cluster.slices, cluster.strategy
        with tf.name_scope("inputs"):
            is_image = isinstance(run.task.input, ImageSpec)
            shape = [None, *run.task.input.shape] if is_image else [None, None]
            self._raw = self._inputs = tf.placeholder(tf.uint8 if is_image else tf.int32, shape, "examples")
            self._labels = tf.placeholder(tf.int32, [None, len(run.task.heads)], "labels")
            self._rate = tf.placeholder(tf.float32, [], "learning_rate")
            self._decay = tf.placeholder(tf.float32, [], "weight_decay")
            self._signal = tf.placeholder(tf.int32, [], "signal")
        self.caches = False
        self.model_names: list[str] = []
        with strategy.scope():
            if trained.network.frozen:
                self._features = checked.frozen_features(checked.preprocess(self._raw))
                if cacheable(self._features.shape[1:].num_elements()):
                    self.caches, self._inputs = True, tf.placeholder(tf.float16, self._features.shape, "cached")
            optimizers = Optimizers(trained, run.recipe, self._rate, self._decay)
            by_replica = strategy.experimental_local_results(strategy.run(self._replica_step, (trained, optimizers)))
            _, shared, self._watched = by_replica[0]
            self._step = [tf.group([replica[:2] for replica in by_replica]), shared]
            with tf.name_scope("validation"):
                self._validation = self._measures(checked, self._predict(checked, self._inputs), self._labels)
            variables = variables_by_name()
            self._variables = {name: strategy.experimental_local_results(v)[0] for name, v in variables.items()}
            self._spread = []
            if cluster.replica_count > 1:
                chiefs = cluster.from_chief(list(variables.values()))
                self._spread = [v.assign(x, read_value=False) for v, x in zip(variables.values(), chiefs, strict=True)]
        self.weight_names = [v.name.removesuffix(":0") for v in tf.trainable_variables() if v.shape.rank > 1]
        self.saver = tf.train.Saver(self._variables, max_to_keep=None)
        with tf.name_scope("checks"):
            self._finite = tf.reduce_all([tf.reduce_all(tf.is_finite(v)) for v in self._variables.values()])
        cluster.run_together(tf.global_variables_initializer())

    def load(self, values: dict[str, np.ndarray]) -> None:
        """Sets the chief's variables that `values` names, then gives every replica the chief's."""
        assign(self.session, {name: self._variables[name] for name in values}, values)
        self._cluster.run_together(self._spread)

    def values(self, names: Iterable[str]) -> dict[str, np.ndarray]:
        return self.session.run({name: self._variables[name] for name in names})

    def is_finite(self) -> bool:
        return bool(self.session.run(self._finite))

    def frozen_features(self, images: np.ndarray) -> np.ndarray:
        return self.session.run(self._features, {self._raw: images})

    def step(self, batch: Arrays, rate: float, decay: float, signal: int = 0, watch: bool = False) -> Step:
        """One update, from this worker's share of the batch. The scores are worked out only if `watch`."""
        settings = {self._rate: rate, self._decay: decay, self._signal: signal}
        feed = {self._inputs: batch[0], self._labels: batch[1], **settings}
        _, shared, *watched = self._cluster.run_together(self._step + [self._watched] * watch, feed)
        return Step(float(shared[0]), int(np.flatnonzero(shared[1:])[-1]), self._scores(watched) if watch else None)

    def validate(self, batches: Iterable[Arrays]) -> Scores:
        feeds = ({self._inputs: inputs, self._labels: labels} for inputs, labels in batches)
        with ThreadPoolExecutor(self._slices) as pool:
            run = partial(self.session.run, self._validation)
            return self._scores(result for some in chunked(feeds, 4 * self._slices) for result in pool.map(run, some))

    def _replica_step(self, model: Model, optimizers: Optimizers) -> tuple[Any, Tensor, dict[str, Any]]:
        inputs, labels = self._inputs, self._labels
        if (local := self._cluster.replica_count // self._cluster.worker_count) > 1:
            first = tf.distribute.get_replica_context().replica_id_in_sync_group % local
            inputs, labels = inputs[first::local], labels[first::local]
        prediction = self._predict(model, inputs) if self._slices == 1 else self._predict_in_slices(model, inputs)
        self.model_names = self.model_names or list(variables_by_name())  # Before the optimisers add theirs.
        loss = model.loss(prediction, labels, **self._loss_weights)
        # Shared within the step, so that all workers see a NaN or a request to stop together.
        shared = sum_over_replicas(tf.concat([[loss], tf.one_hot(self._signal, _SIGNALS)], axis=0))
        return optimizers.minimise(loss), shared, self._measures(model, prediction, labels)

    def _predict(self, model: Model, inputs: Tensor) -> Tensors:
        if self.caches:
            return model.predict_from(tf.cast(inputs, tf.float32))
        return model.predict(model.preprocess(inputs))

    def _predict_in_slices(self, model: Model, inputs: Tensor) -> Tensors:
        """Cores that share every small operation spend much of their time waiting for each other."""
        rows = [tf.range(first, tf.shape(inputs)[0], self._slices) for first in range(self._slices)]
        parts: list[Tensors] = []
        for chosen in rows:
            with slim.arg_scope([conv_bn], tracks=not parts):  # Slices that all wrote the statistics would race.
                parts.append(self._predict(model, tf.gather(inputs, chosen)))
        return {name: tf.dynamic_stitch(rows, [part[name] for part in parts]) for name in parts[0]}

    def _measures(self, model: Model, prediction: Tensors, labels: Tensor) -> dict[str, Any]:
        with tf.name_scope("measures"):
            return {
                "labels": tf.identity(labels),
                "losses": model.losses(model.logits(prediction), labels),
                "probabilities": model.probabilities(model.postprocess(prediction)),
            }

    def _scores(self, results: Iterable[dict[str, Any]]) -> Scores:
        heads = list(self._task.sizes)
        tally, sums, examples, first = None, dict.fromkeys([*heads, ROUTER], 0.0), 0, []
        for result in results:
            batch = Tally.of(self._task, result["probabilities"], result["labels"])
            tally = batch if tally is None else tally + batch
            counts = {**dict(zip(heads, batch.labelled, strict=True)), ROUTER: len(result["labels"])}
            for name, loss in result["losses"].items():
                sums[name] += float(loss * counts[name])
            if examples < 5000:
                first.append(result)
            examples += len(result["labels"])
        assert tally is not None
        losses = {head: sums[head] / count for head, count in zip(heads, tally.labelled, strict=True) if count}
        weights = self._loss_weights["head_weights"]
        total = sum(weights[head] * loss for head, loss in losses.items()) + sums[ROUTER] / examples
        kept = (np.concatenate([result[name] for result in first]) for name in ("probabilities", "labels"))
        return Scores(tally, total, losses, *kept)
