"""Temperatures under which a confidence of 0.9 is right nine times in ten."""

import numpy as np

from slimheads.model import ROUTER
from slimheads.runs import Run
from slimheads.task import MISSING

BOUNDS = 0.4, 4.0
_FEWEST = 20


def temperatures(run: Run, logits: dict[str, np.ndarray], labels: np.ndarray) -> dict[str, float]:
    """One for each head and the router, from the validation part's logits and labels."""
    targets = dict(zip(run.task.sizes, labels.T, strict=True))
    if ROUTER in logits:
        labelled = labels != MISSING
        none = len(targets) if run.architecture.none else MISSING
        targets[ROUTER] = np.where(labelled.any(axis=1), labelled.argmax(axis=1), none)
    return {name: fit(logits[name][truth != MISSING], truth[truth != MISSING]) for name, truth in targets.items()}


def fit(logits: np.ndarray, truths: np.ndarray) -> float:
    """The temperature within BOUNDS that gives the lowest cross-entropy."""
    count, classes = logits.shape
    if count < _FEWEST or classes < 2:
        return 1.0
    # As if one more example had been wrong, so that a perfect score cannot ask for certainty.
    doubt = 1 / (count + 2)
    wanted = np.full(logits.shape, doubt / (classes - 1))
    wanted[np.arange(count), truths] = 1 - doubt
    shifted = logits.astype(np.float64) - logits.max(axis=1, keepdims=True)
    low, high = BOUNDS
    for _ in range(20):  # The loss is convex in 1/T, so the sign of its slope points to the minimum.
        middle = np.sqrt(low * high)
        odds = np.exp(shifted / middle)
        is_too_sure = ((odds / odds.sum(axis=1, keepdims=True) - wanted) * shifted).sum() > 0
        low, high = (middle, high) if is_too_sure else (low, middle)
    return round(float(low), 3)
