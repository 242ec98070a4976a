"""Intervals and promises that hold with 95% confidence. Examples of one group count as one piece of evidence."""

import math

import numpy as np
from scipy import special

RISK = 0.05
_Z = float(special.ndtri(1 - RISK / 2))


def effective_count(groups: np.ndarray) -> float:
    """How many independent examples these are worth, if a group's members are right or wrong together (Kish).

    Equal groups count one each; a few large ones among small ones count for less.
    """
    sizes = np.unique(groups, return_counts=True)[1].astype(np.float64)
    return float(sizes.sum() ** 2 / np.square(sizes).sum()) if len(sizes) else 0.0


def interval(fraction: float, count: float) -> tuple[float, float]:
    """Wilson's interval, which stays honest at 0% and 100%. SciPy's takes whole counts only."""
    centre = fraction + _Z**2 / (2 * count)
    reach = _Z * math.sqrt(fraction * (1 - fraction) / count + _Z**2 / (4 * count**2))
    scale = 1 + _Z**2 / count
    return max(0.0, (centre - reach) / scale), min(1.0, (centre + reach) / scale)


def examples_needed(rate: float) -> int:
    """How many examples without one mistake it takes to promise `rate`."""
    return math.ceil(math.log(RISK) / math.log1p(-rate))


def is_proven_below(rate: float, mistakes: float, count: float) -> bool:
    """The exact binomial test, whose distribution function also takes effective counts."""
    return mistakes < count and special.betainc(count - mistakes, mistakes + 1, 1 - rate) <= RISK
