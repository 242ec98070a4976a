"""Running a model over examples and keeping what the report needs."""

from dataclasses import dataclass, replace
from typing import IO, Any

import numpy as np

from slimheads.core import scoring
from slimheads.core.inspection import Inspected
from slimheads.core.statistics import effective_count, interval
from slimheads.core.task import MISSING, Task
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data.shards import Batch
from slimheads.evaluation.examples import Examples
from slimheads.evaluation.metrics import Metrics
from slimheads.inference.description import Inspection
from slimheads.inference.heat_maps import overlay
from slimheads.inference.predictor import Predictor
from slimheads.support.spreadsheet import csv_line

# How many examples of each kind are kept to be shown.
_MISTAKES, _FIRST, _NEAR_COPIES, _OF_A_GROUP, _VERDICTS = 36, 10, 12, 8, 16
_LEAST_SIDE_FOR_HEAT = 48  # On a smaller picture, the map would only hide it.


@dataclass(frozen=True)
class Case:
    """One example and the answer to one question about it."""

    name: str
    content: np.ndarray | str
    truth: str
    answer: str
    confidence: float
    probabilities: np.ndarray
    overlay: np.ndarray | None = None  # The picture under its heat map.

    @property
    def shown(self) -> np.ndarray | str:
        return self.content if self.overlay is None else self.overlay


@dataclass(frozen=True)
class _Answered:
    """A batch with the model's answers. `truths`, `answers` and `confidences` are `[N, questions]`."""

    task: Task
    batch: Batch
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


class Results:
    """What a model made of some examples, gathered batch by batch."""

    def __init__(self, examples: Examples) -> None:
        self.task = task = examples.task
        self.questions = [Metrics() for _ in task.questions]
        self.mistakes: list[list[Case]] = [[] for _ in task.questions]  # The most confident.
        self.first: list[Case] = []
        self.tally = scoring.Tally.empty(task)
        self.count = 0
        self.near_copy_tally = scoring.Tally.empty(task)  # Near-copies of training examples count here alone.
        self.near_copy_count = 0
        self.near_copies: list[tuple[str, np.ndarray | str, str]] = []  # A few: name, content and the twin's name.
        self.shown_groups: dict[int, list[tuple[str, np.ndarray | str]]] = {
            group: [] for group in examples.shown_groups
        }
        # With a good class: the defects with the lowest reject scores, and the good parts with the highest.
        self.least_rejected: list[tuple[float, Case]] = []
        self.most_rejected: list[tuple[float, Case]] = []
        self.doubts: list[tuple[np.ndarray, np.ndarray]] = []  # `scoring.doubts` of each batch, near-copies too.
        self._reject_scores: list[np.ndarray] = []
        self._groups: list[np.ndarray] = []
        self._labels: list[np.ndarray] = []
        self._right_with_head_given = np.zeros(len(task.heads), int)
        self._routed_right = 0
        self._nones = Metrics()  # Of the `_none` examples.

    def add(self, answered: _Answered, rows: np.ndarray) -> None:
        """Scores these rows of the batch."""
        labels, probabilities = answered.batch.labels[rows], answered.probabilities[rows]
        self.tally += scoring.Tally.of(self.task, probabilities, labels)
        self.count += int((labels != MISSING).any(axis=1).sum())
        self._groups.append(answered.batch.groups[rows])
        self._labels.append(labels)
        if self.task.good_class:
            self._add_verdicts(answered, rows)
        if self.task.exclusive:
            self._add_routes(probabilities, labels)
            none = rows[answered.truths[rows, 0] == MISSING]
            self._nones.add(answered.truths[none, 0], answered.answers[none, 0], answered.confidences[none, 0])
        for question, metrics in enumerate(self.questions):
            known = rows[answered.truths[rows, question] != MISSING]
            truths, answers = answered.truths[known, question], answered.answers[known, question]
            confidences = answered.confidences[known, question]
            metrics.add(truths, answers, confidences)
            wrong = known[truths != answers][np.argsort(-confidences[truths != answers], kind="stable")]
            cases = self.mistakes[question] + [answered.case(row, question) for row in wrong[:_MISTAKES]]
            self.mistakes[question] = sorted(cases, key=lambda case: -case.confidence)[:_MISTAKES]
            if self.task.exclusive:
                self.first += [answered.case(row, question) for row in known[: _FIRST - len(self.first)]]

    def add_near_copies(self, answered: _Answered, rows: np.ndarray) -> None:
        batch = answered.batch
        self.near_copy_tally += scoring.Tally.of(self.task, answered.probabilities[rows], batch.labels[rows])
        self.near_copy_count += int((batch.labels[rows] != MISSING).any(axis=1).sum())
        for row in rows[: _NEAR_COPIES - len(self.near_copies)]:
            self.near_copies.append((batch.names[row], batch.shown(row), batch.near_copy_of[row]))

    def add_group_members(self, batch: Batch) -> None:
        for row in np.flatnonzero(np.isin(batch.groups, list(self.shown_groups))).tolist():
            members = self.shown_groups[int(batch.groups[row])]
            if len(members) < _OF_A_GROUP:
                members.append((batch.names[row], batch.shown(row)))

    def groups(self, head: int | None = None) -> np.ndarray:
        """The group of each example that has a label, in that head or in any."""
        labelled = np.concatenate(self._labels) != MISSING
        return np.concatenate(self._groups)[labelled.any(axis=1) if head is None else labelled[:, head]]

    @property
    def inspected(self) -> Inspected:
        return Inspected.of(self.task, *map(np.concatenate, (self._reject_scores, self._labels, self._groups)))

    def add_heat_maps(self, predictor: Predictor) -> None:
        """To the cases that the report shows."""

        def with_overlay(case: Case) -> Case:
            if isinstance(case.content, str) or not predictor.description.has_heat_map:
                return case
            heat_map, side = predictor.outputs(case.content[None])["heat_map"][0], max(case.content.shape[:2])
            if side < _LEAST_SIDE_FOR_HEAT:
                return case
            picture = overlay(case.content, heat_map, predictor.description.pooling == "local", min(side, 256))
            return replace(case, overlay=picture)

        self.mistakes = [list(map(with_overlay, cases)) for cases in self.mistakes]
        self.least_rejected = [(score, with_overlay(case)) for score, case in self.least_rejected]
        self.most_rejected = [(score, with_overlay(case)) for score, case in self.most_rejected]

    def evidence(self, question: int) -> float:
        """The number of independent examples that a question's are worth."""
        return effective_count(self.groups(None if self.task.exclusive else question))

    def to_json(self, min_confidence: float) -> dict[str, Any]:
        heads = {head.name: self._head_json(place, min_confidence) for place, head in enumerate(self.task.heads)}
        result: dict[str, Any] = {
            "count": self.count,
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
        result["interval"] = interval(self.tally.accuracy, self.evidence(0))
        if len(self.task.heads) > 1:
            result["accuracy_with_head_given"] = float(self._right_with_head_given.sum() / self.count)
            result["router_accuracy"] = self._routed_right / self.count
        if none := self._nones.count:
            result["none"] = {"count": none, "declined": none - self._nones.cut(min_confidence).accepted}
        return {**result, "heads": heads, **self._question_json(0, min_confidence)}

    def _add_verdicts(self, answered: _Answered, rows: np.ndarray) -> None:
        scores = scoring.reject_scores(self.task, answered.probabilities[rows])
        self._reject_scores.append(scores)
        is_good, is_defect = scoring.defects(self.task, answered.batch.labels[rows])
        for kept, chosen, sign in ((self.least_rejected, is_defect, 1), (self.most_rejected, is_good, -1)):
            places = np.flatnonzero(chosen)[np.argsort(sign * scores[chosen])[:_VERDICTS]]
            kept += [(float(scores[place]), answered.case(rows[place], self.task.good_place[0])) for place in places]
            kept.sort(key=lambda pair, sign=sign: sign * pair[0])  # type: ignore[misc]
            del kept[_VERDICTS:]

    def _add_routes(self, probabilities: np.ndarray, labels: np.ndarray) -> None:
        by_head = [probabilities[:, span] for span in self.task.columns]
        routes = np.stack([head.sum(axis=1) for head in by_head], axis=1).argmax(axis=1)
        self._routed_right += int((labels[np.arange(len(routes)), routes] != MISSING).sum())
        self._right_with_head_given += (np.stack([head.argmax(axis=1) for head in by_head], axis=1) == labels).sum(
            axis=0
        )

    def _head_json(self, place: int, min_confidence: float) -> dict[str, Any]:
        count, accuracy = int(self.tally.labelled[place]), self.tally.by_head.get(self.task.heads[place].name)
        result: dict[str, Any] = {"count": count, "accuracy": accuracy}
        if accuracy is None:
            return result
        result["interval"] = interval(accuracy, effective_count(self.groups(place)))
        if not self.task.exclusive:
            result |= self._question_json(place, min_confidence)
        elif len(self.task.heads) > 1:
            result["accuracy_with_head_given"] = float(self._right_with_head_given[place] / count)
        return result

    def _question_json(self, place: int, min_confidence: float) -> dict[str, Any]:
        metrics, names = self.questions[place], self.task.questions[place][0].classes
        return {
            "majority_rate": metrics.majority_rate,
            "calibration_error": metrics.calibration_error,
            "at_min_confidence": metrics.cut(min_confidence).to_json(),
            "classes": {names[number]: row for number, row in metrics.by_class().items()},
        }


def score(predictor: Predictor, examples: Examples, table: IO[str] | None = None, watcher: Watcher = SILENT) -> Results:
    """`table` gets the lines of predictions.csv."""
    task, results = examples.task, Results(examples)
    sizes = predictor.task.sizes.values()
    known = np.concatenate([span.start + np.arange(size) for span, size in zip(task.columns, sizes, strict=True)])
    done = 0
    with watcher.progress("Scoring", examples.count) as advance:
        for batch in examples.batches:
            # Classes that the model lacks get a probability below every other, so they are never the answer.
            probabilities = np.full((len(batch.labels), len(task.classes)), -1e-9, np.float32)
            probabilities[:, known] = predictor.probabilities(batch.inputs)
            truths = scoring.truths(task, batch.labels)
            answered = _Answered(task, batch, probabilities, truths, *scoring.answers(task, probabilities))
            is_apart = np.array([bool(twin) for twin in batch.near_copy_of]) & examples.sets_near_copies_apart
            results.add(answered, np.flatnonzero(~is_apart))
            results.add_near_copies(answered, np.flatnonzero(is_apart))
            results.add_group_members(batch)
            results.doubts.append(scoring.doubts(task, probabilities, batch.labels))
            if table:
                _write_rows(
                    table,
                    answered,
                    with_titles=not done,
                    with_twins=examples.near_copy_count > 0,
                    inspection=predictor.description.inspection,
                )
            done += len(batch.labels)
            advance(done)
    return results


def _write_rows(
    table: IO[str], answered: _Answered, with_titles: bool, with_twins: bool, inspection: Inspection | None
) -> None:
    task, batch = answered.task, answered.batch
    optional = {"head": not task.exclusive, "text": bool(batch.texts), "near_copy_of": with_twins}
    every_title = ("input", "head", "truth", "answer", "confidence", "result", "text", "near_copy_of")
    scores = scoring.reject_scores(task, answered.probabilities).tolist() if inspection else []
    titles = [title for title in every_title if optional.get(title, True)]
    titles += ["verdict", "reject_score"] if inspection else []
    if with_titles:
        table.write(csv_line(titles))
    for question, (head, _) in enumerate(task.questions):
        truths, answers = answered.truths[:, question].tolist(), answered.answers[:, question].tolist()
        for row, confidence in enumerate(answered.confidences[:, question].tolist()):
            if truths[row] != MISSING:
                cells = {
                    "input": batch.names[row],
                    "head": head.name,
                    "truth": head.classes[truths[row]],
                    "answer": head.classes[answers[row]],
                    "confidence": f"{confidence:.6f}",
                    "result": "right" if truths[row] == answers[row] else "wrong",
                    "text": batch.texts[row] if batch.texts else "",
                    "near_copy_of": batch.near_copy_of[row],
                }
                if inspection:
                    cells["verdict"] = "pass" if scores[row] < inspection.threshold else "reject"
                    cells["reject_score"] = f"{scores[row]:.6f}"
                table.write(csv_line(cells[title] for title in titles))
