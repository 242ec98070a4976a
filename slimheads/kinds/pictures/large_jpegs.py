"""Decoding a camera's JPEG at a half, a quarter or an eighth of its size, which spares most of the work."""

import io
import math
import os
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from slimheads.core.inputs import image_files

LEAST_PIXELS = 2_000_000
_SPARE = 1.75  # How much larger than its final size a picture stays, so that the resize rule still shapes it.
_BLOCK = 8  # At an eighth, the decoder gives each block's mean, just as the resize rule does.


class Reduced(NamedTuple):
    pixels: np.ndarray  # Upright, as `images.load` gives them.
    size: tuple[int, ...]  # The whole picture's height and width.
    identity: bytes  # The same at every scale, and whatever is done to the file's tags.


def eighth_if_near(whole: tuple[int, ...], wanted: tuple[int, ...]) -> tuple[int, ...]:
    """The size `wanted`; or an eighth of `whole`, if that is only a little smaller, as for most phones' photos."""
    if math.prod(whole) < LEAST_PIXELS or any(side % _BLOCK for side in whole):
        return wanted
    eighth = whole[0] // _BLOCK, whole[1] // _BLOCK
    return eighth if 0.9 * wanted[0] <= eighth[0] <= wanted[0] else wanted


def reduced(source: Any, height: int, width: int) -> Reduced | None:
    """A picture that is to become `height` x `width`. None for all but large, sound JPEG files."""
    if not isinstance(source, str | os.PathLike | bytes):
        return None
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
            if file.seek(0, os.SEEK_END) < LEAST_PIXELS // 256:  # Even a blank one takes more.
                return None
            with Image.open(file, formats=["JPEG"]) as image:
                if not LEAST_PIXELS <= image.width * image.height <= image_files.MAX_PIXELS:
                    return None
                scans = file.read()  # Pillow has read up to the first.
                orientation = image.getexif().get(image_files.ORIENTATION)
                size = image.size if orientation in image_files.SIDEWAYS else (image.height, image.width)
                scale = _scale(size, (height, width))
                image.draft(None, (image.width // scale, image.height // scale))
                pixels = np.atleast_3d(image_files.from_pillow(image))
                tables = getattr(image, "quantization", None)
                return Reduced(pixels, size, f"{orientation or 1} {tables}".encode() + scans)
    except MemoryError:
        raise
    except Exception:  # The whole decoder says what is wrong with it.
        return None


def _scale(whole: tuple[int, int], wanted: tuple[int, int]) -> int:
    """It must divide both sides, or the decoder's padding would shift the picture."""
    if whole == (_BLOCK * wanted[0], _BLOCK * wanted[1]):
        return _BLOCK
    room = min(whole[0] / wanted[0], whole[1] / wanted[1]) / _SPARE
    return next((scale for scale in (8, 4, 2) if scale <= room and math.gcd(*whole) % scale == 0), 1)
