"""Decoding a set's pictures on all cores, and settling the input's size, channels and bit depth from them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from slimheads.core.inputs import image_files, images
from slimheads.core.inputs.spec import BadInput
from slimheads.core.task import is_generated
from slimheads.core.watcher import Watcher
from slimheads.data.packing import groups
from slimheads.data.packing.content import Content
from slimheads.data.packing.splits import digest
from slimheads.data.sources.examples import Example, Listing
from slimheads.kinds.pictures import large_jpegs, near_copies
from slimheads.kinds.pictures.inputs import SMALLEST_SIDE, ImageSpec
from slimheads.kinds.pictures.options import FilePackOptions, PicturePackOptions, Region
from slimheads.support.parallel import chunked, map_on_cores, map_on_threads

# By the number of pictures: enough to show a small defect, as far as a CPU can afford it.
_MAX_SIDES = ((3000, 448), (12_000, 256), (np.inf, 128))
_PICTURES, _THUMBNAILS = "pictures", "thumbnails"  # Scratch files.
_SIDE_STEP = 64  # Sides that are multiples of it need no second resizing in a pretrained network.
_SAMPLE = 64
_MUCH_SMALLER = 2.5
_GREY_TOLERANCE = 6  # Compression leaves this much colour in a grey picture.
_PIXELS_A_CHUNK = 4_000_000


@dataclass(frozen=True)
class _Spooled:
    """Pictures that lie back to back in a scratch file, read only when they are needed, and by any process."""

    path: Path
    spans: np.ndarray  # Each one's start and size.

    def __iter__(self) -> Iterator[bytes]:
        with self.path.open("rb", buffering=0) as file:
            for start, size in self.spans.tolist():
                file.seek(start)
                yield file.read(size)


class Picture(NamedTuple):
    thumbnail: bytes = b""
    png: bytes = b""
    digest: int = 0
    is_colour: bool = False
    bits: int | None = None
    size: tuple[int, ...] = (0, 0)
    failure: str | None = None


def read(listing: Listing, options: PicturePackOptions, scratch: Path, watcher: Watcher) -> Content:
    """Moves the pictures that cannot be decoded from the listing's examples to its problems."""
    seen = sampled(listing.examples, options, options.roi)
    max_side = options.max_side or next(side for most, side in _MAX_SIDES if len(listing.examples) <= most)
    height, width = options.image_size or _input_size([picture.size for picture in seen], max_side)
    spec, digests, spans, sizes = scan(
        listing, ImageSpec(height, width, 1, roi=options.roi), seen, options, scratch, watcher
    )

    def find_similar(classes: np.ndarray) -> np.ndarray:
        # Generated pictures have no near-copies.
        is_all_generated = is_generated(listing.origin)
        real = np.flatnonzero([not (is_all_generated or example.synthetic) for example in listing.examples])
        _, first, inverse = np.unique(digests[real], return_index=True, return_inverse=True)
        similar = len(first) + np.arange(len(digests))
        if len(real):
            distinct = real[first]
            similar[real] = _group_thumbnails(scratch / _THUMBNAILS, distinct, classes[distinct], watcher)[inverse]
        return similar

    def choose_spec(_: np.ndarray) -> ImageSpec:
        depth = f"; 16-bit files are read as {spec.bit_depth}-bit (`bit_depth`)" if spec.bit_depth else ""
        colour = "colour" if spec.channels == 3 else "grey"
        watcher.note(f"Input: {spec.height}x{spec.width} (height x width, `image_size`), {colour}{depth}.")
        if (factor := np.sqrt(np.median(sizes.prod(axis=1)) / (spec.height * spec.width))) >= _MUCH_SMALLER:
            watcher.note(
                f"The pictures are shrunk {factor:.1f} times, so marks under about {3 * factor:.0f} pixels are lost. "
                "If those matter, cut the part out with `roi`."
            )
        return spec

    return Content(digests, find_similar, choose_spec, spooled(scratch, spans))


def spooled(scratch: Path, spans: np.ndarray) -> Callable[[np.ndarray], Iterable[bytes]]:
    """From rows to the PNG files that `scan` made of them."""
    return lambda rows: _Spooled(scratch / _PICTURES, spans[rows])


def _group_thumbnails(path: Path, indices: np.ndarray, classes: np.ndarray, watcher: Watcher) -> np.ndarray:
    def read_rows(rows: np.ndarray) -> np.ndarray:
        # Mapped anew each time, so that the file never counts as this process's memory.
        return np.memmap(path, np.uint8, "r").reshape(-1, near_copies.SIDE, near_copies.SIDE)[indices[rows]]

    with watcher.progress("Finding near-copies", len(classes)) as advance:
        return groups.from_links(near_copies.find_links(len(classes), read_rows, advance), classes)


def sample_rows(examples: Sequence[Example]) -> np.ndarray:
    real = np.array([row for row, example in enumerate(examples) if not example.synthetic] or range(len(examples)))
    return real[np.unique(np.linspace(0, len(real) - 1, _SAMPLE, dtype=int))]


def sampled(examples: Sequence[Example], options: FilePackOptions, roi: Region | None = None) -> list[Picture]:
    read_one = partial(_read, ImageSpec(1, 1, 3, roi=roi), options.bit_depth)
    pictures = map_on_threads(read_one, (examples[row].content for row in sample_rows(examples)))
    return [picture for picture in pictures if not picture.failure]


def scan(
    listing: Listing, spec: ImageSpec, seen: list[Picture], options: FilePackOptions, scratch: Path, watcher: Watcher
) -> tuple[ImageSpec, np.ndarray, np.ndarray, np.ndarray]:
    """Returns the input's form, and for each usable picture its digest, its span in the scratch file and its size.

    The pictures `seen` suggest the channels and the depth. Should the whole set prove them wrong, it is read again.
    """
    examples, spec = listing.examples, replace(spec, bit_depth=options.bit_depth)
    for picture in seen:
        spec = _widened(spec, picture)
    most_pixels = max((picture.size[0] * picture.size[1] for picture in seen), default=1)
    chunk_size = int(np.clip(_PIXELS_A_CHUNK // most_pixels, 1, 500))

    while True:
        needed, failures = spec, {}
        digests, lengths = np.zeros((2, len(examples)), np.int64)
        sizes = np.zeros((len(examples), 2), int)
        chunks = chunked((example.content for example in examples), chunk_size)
        results = map_on_cores(partial(_read_chunk, spec, options.bit_depth), chunks)
        with (
            (scratch / _PICTURES).open("wb") as pictures,
            (scratch / _THUMBNAILS).open("wb") as thumbnails,
            watcher.progress("Reading images", len(examples)) as advance,
        ):
            for row, picture in enumerate(picture for chunk in results for picture in chunk):
                digests[row], sizes[row] = picture.digest, picture.size
                lengths[row] = pictures.write(picture.png)
                thumbnails.write(picture.thumbnail)
                if picture.failure:
                    failures[row] = picture.failure
                needed = _widened(needed, picture)
                advance(row + 1)
        if needed == spec:
            break
        spec = needed

    listing.problems += [f"{examples[row].name}: {cause}" for row, cause in failures.items()]
    kept = np.setdiff1d(np.arange(len(examples)), list(failures))
    listing.examples = [examples[row] for row in kept.tolist()]
    return spec, digests[kept], np.stack([np.cumsum(lengths) - lengths, lengths], axis=1)[kept], sizes[kept]


def _widened(spec: ImageSpec, picture: Picture) -> ImageSpec:
    if picture.is_colour and spec.channels == 1 and not spec.keeps_size:
        spec = replace(spec, channels=3)
    if (picture.bits or 0) > (spec.bit_depth or 0):
        spec = replace(spec, bit_depth=picture.bits)
    return spec


def _input_size(sizes: Sequence[tuple[int, ...]], max_side: int) -> tuple[int, ...]:
    """The median size, within the area of a square of `max_side`."""
    small, median, large = np.quantile(sizes or [(1, 1)], (0.1, 0.5, 0.9), axis=0).round().astype(int)
    if median.min() < 2 * _SIDE_STEP or (large <= 1.2 * small).all() or max_side <= 2 * _SIDE_STEP:
        height, width = median.clip(SMALLEST_SIDE).tolist()
        return large_jpegs.eighth_if_near((height, width), ImageSpec(height, width, 1).within(max_side).shape[:2])
    # Photos of many sizes: the median would blur the larger half, and with it their finest defects.
    sides = ImageSpec(int(large[0]), int(large[1]), 1).within(max_side).shape[:2]
    return tuple(max(1, round(side / _SIDE_STEP)) * _SIDE_STEP for side in sides)


def _read_chunk(spec: ImageSpec, bit_depth: int | None, sources: list[images.ImageInput]) -> list[Picture]:
    return [_read(spec, bit_depth, source) for source in sources]


def _read(spec: ImageSpec, bit_depth: int | None, source: images.ImageInput) -> Picture:
    jpeg = None if spec.keeps_size or spec.roi else large_jpegs.reduced(source, spec.height, spec.width)
    try:
        loaded = jpeg.pixels if jpeg else spec.within_roi(images.load(source))
        bits = images.bits_needed(loaded)
        pixels = images.flatten(loaded, bit_depth or max(bits or 8, spec.bit_depth or 8))
    except BadInput as error:
        return Picture(failure=str(error))
    spread = 0 if pixels.shape[2] == 1 else cv2.norm(pixels, cv2.merge([pixels[..., 1]] * 3), cv2.NORM_INF)
    # Grey hashes alike whether it was saved with one channel or three, and 16 bits at whatever depth they are read.
    identity = jpeg.identity if jpeg else (loaded if bits else pixels if spread else pixels[..., 0]).tobytes()
    size, fitted = jpeg.size if jpeg else pixels.shape[:2], spec.fit(pixels)
    return Picture(
        thumbnail=near_copies.thumbnail(fitted),
        png=image_files.encode_png(fitted),
        digest=digest(f"{size}".encode() + identity),
        is_colour=spread > _GREY_TOLERANCE,
        bits=bits,
        size=size,
    )
