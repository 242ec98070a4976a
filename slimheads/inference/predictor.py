"""Any exported file -> labels with probabilities."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from slimheads.core.inputs import BadInput, InputKind
from slimheads.inference.runtimes import open_model
from slimheads.support.errors import UserError
from slimheads.support.parallel import chunked, map_on_cores


@dataclass(frozen=True, slots=True)
class Answer:
    label: str | None  # None where the model declines.
    confidence: float
    top: list[tuple[str, float]]  # The likeliest classes, best first.


@dataclass(frozen=True, slots=True)
class Prediction:
    input: str  # The path or the text; for an array, its place among the inputs.
    answers: dict[str, Answer]  # One for each independent head, or a single one for exclusive heads.
    error: str | None = None  # Why the input could not be read, in which case there are no answers.

    @property
    def label(self) -> str | None:
        return self._only.label

    @property
    def confidence(self) -> float:
        return self._only.confidence

    @property
    def top(self) -> list[tuple[str, float]]:
        return self._only.top

    @property
    def _only(self) -> Answer:
        if len(self.answers) != 1:
            raise AttributeError(self.error or f"the heads are independent: choose from .answers{list(self.answers)}")
        return next(iter(self.answers.values()))


class Predictor:
    """`Predictor("model.onnx").predict(["a.jpg", "b.png"])[0].label`

    Args:
        model_path: Any exported file, or the export folder. Only an ONNX file needs no TensorFlow.
        bit_depth: The depth at which 16-bit pictures are read, if not the one of the training set.
    """

    def __init__(self, model_path: str | os.PathLike[str], *, bit_depth: int | None = None) -> None:
        self.path = Path(model_path)
        self._runtime = open_model(self.path)
        self.description = self._runtime.description
        self.task = self.description.task
        self.spec = self.task.input.with_bit_depth(bit_depth)
        self.batch_size = self.spec.batch_size

    def predict(self, inputs: Any, *, top_k: int = 1, min_confidence: float = 0.0) -> list[Prediction]:
        """One prediction for each input. An unreadable one raises UserError.

        Args:
            inputs: One input or many: texts; or files, folders, PIL images, or uint8 or uint16 arrays
                `[height, width]` or `[height, width, channels]` of any size, in RGB order.
            top_k: How many classes each answer lists.
            min_confidence: Below this, an answer's label is None.
        """
        predictions = []
        for prediction in self.stream(inputs, top_k=top_k, min_confidence=min_confidence):
            if prediction.error:
                raise UserError(f"{prediction.input}: {prediction.error}")
            predictions.append(prediction)
        return predictions

    def stream(
        self, inputs: Any, *, top_k: int = 1, min_confidence: float = 0.0, workers: int = 1
    ) -> Iterator[Prediction]:
        """Lazily and in batches. An unreadable input yields a prediction with `error` set.

        With several `workers`, other processes do the decoding.
        """
        if top_k < 1:
            raise ValueError(f"top_k must be at least 1, got {top_k}")
        chunks = chunked(self.spec.enumerate(inputs), self.batch_size * (1 if workers == 1 else 8))
        for names, errors, batch in map_on_cores(partial(_prepare, self.spec), chunks, workers):
            answers = iter(self._answers(self.probabilities(batch), top_k, min_confidence))
            for name, error in zip(names, errors, strict=True):
                yield Prediction(name, {} if error else next(answers), error)

    def outputs(self, batch: np.ndarray) -> dict[str, np.ndarray]:
        """The exported tensors, by name, for inputs that already have the model's shape."""
        return self._runtime.run(batch)

    def probabilities(self, batch: np.ndarray) -> np.ndarray:
        """`[N, len(task.classes)]`, for inputs that already have the model's shape."""
        result = np.empty((len(batch), len(self.task.classes)), np.float32)
        for start in range(0, len(batch), self.batch_size):
            rows = slice(start, start + self.batch_size)
            outputs = self.outputs(batch[rows])
            if self.task.exclusive:
                result[rows] = outputs["probabilities"]
                continue
            for tensor, span in zip(self.description.head_tensors.values(), self.task.columns, strict=True):
                odds = np.exp(outputs[tensor] - outputs[tensor].max(axis=1, keepdims=True))
                result[rows, span] = odds / odds.sum(axis=1, keepdims=True)
        return result

    def _answers(self, probabilities: np.ndarray, top_k: int, min_confidence: float) -> list[dict[str, Answer]]:
        answers: list[dict[str, Answer]] = [{} for _ in probabilities]
        for head, span in self.task.questions:
            group = probabilities[:, span]
            best = group.argmax(axis=1)[:, None] if top_k == 1 else np.argsort(-group, axis=1, kind="stable")[:, :top_k]
            rows = zip(answers, best.tolist(), np.take_along_axis(group, best, axis=1).tolist(), strict=True)
            for row, numbers, shares in rows:
                top = [(head.classes[number], share) for number, share in zip(numbers, shares, strict=True)]
                row[head.name] = Answer(top[0][0] if shares[0] >= min_confidence else None, shares[0], top)
        return answers


def _prepare(spec: InputKind, chunk: list[tuple[str, Any]]) -> tuple[list[str], list[str | None], np.ndarray]:
    errors: list[str | None] = []
    arrays = []
    for _, item in chunk:
        try:
            if isinstance(item, BadInput):
                raise item
            arrays.append(spec.prepare(item))
            errors.append(None)
        except BadInput as error:
            errors.append(str(error))
    return [name for name, _ in chunk], errors, np.array(arrays)
