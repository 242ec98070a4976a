"""Pass or reject: the threshold on the reject score, and the two kinds of mistake that it trades."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from slimheads.core.statistics import effective_count, interval, is_proven_below
from slimheads.core.task import MISSING, Task
from slimheads.kinds.inspection.answers import GoodClass


def good_and_defects(task: Task, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which examples are labelled good, and which are defects. A `_none` example is neither."""
    good = GoodClass.of(task)
    truths = task.truths(labels)[:, good.question]
    return truths == good.number, (truths != good.number) & (truths != MISSING)


@dataclass(frozen=True)
class Inspected:
    """The reject scores of some good parts and some defects, with their groups. A score at the threshold rejects."""

    good: np.ndarray
    good_groups: np.ndarray
    defects: np.ndarray
    defect_groups: np.ndarray

    @staticmethod
    def of(task: Task, scores: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> "Inspected":
        is_good, is_defect = good_and_defects(task, labels)
        return Inspected(scores[is_good], groups[is_good], scores[is_defect], groups[is_defect])

    @property
    def has_both(self) -> bool:
        return len(self.good) > 0 and len(self.defects) > 0

    @property
    def auroc(self) -> float:
        """The chance that a defect scores higher than a good part. A tie counts half."""
        ordered = np.sort(self.good)
        below = sum(np.searchsorted(ordered, self.defects, side).sum() for side in ("left", "right"))
        return float(below / (2 * len(self.good) * len(self.defects)))

    def rates(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At each threshold, the fraction of defects that pass, and the fraction of good parts that are rejected."""
        escapes = np.searchsorted(np.sort(self.defects), thresholds) / len(self.defects)
        return escapes, 1 - np.searchsorted(np.sort(self.good), thresholds) / len(self.good)

    def balanced_threshold(self) -> float:
        """Where the two rates have their least sum, midway between two scores."""
        scores = np.unique(np.concatenate([[0, 1], self.good, self.defects]))
        thresholds = (scores[1:] + scores[:-1]) / 2
        return float(thresholds[np.sum(self.rates(thresholds), axis=0).argmin()])

    def threshold_for(self, max_escapes: float) -> tuple[float, bool]:
        """The highest threshold that holds the escapes to that rate, and whether that is proven with 95% confidence.

        With too few defects for a proof, it is the one at which these defects meet the rate.
        """
        ordered, weight = np.sort(self.defects), effective_count(self.defect_groups) / len(self.defects)
        allowed = -1
        while is_proven_below(max_escapes, (allowed + 1) * weight, len(ordered) * weight):
            allowed += 1
        index = allowed if allowed >= 0 else math.floor(max_escapes * len(ordered))
        # Where good parts and defects lie apart, any lower threshold within the gap is safer at no cost.
        highest_passed = self.good[self.good < ordered[index]].max(initial=0)
        return float(highest_passed + ordered[index]) / 2, allowed >= 0

    def to_json(self, threshold: float) -> dict[str, Any]:
        """A rate is None where there is no example to measure it on."""
        result: dict[str, Any] = {"threshold": threshold, "auroc": self.auroc if self.has_both else None}
        kinds = (
            ("escapes", "defects", self.defects < threshold, self.defect_groups),
            ("false_rejects", "good", self.good >= threshold, self.good_groups),
        )
        for name, among, is_wrong, groups in kinds:
            rate = float(is_wrong.mean()) if len(is_wrong) else None
            result[among] = len(is_wrong)
            result[name] = rate
            result[f"{name}_count"] = int(is_wrong.sum())
            result[f"{name}_interval"] = None if rate is None else interval(rate, effective_count(groups))
        if self.has_both:
            result["caught_at_10_percent_false_rejects"] = float(
                np.mean(self.defects > np.quantile(self.good, 0.9, method="higher"))
            )
        return result
