"""Running a model of lines over examples and keeping what the report needs."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from slimheads.core.inputs import LineSpec
from slimheads.core.statistics import effective_count, interval
from slimheads.core.task import Task
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data.shards import Batch
from slimheads.evaluation.examples import Examples
from slimheads.evaluation.metrics import Metrics
from slimheads.inference.predictor import Predictor
from slimheads.inference.reading.finder import pyramid
from slimheads.support.spreadsheet import csv_line

_SHOWN = 36


@dataclass(frozen=True)
class Read:
    name: str
    pixels: np.ndarray
    truth: str
    answer: str
    confidence: float


class LineResults:
    """What a model made of some lines. The whole text is the one question."""

    def __init__(self, task: Task) -> None:
        self.task, self.questions = task, [Metrics()]
        self.mistakes: list[Read] = []  # The most confident.
        self.confusions: Counter[tuple[str, str]] = Counter()  # Labelled and read, with "" for no character.
        self._characters = 0
        self._groups: list[np.ndarray] = []

    def add(self, reads: list[Read], groups: np.ndarray) -> None:
        is_right = np.array([read.truth == read.answer for read in reads])
        self.questions[0].add(np.ones_like(is_right), is_right, np.array([read.confidence for read in reads]))
        self._groups.append(groups)
        for read in reads:
            self._characters += len(read.truth)
            for edit in Levenshtein.editops(read.truth, read.answer):
                labelled = "" if edit.tag == "insert" else read.truth[edit.src_pos]
                self.confusions[labelled, "" if edit.tag == "delete" else read.answer[edit.dest_pos]] += 1
        wrong = self.mistakes + [read for read in reads if read.truth != read.answer]
        self.mistakes = sorted(wrong, key=lambda read: -read.confidence)[:_SHOWN]

    def evidence(self, question: int) -> float:
        return effective_count(np.concatenate(self._groups))

    def to_json(self, min_confidence: float) -> dict[str, Any]:
        [metrics] = self.questions
        return {
            "count": metrics.count,
            "groups": len(np.unique(np.concatenate(self._groups))),
            "accuracy": metrics.accuracy,
            "interval": interval(metrics.accuracy, self.evidence(0)),
            "character_error_rate": self.confusions.total() / self._characters,
            "calibration_error": metrics.calibration_error,
            "at_min_confidence": metrics.cut(min_confidence).to_json(),
        }


def score_lines(
    predictor: Predictor, examples: Examples, table: IO[str] | None = None, watcher: Watcher = SILENT
) -> LineResults:
    """`table` gets the lines of predictions.csv."""
    results = LineResults(examples.task)
    if table:
        table.write(csv_line(("input", "truth", "answer", "confidence", "result")))
    with watcher.progress("Scoring", examples.count) as advance:
        for batch in examples.batches:
            reads = read_batch(predictor, examples.task, batch)
            results.add(reads, batch.groups)
            if table:
                for read in reads:
                    result = "right" if read.truth == read.answer else "wrong"
                    table.write(csv_line((read.name, read.truth, read.answer, f"{read.confidence:.6f}", result)))
            advance(results.questions[0].count)
    return results


def read_batch(predictor: Predictor, task: Task, batch: Batch) -> list[Read]:
    """`task` is that of the batch, whose height and alphabet need not be the model's."""
    if batch.texts:
        frames = zip(batch.names, batch.inputs, batch.texts, strict=True)
        return [Read(name, small_copy(pixels), text, *predictor.read_frame(pixels)) for name, pixels, text in frames]
    assert isinstance(predictor.spec, LineSpec) and isinstance(task.input, LineSpec)
    reads, spec = [], replace(predictor.spec, stretch=predictor.spec.stretch / task.input.stretch)
    for name, [pixels], labels in zip(batch.names, task.input.pieces(batch.inputs), batch.labels, strict=True):
        line = spec.fit(pixels)
        reads.append(Read(name, line, task.spelled(labels), *predictor.read(line)))
    return reads


def small_copy(frame: np.ndarray) -> np.ndarray:
    """To show in a report."""
    levels = pyramid(frame[..., 0])
    return next((level for level in levels if max(level.shape) <= 512), levels[-1])[..., None]
