"""Cutting the lines out of pictures whose text is known."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from slimheads.core.inputs.image_files import decode_png, encode_png
from slimheads.core.watcher import Watcher
from slimheads.data.sources.examples import Example
from slimheads.kinds.lines import placing
from slimheads.kinds.lines.inputs import LineSpec
from slimheads.kinds.lines.placing import Placement
from slimheads.kinds.lines.reading import overlay
from slimheads.kinds.lines.reading.finder import pyramid
from slimheads.kinds.lines.reading.strips import cut_strip
from slimheads.support.parallel import chunked, map_on_cores


class Cut(NamedTuple):
    pngs: list[bytes]  # One for each line of the text, or none at all.
    placement: Placement = Placement(())
    overlay: np.ndarray | None = None  # Of a frame whose print could not be placed.


def cut_all(examples: list[Example], pngs: Iterable[bytes], spec: LineSpec, watcher: Watcher) -> Iterator[Cut]:
    chunks = chunked(zip(examples, pngs, strict=True), 8 if spec.needs_finder else 1000)
    with watcher.progress("Finding the lines", len(examples)) as advance:
        for done, cut in enumerate(chain.from_iterable(map_on_cores(partial(_cut_chunk, spec), chunks)), 1):
            yield cut
            advance(done)


def _cut_chunk(spec: LineSpec, jobs: list[tuple[Example, bytes]]) -> list[Cut]:
    return [_cut(spec, example, decode_png(png)) for example, png in jobs]


def _cut(spec: LineSpec, example: Example, pixels: np.ndarray) -> Cut:
    if example.synthetic or not spec.needs_finder:
        return Cut([encode_png(spec.fit(pixels))])
    grey = pixels[..., 0]
    levels = pyramid(grey)
    placement = placing.place(levels, example.labels[0] or "")
    strips = [encode_png(spec.fit(cut_strip(levels, line, spec.height, 1).pixels)) for line in placement.lines]
    return Cut(strips, placement, None if strips else overlay.draw_lines(grey, placement.seen, placement.reason))
