"""The verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from slimheads.core.inputs.spec import Outputs
from slimheads.core.task import Task
from slimheads.inference.answers import Prediction, Request
from slimheads.inference.predictor import Predictor
from slimheads.kinds.classes.answers import PROBABILITIES
from slimheads.kinds.pictures.answers import PictureAnswers

REJECT_SCORE, UNFAMILIAR_SCORE = "reject_score", "unfamiliar_score"
ODDEST_FILE = "oddest_good_parts.json"  # Beside an export: their hashes, for the report.


class GoodClass(NamedTuple):
    question: int
    number: int  # Within that question.
    column: int  # Among all classes.

    @staticmethod
    def of(task: Task) -> "GoodClass":
        column = task.classes.index(task.good_class)
        question, span = next((index, span) for index, (_, span) in enumerate(task.questions) if column < span.stop)
        return GoodClass(question, column - span.start, column)


@dataclass(frozen=True)
class Inspection:
    threshold: float  # A `reject_score` from here up rejects.
    max_escapes: float | None = None
    is_promised: bool = False  # Whether `max_escapes` holds with 95% confidence.
    held_out: dict[str, Any] | None = None  # The rates on the examples that set the threshold.
    max_false_rejects: float | None = None
    is_set: bool = False  # Whether the user gave the threshold.
    has_head: bool = True  # Whether it learned from defects.
    good_parts: dict[str, int] | None = None  # If it remembers some: their `count`, and how many were `rejected`.


class Verdicts(PictureAnswers):
    def __init__(self, predictor: Predictor) -> None:
        super().__init__(predictor)
        self.inspection = msgspec.convert(predictor.description.details["inspection"], Inspection)
        self.threshold = self.inspection.threshold
        self._good = GoodClass.of(self.task)

    def reject_scores(self, outputs: Outputs) -> np.ndarray:
        if outputs[REJECT_SCORE].ndim == 1:
            return outputs[REJECT_SCORE]
        return 1 - outputs[PROBABILITIES][:, self._good.column]  # A head of that name has kept its tensor.

    def verdict(self, score: float) -> str:
        return "pass" if score < self.threshold else "reject"

    def reasons(self, outputs: Outputs) -> list[str | None]:
        """Why each part is rejected. Where both hold, it is the known defect, which says more."""
        good, span = outputs[PROBABILITIES][:, self._good.column], self.task.questions[self._good.question][1]
        defects = outputs[PROBABILITIES][:, span].sum(axis=1) - good  # What is left over is "no part at all".
        is_familiar = outputs[UNFAMILIAR_SCORE] < self.threshold if self.inspection.good_parts else True
        is_defect = (defects >= (1 - good) / 2) & ((1 - good >= self.threshold) | is_familiar)
        return [
            None if self.verdict(score) == "pass" else "defect" if is_known else "unfamiliar"
            for score, is_known in zip(self.reject_scores(outputs).tolist(), is_defect, strict=True)
        ]

    def predictions(self, names: Sequence[str], outputs: Outputs, request: Request) -> list[Prediction]:
        head, span = self.task.questions[self._good.question]
        others = outputs[PROBABILITIES][:, span].copy()
        others[:, self._good.number] = -1
        scores, reasons, judged = self.reject_scores(outputs).tolist(), self.reasons(outputs), []
        for row, prediction in enumerate(super().predictions(names, outputs, request)):
            score, reason = scores[row], reasons[row]
            defect = head.classes[others[row].argmax()] if reason == "defect" else None
            judged.append(
                replace(prediction, reject_score=score, verdict=self.verdict(score), defect=defect, reason=reason)
            )
        return judged

    def suggestion(self, prediction: Prediction) -> dict[str, str]:
        """An unfamiliar part has no likely class, and must not be offered as good."""
        name = self.task.questions[self._good.question][0].name
        label = self.task.good_class if prediction.verdict == "pass" else prediction.defect
        return super().suggestion(prediction) | {name: label or ""}

    def blank(self, top_k: int = 1) -> Prediction:
        return replace(super().blank(top_k), reject_score=1.0, verdict="reject", reason="unreadable")

    def to_json(self, prediction: Prediction) -> dict[str, Any]:
        return super().to_json(prediction) | {
            REJECT_SCORE: round(prediction.reject_score or 0.0, 6),
            "verdict": prediction.verdict,
            "reason": prediction.reason,
        }

    def to_row(self, prediction: Prediction, as_csv: bool) -> dict[str, str]:
        verdict = {"verdict": prediction.verdict or "", REJECT_SCORE: f"{prediction.reject_score:.6f}"}
        return super().to_row(prediction, as_csv) | verdict | {"reason": prediction.reason or ""}


ANSWERS = Verdicts
