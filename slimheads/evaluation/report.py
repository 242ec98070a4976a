"""What evaluation asks of a kind: how its examples are scored, and what is shown of that."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from slimheads.core.task import Task
from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet
from slimheads.data.shards import Batch
from slimheads.evaluation.examples import Examples
from slimheads.evaluation.metrics import Metrics
from slimheads.inference.answers import Prediction
from slimheads.inference.predictor import Predictor
from slimheads.support.errors import counted

Row = dict[str, str]  # Of predictions.csv, by title.


class Table(NamedTuple):
    titles: Sequence[str]
    rows: Sequence[Sequence[str]]
    numbers_from: int | None = 1


@dataclass(frozen=True)
class Suspect:
    """A label that is likely wrong."""

    name: str
    digest: int
    split: str
    head: str
    label: str
    answer: str  # The likeliest other label.
    doubt: float  # From 0 to 1.
    content: np.ndarray | str | None = None  # For the first SHOWN_SUSPECTS at least.


SHOWN_SUSPECTS = 200


class Report(ABC):
    """What a model made of some examples, gathered batch by batch. A kind names its subclass as `REPORT`."""

    template: ClassVar[Path]  # It extends evaluation/page.html, and gets `report`, its metrics as `m`, and `task`.

    def __init__(self, predictor: Predictor, examples: Examples) -> None:
        self.predictor, self.examples, self.task = predictor, examples, examples.task
        self.questions = [Metrics() for _ in self.task.questions]
        self.compared: dict[str, np.ndarray | str] = {}  # By name, a few on which another model answers otherwise.
        self._groups: list[list[np.ndarray]] = [[] for _ in self.questions]

    @staticmethod
    def batches(predictor: Predictor, data: DataSet, split: str) -> Iterator[Batch]:
        """With inputs as the model's `Answers` take them, and the records' own labels."""
        return data.converted_to(predictor.task.input).batches(split)

    @staticmethod
    def truths(predictor: Predictor, task: Task, batch: Batch) -> list[dict[str, str]]:
        return predictor.answers.truths(task, batch.labels)

    @classmethod
    def from_records(cls, predictor: Predictor, data: DataSet, split: str) -> Examples:
        return Examples(
            data.task, str(data.path), split, data.example_count(split), cls.batches(predictor, data, split)
        )

    @staticmethod
    def fresh_examples(predictor: Predictor, count: int, seed: int) -> Examples | None:
        """New ones, for a model whose examples are generated."""
        return None

    @abstractmethod
    def add(self, batch: Batch) -> Iterable[Row]:
        """Scores the batch, calling `count` for each question."""

    def count(
        self, question: int, truths: np.ndarray, answers: np.ndarray, confidences: np.ndarray, groups: np.ndarray
    ) -> None:
        self.questions[question].add(truths, answers, confidences)
        self._groups[question].append(groups)

    def groups(self, question: int | None = None) -> np.ndarray:
        """The group of each example that was counted for a question, or for each in turn."""
        return np.concatenate(self._groups[question] if question is not None else list(chain(*self._groups)))

    @abstractmethod
    def metrics(self, min_confidence: float) -> dict[str, Any]:
        """For metrics.json. It needs `count`, `groups` and `accuracy`."""

    def warnings(self) -> list[str]:
        return []

    @abstractmethod
    def summary(self, metrics: dict[str, Any]) -> Iterable[str | Table]:
        """For the console."""

    def suspects(self, data: DataSet, watcher: Watcher) -> list[Suspect] | None:
        """From every split, the most doubtful first. None if the labels cannot be checked."""
        return None

    def outcome(self, prediction: Prediction, truth: str, label: str | None) -> tuple[str, str | None]:
        """What two models are compared on: the right answer, and the model's."""
        return truth, label

    def changes_from(self, old: Predictor) -> Iterator[str]:
        """What else a program that was written for `old` would notice."""
        return iter(())


def scored_on(metrics: dict[str, Any]) -> str:
    if metrics["split"] == "fresh":
        return counted(metrics["count"], "fresh captcha")
    return f"{counted(metrics['count'], metrics['split'] + ' example')} of {metrics['data']}"


def span(interval: Sequence[float], metrics: dict[str, Any] | None = None) -> str:
    """With `metrics`, it says so if the interval rests on groups."""
    groups = (
        f", counting {counted(metrics['groups'], 'group')}" if metrics and metrics["groups"] < metrics["count"] else ""
    )
    return f"95% interval {interval[0]:.2%} to {interval[1]:.2%}{groups}"
