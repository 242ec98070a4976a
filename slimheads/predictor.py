"""Any exported file -> labels with probabilities."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from slimheads.errors import UserError
from slimheads.inputs import images, tokens
from slimheads.inputs.folders import image_names
from slimheads.parallel import chunked, map_on_cores
from slimheads.runtimes import open_model
from slimheads.task import ImageSpec, InputSpec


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

    Image inputs are files, folders or RGB arrays of any size. For a text model they are the texts themselves.
    `bit_depth` overrides the depth at which 16-bit pictures are read.
    """

    def __init__(self, model_path: str | os.PathLike[str], *, bit_depth: int | None = None) -> None:
        self.path = Path(model_path)
        self._runtime = open_model(self.path)
        self.description = self._runtime.description
        self.task = self.description.task
        self.spec = self.task.input
        if bit_depth and isinstance(self.spec, ImageSpec):
            self.spec = replace(self.spec, bit_depth=bit_depth)
        # Batches whose activations stay in the processor's cache.
        values = math.prod(self.spec.shape) * (1 if isinstance(self.spec, ImageSpec) else 64)
        self.batch_size = int(np.clip(2**17 // values, 4, 128))

    def predict(self, inputs: Any, *, top_k: int = 1, min_confidence: float = 0.0) -> list[Prediction]:
        """One prediction for each input, of one input or many. An unreadable one raises UserError."""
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

        With several `workers`, other processes do the decoding, which needs a `__main__` guard in the caller.
        """
        if top_k < 1:
            raise ValueError(f"top_k must be at least 1, got {top_k}")
        chunks = chunked(self._named(inputs), self.batch_size * (1 if workers == 1 else 8))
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

    def _named(self, inputs: Any) -> Iterator[tuple[str, Any]]:
        is_picture = isinstance(inputs, np.ndarray) and (
            inputs.ndim == 2 or (inputs.ndim == 3 and inputs.shape[2] <= 4)
        )
        items: Iterable[Any] = [inputs] if is_picture or isinstance(inputs, str | os.PathLike) else inputs
        for place, item in enumerate(items):
            if not isinstance(self.spec, ImageSpec):
                if not isinstance(item, str):
                    raise UserError(f"{self.path} classifies texts, but input {place} is a {type(item).__name__}.")
                yield item, item
            elif not isinstance(item, str | os.PathLike):
                yield str(place), np.asarray(item)
            elif os.path.isdir(item):
                paths = (os.path.join(item, name) for name in image_names(Path(item)))
                first = next(paths, None)
                yield (first, first) if first else (os.fspath(item), images.BadImage("the folder holds no images"))
                yield from ((path, path) for path in paths)
            else:
                yield os.fspath(item), item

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


def _prepare(spec: InputSpec, chunk: list[tuple[str, Any]]) -> tuple[list[str], list[str | None], np.ndarray]:
    errors: list[str | None] = []
    arrays = []
    for _, item in chunk:
        try:
            if isinstance(item, images.BadImage):
                raise item
            arrays.append(images.prepare(item, spec) if isinstance(spec, ImageSpec) else tokens.encode(item, spec))
            errors.append(None)
        except images.BadImage as error:
            errors.append(str(error))
    return [name for name, _ in chunk], errors, np.array(arrays)
