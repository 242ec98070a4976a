"""`report.html`: the figures, the mistakes and the charts."""

import math
from typing import Any

import numpy as np

from slimheads.core.statistics import interval
from slimheads.core.task import Head
from slimheads.data.packing.corrections import example_id
from slimheads.evaluation.line_scorer import LineResults
from slimheads.evaluation.metrics import Metrics
from slimheads.evaluation.pages import render_page
from slimheads.evaluation.scorer import Case, Results
from slimheads.evaluation.suspects import SHOWN, Suspect

_MATRIX_CLASSES = 100


def render(metrics: dict[str, Any], results: Results | LineResults, suspects: list[Suspect] | None) -> str:
    common = {"m": metrics, "task": results.task, "suspects": suspects and suspects[:SHOWN], "example_id": example_id}
    if isinstance(results, LineResults):
        return render_page("lines.html", results=results, q=_confidence(results.questions[0]), **common)
    questions = [
        _question(head, question, mistakes)
        for (head, _), question, mistakes in zip(
            results.task.questions, results.questions, results.mistakes, strict=True
        )
        if question.count
    ]
    inspection = _inspection(results, metrics["inspection"]["threshold"]) if "inspection" in metrics else None
    groups = [members for members in results.shown_groups.values() if len(members) > 1]
    return render_page(
        "report.html",
        questions=questions,
        groups=groups,
        near_copies=results.near_copies,
        inspection=inspection,
        **common,
    )


def _inspection(results: Results, threshold: float) -> dict[str, Any]:
    inspected = results.inspected
    shown: dict[str, Any] = {
        "escapes": [pair for pair in results.least_rejected if pair[0] < threshold],
        "false_rejects": [pair for pair in results.most_rejected if pair[0] >= threshold],
        "curve": None,
    }
    if not inspected.has_both:
        return shown
    edges = np.linspace(0, 1, 21)
    shares = np.array([np.histogram(scores, edges)[0] / len(scores) for scores in (inspected.good, inspected.defects)])
    top = math.ceil(shares.max() * 5) / 5
    scores = np.quantile(np.concatenate([inspected.good, inspected.defects]), np.linspace(0, 1, 400))
    escapes, false_rejects = inspected.rates(np.append(scores, 2))
    round_thresholds = [0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9]
    return shown | {
        "top": top,
        "bins": np.column_stack([edges[:-1], *(shares / top)]).tolist(),
        "curve": np.column_stack([false_rejects, escapes]).tolist(),
        "table": np.column_stack([round_thresholds, *inspected.rates(np.array(round_thresholds))]).tolist(),
    }


def _question(head: Head, metrics: Metrics, mistakes: list[Case]) -> dict[str, Any]:
    names, rows = head.classes, metrics.by_class()
    confusions = [(pair, count) for pair, count in metrics.pairs.most_common() if pair[0] != pair[1]]
    shown = sorted(sorted(rows, key=lambda number: -rows[number]["count"])[:_MATRIX_CLASSES])

    def cell(truth: int, answer: int) -> dict[str, Any]:
        count = metrics.pairs[truth, answer]
        depth = 0.15 + 0.85 * math.sqrt(count / max(rows[truth]["count"], 1))
        return {"count": count, "answer": names[answer], "is_right": truth == answer, "depth": round(depth, 2)}

    return {
        "name": head.name,
        "count": metrics.count,
        "classes": sorted(({"name": names[number], **row} for number, row in rows.items()), key=_by_misses),
        "confusions": [
            {"truth": names[truth], "answer": names[answer], "count": count, "share": count / rows[truth]["count"]}
            for (truth, answer), count in confusions[:12]
        ],
        "matrix": [(names[truth], [cell(truth, answer) for answer in shown]) for truth in shown],
        "mistakes": mistakes,
        **_confidence(metrics),
    }


def _confidence(metrics: Metrics) -> dict[str, Any]:
    return {
        "cuts": [metrics.cut(threshold).to_json() for threshold in (0, 0.5, 0.8, 0.9, 0.95, 0.99)],
        "curve": _error_curve(metrics),
        "reliability": [
            {"confidence": confidence, "accuracy": accuracy, "count": count, "interval": interval(accuracy, count)}
            for confidence, accuracy, count in metrics.reliability()
        ],
        "calibration_error": metrics.calibration_error,
    }


def _by_misses(row: dict[str, Any]) -> tuple[int, float]:
    """Sorted by F1 alone, classes with one example would fill the top."""
    return -round(row["count"] * (1 - row["recall"])), row["f1"]


def _error_curve(metrics: Metrics) -> dict[str, Any]:
    """Error against share accepted, as points from 0 to 1, with the round error rate at the top of the chart."""
    # The first few answers would swing the curve off the scale.
    cuts = [cut for cut in metrics.cuts() if cut.accepted >= 0.05 * cut.count]
    points = {round(cut.accepted / cut.count, 3): cut.wrong / cut.accepted for cut in reversed(cuts)}
    top = next(top for top in (0.004, 0.008, 0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 1) if top >= max(points.values()))
    return {"top": top, "points": [(share, error / top) for share, error in points.items()]}
