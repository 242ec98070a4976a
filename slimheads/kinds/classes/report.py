"""The report on a classifier."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, cast

import numpy as np

from slimheads.core.inputs.spec import Outputs
from slimheads.core.statistics import effective_count, interval
from slimheads.core.task import MISSING, Task
from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet
from slimheads.data.shards import Batch
from slimheads.evaluation.examples import Examples
from slimheads.evaluation.metrics import Metrics
from slimheads.evaluation.report import Report, Row, Suspect, Table, scored_on, span
from slimheads.inference.predictor import Predictor
from slimheads.kinds.classes import scoring
from slimheads.kinds.classes.answers import PROBABILITIES, ClassAnswers
from slimheads.kinds.classes.charts import question_charts
from slimheads.kinds.classes.examples import from_records
from slimheads.kinds.classes.suspects import find_suspects
from slimheads.support.errors import some
from slimheads.support.terminal import percent

# How many examples of each kind are kept to be shown.
_MISTAKES, _FIRST, _NEAR_COPIES, _OF_A_GROUP = 36, 10, 12, 8
_FEWEST_TO_JUDGE = 3


@dataclass(frozen=True)
class Case:
    """One example and the answer to one question about it."""

    name: str
    content: np.ndarray | str
    truth: str
    answer: str
    confidence: float
    probabilities: np.ndarray


@dataclass(frozen=True)
class Answered:
    """A batch with the model's answers. `truths`, `answers` and `confidences` are `[N, questions]`."""

    task: Task
    batch: Batch
    outputs: Outputs
    probabilities: np.ndarray
    truths: np.ndarray
    answers: np.ndarray
    confidences: np.ndarray

    def case(self, row: int, question: int) -> Case:
        classes = self.task.questions[question][0].classes
        return Case(
            name=self.batch.names[row],
            content=self.batch.shown(row),
            truth=classes[self.truths[row, question]],
            answer=classes[self.answers[row, question]],
            confidence=float(self.confidences[row, question]),
            probabilities=self.probabilities[row].copy(),
        )


class ClassReport(Report):
    template: ClassVar = Path(__file__).with_name("report.html")

    def __init__(self, predictor: Predictor, examples: Examples) -> None:
        super().__init__(predictor, examples)
        task, sizes = self.task, predictor.task.sizes.values()
        self.answers = cast(ClassAnswers, predictor.answers)
        self._known = np.concatenate(
            [own.start + np.arange(size) for own, size in zip(task.columns, sizes, strict=True)]
        )
        self.mistakes: list[list[Case]] = [[] for _ in task.questions]  # The most confident.
        self.first: list[Case] = []
        self.tally = scoring.Tally.empty(task)
        self.example_count = 0
        self.near_copy_tally = scoring.Tally.empty(task)  # Near-copies of training examples count here alone.
        self.near_copy_count = 0
        self.near_copies: list[tuple[str, np.ndarray | str, str]] = []  # A few: name, content and the twin's name.
        self.shown_groups: dict[int, list[tuple[str, np.ndarray | str]]] = {
            group: [] for group in examples.shown_groups
        }
        self._doubts: list[tuple[np.ndarray, np.ndarray]] = []  # `scoring.doubts` of each batch, near-copies too.
        self._head_groups: list[list[np.ndarray]] = [[] for _ in task.heads]
        self._right_with_head_given = np.zeros(len(task.heads), int)
        self._routed_right = 0
        self._nones = Metrics()  # Of the `_none` examples.

    @classmethod
    def from_records(cls, predictor: Predictor, data: DataSet, split: str) -> Examples:
        return from_records(predictor.task, data, split)

    def add(self, batch: Batch) -> Iterable[Row]:
        task, outputs = self.task, self.answers.outputs(batch.inputs)
        # Classes that the model lacks get a probability below every other, so they are never the answer.
        probabilities = np.full((len(batch.labels), len(task.classes)), -1e-9, np.float32)
        probabilities[:, self._known] = outputs[PROBABILITIES]
        answered = Answered(
            task, batch, outputs, probabilities, task.truths(batch.labels), *scoring.answers(task, probabilities)
        )
        is_apart = np.array([bool(twin) for twin in batch.near_copy_of]) & self.examples.sets_near_copies_apart
        self.add_rows(answered, np.flatnonzero(~is_apart))
        self._add_near_copies(answered, np.flatnonzero(is_apart))
        self._add_group_members(batch)
        self._doubts.append(scoring.doubts(task, probabilities, batch.labels))
        labelled = np.argwhere(answered.truths.T != MISSING).tolist()
        return (self.row(answered, row, question) for question, row in labelled)

    def row(self, answered: Answered, row: int, question: int) -> Row:
        head, batch = self.task.questions[question][0], answered.batch
        truth, answer = head.classes[answered.truths[row, question]], head.classes[answered.answers[row, question]]
        cells = {"input": batch.names[row]} if self.task.exclusive else {"input": batch.names[row], "head": head.name}
        cells |= {"truth": truth, "answer": answer, "confidence": f"{answered.confidences[row, question]:.6f}"}
        cells["result"] = "right" if truth == answer else "wrong"
        if batch.texts:
            cells["text"] = batch.texts[row]
        if self.examples.near_copy_count:
            cells["near_copy_of"] = batch.near_copy_of[row]
        return cells

    def add_rows(self, answered: Answered, rows: np.ndarray) -> None:
        """Those that count in the score."""
        labels, probabilities = answered.batch.labels[rows], answered.probabilities[rows]
        self.tally += scoring.Tally.of(self.task, probabilities, labels)
        self.example_count += int((labels != MISSING).any(axis=1).sum())
        for groups, column in zip(self._head_groups, labels.T, strict=True):
            groups.append(answered.batch.groups[rows][column != MISSING])
        if self.task.exclusive:
            self._add_routes(probabilities, labels)
            none = rows[answered.truths[rows, 0] == MISSING]
            self._nones.add(answered.truths[none, 0], answered.answers[none, 0], answered.confidences[none, 0])
        for question in range(len(self.questions)):
            known = rows[answered.truths[rows, question] != MISSING]
            truths, answers = answered.truths[known, question], answered.answers[known, question]
            confidences = answered.confidences[known, question]
            self.count(question, truths, answers, confidences, answered.batch.groups[known])
            wrong = known[truths != answers][np.argsort(-confidences[truths != answers], kind="stable")]
            cases = self.mistakes[question] + [answered.case(row, question) for row in wrong[:_MISTAKES]]
            self.mistakes[question] = sorted(cases, key=lambda case: -case.confidence)[:_MISTAKES]
            if self.task.exclusive:
                self.first += [answered.case(row, question) for row in known[: _FIRST - len(self.first)]]

    def _add_near_copies(self, answered: Answered, rows: np.ndarray) -> None:
        batch = answered.batch
        self.near_copy_tally += scoring.Tally.of(self.task, answered.probabilities[rows], batch.labels[rows])
        self.near_copy_count += int((batch.labels[rows] != MISSING).any(axis=1).sum())
        for row in rows[: _NEAR_COPIES - len(self.near_copies)]:
            self.near_copies.append((batch.names[row], batch.shown(row), batch.near_copy_of[row]))

    def _add_group_members(self, batch: Batch) -> None:
        for row in np.flatnonzero(np.isin(batch.groups, list(self.shown_groups))).tolist():
            members = self.shown_groups[int(batch.groups[row])]
            if len(members) < _OF_A_GROUP:
                members.append((batch.names[row], batch.shown(row)))

    def charts(self) -> list[dict[str, Any]]:
        """For each question that has a labelled example."""
        questions = zip(self.task.questions, self.questions, self.mistakes, strict=True)
        return [question_charts(head, one) | {"mistakes": cases} for (head, _), one, cases in questions if one.count]

    def suspects(self, data: DataSet, watcher: Watcher) -> list[Suspect] | None:
        if data.task.heads != self.predictor.task.heads:
            return None
        rivals, doubts = map(np.concatenate, zip(*self._doubts, strict=True))
        return find_suspects(self.answers, data, {self.examples.split: (rivals, doubts)}, watcher)

    def warnings(self) -> list[str]:
        warnings, missed = [], list[str]()
        if unknown := [name for name in self.task.classes if name not in self.predictor.task.classes]:
            warnings.append(f"The model has no class {some(unknown)}. Those examples count as errors.")
        for (head, _), metrics in zip(self.task.questions, self.questions, strict=True):
            prefix = "" if self.task.exclusive else f"{head.name}: "
            missed += [
                f"{prefix}{head.classes[number]} ({round(row['recall'] * row['count']):,} of {row['count']:,} found)"
                for number, row in sorted(metrics.by_class().items(), key=lambda pair: -pair[1]["count"])
                if row["count"] >= _FEWEST_TO_JUDGE and row["recall"] < 0.5
            ]
        return [*warnings, f"These classes are mostly missed: {some(missed)}."] if missed else warnings

    def summary(self, metrics: dict[str, Any]) -> Iterator[str | Table]:
        task, mean = self.task, "" if self.task.exclusive else ", the mean over heads,"
        yield f"Accuracy{mean} on {scored_on(metrics)}: {metrics['accuracy']:.2%}"
        yield f"{span(metrics['interval'], metrics)}; the majority class alone scores {metrics['majority_rate']:.2%}"
        yield f"Balanced accuracy, in which every class counts alike: {metrics['balanced_accuracy']:.2%}"
        if folds := metrics.get("cross_validation"):
            figure = f"{folds['accuracy']:.2%} ({span(folds['interval'])})"
            yield f"Cross-validation on {folds['count']:,} training and validation examples: {figure}"
        if copies := metrics.get("near_copies"):
            yield f"Left out: {copies['count']:,} near-copies of training examples, scoring {copies['accuracy']:.2%}"
        if tags := metrics.get("tags"):
            rates = [
                (name, f"{tag['count']:,}", percent(tag["precision"]), percent(tag["recall"]))
                for name, tag in tags.items()
            ]
            yield Table(("tag", "examples", "precision", "recall"), rates)
        if len(task.heads) > max(len(task.tags), 1):
            title, name = (
                ("with the head given", "accuracy_with_head_given") if task.exclusive else ("majority", "majority_rate")
            )
            heads = metrics["heads"].items()
            rows = [
                (head, f"{one['count']:,}", percent(one["accuracy"]), percent(one.get(name))) for head, one in heads
            ]
            yield Table(("head", "examples", "accuracy", title), rows)
        if "router_accuracy" in metrics:
            yield f"The router chose the right head for {metrics['router_accuracy']:.2%}"
        if none := metrics.get("none"):
            yield f"Of {none['count']:,} _none examples, which are counted apart, {none['declined']:,} were declined"

    def metrics(self, min_confidence: float) -> dict[str, Any]:
        heads = {head.name: self._head_json(index, min_confidence) for index, head in enumerate(self.task.heads)}
        result: dict[str, Any] = {
            "count": self.example_count,
            "groups": len(np.unique(self.groups())),
            "accuracy": self.tally.accuracy,
            "balanced_accuracy": self.tally.balanced_accuracy,
        }
        if self.task.tags:
            unseen = {"precision": 0.0, "recall": 0.0, "f1": 0.0, "count": 0}
            result["tags"] = {tag: heads[tag].get("classes", {}).get("yes", unseen) for tag in self.task.tags}
        if self.near_copy_count:
            result["near_copies"] = {"count": self.near_copy_count, "accuracy": self.near_copy_tally.accuracy}
            result["accuracy_with_near_copies"] = (self.tally + self.near_copy_tally).accuracy
        if not self.task.exclusive:
            scored = [head for head in heads.values() if head["count"]]
            # The mean of the heads' intervals, which holds however their mistakes coincide.
            for name in ("interval", "majority_rate"):
                result[name] = np.mean([head[name] for head in scored], axis=0).tolist()
            return {**result, "heads": heads}
        result["interval"] = interval(self.tally.accuracy, effective_count(self.groups(0)))
        if len(self.task.heads) > 1:
            result["accuracy_with_head_given"] = float(self._right_with_head_given.sum() / self.example_count)
            result["router_accuracy"] = self._routed_right / self.example_count
        if none := self._nones.count:
            result["none"] = {"count": none, "declined": none - self._nones.cut(min_confidence).accepted}
        return {**result, "heads": heads, **self._question_json(0, min_confidence)}

    def _add_routes(self, probabilities: np.ndarray, labels: np.ndarray) -> None:
        by_head = [probabilities[:, columns] for columns in self.task.columns]
        routes = np.stack([head.sum(axis=1) for head in by_head], axis=1).argmax(axis=1)
        self._routed_right += int((labels[np.arange(len(routes)), routes] != MISSING).sum())
        self._right_with_head_given += (np.stack([head.argmax(axis=1) for head in by_head], axis=1) == labels).sum(
            axis=0
        )

    def _head_json(self, index: int, min_confidence: float) -> dict[str, Any]:
        count, accuracy = int(self.tally.labelled[index]), self.tally.by_head.get(self.task.heads[index].name)
        result: dict[str, Any] = {"count": count, "accuracy": accuracy}
        if accuracy is None:
            return result
        result["interval"] = interval(accuracy, effective_count(np.concatenate(self._head_groups[index])))
        if not self.task.exclusive:
            result |= self._question_json(index, min_confidence)
        elif len(self.task.heads) > 1:
            result["accuracy_with_head_given"] = float(self._right_with_head_given[index] / count)
        return result

    def _question_json(self, index: int, min_confidence: float) -> dict[str, Any]:
        metrics, names = self.questions[index], self.task.questions[index][0].classes
        return {
            "majority_rate": metrics.majority_rate,
            "calibration_error": metrics.calibration_error,
            "at_min_confidence": metrics.cut(min_confidence).to_json(),
            "classes": {names[number]: row for number, row in metrics.by_class().items()},
        }
