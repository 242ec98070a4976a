"""Temperatures under which a confidence of 0.9 is right nine times in ten."""

import numpy as np
from scipy import optimize, special

BOUNDS = 0.4, 4.0
_FEWEST = 20


def fit_temperature(logits: np.ndarray, truths: np.ndarray) -> float:
    """The temperature within BOUNDS with the lowest cross-entropy, for logits `[N, classes]` and class numbers."""
    count, classes = logits.shape
    if count < _FEWEST or classes < 2:
        return 1.0
    # As if one more example had been wrong, so that a perfect score cannot ask for certainty.
    doubt = 1 / (count + 2)
    right = logits[np.arange(count), truths]
    wanted = np.mean((1 - doubt) * right + doubt * (logits.sum(axis=1) - right) / (classes - 1), dtype=np.float64)

    def loss(temperature: float) -> float:
        return np.mean(special.logsumexp(logits / float(temperature), axis=1), dtype=np.float64) - wanted / temperature

    return round(float(optimize.minimize_scalar(loss, bounds=BOUNDS, options={"xatol": 1e-4}).x), 3)
