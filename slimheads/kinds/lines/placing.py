"""Finding and cutting out the lines of pictures whose text is known, so that nobody has to draw boxes."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from slimheads.core.inputs.image_files import decode_png, encode_png
from slimheads.core.watcher import Watcher
from slimheads.data.sources.examples import Example
from slimheads.kinds.lines import base_reader
from slimheads.kinds.lines.geometry import Line
from slimheads.kinds.lines.inputs import LineSpec
from slimheads.kinds.lines.reading import finder, overlay
from slimheads.kinds.lines.reading.search import Row
from slimheads.kinds.lines.reading.searches import base_search
from slimheads.kinds.lines.reading.strips import cut_strip
from slimheads.support.parallel import map_in_chunks

LEAST_LIKENESS = 0.5
_ALIKE = str.maketrans("OIL", "011")


@dataclass(frozen=True)
class Placement:
    lines: tuple[Line, ...]  # One for each line of the text, or none at all.
    reason: str = ""  # Why there are none.
    seen: tuple[Line, ...] = ()  # What the finder proposed.


class Cut(NamedTuple):
    pngs: list[bytes]  # One for each line of the text, or none at all.
    placement: Placement = Placement(())
    overlay: np.ndarray | None = None  # Of a frame whose print could not be placed.


def cut_all(examples: list[Example], pngs: Iterable[bytes], spec: LineSpec, watcher: Watcher) -> Iterator[Cut]:
    jobs, size = zip(examples, pngs, strict=True), 8 if spec.needs_finder else 1000
    with watcher.progress("Finding the lines", len(examples)) as advance:
        for done, cut in enumerate(map_in_chunks(lambda job: _cut(spec, *job), jobs, size), 1):
            yield cut
            advance(done)


def _cut(spec: LineSpec, example: Example, png: bytes) -> Cut:
    pixels = decode_png(png)
    if example.synthetic or not spec.needs_finder:
        return Cut([encode_png(spec.fit(pixels))])
    grey = pixels[..., 0]
    levels = finder.pyramid(grey)
    placement = place(levels, example.labels[0] or "")
    strips = [encode_png(spec.fit(cut_strip(levels, line, spec).pixels)) for line in placement.lines]
    return Cut(strips, placement, None if strips else overlay.draw_lines(grey, placement.seen, placement.reason))


def place(levels: list[np.ndarray], text: str) -> Placement:
    """`levels` is the frame's pyramid. The base reader need only come near the text."""
    search, texts = base_search(), text.split("\n")
    best: dict[int, tuple[float, Row]] = {}  # By line of the text: the likeness, and the reading that has it.
    seen: list[Row] = []
    for least_height, lines in search.finder.search(levels):
        lines = [line.aligned_with(lines[0]) or line for line in lines]
        for row in (search.along(levels, way) for line in lines for way in (line, line.turned())):
            seen.append(row)
            likenesses = [likeness(row, wanted) for wanted in texts]
            for number in np.flatnonzero(np.array(likenesses) == max(likenesses)).tolist():
                if number not in best or (likenesses[number], row.score) > (best[number][0], best[number][1].score):
                    best[number] = likenesses[number], row
        firm = [row for alike, row in best.values() if alike >= LEAST_LIKENESS]
        if len(firm) == len(texts) and min(row.line.height for row in firm) >= least_height:
            break
    for number, wanted in enumerate(texts):
        if number not in best or best[number][0] < LEAST_LIKENESS:
            nearest = max(seen, key=lambda row: (likeness(row, wanted), row.score), default=None)
            read = nearest.decoded.text if nearest else ""
            reason = f"the print most like {wanted} reads {read}" if read else "no legible print was found"
            return Placement((), reason, tuple(row.line for row in seen))
    found = [best[number][1].line for number in range(len(texts))]
    longest = max(found, key=lambda line: line.length)
    return Placement(tuple(line.aligned_with(longest) or line for line in found))


def likeness(row: Row, text: str) -> float:
    """From 0 to 1. Characters that the base reader lacks go by the line's length, if they are about square."""
    known = "".join(filter(base_reader.ALPHABET.__contains__, text))
    errors: float = Levenshtein.distance(*(one.upper().translate(_ALIKE) for one in (row.decoded.text, known)))
    if unknown := len(text) - len(known):
        length = (0.7 * len(known) + unknown) * row.line.height
        errors += unknown * min(abs(math.log(max(row.line.length, 1) / length)), 1)
    return max(1 - errors / len(text), 0)
