"""The tables and the confusion matrix of a question, as report.html shows them."""

import math
from typing import Any

from slimheads.core.task import Head
from slimheads.evaluation.metrics import Metrics

_MATRIX_CLASSES = 100


def question_charts(head: Head, metrics: Metrics) -> dict[str, Any]:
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
        **metrics.charts(),
    }


def _by_misses(row: dict[str, Any]) -> tuple[int, float]:
    """Sorted by F1 alone, classes with one example would fill the top."""
    return -round(row["count"] * (1 - row["recall"])), row["f1"]
