"""Training crops from a strip whose characters are known: good cuts with their class, and bad cuts as `_none`."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from slimheads.core.task import NONE_CLASS
from slimheads.inference.reading.strips import Span, Strip

Crop = tuple[str, np.ndarray]


def harvest(
    strip: Strip,
    guesses: Sequence[Span],
    truths: Sequence[tuple[str, Span]],
    copies: int,
    rng: np.random.Generator,
    beliefs: np.ndarray | None = None,
) -> Iterator[Crop]:
    """`copies` crops of each character, and nearly as many of what the reader would wrongly propose.

    `beliefs` are a model's confidences in the guesses. The bad ones that fooled it are taken again.
    """
    spans = np.array(guesses).reshape(-1, 2)
    is_bad = np.ones(len(spans), bool)
    for label, (left, right) in truths:
        error = np.abs(spans - (left, right)).max(axis=1)
        # Cuts between clearly good and clearly bad teach nothing.
        is_bad &= error > max(4, 0.28 * (right - left))
        good = [(left, right), *spans[error <= max(2, 0.14 * (right - left))].tolist()]
        for _ in range(copies):
            start, end = good[rng.integers(len(good))] + rng.choice([-1, 0, 0, 1], 2)
            yield label, _varied(strip, (start, max(end, start + 1)), rng)
    yield from none_crops(strip, spans[is_bad].tolist(), round(0.7 * copies * max(len(truths), 2)), rng)
    if beliefs is not None:
        yield from none_crops(strip, spans[is_bad & (beliefs > 0.3)].tolist() * 2, 2 * copies, rng)


def none_crops(strip: Strip, spans: Sequence[Span], most: int, rng: np.random.Generator) -> Iterator[Crop]:
    for index in rng.permutation(len(spans))[:most]:
        yield NONE_CLASS, _varied(strip, spans[index], rng)


def encode(crop: np.ndarray) -> bytes:
    return cv2.imencode(".png", crop)[1].tobytes()


def _varied(strip: Strip, span: Span, rng: np.random.Generator) -> np.ndarray:
    return strip.crop(span, shift=rng.normal(0, 0.035), zoom=rng.uniform(0.93, 1.08))
