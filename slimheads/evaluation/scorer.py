"""Running a model over examples and keeping what the report needs."""

import csv
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np

from slimheads import scoring
from slimheads.evaluation.examples import Examples
from slimheads.evaluation.metrics import Metrics, interval
from slimheads.predictor import Predictor
from slimheads.records import SKETCH_SIZE, Batch
from slimheads.spreadsheet import as_text
from slimheads.task import MISSING, ImageSpec, Task
from slimheads.watcher import SILENT, Watcher

MISTAKES, SHOWN = 36, 10


@dataclass(frozen=True)
class Case:
    name: str
    content: np.ndarray | str
    truth: str
    answer: str
    confidence: float
    probabilities: np.ndarray


@dataclass
class Scores:
    task: Task
    questions: list[Metrics]
    mistakes: list[list[Case]]  # For each question, the most confident.
    tally: scoring.Tally
    right_with_head_given: np.ndarray
    first: list[Case] = field(default_factory=list)
    count: int = 0
    routed_right: int = 0
    none_confidences: Metrics = field(default_factory=Metrics)  # Of the `_none` examples.
    comparable: int = 0  # Examples that the model's sketch of its training part could have held.
    trained_on: int = 0  # Those that it does hold.

    def to_json(self, min_confidence: float) -> dict[str, Any]:
        heads: dict[str, dict[str, Any]] = {}
        for place, head in enumerate(self.task.heads):
            count, accuracy = int(self.tally.labelled[place]), self.tally.by_head.get(head.name)
            heads[head.name] = {"count": count, "accuracy": accuracy}
            if accuracy is None:
                continue
            heads[head.name]["interval"] = interval(accuracy, count)
            if not self.task.exclusive:
                heads[head.name] |= self._question_json(place, min_confidence)
            elif len(self.task.heads) > 1:
                heads[head.name]["accuracy_with_head_given"] = float(self.right_with_head_given[place] / count)
        result: dict[str, Any] = {"count": self.count, "accuracy": self.tally.accuracy}
        if not self.task.exclusive:
            scored = [head for head in heads.values() if head["count"]]
            # The mean of the heads' intervals, which holds however their mistakes coincide.
            result["interval"] = np.mean([head["interval"] for head in scored], axis=0).tolist()
            result["majority_rate"] = float(np.mean([head["majority_rate"] for head in scored]))
            return {**result, "heads": heads}
        result["interval"] = interval(self.tally.accuracy, self.count)
        if len(self.task.heads) > 1:
            result["accuracy_with_head_given"] = float(self.right_with_head_given.sum() / self.count)
            result["router_accuracy"] = self.routed_right / self.count
        if none := self.none_confidences.count:
            result["none"] = {"count": none, "declined": none - self.none_confidences.cut(min_confidence).accepted}
        return {**result, "heads": heads, **self._question_json(0, min_confidence)}

    def _question_json(self, place: int, min_confidence: float) -> dict[str, Any]:
        metrics, names = self.questions[place], self.task.questions[place][0].classes
        return {
            "majority_rate": metrics.majority_rate,
            "calibration_error": metrics.calibration_error,
            "at_min_confidence": metrics.cut(min_confidence).to_json(),
            "classes": {names[number]: row for number, row in metrics.by_class().items()},
        }


def score(predictor: Predictor, examples: Examples, table: IO[str] | None = None, watcher: Watcher = SILENT) -> Scores:
    """`table` gets the lines of predictions.csv."""
    task, zeros = examples.task, np.zeros(len(examples.task.heads), int)
    questions = task.questions
    scores = Scores(
        task, [Metrics() for _ in questions], [[] for _ in questions], scoring.Tally(task, zeros, zeros), zeros.copy()
    )
    # Classes that the model lacks get a probability below every other, so they are never the answer.
    known = np.concatenate(
        [span.start + np.arange(size) for span, size in zip(task.columns, predictor.task.sizes.values(), strict=True)]
    )
    sketch = np.array(predictor.description.training_sketch)
    writer = csv.writer(table, lineterminator="\n") if table else None
    if writer:
        is_text = not isinstance(task.input, ImageSpec)
        writer.writerow(
            ["input", *["head"] * (not task.exclusive), "truth", "answer", "confidence", "result", *["text"] * is_text]
        )
    done = 0
    with watcher.progress("Scoring", examples.count) as advance:
        for batch in examples.batches:
            probabilities = np.full((len(batch.labels), len(task.classes)), -1e-9, np.float32)
            probabilities[:, known] = predictor.probabilities(batch.inputs)
            _add(scores, batch, probabilities, writer)
            scores.comparable += int(((batch.digests >= 0) & (batch.digests <= _reach(sketch))).sum())
            scores.trained_on += int(np.isin(batch.digests, sketch).sum())
            advance(done := done + len(batch.labels))
    return scores


def _reach(sketch: np.ndarray) -> int:
    return int(sketch.max()) if len(sketch) == SKETCH_SIZE else 2**63 - 1


def _add(scores: Scores, batch: Batch, probabilities: np.ndarray, writer: Any) -> None:
    task = scores.task
    truths, (answers, confidences) = scoring.truths(task, batch.labels), scoring.answers(task, probabilities)
    scores.tally += scoring.Tally.of(task, probabilities, batch.labels)
    scores.count += int((truths != MISSING).any(axis=1).sum())
    if task.exclusive:
        routes = np.stack([probabilities[:, span].sum(axis=1) for span in task.columns], axis=1).argmax(axis=1)
        scores.routed_right += int((batch.labels[np.arange(len(routes)), routes] != MISSING).sum())
        within = np.stack([probabilities[:, span].argmax(axis=1) for span in task.columns], axis=1)
        scores.right_with_head_given += (within == batch.labels).sum(axis=0)
        none = truths[:, 0] == MISSING
        scores.none_confidences.add(truths[none, 0], answers[none, 0], confidences[none, 0])

    for place, (head, _) in enumerate(task.questions):
        truth, answer, confidence = truths[:, place], answers[:, place], confidences[:, place]
        labelled = np.flatnonzero(truth != MISSING).tolist()
        scores.questions[place].add(truth[labelled], answer[labelled], confidence[labelled])

        def case(row: int, place: int = place, classes: tuple[str, ...] = head.classes) -> Case:
            content = batch.texts[row] if batch.texts else batch.inputs[row].copy()
            names = classes[truths[row, place]], classes[answers[row, place]]
            return Case(batch.names[row], content, *names, float(confidences[row, place]), probabilities[row].copy())

        wrong = [case(row) for row in labelled if truth[row] != answer[row]]
        scores.mistakes[place] = sorted(scores.mistakes[place] + wrong, key=lambda one: -one.confidence)[:MISTAKES]
        if task.exclusive:
            scores.first += [case(row) for row in labelled[: SHOWN - len(scores.first)]]
        for row in labelled if writer else ():
            cells = [
                batch.names[row],
                *[head.name] * (not task.exclusive),
                head.classes[truth[row]],
                head.classes[answer[row]],
            ]
            cells += [f"{confidence[row]:.6f}", "right" if truth[row] == answer[row] else "wrong"]
            writer.writerow(map(as_text, cells + (batch.texts or [])[row : row + 1]))
