"""Choosing, from a strip's overlapping guesses, the row of characters that the classifier believes most."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slimheads.inference.reading.patterns import Pattern
from slimheads.inference.reading.strips import HEIGHT, Span

_BREAK_EVEN = 0.3  # A guess less likely than this is better left out.
_OVERLAP = 3  # Columns that neighbours may share.
_NARROWEST = 11
_LOOK_ALIKES = ("0Oo", "1Il")
_PLAUSIBLE = 0.02


@dataclass(frozen=True)
class Link:
    span: Span
    label: int
    confidence: float
    fit: float  # The confidence that it is this character or its look-alike, which is what judges a cut.


def best_chain(
    spans: Sequence[Span], probabilities: np.ndarray, pattern: Pattern, classes: Sequence[str]
) -> list[Link]:
    """Empty if no row fits the pattern. `probabilities` is `[spans, classes]`."""
    useful = np.flatnonzero(probabilities.max(axis=1, initial=0) > 1e-4)
    cells = [_cell(span) for span in spans]
    order = sorted(useful.tolist(), key=lambda index: cells[index][1])
    if not order:
        return []
    lefts, rights = np.array([cells[index] for index in order]).T
    labels, confidences, fits = _answers(probabilities[order], pattern, classes)
    # By width, so that a part of a character earns less than the whole; but ever less, so that a guess earns little
    # for swallowing a neighbour.
    weights = np.interp(rights - lefts, (0, 0.55 * HEIGHT, 1.1 * HEIGHT), (4, 4 + 0.55 * HEIGHT, 4 + 0.75 * HEIGHT))
    gains = weights[:, None] * np.log(fits.clip(1e-9) / _BREAK_EVEN)
    before = np.searchsorted(rights, lefts + _OVERLAP, side="right")
    barred = np.where(pattern.follows, 0, -np.inf)

    # best[n, place]: the best total, among the first n guesses, of a row that ends in that place.
    best = np.full((len(order) + 1, len(barred)), -np.inf)
    best[:, -1] = 0
    for number, earlier in enumerate(before):
        reached = (best[earlier][:, None] + barred[:, :-1]).max(axis=0) + gains[number]
        best[number + 1, :-1] = np.maximum(best[number, :-1], reached)

    chain: list[Link] = []
    number, ends = len(order), (best[-1] + barred[:, -1])[:-1]
    place = int(ends.argmax()) if np.isfinite(ends.max()) else len(ends)
    while place < len(ends):
        number = int(best[: number + 1, place].argmax()) - 1  # The guess that set this total.
        at = number, place
        chain.append(Link(spans[order[number]], int(labels[at]), float(confidences[at]), float(fits[at])))
        number = before[number]
        place = int((best[number] + barred[:, place]).argmax())
    return chain[::-1]


def untouched(spans: Sequence[Span], chain: Sequence[Link]) -> np.ndarray:
    """Which spans lie mostly outside every link of the chain."""
    guesses, links = np.array(spans).reshape(-1, 1, 2), np.array([link.span for link in chain]).reshape(1, -1, 2)
    shared = np.minimum(guesses[..., 1], links[..., 1]) - np.maximum(guesses[..., 0], links[..., 0])
    return shared.clip(0).sum(axis=1) < 0.3 * np.diff(guesses[:, 0])[:, 0]


def _cell(span: Span) -> tuple[float, float]:
    """The room that a character takes. Without a least width, each column of a colon's dots would be a colon."""
    middle, reach = sum(span) / 2, max(span[1] - span[0], _NARROWEST) / 2
    return middle - reach, middle + reach


def _answers(probabilities: np.ndarray, pattern: Pattern, classes: Sequence[str]) -> tuple[np.ndarray, ...]:
    """Each guess's best class, confidence and fit in each place, `[spans, places]`.

    Ruling out the other classes adds nothing to a confidence, or a pattern could turn a misprint into a pass. Only
    where the model itself wavers between O and 0, or I and 1, does the allowed one get its twin's share.
    """
    allowed = probabilities[:, None, :] * pattern.allowed
    labels, confidences = allowed.argmax(axis=2), allowed.max(axis=2)
    fits = confidences
    for group in _LOOK_ALIKES:
        twins = np.array([name in tuple(group) for name in classes])
        ruled_out = probabilities @ (twins & ~pattern.allowed).T
        confidences = confidences + ruled_out * (twins[labels] & (confidences > _PLAUSIBLE * ruled_out))
        fits = np.where(twins[labels], (probabilities @ twins)[:, None], fits)
    return labels, confidences, fits
