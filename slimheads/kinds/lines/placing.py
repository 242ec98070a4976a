"""Finding and cutting out the lines of pictures whose text is known, so that nobody has to draw boxes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from slimheads.core.inputs.image_files import decode_png, encode_png
from slimheads.core.watcher import Watcher
from slimheads.data.sources.examples import Example
from slimheads.inference.predictor import Predictor
from slimheads.kinds.lines import base_reader
from slimheads.kinds.lines.answers import LineAnswers
from slimheads.kinds.lines.geometry import Line
from slimheads.kinds.lines.inputs import LineSpec
from slimheads.kinds.lines.reading import finder, overlay
from slimheads.kinds.lines.reading.candidates import Candidate, Search
from slimheads.kinds.lines.reading.rules import RULES
from slimheads.kinds.lines.reading.strips import cut_strip
from slimheads.support.parallel import map_in_chunks

_LEAST_LIKENESS = 0.5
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
    strips = [encode_png(spec.fit(cut_strip(levels, line, spec.height, 1).pixels)) for line in placement.lines]
    return Cut(strips, placement, None if strips else overlay.draw_lines(grey, placement.seen, placement.reason))


@cache
def base_search() -> Search:
    return LineAnswers(Predictor(base_reader.MODEL)).search


def place(levels: list[np.ndarray], text: str) -> Placement:
    """`levels` is the frame's pyramid. The base reader need only come near the text."""
    search, texts = base_search(), text.split("\n")
    best: dict[int, tuple[float, float, Candidate]] = {}  # By line of the text: likeness, confidence and reading.
    seen: list[Candidate] = []
    for scale, lines in search.finder.search(levels):
        for one in (search.along(levels, line) for line in lines):
            seen.append(one)
            likenesses = [likeness(one.decoded.text, wanted) for wanted in texts]
            for number in np.flatnonzero(np.array(likenesses) == max(likenesses)).tolist():
                if (likenesses[number], one.decoded.confidence) > best.get(number, (0, 1))[:2]:
                    best[number] = likenesses[number], one.decoded.confidence, one
        firm = [one for alike, _, one in best.values() if alike >= _LEAST_LIKENESS]
        if len(firm) == len(texts) and min(one.line.height for one in firm) >= RULES.firm_height * scale:
            break
    for number, wanted in enumerate(texts):
        if number not in best or best[number][0] < _LEAST_LIKENESS:
            nearest = best[number][2] if number in best else max(seen, key=lambda one: one.evidence, default=None)
            read = nearest.decoded.text if nearest else ""
            reason = f"the print most like {wanted} reads {read}" if read else "no legible print was found"
            return Placement((), reason, tuple(one.line for one in seen))
    return Placement(tuple(_lengthened(best[number][2], wanted, levels) for number, wanted in enumerate(texts)))


def likeness(read: str, text: str) -> float:
    """From 0 to 1. Characters that the base reader lacks match anything, so another script goes by its length."""
    read, text = (one.upper().translate(_ALIKE) for one in (read, text))
    unknown = sum(not character.isascii() for character in text)
    errors = max(Levenshtein.distance(read, text) - unknown, 0)
    return max(1 - errors / max(len(text) - unknown / 2, 1), 0) if read else 0


def _lengthened(one: Candidate, text: str, levels: list[np.ndarray]) -> Line:
    """A box that stops short of its text would teach the reader to invent the rest."""
    line, read = one.line, one.decoded.text
    if len(read) >= len(text):
        return line
    added = line.length * (len(text) / len(read) - 1)
    boxes = [line, *(replace(line.moved(side * added / 2, 0), length=line.length + added) for side in (-1, 0, 1))]
    return max(boxes, key=lambda box: likeness(base_search().along(levels, box, is_upright=True).decoded.text, text))
