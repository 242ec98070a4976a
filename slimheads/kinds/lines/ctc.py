"""Texts and their probabilities, from a line model's output `[steps, 1 + alphabet]`, in which column 0 is the blank."""

import numpy as np

from slimheads.core.task import MISSING


def best_path(probabilities: np.ndarray) -> np.ndarray:
    """The columns of the characters that the likeliest column of each step spells."""
    path = probabilities.argmax(axis=1)
    return path[starts(path)]


def starts(path: np.ndarray) -> np.ndarray:
    """The steps at which a character begins."""
    is_new = path != 0
    is_new[1:] &= path[1:] != path[:-1]
    return np.flatnonzero(is_new)


def columns_of(labels: np.ndarray) -> np.ndarray:
    """A row of labels -> its characters' columns."""
    return labels[labels != MISSING] + 1


def confidence(probabilities: np.ndarray) -> float:
    """The probability of the best path's text; 0 if that is empty."""
    columns = best_path(probabilities)
    return probability(probabilities, columns) if len(columns) else 0.0


def probability(probabilities: np.ndarray, columns: np.ndarray, own: np.ndarray | None = None) -> float:
    """Of a text: the sum over all the ways in which its characters can be spread over the steps.

    `own` is `[steps, characters]`: what to count for each of them, if not its column.
    """
    # A character at a time, in closed form over the steps, since a text has far fewer characters than steps.
    # `ends[t]` is the log-probability that the first t steps spell the text so far and end on its last character,
    # and `rests[t]` that they end on a blank after it.
    needed = np.column_stack([probabilities[:, 0], probabilities[:, columns] if own is None else own])
    logs = np.log(needed.T.clip(1e-30), dtype=np.float64)
    sums = np.zeros((len(logs), len(probabilities) + 1))
    np.cumsum(logs, axis=1, out=sums[:, 1:])
    ends, rests = np.full(sums.shape[1], -np.inf), sums[0].copy()
    for index, total in enumerate(sums[1:]):
        repeats = index > 0 and columns[index] == columns[index - 1]  # Equal neighbours need a blank between them.
        entries = rests if repeats else np.logaddexp(rests, ends)
        ends[1:] = np.logaddexp.accumulate((entries - total)[:-1]) + total[1:]
        rests[0], rests[1:] = -np.inf, np.logaddexp.accumulate((ends - sums[0])[:-1]) + sums[0, 1:]
    return min(1.0, float(np.exp(np.logaddexp(ends[-1], rests[-1]))))
