"""One question's metrics, gathered batch by batch in memory that does not grow with the examples."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from slimheads.core.statistics import examples_needed, interval, is_proven_below

BINS = 10_000  # Thresholds are found to four decimals.


@dataclass(frozen=True)
class Cut:
    """What a confidence threshold gives."""

    threshold: float
    accepted: int
    wrong: int
    count: int

    def to_json(self) -> dict[str, Any]:
        error = self.wrong / self.accepted if self.accepted else None
        return {**vars(self), "accepted_share": self.accepted / self.count, "error": error}


class Metrics:
    def __init__(self) -> None:
        self.pairs: Counter[tuple[int, int]] = Counter()  # (truth, answer)
        self._seen, self._right, self._confidence = np.zeros((3, BINS))

    def add(self, truths: np.ndarray, answers: np.ndarray, confidences: np.ndarray) -> None:
        self.pairs.update(zip(truths.tolist(), answers.tolist(), strict=True))
        bins = np.minimum((confidences.astype(np.float64) * BINS).astype(int), BINS - 1)
        self._seen += np.bincount(bins, minlength=BINS)
        self._right += np.bincount(bins, truths == answers, BINS)
        self._confidence += np.bincount(bins, confidences, BINS)

    @property
    def count(self) -> int:
        return int(self._seen.sum())

    @property
    def accuracy(self) -> float:
        return float(self._right.sum() / self.count)

    @property
    def majority_rate(self) -> float:
        return max(row["count"] for row in self.by_class().values()) / self.count

    def by_class(self) -> dict[int, dict[str, Any]]:
        """For each class that was a truth or an answer."""
        truths: Counter[int] = Counter()
        answers: Counter[int] = Counter()
        for (truth, answer), count in self.pairs.items():
            truths[truth] += count
            answers[answer] += count
        return {
            number: {
                "precision": self.pairs[number, number] / max(answers[number], 1),
                "recall": self.pairs[number, number] / max(truths[number], 1),
                "f1": 2 * self.pairs[number, number] / (answers[number] + truths[number]),
                "count": truths[number],
            }
            for number in sorted({*truths, *answers})
        }

    def reliability(self, bins: int = 10) -> list[tuple[float, float, int]]:
        """Mean confidence, accuracy and count, for each equal span of confidence that holds an example."""
        sums = (values.reshape(bins, -1).sum(axis=1) for values in (self._confidence, self._right, self._seen))
        return [
            (float(sure / seen), float(right / seen), int(seen))
            for sure, right, seen in zip(*sums, strict=True)
            if seen
        ]

    @property
    def calibration_error(self) -> float:
        return (
            sum(abs(confidence - accuracy) * count for confidence, accuracy, count in self.reliability()) / self.count
        )

    def cut(self, threshold: float) -> Cut:
        start = min(round(threshold * BINS), BINS - 1)
        accepted = int(self._seen[start:].sum())
        return Cut(threshold, accepted, accepted - int(self._right[start:].sum()), self.count)

    def cuts(self) -> list[Cut]:
        """At every threshold that changes anything, lowest first."""
        return [self.cut(int(index) / BINS) for index in np.flatnonzero(self._seen)]

    def threshold_for(self, max_error: float, effective: float | None = None) -> Cut | None:
        """The lowest threshold whose error is proven to be under `max_error`.

        Thresholds are tested from the top down, and the first failure ends the search. Taking any that passed would
        give luck one try for each. `evidence` is how many independent examples these are worth.
        """
        if not self.count:
            return None
        weight = (effective or self.count) / self.count
        # The start depends on the confidences alone. It leaves room for a few confident mistakes where it can.
        needed = examples_needed(max_error)
        start = max(needed, min(3 * needed, self.count * weight / 2))
        proven = None
        for cut in reversed(self.cuts()):
            if cut.accepted * weight >= start:
                if not is_proven_below(max_error, cut.wrong * weight, cut.accepted * weight):
                    break
                proven = cut
        return proven

    def charts(self) -> dict[str, Any]:
        """What confidence.html shows."""
        return {
            "cuts": [self.cut(threshold).to_json() for threshold in (0, 0.5, 0.8, 0.9, 0.95, 0.99)],
            "curve": self._error_curve(),
            "reliability": [
                {"confidence": confidence, "accuracy": accuracy, "count": count, "interval": interval(accuracy, count)}
                for confidence, accuracy, count in self.reliability()
            ],
            "calibration_error": self.calibration_error,
        }

    def _error_curve(self) -> dict[str, Any]:
        """Error against share accepted, as points from 0 to 1, with the round error rate at the top of the chart."""
        # The first few answers would swing the curve off the scale.
        cuts = [cut for cut in self.cuts() if cut.accepted >= 0.05 * cut.count]
        points = {round(cut.accepted / cut.count, 3): cut.wrong / cut.accepted for cut in reversed(cuts)}
        top = next(top for top in (0.004, 0.008, 0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 1) if top >= max(points.values()))
        return {"top": top, "points": [(fraction, error / top) for fraction, error in points.items()]}
