"""A picture or a text as a short vector of unit length. Like ones have a cosine near 1."""

import zlib
from collections.abc import Iterable

import cv2
import numpy as np

from slimheads.core.inputs.images import grey_of

_SIDE, _TEXT_BUCKETS = 16, 512
_FLAT = 20  # Grey levels. Without it, the noise in a nearly flat picture would decide its direction.


def sketches(contents: Iterable[np.ndarray | str]) -> np.ndarray:
    return np.array([sketch(content) for content in contents])


def sketch(content: np.ndarray | str) -> np.ndarray:
    """Of a text's runs of three characters, or of the rough shapes in `[height, width, 1 or 3]` pixels."""
    if isinstance(content, str):
        runs = (content.casefold()[at : at + 3].encode(errors="replace") for at in range(len(content)))
        values = np.bincount([zlib.crc32(run) % _TEXT_BUCKETS for run in runs], minlength=_TEXT_BUCKETS)
    else:
        small = cv2.resize(grey_of(content), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        values = np.append(small - small.mean(), _FLAT * _SIDE)
    return (values / np.linalg.norm(values)).astype(np.float32)
