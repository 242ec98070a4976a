"""Running a model of lines over examples and keeping what the report needs."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from slimheads.core.statistics import effective_count, interval
from slimheads.core.task import Task
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data.shards import Batch
from slimheads.evaluation.examples import Examples
from slimheads.evaluation.metrics import Metrics, Overlap
from slimheads.inference.predictor import Predictor
from slimheads.support.spreadsheet import csv_line

_SHOWN = 36
_SUSPECT_FROM = 0.7  # The confidence in another text from which a label is likelier wrong than the reading.


@dataclass(frozen=True)
class Read:
    name: str
    pixels: np.ndarray
    truth: str
    answer: str
    confidence: float
    split: str


class LineResults:
    """What a model made of some lines. The whole text is the one question."""

    def __init__(self, task: Task) -> None:
        self.task, self.questions, self.overlap = task, [Metrics()], Overlap()
        self.mistakes: list[Read] = []  # The most confident.
        self.suspects: list[Read] = []  # Likely wrong labels, of any split.
        self.confusions: Counter[tuple[str, str]] = Counter()  # Labelled and read, with "" for no character.
        self._characters = 0
        self._groups: list[np.ndarray] = []

    def add(self, reads: list[Read], groups: np.ndarray) -> None:
        is_right = np.array([read.truth == read.answer for read in reads])
        self.questions[0].add(np.ones_like(is_right), is_right, np.array([read.confidence for read in reads]))
        self._groups.append(groups)
        for read in reads:
            self._characters += len(read.truth)
            for kind, at, to in Levenshtein.editops(read.truth, read.answer).as_list():
                self.confusions[
                    "" if kind == "insert" else read.truth[at], "" if kind == "delete" else read.answer[to]
                ] += 1
        self.mistakes = _surest_mistakes(self.mistakes + reads, 0)
        self.add_suspects(reads)

    def add_suspects(self, reads: list[Read]) -> None:
        self.suspects = _surest_mistakes(self.suspects + reads, _SUSPECT_FROM)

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
            "likely_wrong_labels": [
                {
                    "input": read.name,
                    "split": read.split,
                    "label": read.truth,
                    "read": read.answer,
                    "confidence": read.confidence,
                }
                for read in self.suspects
            ],
        }


def score_lines(
    predictor: Predictor, examples: Examples, table: IO[str] | None = None, watcher: Watcher = SILENT
) -> LineResults:
    """`table` gets the lines of predictions.csv."""
    results = LineResults(examples.task)
    if table:
        table.write(csv_line(("input", "truth", "answer", "confidence", "result")))
    with watcher.progress("Scoring", examples.count) as advance:
        for batch, reads in read_batches(predictor, examples.task, examples.batches, examples.split):
            results.add(reads, batch.groups)
            results.overlap.add(batch.digests, predictor.description.training_sketch)
            for read in reads if table else ():
                result = "right" if read.truth == read.answer else "wrong"
                print(
                    csv_line((read.name, read.truth, read.answer, f"{read.confidence:.6f}", result)), end="", file=table
                )
            advance(results.questions[0].count)
    return results


def read_batches(
    predictor: Predictor, task: Task, batches: Iterable[Batch], split: str
) -> Iterator[tuple[Batch, list[Read]]]:
    """`task` is that of the batches, whose height and alphabet need not be the model's."""
    for batch in batches:
        reads = []
        for name, [pixels], labels in zip(batch.names, task.input.pieces(batch.inputs), batch.labels, strict=True):
            line = predictor.spec.prepare(pixels)
            reads.append(Read(name, line, task.spelled(labels), *predictor.read(line), split))
        yield batch, reads


def _surest_mistakes(reads: list[Read], least: float) -> list[Read]:
    wrong = (read for read in reads if read.truth != read.answer and read.confidence >= least)
    return sorted(wrong, key=lambda read: -read.confidence)[:_SHOWN]
