"""A line's characters, with no alignment given: a softmax at each step, under the CTC loss."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy import optimize

from slimheads.core.settings import Architecture, Recipe
from slimheads.core.watcher import Watcher
from slimheads.inference.description import Description
from slimheads.kinds.lines import ctc
from slimheads.kinds.lines.finder_files import finder_files
from slimheads.kinds.lines.inputs import UNREADABLE
from slimheads.modeling.network import NamedAxes, Values
from slimheads.modeling.objective import ClassCounts, HeldOut, Measurements, Objective, Tensors
from slimheads.modeling.runs import Run
from slimheads.modeling.trunk import Trunk, shared_scope
from slimheads.support.tf import Tensor, tf

LOGITS, PROBABILITIES = "logits", "probabilities"
_MOST_TO_CALIBRATE = 1000
_USUAL_TEMPERATURE, _PRIOR_WEIGHT = 1.1, 20  # What a handful of lines cannot overrule.
_WRONG_LABELS = 0.01  # So that one of them cannot ask for doubt in every reading.


@dataclass(frozen=True)
class LineArchitecture(Architecture):
    others: str = ""  # Characters outside the alphabet, which the model learns so as not to take them for its own.


def named_axes(columns: Iterable[str]) -> NamedAxes:
    return {f"heads/text/{kind}": {-1: ("", *columns)} for kind in ("weights", "biases")}


class Sequence(Objective):
    """The logits are `[N, 1, steps, 1 + columns]`, with the blank first."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The last marks what is unreadable."""
        return *self.task.classes, *cast(LineArchitecture, self.architecture).others, UNREADABLE

    def predict(self, frozen_features: Tensor, is_training: bool, folded: bool = False) -> Tensors:
        features = Trunk(self.architecture, is_training, folded).feature_map(frozen_features)
        shape = int(features.shape[3]), 1 + len(self.columns)
        with shared_scope("heads/text"):
            weights = tf.get_variable("weights", shape, initializer=tf.random_normal_initializer(0, 0.01))
            biases = tf.get_variable("biases", shape[1:], initializer=tf.zeros_initializer())
            products = tf.nn.conv2d(features, tf.reshape(weights, (1, 1, *shape)), (1, 1, 1, 1), "VALID")
            return {LOGITS: tf.nn.bias_add(products, biases)}

    def loss(self, prediction: Tensors, labels: Tensor, recipe: Recipe, counts: ClassCounts) -> Tensor:
        with tf.name_scope("loss"):
            return tf.reduce_mean(self._losses(prediction, labels)) / tf.distribute.get_strategy().num_replicas_in_sync

    def outputs(self, prediction: Tensors) -> Tensors:
        with tf.name_scope("postprocess"):
            size = 1 + len(self.task.classes)
            probabilities = tf.nn.softmax(prediction[LOGITS] * (1 / self.temperatures.get(LOGITS, 1)))
            known, others = probabilities[..., :size], probabilities[..., size:]
            # What is not in the alphabet is spread thinly over all of it, which leaves the line in doubt. The blank
            # gets most, so that no character is invented.
            spread = np.tile(np.array([2] + [1] * (size - 1), np.float32) / (size + 1), (1, 1, int(others.shape[3]), 1))
            probabilities = known + tf.nn.conv2d(others, spread, (1, 1, 1, 1), "VALID")
            return {"probabilities": tf.squeeze(probabilities, axis=1)}

    def measures(self, prediction: Tensors, labels: Tensor) -> dict[str, Any]:
        return {"labels": tf.identity(labels), "losses": self._losses(prediction, labels), LOGITS: prediction[LOGITS]}

    def score(self, batches: Iterable[dict[str, Any]], recipe: Recipe, counts: ClassCounts) -> Measurements:
        distances, lengths, losses = [], [], []
        for batch in batches:
            losses += batch["losses"].tolist()
            for logits, labels in zip(batch[LOGITS], batch["labels"], strict=True):
                wanted = ctc.columns_of(labels)
                distances.append(Levenshtein.distance(ctc.best_path(logits[0]).tolist(), wanted.tolist()))
                lengths.append(len(wanted))
        accuracy, error_rate = distances.count(0) / len(distances), sum(distances) / max(sum(lengths), 1)
        curves = {"loss": float(np.mean(losses)), "accuracy": accuracy, "character_error_rate": error_rate}
        # Under a rate that decays to nothing the last step is the best, and a few dozen lines would choose by luck.
        chooses = recipe.patience or recipe.schedule in ("constant", "step")
        return Measurements(accuracy, 1 / (1 + curves["loss"]) if chooses else 0, curves)

    def uncalibrated(self, prediction: Tensors) -> Tensors:
        return {PROBABILITIES: tf.nn.softmax(tf.squeeze(prediction[LOGITS], axis=1))}

    def calibrate(self, uncalibrated: Values, labels: np.ndarray) -> dict[str, float]:
        """The temperature under which a whole text's probability best foretells whether it is right."""
        read = []
        for padded, row in zip(uncalibrated[PROBABILITIES][:_MOST_TO_CALIBRATE], labels, strict=False):
            probabilities = padded[padded.any(axis=1)]
            if len(text := ctc.best_path(probabilities[:, : 1 + len(self.task.classes)])):
                read.append((probabilities, text, np.array_equal(text, ctc.columns_of(row))))

        def loss(temperature: float) -> float:
            total = _PRIOR_WEIGHT * np.log(temperature / _USUAL_TEMPERATURE) ** 2
            for probabilities, text, is_right in read:
                scaled = probabilities ** np.float32(1 / temperature)
                sure = ctc.probability(scaled / scaled.sum(axis=1, keepdims=True), text)
                total -= np.log((sure if is_right else 1 - sure) + _WRONG_LABELS)
            return total

        return {LOGITS: round(float(optimize.minimize_scalar(loss, bounds=(1, 2), options={"xatol": 0.02}).x), 2)}

    def named_axes(self) -> NamedAxes:
        return named_axes(self.columns)

    def settle(
        self, run: Run, description: Description, held_out: HeldOut | None, options: Any, watcher: Watcher
    ) -> tuple[Description, dict[str, bytes]]:
        return super().settle(run, description, held_out, options, watcher)[0], finder_files(run)

    def mend_onnx(self, model: Any) -> None:
        """`[N, columns, 1, steps]` -> `[N, columns, steps]`. OpenCV 4 cannot import a Squeeze of a free width."""
        import onnx

        [node] = (node for node in model.graph.node if node.op_type == "Squeeze" and "postprocess" in node.name)
        shape = onnx.numpy_helper.from_array(np.array([0, 1 + len(self.task.classes), -1], np.int64), "output_shape")
        model.graph.initializer.append(shape)
        node.op_type, node.input[1] = "Reshape", shape.name

    def _losses(self, prediction: Tensors, labels: Tensor) -> Tensor:
        """`[N]`. A text too long for its picture has none."""
        logits = tf.roll(tf.squeeze(prediction[LOGITS], axis=1), -1, axis=2)  # TensorFlow wants the blank last.
        is_given, steps = labels >= 0, tf.shape(logits)[1]
        repeats = is_given[:, 1:] & tf.equal(labels[:, 1:], labels[:, :-1])
        needed = tf.reduce_sum(tf.cast(tf.concat([is_given, repeats], axis=1), tf.int32), axis=1)
        # TensorFlow's loss fails on an empty text and is infinite on one that cannot fit, so those get a stand-in.
        fits = (needed > 0) & (needed <= steps)
        indices = tf.where_v2(tf.concat([tf.ones_like(fits)[:, None], is_given[:, 1:] & fits[:, None]], axis=1))
        characters = tf.maximum(tf.gather_nd(labels, indices), 0)
        texts = tf.SparseTensor(indices, characters, tf.shape(labels, out_type=tf.int64))
        spelled = tf.nn.ctc_loss(texts, logits, tf.fill(tf.shape(needed), steps), time_major=False)
        all_blank = tf.reduce_sum(tf.reduce_logsumexp(logits, axis=2) - logits[..., -1], axis=1)
        return spelled * tf.cast(fits, tf.float32) + all_blank * tf.cast(tf.equal(needed, 0), tf.float32)
