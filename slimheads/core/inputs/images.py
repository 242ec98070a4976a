"""Any picture -> opaque 8-bit pixels."""

import os
from typing import Any

import cv2
import numpy as np
from PIL import Image

from slimheads.core.inputs import image_files
from slimheads.core.inputs.spec import BadInput

_LIGHT_INK = 200

ImageInput = str | os.PathLike[str] | np.ndarray | Image.Image


def load(source: Any) -> np.ndarray:
    """A file, a PIL image or an array -> upright uint8 or uint16 pixels.

    They are `[height, width, 1 to 4]`: grey or RGB, then alpha if there is any.
    """
    if isinstance(source, str | os.PathLike | bytes):
        pixels = image_files.decode(source)
    elif isinstance(source, Image.Image):
        pixels = image_files.from_pillow(source)
    else:
        pixels = np.asarray(source)
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim == 3 and pixels.shape[0] <= 4 < pixels.shape[2]:
        raise BadInput(f"its shape {pixels.shape} has the channels first; pass array.transpose(1, 2, 0)")
    if pixels.dtype not in (np.uint8, np.uint16) or pixels.ndim != 3 or pixels.shape[2] > 4 or not pixels.size:
        raise BadInput(f"expected uint8 or uint16 pixels [height, width, 1 to 4], got {pixels.dtype} {pixels.shape}")
    return pixels


def flatten(pixels: np.ndarray, bit_depth: int | None) -> np.ndarray:
    """Loaded pixels -> opaque 8-bit grey or RGB."""
    has_alpha = pixels.shape[2] in (2, 4)
    colour = pixels[..., :-1] if has_alpha else pixels
    if colour.dtype == np.uint16:
        colour = _narrowed(colour, bit_depth)
    if not has_alpha:
        return colour
    alpha = pixels[..., -1:].astype(np.float32) / np.iinfo(pixels.dtype).max
    # Light ink would vanish on white, so it goes on black.
    ink = (colour.mean(axis=2, keepdims=True, dtype=np.float32) * alpha).sum() / max(alpha.sum(), 1e-6)
    background = 0 if ink > _LIGHT_INK else 255
    return np.rint(colour * alpha + background * (1 - alpha)).astype(np.uint8)


def grey_of(pixels: np.ndarray) -> np.ndarray:
    """`[height, width, 1 or 3]` -> `[height, width]`."""
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.shape[2] == 3 else pixels[..., 0]


def bits_needed(pixels: np.ndarray) -> int | None:
    """The smallest usual camera depth that holds a 16-bit picture; None for an 8-bit one."""
    if pixels.dtype != np.uint16:
        return None
    brightest = int(pixels[..., : 1 if pixels.shape[2] < 3 else 3].max())
    return next(bits for bits in (8, 10, 12, 14, 16) if brightest < 2**bits)


def _narrowed(colour: np.ndarray, bit_depth: int | None) -> np.ndarray:
    needed = bits_needed(colour) or 16
    if bit_depth is None:
        # Values that fill 16 bits, or were widened from 8, leave no doubt. Others may be dark or shallow.
        if needed < 16 and (colour % 257).any() and (colour % 256).any():
            raise BadInput(f"a dark 16-bit picture or a {needed}-bit one; say which with `bit_depth`")
        bit_depth = 16
    if needed > bit_depth:
        raise BadInput(f"its values need {needed} bits, but the depth is set to {bit_depth}; pass `bit_depth` {needed}")
    return image_files.to_8_bits(colour, bit_depth)


def shrunk(pixels: np.ndarray, side: int) -> np.ndarray:
    """To at most that longest side."""
    scale = min(1, side / max(pixels.shape[:2]))
    size = [max(1, round(length * scale)) for length in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).reshape(*size[::-1], -1)
