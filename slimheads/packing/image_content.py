"""Decoding a set's pictures on all cores, and settling the input's size, channels and bit depth from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from slimheads.inputs import images
from slimheads.packing.splits import digest
from slimheads.parallel import chunked, map_on_cores
from slimheads.sources.examples import Example
from slimheads.task import ImageSpec
from slimheads.watcher import Watcher

SMALLEST_SIDE, LARGEST_SIDE = 16, 128
_SAMPLE = 64
_GREY_TOLERANCE = 6  # Compression leaves this much colour in a grey picture.


@dataclass(frozen=True)
class Scan:
    """The prepared pictures lie in the spool as PNG files, back to back."""

    spec: ImageSpec
    digests: np.ndarray
    spans: np.ndarray  # Each picture's start and size in the spool.
    failures: dict[int, str]


@dataclass(frozen=True)
class Spooled:
    """Some of the spool's pictures, read only when they are needed, and by any process."""

    spool: Path
    spans: np.ndarray

    def __iter__(self) -> Iterator[bytes]:
        with self.spool.open("rb", buffering=0) as file:
            for start, size in self.spans.tolist():
                file.seek(start)
                yield file.read(size)


class _Picture(NamedTuple):
    png: bytes = b""
    digest: int = 0
    is_colour: bool = False
    bits: int | None = None
    size: tuple[int, ...] = ()
    failure: str | None = None


def scan(
    examples: Sequence[Example], size: tuple[int, int] | None, bit_depth: int | None, spool: Path, watcher: Watcher
) -> Scan:
    """A sample suggests the input's form. Should the whole set prove it wrong, the pass is made again."""
    real = [example for example in examples if not example.synthetic]
    sample = [real[index].content for index in np.unique(np.linspace(0, len(real) - 1, _SAMPLE, dtype=int))]
    seen = [picture for picture in _read_chunk(ImageSpec(1, 1, 3), bit_depth, sample) if not picture.failure]
    spec = ImageSpec(*(size or _input_size([picture.size for picture in seen])), channels=1, bit_depth=bit_depth)
    for picture in seen:
        spec = _widened(spec, picture)
    pixels = max((picture.size[0] * picture.size[1] for picture in seen), default=1)
    chunk_size = int(np.clip(4_000_000 // pixels, 1, 500))

    while True:
        needed, failures = spec, {}
        digests, sizes = np.zeros((2, len(examples)), np.int64)
        chunks = chunked((example.content for example in examples), chunk_size)
        results = map_on_cores(partial(_read_chunk, spec, bit_depth), chunks)
        with spool.open("wb") as file, watcher.progress("Reading images", len(examples)) as advance:
            for index, picture in enumerate(picture for chunk in results for picture in chunk):
                digests[index], sizes[index] = picture.digest, file.write(picture.png)
                if picture.failure:
                    failures[index] = picture.failure
                needed = _widened(needed, picture)
                advance(index + 1)
        if needed == spec:
            return Scan(spec, digests, np.stack([np.cumsum(sizes) - sizes, sizes], axis=1), failures)
        spec = needed


def _widened(spec: ImageSpec, picture: _Picture) -> ImageSpec:
    if picture.is_colour and spec.channels == 1:
        spec = replace(spec, channels=3)
    if (picture.bits or 0) > (spec.bit_depth or 0):
        spec = replace(spec, bit_depth=picture.bits)
    return spec


def _input_size(sizes: Sequence[tuple[int, ...]]) -> tuple[int, int]:
    """The median size, scaled down to the area of the largest square that a CPU trains on in minutes."""
    height, width = np.median(sizes or [(0, 0)], axis=0).clip(1)
    scale = min(1, LARGEST_SIDE / np.sqrt(height * width))
    return max(SMALLEST_SIDE, round(height * scale)), max(SMALLEST_SIDE, round(width * scale))


def _read_chunk(spec: ImageSpec, bit_depth: int | None, sources: list[images.ImageInput]) -> list[_Picture]:
    pictures = []
    for source in sources:
        try:
            loaded = images.load(source)
            bits = images.bits_needed(loaded)
            pixels = images.flatten(loaded, bit_depth or max(bits or 8, spec.bit_depth or 8))
        except images.BadImage as error:
            pictures.append(_Picture(failure=str(error)))
            continue
        spread = 0 if pixels.shape[2] == 1 else cv2.norm(pixels, cv2.merge([pixels[..., 1]] * 3), cv2.NORM_INF)
        # Grey hashes alike whether it was saved with one channel or three.
        content = f"{pixels.shape[:2]}".encode() + (pixels if spread else pixels[..., 0]).tobytes()
        png = images.encode_png(images.fit(pixels, spec))
        pictures.append(_Picture(png, digest(content), spread > _GREY_TOLERANCE, bits, pixels.shape[:2]))
    return pictures
