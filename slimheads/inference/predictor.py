"""Any exported file -> labels with probabilities."""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from slimheads.core import ctc, scoring
from slimheads.core.inputs import BadInput, LineSpec, images
from slimheads.inference import base_reader
from slimheads.inference.description import FINDER_ONNX, FINDER_PB
from slimheads.inference.reading.candidates import Search
from slimheads.inference.reading.finder import Finder
from slimheads.inference.runtimes import export_folder, open_model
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
    reject_score: float | None = None  # From 0 to 1, for a model with a good class.
    verdict: str | None = None  # "pass" or "reject", for such a model.
    heat_map: np.ndarray | None = field(default=None, compare=False)  # [rows, columns], if it was asked for.
    tags: list[str] | None = None  # Those that apply, for a model that was trained on tags.
    defect: str | None = None  # For a rejected part, the likeliest class but the good one.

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
        spins: Whether ONNX Runtime's threads stay awake between layers. That is faster, unless other work, such as
            `stream`'s `workers`, needs the cores.
    """

    def __init__(self, model_path: str | os.PathLike[str], *, bit_depth: int | None = None, spins: bool = True) -> None:
        self.path = Path(model_path)
        self._runtime = open_model(self.path, spins)
        self.description = self._runtime.description
        self.task = self.description.task
        self.spec = self.task.input.with_bit_depth(bit_depth)
        self.batch_size = self.spec.batch_size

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
        inspection = self.description.inspection
        chunks = chunked(self.spec.enumerate(inputs), self.batch_size * (1 if workers == 1 else 8))
        prepare = self.spec.prepare
        if isinstance(self.spec, LineSpec) and self.spec.needs_finder:  # One at a time, since they may be large.
            prepare, chunks, workers = partial(_frame, self.spec), chunked(self.spec.enumerate(inputs), 1), 1
        for names, errors, batch in map_on_cores(partial(_prepare, prepare), chunks, workers):
            if self.task.reads_lines:
                read = self.read_frame if self.task.needs_finder else self.read
                answers = [_line_answer(*read(pixels), min_confidence) for pixels in batch]
            else:
                probabilities, maps = self._run(np.array(batch), heat_maps)
                answers = self._answers(probabilities, top_k, min_confidence)
            row = 0
            scores = scoring.reject_scores(self.task, probabilities).tolist() if inspection else []
            for name, error in zip(names, errors, strict=True):
                if error:
                    yield Prediction(name, {}, error)
                    continue
                score = scores[row] if inspection else None
                verdict = None if not inspection else "pass" if scores[row] < inspection.threshold else "reject"
                tags = [tag for tag in self.task.tags if answers[row][tag].label == "yes"] if self.task.tags else None
                defect = scoring.likeliest_defect(self.task, probabilities[row]) if verdict == "reject" else None
                yield Prediction(
                    name, answers[row], None, score, verdict, maps[row] if heat_maps else None, tags, defect
                )
                row += 1

    def outputs(self, batch: np.ndarray) -> dict[str, np.ndarray]:
        """The exported tensors, by name, for inputs that already have the model's shape."""
        return self.spec.run(self._runtime.run, batch)

    def steps(self, line: np.ndarray) -> np.ndarray:
        """A line model's `[steps, 1 + alphabet]`, for one prepared line."""
        return self._runtime.run(line[None])["probabilities"][0]

    def read(self, line: np.ndarray) -> tuple[str, float]:
        """A line model's text and confidence, for one prepared line either way up."""
        probabilities, confidence, _ = ctc.either_way_up(self.steps, line)
        return self.task.spelled(ctc.best_path(probabilities) - 1), confidence

    def read_frame(self, pixels: np.ndarray) -> tuple[str, float]:
        """The same for the main print of an opaque 8-bit frame, with its lines joined by a newline."""
        lines = self.search.main_lines(pixels)
        confidence = math.prod(one.decoded.confidence * one.trust for one in lines) if lines else 0.0
        return "\n".join(one.decoded.text for one in lines), confidence

    @cached_property
    def search(self) -> Search:
        """For a line model. One that was copied alone takes the shipped finder, unless its own was tuned."""
        assert isinstance(self.spec, LineSpec)
        paths = [export_folder(self.path) / name for name in (FINDER_ONNX, FINDER_PB)]
        paths += [] if self.spec.needs_finder else [base_reader.FOLDER / FINDER_ONNX]
        if not (path := next(filter(Path.exists, paths), None)):
            raise UserError(f"{self.path} reads whole frames, so it needs the {FINDER_ONNX} of its export beside it.")
        return Search(self.steps, self.spec, self.task.classes, Finder(path))

    def probabilities(self, batch: np.ndarray) -> np.ndarray:
        """`[N, len(task.classes)]`, for inputs that already have the model's shape."""
        return self._run(batch, heat_maps=False)[0]

    def _run(self, batch: np.ndarray, heat_maps: bool) -> tuple[np.ndarray, list[np.ndarray]]:
        result, maps = np.empty((len(batch), len(self.task.classes)), np.float32), []
        for start in range(0, len(batch), self.batch_size):
            rows = slice(start, start + self.batch_size)
            outputs = self.outputs(batch[rows])
            if heat_maps:
                maps += list(outputs["heat_map"])
            if self.task.exclusive:
                result[rows] = outputs["probabilities"]
                continue
            for tensor, span in zip(self.description.head_tensors.values(), self.task.columns, strict=True):
                odds = np.exp(outputs[tensor] - outputs[tensor].max(axis=1, keepdims=True))
                result[rows, span] = odds / odds.sum(axis=1, keepdims=True)
        return result, maps

    def _answers(self, probabilities: np.ndarray, top_k: int, min_confidence: float) -> list[dict[str, Answer]]:
        answers: list[dict[str, Answer]] = [{} for _ in range(len(probabilities))]
        for head, span in self.task.questions:
            group = probabilities[:, span]
            best = group.argmax(axis=1)[:, None] if top_k == 1 else np.argsort(-group, axis=1, kind="stable")[:, :top_k]
            for row, numbers in enumerate(best.tolist()):
                top = [(head.classes[number], group.item(row, number)) for number in numbers]
                label, confidence = top[0]
                answers[row][head.name] = Answer(label if confidence >= min_confidence else None, confidence, top)
        return answers


def _line_answer(text: str, confidence: float, min_confidence: float) -> dict[str, Answer]:
    return {"text": Answer(text if confidence >= min_confidence else None, confidence, [(text, confidence)])}


def _frame(spec: LineSpec, source: Any) -> np.ndarray:
    return images.flatten(images.load(source), spec.bit_depth)


def _prepare(
    prepare: Callable[[Any], np.ndarray], chunk: list[tuple[str, Any]]
) -> tuple[list[str], list[str | None], list[np.ndarray]]:
    errors: list[str | None] = []
    arrays = []
    for _, item in chunk:
        try:
            if isinstance(item, BadInput):
                raise item
            arrays.append(prepare(item))
            errors.append(None)
        except BadInput as error:
            errors.append(str(error))
    return [name for name, _ in chunk], errors, arrays
