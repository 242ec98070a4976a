"""What the report adds for inspection: escapes and false rejects."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from slimheads.evaluation.examples import Examples
from slimheads.evaluation.report import Row, Table, span
from slimheads.inference.predictor import Predictor
from slimheads.kinds.classes.report import Answered, Case
from slimheads.kinds.inspection.answers import Verdicts
from slimheads.kinds.inspection.rates import GoodClass, Inspected, good_and_defects
from slimheads.kinds.pictures.report import PictureReport
from slimheads.support.terminal import percent

_SHOWN = 16


class InspectionReport(PictureReport):
    template: ClassVar = Path(__file__).with_name("report.html")
    answers: Verdicts

    def __init__(self, predictor: Predictor, examples: Examples) -> None:
        super().__init__(predictor, examples)
        # The defects that passed with the lowest scores, and the good parts that were rejected with the highest.
        self.escapes: list[tuple[float, Case]] = []
        self.false_rejects: list[tuple[float, Case]] = []
        self._scored: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []  # Scores, labels and groups.

    def add_rows(self, answered: Answered, rows: np.ndarray) -> None:
        super().add_rows(answered, rows)
        scores, labels = self.answers.reject_scores(answered.outputs)[rows], answered.batch.labels[rows]
        self._scored.append((scores, labels, answered.batch.groups[rows]))
        question = GoodClass.of(self.task).question
        for row, score, is_good, is_defect in zip(
            rows, scores.tolist(), *good_and_defects(self.task, labels), strict=True
        ):
            if is_defect if self.answers.verdict(score) == "pass" else is_good:
                (self.escapes if is_defect else self.false_rejects).append((score, answered.case(row, question)))
        self.escapes = sorted(self.escapes, key=lambda pair: pair[0])[:_SHOWN]
        self.false_rejects = sorted(self.false_rejects, key=lambda pair: -pair[0])[:_SHOWN]

    def row(self, answered: Answered, row: int, question: int) -> Row:
        score = float(self.answers.reject_scores(answered.outputs)[row])
        return super().row(answered, row, question) | {
            "verdict": self.answers.verdict(score),
            "reject_score": f"{score:.6f}",
        }

    @property
    def inspected(self) -> Inspected:
        return Inspected.of(self.task, *map(np.concatenate, zip(*self._scored, strict=True)))

    def metrics(self, min_confidence: float) -> dict[str, Any]:
        return super().metrics(min_confidence) | {"inspection": self.inspected.to_json(self.answers.threshold)}

    def warnings(self) -> list[str]:
        remark = " A defect under the wrong name can still be rejected."
        return [one + remark if "mostly missed" in one else one for one in super().warnings()]

    def summary(self, metrics: dict[str, Any]) -> Iterator[str | Table]:
        inspection = metrics["inspection"]
        for title, name, among, outcome in (
            ("Escapes", "escapes", "defects", "defects passed"),
            ("False rejects", "false_rejects", "good", "good parts were rejected"),
        ):
            counts = f"{inspection[f'{name}_count']:,} of {inspection[among]:,} {outcome}"
            interval = f"; {span(inspection[f'{name}_interval'])}" if inspection[among] else ""
            yield f"{title}: {percent(inspection[name])} ({counts}{interval})"
        auroc = "" if inspection["auroc"] is None else f"AUROC {inspection['auroc']:.3f}. "
        yield f"{auroc}The verdict rejects from a score of {inspection['threshold']:.4g}"
        yield from super().summary(metrics)

    def changes_from(self, old: Predictor) -> Iterator[str]:
        if isinstance(old.answers, Verdicts) and old.answers.threshold != self.answers.threshold:
            yield f"The verdict's threshold went from {old.answers.threshold:.4g} to {self.answers.threshold:.4g}."

    def score_charts(self) -> dict[str, Any] | None:
        inspected = self.inspected
        if not inspected.has_both:
            return None
        edges = np.linspace(0, 1, 21)
        fractions = np.array(
            [np.histogram(scores, edges)[0] / len(scores) for scores in (inspected.good, inspected.defects)]
        )
        top = math.ceil(fractions.max() * 5) / 5
        scores = np.quantile(np.concatenate([inspected.good, inspected.defects]), np.linspace(0, 1, 400))
        escapes, false_rejects = inspected.rates(np.append(scores, 2))
        round_thresholds = [0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9]
        return {
            "top": top,
            "bins": np.column_stack([edges[:-1], *(fractions / top)]).tolist(),
            "curve": np.column_stack([false_rejects, escapes]).tolist(),
            "table": np.column_stack([round_thresholds, *inspected.rates(np.array(round_thresholds))]).tolist(),
        }


REPORT = InspectionReport
