"""The training graph and its session: one update, one validation pass."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from slimheads.model import ROUTER, Model, Tensors
from slimheads.runs import Run, assign, variables_by_name
from slimheads.scoring import Tally
from slimheads.task import ImageSpec
from slimheads.tf import tf
from slimheads.training.feed import Arrays, Feed
from slimheads.training.optimizers import minimise


@dataclass(frozen=True)
class Scores:
    tally: Tally
    loss: float
    head_losses: dict[str, float]
    probabilities: np.ndarray  # Of the first examples, for pictures of the mistakes.
    labels: np.ndarray


class TrainingGraph:
    """Built in the default graph. If `feed` can cache the frozen stages' output, batches hold that instead."""

    def __init__(self, run: Run, feed: Feed, loss_weights: dict[str, Any]) -> None:
        self._task, self._loss_weights = run.task, loss_weights
        trained, checked = (Model.for_task(mode, run.task, run.architecture) for mode in (True, False))
        with tf.name_scope("inputs"):
            is_image = isinstance(run.task.input, ImageSpec)
            shape = [None, *run.task.input.shape] if is_image else [None, None]
            self._raw = self._inputs = tf.placeholder(tf.uint8 if is_image else tf.int32, shape, "examples")
            self._labels = tf.placeholder(tf.int32, [None, len(run.task.heads)], "labels")
            self._rate = tf.placeholder(tf.float32, [], "learning_rate")
            self._decay = tf.placeholder(tf.float32, [], "weight_decay")
        self.caches = False
        if trained.network.frozen:
            self._features = checked.frozen_features(checked.preprocess(self._raw))
            if feed.can_cache(self._features.shape[1:].num_elements()):
                self.caches, self._inputs = True, tf.placeholder(tf.float16, self._features.shape, "cached")
        prediction = self._predict(trained)
        self.model_names = list(variables_by_name())
        self.weight_names = [v.op.name for v in tf.trainable_variables() if v.shape.rank > 1]
        loss = trained.loss(prediction, self._labels, **loss_weights)
        self._step = [minimise(loss, trained, run.recipe, self._rate, self._decay), loss]
        self._watched = self._measures(trained, prediction)
        with tf.name_scope("validation"):
            self._validation = self._measures(checked, self._predict(checked))
        self.variables = variables_by_name()
        self.saver = tf.train.Saver(self.variables, max_to_keep=None)
        with tf.name_scope("checks"):
            self._finite = tf.reduce_all([tf.reduce_all(tf.is_finite(v)) for v in self.variables.values()])
        self.session = tf.Session()
        self.session.run(tf.global_variables_initializer())

    def load(self, values: dict[str, np.ndarray]) -> None:
        assign(self.session, {name: self.variables[name] for name in values}, values)

    def values(self, names: Iterable[str]) -> dict[str, np.ndarray]:
        return self.session.run({name: self.variables[name] for name in names})

    def is_finite(self) -> bool:
        return bool(self.session.run(self._finite))

    def frozen_features(self, images: np.ndarray) -> np.ndarray:
        return self.session.run(self._features, {self._raw: images})

    def step(self, batch: Arrays, rate: float, decay: float, watch: bool) -> tuple[float, Scores | None]:
        """One update. Returns the loss, and the batch's scores if `watch`."""
        feed = {self._inputs: batch[0], self._labels: batch[1], self._rate: rate, self._decay: decay}
        _, loss, *watched = self.session.run(self._step + [self._watched] * watch, feed)
        return float(loss), self._scores(watched) if watch else None

    def validate(self, batches: Iterable[Arrays]) -> Scores:
        feeds = ({self._inputs: inputs, self._labels: labels} for inputs, labels in batches)
        return self._scores(self.session.run(self._validation, feed) for feed in feeds)

    def _predict(self, model: Model) -> Tensors:
        if self.caches:
            return model.predict_from(tf.cast(self._inputs, tf.float32))
        return model.predict(model.preprocess(self._inputs))

    def _measures(self, model: Model, prediction: Tensors) -> dict[str, Any]:
        with tf.name_scope("measures"):
            return {
                "labels": tf.identity(self._labels),
                "losses": model.losses(model.logits(prediction), self._labels),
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
