"""Any exported file -> labels with probabilities."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from slimheads.core.inputs.spec import BadInput, InputSpec
from slimheads.core.registry import provided
from slimheads.inference.answers import Answers, Prediction, Request
from slimheads.inference.runtimes import open_model
from slimheads.support.errors import UserError
from slimheads.support.parallel import chunked, map_on_cores


class Predictor:
    """`Predictor("model.onnx").predict(["a.jpg", "b.png"])[0].label`

    Args:
        model_path: Any exported file, or the export folder. Only an ONNX file needs no TensorFlow.
        bit_depth: The depth at which 16-bit pictures are read, if not the one of the training set.
        spins: Whether ONNX Runtime's threads stay awake between layers. That is faster, unless other work, such as
            `stream`'s `workers`, needs the cores.
    """

    def __init__(self, model_path: str | os.PathLike[str], *, bit_depth: int | None = None, spins: bool = True) -> None:
        self.path = Path(model_path)
        self._runtime = open_model(self.path, spins)
        self.description = self._runtime.description
        self.task = self.description.task
        self.spec = self.task.input.with_bit_depth(bit_depth)
        self.answers: Answers = provided(self.task, "answers", "ANSWERS")(self)

    def predict(
        self, inputs: Any, *, top_k: int = 1, min_confidence: float = 0.0, heat_maps: bool = False
    ) -> list[Prediction]:
        """One prediction for each input. An unreadable one raises UserError.

        Args:
            inputs: One input or many: texts; or files, folders, PIL images, or uint8 or uint16 arrays
                `[height, width]` or `[height, width, channels]` of any size, in RGB order.
            top_k: How many classes each answer lists.
            min_confidence: Below this, an answer's label is None. It has no effect on a verdict.
            heat_maps: Whether each prediction gets its heat map.
        """
        predictions = []
        for prediction in self.stream(inputs, top_k=top_k, min_confidence=min_confidence, heat_maps=heat_maps):
            if prediction.error:
                raise UserError(f"{prediction.input}: {prediction.error}")
            predictions.append(prediction)
        return predictions

    def stream(
        self, inputs: Any, *, top_k: int = 1, min_confidence: float = 0.0, heat_maps: bool = False, workers: int = 1
    ) -> Iterator[Prediction]:
        """Like `predict`, but lazily. An unreadable input yields a prediction with `error` set.

        With several `workers`, other processes do the decoding.
        """
        if top_k < 1:
            raise ValueError(f"top_k must be at least 1, got {top_k}")
        if heat_maps and not self.description.has_heat_map:
            raise UserError(f"{self.path} has no heat map. If it classifies pictures, export it again.")
        request = Request(top_k, min_confidence, heat_maps)
        size = self.spec.batch_size * (1 if workers == 1 else 8)
        if self.spec.keeps_size:  # They may be large.
            size = workers = 1
        for names, errors, loaded in map_on_cores(
            partial(_load, self.spec), chunked(self.spec.enumerate(inputs), size), workers
        ):
            readable = [name for name, error in zip(names, errors, strict=True) if not error]
            answered = iter(self.answers.of(readable, loaded, request) if loaded else ())
            for name, error in zip(names, errors, strict=True):
                yield Prediction(name, {}, error) if error else next(answered)

    def outputs(self, batch: np.ndarray) -> dict[str, np.ndarray]:
        """The exported tensors, by name, for inputs that already have the model's shape."""
        return self.spec.run(self._runtime.run, batch)

    def run(self, piece: np.ndarray) -> dict[str, np.ndarray]:
        """The same for one batch just as the graph takes it."""
        return self._runtime.run(piece)


def _load(spec: InputSpec, chunk: list[tuple[str, Any]]) -> tuple[list[str], list[str | None], list[np.ndarray]]:
    errors: list[str | None] = []
    arrays = []
    for _, item in chunk:
        try:
            if isinstance(item, BadInput):
                raise item
            arrays.append(spec.load(item))
            errors.append(None)
        except BadInput as error:
            errors.append(str(error))
    return [name for name, _ in chunk], errors, arrays
