"""The report on a model of lines. The whole text is the one question."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from rapidfuzz.distance import Levenshtein

from slimheads.core.inputs.images import shrunk
from slimheads.core.statistics import effective_count, interval
from slimheads.core.task import SPLITS, Task
from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet
from slimheads.data.shards import Batch
from slimheads.evaluation.examples import Examples
from slimheads.evaluation.report import Report, Row, Suspect, scored_on, span
from slimheads.inference.answers import Request
from slimheads.inference.predictor import Predictor
from slimheads.kinds.lines.inputs import spelled_text
from slimheads.kinds.lines.reading.searches import base_search
from slimheads.kinds.pictures.report import fresh_captchas
from slimheads.support.errors import counted

_SHOWN = 36
_FEWEST_TEXTS, _LEAST_DIFFERENCE = 5, 0.25  # The second is the fraction of characters in which two texts differ.


@dataclass(frozen=True)
class Read:
    name: str
    pixels: np.ndarray
    truth: str
    answer: str
    confidence: float


class LineReport(Report):
    template: ClassVar = Path(__file__).with_name("report.html")

    def __init__(self, predictor: Predictor, examples: Examples) -> None:
        super().__init__(predictor, examples)
        self.mistakes: list[Read] = []  # The most confident.
        self.confusions: Counter[tuple[str, str]] = Counter()  # Labelled and read, with "" for no character.
        self._characters = self._shipped_right = 0
        self._texts: Counter[str] = Counter()
        self._suspects: list[Suspect] = []

    @staticmethod
    def batches(predictor: Predictor, data: DataSet, split: str) -> Iterator[Batch]:
        """The pictures as they were given, with `texts` in place of labels. Older records have only their lines."""
        if not data.has_originals:
            for batch in data.batches(split):
                texts = [spelled_text(row, data.task.classes) for row in batch.labels]
                yield replace(batch, inputs=data.task.input.as_loaded(batch.inputs), texts=texts)
            return
        for entry, pixels in data.originals(split):
            digests, groups = np.array([entry["digest"]]), np.array([entry["group"]])
            yield Batch(pixels[None], np.empty(0), [entry["name"]], digests, groups, [""], [entry["text"]])

    @staticmethod
    def truths(predictor: Predictor, task: Task, batch: Batch) -> list[dict[str, str]]:
        return [{"text": text} for text in batch.texts or ()]

    @staticmethod
    def fresh_examples(predictor: Predictor, count: int, seed: int) -> Examples | None:
        return fresh_captchas(predictor, count, seed, lambda _, batch: batch)

    def add(self, batch: Batch) -> Iterable[Row]:
        reads = self._read(batch)
        is_right = np.array([read.truth == read.answer for read in reads])
        self.count(0, np.ones_like(is_right), is_right, np.array([read.confidence for read in reads]), batch.groups)
        for read, pixels in zip(reads, batch.inputs, strict=True):
            self._characters += len(read.truth)
            self._texts[read.truth] += 1
            self._shipped_right += base_search().read(pixels).joined()[0] == read.truth
            for edit in Levenshtein.editops(read.truth, read.answer):
                labelled = "" if edit.tag == "insert" else read.truth[edit.src_pos]
                self.confusions[labelled, "" if edit.tag == "delete" else read.answer[edit.dest_pos]] += 1
        wrong = self.mistakes + [read for read in reads if read.truth != read.answer]
        self.mistakes = sorted(wrong, key=lambda read: -read.confidence)[:_SHOWN]
        self._suspects += _suspects(reads, batch, self.examples.split)
        return (
            {"input": one.name, "truth": one.truth, "answer": one.answer, "confidence": f"{one.confidence:.6f}"}
            | {"result": "right" if one.truth == one.answer else "wrong"}
            for one in reads
        )

    def metrics(self, min_confidence: float) -> dict[str, Any]:
        [metrics] = self.questions
        return {
            "count": metrics.count,
            "groups": len(np.unique(self.groups())),
            "accuracy": metrics.accuracy,
            "interval": interval(metrics.accuracy, effective_count(self.groups())),
            "shipped_accuracy": self._shipped_right / metrics.count,
            "character_error_rate": self.confusions.total() / self._characters,
            "calibration_error": metrics.calibration_error,
            "at_min_confidence": metrics.cut(min_confidence).to_json(),
        }

    def warnings(self) -> list[str]:
        texts = [text for text, _ in self._texts.most_common(50)]
        differences = [Levenshtein.normalized_distance(*pair) for pair in combinations(texts, 2)]
        if len(texts) >= _FEWEST_TEXTS and np.mean(differences) >= _LEAST_DIFFERENCE:
            return []
        return [
            f"The texts vary too little to judge by ({counted(len(self._texts), 'different text')}, such as "
            f"{texts[0]!r}), so this score says little about others. Add pictures of other lots and dates."
        ]

    def summary(self, metrics: dict[str, Any]) -> Iterator[str]:
        yield f"Whole strings right on {scored_on(metrics)}: {metrics['accuracy']:.2%}"
        yield f"{span(metrics['interval'], metrics)}; the character error rate is {metrics['character_error_rate']:.2%}"
        yield f"The reader that ships with slimheads, on the same pictures: {metrics['shipped_accuracy']:.2%}"

    def suspects(self, data: DataSet, watcher: Watcher) -> list[Suspect]:
        found, others = list(self._suspects), [split for split in SPLITS if split != self.examples.split]
        batches = ((split, batch) for split in others for batch in self.batches(self.predictor, data, split))
        with watcher.progress("Checking the labels", sum(map(data.example_count, others))) as advance:
            for done, (split, batch) in enumerate(batches, 1):
                found += _suspects(self._read(batch), batch, split)
                advance(done)
        return sorted(found, key=lambda suspect: -suspect.doubt)

    def _read(self, batch: Batch) -> list[Read]:
        predictions = self.predictor.answers.of(batch.names, batch.inputs, Request())
        rows = zip(predictions, batch.inputs, batch.texts or (), strict=True)
        return [Read(one.input, shrunk(pixels, 512), truth, *one.top[0]) for one, pixels, truth in rows]


def _suspects(reads: list[Read], batch: Batch, split: str) -> Iterator[Suspect]:
    for read, digest in zip(reads, batch.digests.tolist(), strict=True):
        if read.answer != read.truth and read.confidence >= 0.5:
            yield Suspect(read.name, digest, split, "text", read.truth, read.answer, read.confidence, read.pixels)


REPORT = LineReport
