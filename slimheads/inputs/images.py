"""The one image decoder and the one resize rule."""

import contextlib
import io
import os
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from slimheads.errors import UserError
from slimheads.task import ImageSpec

MAX_PIXELS = 80_000_000
RESIZE_RULE = "stretch the whole picture to the input size with OpenCV's INTER_AREA"
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM")
_ORIENTATION, _BITS_PER_SAMPLE = 0x0112, 0x0102
_LIGHT_INK = 200
_SMALL_FILE = 2**16

ImageInput = str | os.PathLike[str] | np.ndarray


class BadImage(UserError):
    """An image that cannot be used. The message gives the cause; the caller knows the name."""


def prepare(source: ImageInput, spec: ImageSpec) -> np.ndarray:
    """A file or an RGB array of any size -> uint8 `[height, width, channels]`."""
    return fit(flatten(load(source), spec.bit_depth), spec)


def load(source: ImageInput) -> np.ndarray:
    """Upright uint8 or uint16 pixels, `[height, width, 1 to 4]`: grey or RGB, then alpha if there is any."""
    pixels = source if isinstance(source, np.ndarray) else _decode(source)
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.dtype not in (np.uint8, np.uint16) or pixels.ndim != 3 or pixels.shape[2] > 4 or not pixels.size:
        raise BadImage(f"expected uint8 or uint16 pixels [height, width, 1 to 4], got {pixels.dtype} {pixels.shape}")
    return pixels


def flatten(pixels: np.ndarray, bit_depth: int | None) -> np.ndarray:
    """Loaded pixels -> opaque 8-bit grey or RGB."""
    has_alpha = pixels.shape[2] in (2, 4)
    colour = pixels[..., :-1] if has_alpha else pixels
    if colour.dtype == np.uint16:
        colour = _to_8_bits(colour, bit_depth)
    if not has_alpha:
        return colour
    alpha = pixels[..., -1:].astype(np.float32) / np.iinfo(pixels.dtype).max
    # Light ink would vanish on white, so it goes on black.
    ink = (colour.mean(axis=2, keepdims=True, dtype=np.float32) * alpha).sum() / max(alpha.sum(), 1e-6)
    background = 0 if ink > _LIGHT_INK else 255
    return np.rint(colour * alpha + background * (1 - alpha)).astype(np.uint8)


def fit(pixels: np.ndarray, spec: ImageSpec) -> np.ndarray:
    """Flattened pixels -> the model's channels, then its size."""
    if pixels.shape[2] != spec.channels:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY if spec.channels == 1 else cv2.COLOR_GRAY2RGB)
    if pixels.shape[:2] != (spec.height, spec.width):
        pixels = cv2.resize(pixels, (spec.width, spec.height), interpolation=cv2.INTER_AREA)
    return pixels.reshape(spec.shape)


def bits_needed(pixels: np.ndarray) -> int | None:
    """The smallest usual camera depth that holds a 16-bit picture; None for an 8-bit one."""
    if pixels.dtype != np.uint16:
        return None
    brightest = int(pixels[..., : 1 if pixels.shape[2] < 3 else 3].max())
    return next(bits for bits in (8, 10, 12, 14, 16) if brightest < 2**bits)


def encode_png(pixels: np.ndarray) -> bytes:
    # A tiny picture hardly shrinks, and is written and read three times as fast uncompressed.
    options = [cv2.IMWRITE_PNG_COMPRESSION, 0, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
    ordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.shape[2] == 3 else pixels
    return cv2.imencode(".png", ordered, options if pixels.size <= 4096 else [])[1].tobytes()


def decode_png(content: bytes) -> np.ndarray:
    """The inverse of `encode_png`."""
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    return pixels[..., None] if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def _to_8_bits(colour: np.ndarray, bit_depth: int | None) -> np.ndarray:
    needed = bits_needed(colour) or 16
    if bit_depth is None:
        # Values that fill 16 bits, or were widened from 8, leave no doubt. Others may be dark or shallow.
        if needed < 16 and (colour % 257).any() and (colour % 256).any():
            raise BadImage(f"a dark 16-bit picture or a {needed}-bit one; say which with --bit_depth")
        bit_depth = 16
    if needed > bit_depth:
        raise BadImage(f"its values need {needed} bits, but the depth is set to {bit_depth}; pass --bit_depth {needed}")
    return np.rint(colour * np.float32(255 / (2**bit_depth - 1))).astype(np.uint8)


def _decode(path: str | os.PathLike[str]) -> np.ndarray:
    try:
        with open(path, "rb", buffering=0) as file:
            pixels = _decode_small_jpeg(file.read(_SMALL_FILE))
        return _decode_any(path) if pixels is None else pixels
    except Image.DecompressionBombError:
        raise BadImage(f"larger than the limit of {MAX_PIXELS:,} pixels; scale it down") from None
    except UnidentifiedImageError:
        raise BadImage("not a JPEG, PNG, BMP, TIFF, WebP, GIF or PNM image") from None
    except (OSError, SyntaxError, ValueError, EOFError, cv2.error) as error:
        raise BadImage(getattr(error, "strerror", None) or f"damaged image ({error})") from None


def _decode_small_jpeg(content: bytes) -> np.ndarray | None:
    """Pillow's pixels in a fifth of its time, most of which goes on the header. None for all but plain, small JPEGs."""
    may_be_turned = b"Exif" in content or b"Orientation" in content
    if not content.startswith(b"\xff\xd8") or len(content) == _SMALL_FILE or may_be_turned:
        return None
    with contextlib.suppress(ValueError, KeyError):  # Whether a damaged file is usable is for Pillow to say.
        height, width, colours, _ = simplejpeg.decode_jpeg_header(content)
        if colours in ("YCbCr", "Gray") and height * width <= MAX_PIXELS:
            return simplejpeg.decode_jpeg(content, "GRAY" if colours == "Gray" else "RGB")
    return None


def _decode_any(path: str | os.PathLike[str]) -> np.ndarray:
    with open(path, "rb") as file, Image.open(file, formats=_FORMATS) as image:
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if _is_deep(image, file):
            return _decode_deep(image, Path(path).read_bytes())
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode in ("I", "F"):
            raise BadImage("32-bit pixels are not supported; save it with 8 or 16 bits")
        mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
        return np.asarray(image if image.mode == mode else image.convert(mode))


def _is_deep(image: ImageFile.ImageFile, file: io.BufferedReader) -> bool:
    """Pillow would silently keep only the high byte of 16-bit colour, so the header is asked."""
    if image.format == "PNG":
        file.seek(24)
        return file.read(1) == b"\x10"
    if image.format == "TIFF":
        return bool(8 < np.max(image.getexif().get(_BITS_PER_SAMPLE, 8)) <= 16)
    return image.format == "PPM" and (image.mode == "I" or image.tile[0].args == ("RGB", 65535))


def _decode_deep(image: Image.Image, content: bytes) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise BadImage("damaged 16-bit image")
    if pixels.ndim == 3:
        pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    elif "transparency" in image.info:  # OpenCV ignores it for grey.
        pixels = np.dstack([pixels, (pixels != image.info["transparency"]) * np.uint16(65535)])
    # OpenCV has already turned a TIFF.
    orientation = 1 if image.format == "TIFF" else image.getexif().get(_ORIENTATION, 1)
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)
