"""The one image decoder: a file or a PIL image -> upright pixels, at the depth at which they were stored."""

import contextlib
import io
import os
from typing import IO

import cv2
import numpy as np
import simplejpeg
from PIL import Image, UnidentifiedImageError

from slimheads.core.inputs.spec import BadInput

MAX_PIXELS = 80_000_000
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM", "AVIF", "JPEG2000")
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
ORIENTATION = 0x0112
SIDEWAYS = (5, 6, 7, 8)  # The orientations that swap height and width.
_PNG_DEPTH_AT = 24
_SMALL_FILE = 2**16


def decode(source: str | os.PathLike[str] | bytes) -> np.ndarray:
    """A file, or its content -> uint8 or uint16 `[height, width]` or `[height, width, channels]`. Raises BadInput."""
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
            start = file.read(_SMALL_FILE)
            pixels = _decode_small_jpeg(start)
            if pixels is None and start.startswith(_TIFF_STARTS):
                pixels = _decode_deep_tiff(file)
            return _decode_with_pillow(file, start) if pixels is None else pixels
    except (BadInput, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise _too_large() from None
    except UnidentifiedImageError:
        raise BadInput("not a JPEG, PNG, BMP, TIFF, WebP, GIF, AVIF, JPEG 2000 or PNM image") from None
    except Exception as error:  # A damaged file can make a decoder raise nearly anything.
        raise BadInput(getattr(error, "strerror", None) or f"damaged image ({error})") from None


def from_pillow(image: Image.Image) -> np.ndarray:
    """The same pixels as `decode` gives for the image's file."""
    image.load()  # This turns a TIFF, and clears its orientation.
    if image.mode.startswith("I"):
        pixels = np.asarray(image)
        if pixels.min() < 0 or pixels.max() >= 2**16:
            raise BadInput("32-bit pixels are not supported; save it with 8 or 16 bits")
        pixels = pixels.astype(np.uint16)
        if "transparency" in image.info:
            pixels = np.dstack([pixels, (pixels != image.info["transparency"]) * np.uint16(65535)])
    elif image.mode == "F":
        raise BadInput("floating-point pixels are not supported; save it with 8 or 16 bits")
    else:
        mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
        source = image.convert("LA") if image.mode == "La" else image  # Pillow has no direct way from there.
        pixels = np.asarray(source if source.mode == mode else source.convert(mode))
    return _upright(pixels, image.getexif().get(ORIENTATION))


def encode_png(pixels: np.ndarray) -> bytes:
    # A tiny picture hardly shrinks, and is written and read three times as fast uncompressed.
    options = [cv2.IMWRITE_PNG_COMPRESSION, 0, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
    ordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.shape[2] == 3 else pixels
    return cv2.imencode(".png", ordered, options if pixels.size <= 4096 else [])[1].tobytes()


def png_size(content: bytes) -> tuple[int, int]:
    """Its height and width."""
    return int.from_bytes(content[20:24]), int.from_bytes(content[16:20])


def decode_png(content: bytes) -> np.ndarray:
    """The inverse of `encode_png`."""
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    return pixels[..., None] if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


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


def _decode_with_pillow(file: IO[bytes], start: bytes) -> np.ndarray:
    file.seek(0)
    with Image.open(file, formats=FORMATS) as image:
        if image.width * image.height > MAX_PIXELS:
            raise _too_large()
        # A TIFF's pages were counted already, and a JPEG's further frames are its camera's previews.
        if image.format not in ("TIFF", "MPO") and getattr(image, "is_animated", False):
            raise BadInput("it holds several frames; save each as a file of its own")
        is_deep_png = image.format == "PNG" and start[_PNG_DEPTH_AT] == 16
        is_deep_ppm = image.format == "PPM" and image.tile[0].args == ("RGB", 65535)
        if (is_deep_png or is_deep_ppm) and not image.mode.startswith("I"):
            file.seek(0)
            return _upright(_decode_deep_colour(file.read()), image.getexif().get(ORIENTATION))
        if image.format == "PPM" and image.mode == "I" and image.tile[0].args not in ("I;16B", ("L", 65535)):
            # The file states its own range, from which Pillow has stretched it to 16 bits.
            return to_8_bits(from_pillow(image), 16)
        return from_pillow(image)


def _decode_deep_colour(content: bytes) -> np.ndarray:
    """Pillow would keep only the high byte of each value."""
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise BadInput("damaged 16-bit image")
    return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]


def _decode_deep_tiff(file: IO[bytes]) -> np.ndarray | None:
    """None for a TIFF of 8 bits or fewer, all of whose colour spaces Pillow converts."""
    import tifffile

    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages.first
        if any(not other.aspage().is_reduced for other in tiff.pages[1:3]):  # A reduced page is a preview.
            raise BadInput("it holds several pages; save each as a file of its own")
        if page.imagewidth * page.imagelength > MAX_PIXELS:
            raise _too_large()
        if page.dtype in (np.uint8, np.bool_):
            return None
        spaces = tifffile.PHOTOMETRIC
        colours = {spaces.MINISWHITE: 1, spaces.MINISBLACK: 1, spaces.RGB: 3}.get(spaces(page.photometric))
        if page.dtype != np.uint16 or not colours or page.samplesperpixel > 4:
            raise BadInput(f"a TIFF of {page.dtype} in this colour space is not supported; save it as grey or RGB")
        if page.compression not in tifffile.TIFF.DECOMPRESSORS:
            raise BadInput("this TIFF's compression needs a further package; run: pip install imagecodecs")
        stored = page.asarray()
        stored = np.moveaxis(stored, page.axes.index("S"), -1) if "S" in page.axes else stored[..., None]
        pixels = stored[..., :colours]
        if page.photometric == spaces.MINISWHITE:
            pixels = (2**page.bitspersample - 1) - pixels
        if page.extrasamples and page.extrasamples[0] != tifffile.EXTRASAMPLE.UNSPECIFIED:
            alpha = stored[..., colours : colours + 1]
            if page.extrasamples[0] == tifffile.EXTRASAMPLE.ASSOCALPHA:
                pixels = (pixels / alpha.clip(1) * 65535).clip(0, 65535).astype(np.uint16)
            pixels = np.concatenate([pixels, alpha], axis=2)
        if page.bitspersample < 16:  # The file states its own range.
            pixels = to_8_bits(pixels, page.bitspersample)
        return _upright(pixels, page.tags.valueof(ORIENTATION))


def to_8_bits(pixels: np.ndarray, bits: int) -> np.ndarray:
    """Scales values that use `bits` bits."""
    return np.rint(pixels * np.float32(255 / (2**bits - 1))).astype(np.uint8)


def _upright(pixels: np.ndarray, orientation: object) -> np.ndarray:
    """Pillow's `exif_transpose` also rewrites the other tags, and fails on those that cameras fill in wrongly."""
    if orientation in SIDEWAYS:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)


def _too_large() -> BadInput:
    return BadInput(f"larger than the limit of {MAX_PIXELS:,} pixels; scale it down")
