"""The verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slimheads.core.inputs.spec import Outputs
from slimheads.inference.answers import Prediction, Request
from slimheads.inference.predictor import Predictor
from slimheads.kinds.classes.answers import PROBABILITIES
from slimheads.kinds.inspection.rates import GoodClass
from slimheads.kinds.pictures.answers import PictureAnswers

REJECT_SCORE = "reject_score"


@dataclass(frozen=True)
class Inspection:
    threshold: float  # A `reject_score` from here up rejects.
    max_escapes: float | None = None
    is_promised: bool = False  # Whether `max_escapes` holds with 95% confidence.
    held_out: dict[str, Any] | None = None  # The rates on the examples that set the threshold.


class Verdicts(PictureAnswers):
    def __init__(self, predictor: Predictor) -> None:
        super().__init__(predictor)
        self.threshold: float = predictor.description.details["inspection"]["threshold"]
        self._good = GoodClass.of(self.task)

    def reject_scores(self, outputs: Outputs) -> np.ndarray:
        if outputs[REJECT_SCORE].ndim == 1:
            return outputs[REJECT_SCORE]
        return 1 - outputs[PROBABILITIES][:, self._good.column]  # A head of that name has kept its tensor.

    def verdict(self, score: float) -> str:
        return "pass" if score < self.threshold else "reject"

    def predictions(self, names: Sequence[str], outputs: Outputs, request: Request) -> list[Prediction]:
        head, span = self.task.questions[self._good.question]
        others = outputs[PROBABILITIES][:, span].copy()
        others[:, self._good.number] = -1
        rows = zip(
            super().predictions(names, outputs, request), self.reject_scores(outputs).tolist(), others, strict=True
        )
        judged = []
        for prediction, score, probabilities in rows:
            verdict = self.verdict(score)
            defect = head.classes[probabilities.argmax()] if verdict == "reject" else None
            judged.append(replace(prediction, reject_score=score, verdict=verdict, defect=defect))
        return judged

    def suggestion(self, prediction: Prediction) -> dict[str, str]:
        head = self.task.questions[self._good.question][0]
        return super().suggestion(prediction) | {head.name: prediction.defect or head.classes[self._good.number]}

    def to_json(self, prediction: Prediction) -> dict[str, Any]:
        return super().to_json(prediction) | {
            REJECT_SCORE: round(prediction.reject_score or 0.0, 6),
            "verdict": prediction.verdict,
        }

    def to_row(self, prediction: Prediction, as_csv: bool) -> dict[str, str]:
        verdict = {"verdict": prediction.verdict or "", REJECT_SCORE: f"{prediction.reject_score:.6f}"}
        return super().to_row(prediction, as_csv) | verdict


ANSWERS = Verdicts
