"""Temperatures under which a confidence of 0.9 is right nine times in ten."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from slimheads.core.task import MISSING

BOUNDS = 0.4, 4.0
_TRUNK_BOUNDS = 0.3, 8.0
_FEWEST, _FEWEST_FOR_THE_TRUNK = 20, 100
_MOST_LOGITS = 500_000  # Of a head, when the trunk's temperature is searched for.


def fit_temperature(logits: np.ndarray, truths: np.ndarray) -> float:
    """The temperature within BOUNDS with the lowest cross-entropy, for logits `[N, classes]` and labels `[N]`."""
    return round(_best(logits, truths)[0], 3)


def fit_trunk_temperature(heads: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> float:
    """What the trunk's logits are best divided by. Each head comes as those, the linear path's, and its labels."""
    if max(np.count_nonzero(truths != MISSING) for _, _, truths in heads) < _FEWEST_FOR_THE_TRUNK:
        return 1.0
    samples = [[array[: _MOST_LOGITS // head[0].shape[1]] for array in head] for head in heads]

    def loss(logarithm: float) -> float:
        return sum(_best(trunk / float(np.exp(logarithm)) + linear, truths)[1] for trunk, linear, truths in samples)

    found = optimize.minimize_scalar(loss, bounds=np.log(_TRUNK_BOUNDS), options={"xatol": 0.02})
    return round(float(np.exp(found.x)), 2)


def _best(logits: np.ndarray, truths: np.ndarray) -> tuple[float, float]:
    """The best temperature, and the cross-entropy under it."""
    logits, truths = logits[truths != MISSING], truths[truths != MISSING]
    count, classes = logits.shape
    if count < _FEWEST or classes < 2:
        return 1.0, 0.0
    # As if one more example had been wrong, so that a perfect score cannot ask for certainty.
    doubt = 1 / (count + 2)
    right = logits[np.arange(count), truths]
    wanted = np.mean((1 - doubt) * right + doubt * (logits.sum(axis=1) - right) / (classes - 1), dtype=np.float64)

    def loss(temperature: float) -> float:
        return np.mean(special.logsumexp(logits / float(temperature), axis=1), dtype=np.float64) - wanted / temperature

    found = optimize.minimize_scalar(loss, bounds=BOUNDS, options={"xatol": 1e-4})
    return float(found.x), float(found.fun)
