"""Many guesses at where a strip's characters begin and end."""

from collections.abc import Iterator

import cv2
import numpy as np

from slimheads.inference.reading.strips import BAND, HEIGHT, Span, Strip

_WIDEST = round(1.45 * HEIGHT)


def masks(strip: Strip) -> list[np.ndarray]:
    """The line's band under several local and several global thresholds."""
    pixels, ink = strip.pixels[BAND], strip.ink[BAND]
    return [(ink > level).view(np.uint8) for level in (90, 50, 130)] + [
        (pixels < level).view(np.uint8) for level in (120, 80, 165)
    ]


def blobs(mask: np.ndarray, shortest: float) -> list[Span]:
    """Connected shapes at least `shortest` of the line high, from the left."""
    stats = cv2.connectedComponentsWithStats(mask)[2][1:].tolist()
    return sorted((x, x + width) for x, _, width, height, area in stats if height >= shortest * HEIGHT and area >= 5)


def propose(strip: Strip) -> list[Span]:
    """Shapes, runs of inked columns, neighbouring runs joined, and wide runs split. Near repeats are dropped."""
    all_masks = masks(strip)
    spans = [span for mask in all_masks for span in blobs(mask, 0.55)]
    for place, mask in enumerate(all_masks[:3]):
        profile = mask.sum(axis=0)
        runs = _runs(profile > 1)
        spans += runs
        if place < 2:
            spans += _joined(runs, widest_gap=0.2 * HEIGHT)
        if place == 0:
            weight = cv2.blur(strip.ink[BAND].sum(axis=0, dtype=np.float32)[None], (3, 1))[0]
            spans += [piece for run in runs for piece in _split(run, weight)]
    # A character that sits a little high or low has its top or foot outside the band.
    spans += _runs((strip.ink[BAND.start - 3 : BAND.stop + 3] > 90).sum(axis=0) > 1)
    taken: set[Span] = set()
    kept = []
    for left, right in spans:
        if 2 <= right - left <= _WIDEST and (left, right) not in taken:
            kept.append((left, right))
            taken.update((left + one, right + other) for one in (-1, 0, 1) for other in (-1, 0, 1))
    return sorted(kept)


def _runs(inked: np.ndarray) -> list[Span]:
    edges = np.flatnonzero(np.diff(inked, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _joined(runs: list[Span], widest_gap: float) -> Iterator[Span]:
    """For broken characters, and dots that do not touch."""
    for first, (left, right) in enumerate(runs):
        for next_left, next_right in runs[first + 1 :]:
            if next_left - right > widest_gap or next_right - left > 1.25 * HEIGHT:
                break
            right = next_right
            yield left, right


def _split(run: Span, weight: np.ndarray) -> Iterator[Span]:
    """For touching characters: pieces between the thinnest places."""
    left, right = run
    if right - left < 0.62 * HEIGHT:
        return
    cuts = [left, right]
    for column in (left + np.argsort(weight[left:right], kind="stable")).tolist():
        is_valley = weight[column] <= weight[max(column - 2, 0) : column + 3].min() * 1.1
        if is_valley and all(abs(column - cut) >= 4 for cut in cuts):
            cuts.append(column)
    yield from ((start, end) for start in cuts for end in cuts if 0.2 * HEIGHT <= end - start <= 1.2 * HEIGHT)
