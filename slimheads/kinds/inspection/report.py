"""What the report adds for inspection: escapes and false rejects."""

import json
import math
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet
from slimheads.evaluation.examples import Examples, training_records
from slimheads.evaluation.report import Row, Suspect, Table, span
from slimheads.inference.answers import Prediction
from slimheads.inference.predictor import Predictor
from slimheads.inference.runtimes import export_folder
from slimheads.kinds.classes.report import Answered, Case
from slimheads.kinds.inspection.answers import ODDEST_FILE, GoodClass, Verdicts
from slimheads.kinds.inspection.masks import MaskScores
from slimheads.kinds.inspection.rates import Inspected, good_and_defects
from slimheads.kinds.pictures.report import PictureReport
from slimheads.support import files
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
        self._masks = MaskScores(predictor.spec)

    def add_rows(self, answered: Answered, rows: np.ndarray) -> None:
        super().add_rows(answered, rows)
        scores, labels = self.answers.reject_scores(answered.outputs)[rows], answered.batch.labels[rows]
        self._scored.append((scores, labels, answered.batch.groups[rows]))
        question = GoodClass.of(self.task).question
        for row, score, is_good, is_defect in zip(
            rows, scores.tolist(), *good_and_defects(self.task, labels), strict=True
        ):
            if is_defect and self.predictor.description.has_heat_map:
                self._masks.add(answered.batch.names[row], answered.outputs["heat_map"][row])
            if is_defect if self.answers.verdict(score) == "pass" else is_good:
                (self.escapes if is_defect else self.false_rejects).append((score, answered.case(row, question)))
        self.escapes = sorted(self.escapes, key=lambda pair: pair[0])[:_SHOWN]
        self.false_rejects = sorted(self.false_rejects, key=lambda pair: -pair[0])[:_SHOWN]

    def row(self, answered: Answered, row: int, question: int) -> Row:
        score = float(self.answers.reject_scores(answered.outputs)[row])
        return super().row(answered, row, question) | {
            "verdict": self.answers.verdict(score),
            "reject_score": f"{score:.6f}",
            "reason": self.answers.reasons({name: value[row : row + 1] for name, value in answered.outputs.items()})[0]
            or "",
        }

    @property
    def inspected(self) -> Inspected:
        return Inspected.of(self.task, *map(np.concatenate, zip(*self._scored, strict=True)))

    def metrics(self, min_confidence: float) -> dict[str, Any]:
        rates = self.inspected.to_json(self.answers.threshold) | {"masks": self._masks.to_json()}
        metrics = super().metrics(min_confidence) | {"inspection": rates, "conclusion": self._conclusion(rates)}
        if not self.answers.inspection.has_head:
            metrics.pop("at_min_confidence", None)
        return metrics | {"date": date.today().isoformat(), "model_sha256": self._model_hash()}

    def _conclusion(self, rates: dict[str, Any]) -> str:
        caught = rates["defects"] - rates["escapes_count"]
        found = [f"{caught:,} of {rates['defects']:,} defects"] if rates["defects"] else []
        found += [f"{rates['false_rejects_count']:,} of {rates['good']:,} good parts"] if rates["good"] else []
        if not rates["defects"]:
            untested = "no defect was tested, so nothing is known of how many would pass"
        elif not rates["good"]:
            untested = "no good part was tested, so nothing is known of how many would be rejected"
        else:
            most = rates["escapes_interval"][1]
            untested = f"up to {most:.0%} of such defects may pass, and no other kind of defect was tested"
        return f"The model rejected {' and '.join(found) or 'nothing'}; {untested}."

    def _model_hash(self) -> str | None:
        return files.sha256(self.predictor.path) if self.predictor.path.is_file() else None

    def suspects(self, data: DataSet, watcher: Watcher) -> list[Suspect] | None:
        return super().suspects(data, watcher) if self.answers.inspection.has_head else None

    def warnings(self) -> list[str]:
        if not self.answers.inspection.has_head:
            return []
        remark = " A defect under the wrong name can still be rejected."
        return [one + remark if "mostly missed" in one else one for one in super().warnings()]

    def summary(self, metrics: dict[str, Any]) -> Iterator[str | Table]:
        inspection = metrics["inspection"]
        yield metrics["conclusion"]
        for title, name, among, outcome in (
            ("Escapes", "escapes", "defects", "defects passed"),
            ("False rejects", "false_rejects", "good", "good parts were rejected"),
        ):
            counts = f"{inspection[f'{name}_count']:,} of {inspection[among]:,} {outcome}"
            interval = f"; {span(inspection[f'{name}_interval'])}" if inspection[among] else ""
            yield f"{title}: {percent(inspection[name])} ({counts}{interval})"
        auroc = "" if inspection["auroc"] is None else f"AUROC {inspection['auroc']:.3f}. "
        yield f"{auroc}The verdict rejects from a score of {inspection['threshold']:.4g}"
        if inspection["masks"]:
            yield self.on_masks(inspection["masks"])
        if self.answers.inspection.has_head:
            yield from super().summary(metrics)

    @staticmethod
    def on_masks(masks: dict[str, Any]) -> str:
        return (
            f"The heat peaks on the defect in {masks['peaks_on_defect']:,} of the {masks['count']:,} pictures that "
            f"have a mask. Their pixels' AUROC is {masks['pixel_auroc']:.3f}."
        )

    def oddest(self) -> list[tuple[str, np.ndarray | str]]:
        """The oddest good parts of the training, if its records are still there."""
        folder, data = export_folder(self.predictor.path), training_records(self.predictor)
        if not (data and (folder / ODDEST_FILE).exists()):
            return []
        digests = json.loads((folder / ODDEST_FILE).read_bytes())
        found: dict[int, tuple[str, np.ndarray | str]] = {}
        for batch in (batch for split in ("train", "validation") for batch in data.batches(split)):
            for row in np.flatnonzero(np.isin(batch.digests, digests)).tolist():
                found[int(batch.digests[row])] = batch.names[row], batch.shown(row)
            if found.keys() >= set(digests):
                break
        return [found[digest] for digest in digests if digest in found]

    def outcome(self, prediction: Prediction, truth: str, label: str | None) -> tuple[str, str | None]:
        right, named = ("pass" if name == self.task.good_class else "reject" for name in (truth, label))
        return right, prediction.verdict or named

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
