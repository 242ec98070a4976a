"""Which print a picture holds: the finder proposes lines, and all that are as large as the main one must be read.

The libraries in clients/ take the same steps. A change here needs the same change there.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from slimheads.core.inputs.images import grey_of
from slimheads.kinds.lines.geometry import Line
from slimheads.kinds.lines.inputs import LineSpec
from slimheads.kinds.lines.reading import decoding, strips
from slimheads.kinds.lines.reading.decoding import Decoded
from slimheads.kinds.lines.reading.finder import Finder, pyramid
from slimheads.kinds.lines.reading.strips import Strip

SURE, ILLEGIBLE = 0.9, 0.4  # Confidences.
# Scores. One sure character has 2, and two have 3.
LEAST_SCORE, LEGIBLE = 1, 2.5
SAME_SIZE, HALF_SIZE = 0.7, 0.45  # Fractions of the main line's height.
NEAR_EDGE, FAR_FROM_EDGE = 1.5, 3  # In heights of the print. A next row would show within the first.
TURNABLE = frozenset("0125689HIMNOSWXZbdlnopqsuxz-+=/:")  # Upside down, these are characters too.


@dataclass(frozen=True)
class Row:
    """A line with its reading, under no pattern."""

    line: Line  # The right way up, as the strip is.
    strip: Strip
    probabilities: np.ndarray
    decoded: Decoded
    is_ambiguous: bool = False  # Whether it spells another text upside down.

    @property
    def score(self) -> float:
        return self.decoded.score


@dataclass(frozen=True)
class Print:
    rows: Sequence[Row] = ()  # From the top.
    doubt: str | None = None  # Why they may not be all of the print, however clear they are.

    @property
    def score(self) -> float:
        return sum(row.score for row in self.rows)

    def joined(self, texts: Sequence[Decoded] = ()) -> tuple[str, float]:
        """The whole text and its confidence. `texts` takes the place of the rows' own readings."""
        texts = texts or [row.decoded for row in self.rows]
        confidence = math.prod(one.confidence for one in texts) * (0.5 if self.doubt else 1)
        return "\n".join(one.text for one in texts), confidence if texts else 0.0


@dataclass(frozen=True)
class Search:
    steps: Callable[[np.ndarray], np.ndarray]  # The reader: a strip -> `[steps, 1 + alphabet]`.
    spec: LineSpec
    alphabet: Sequence[str]
    finder: Finder

    def read(self, pixels: np.ndarray, wanted: int = 0) -> Print:
        """Smaller print counts too until there are `wanted` rows, by default as many as the training texts had."""
        for view in _views(pixels) if self.spec.channels == 1 else [pixels]:
            if (found := self._in_view(view, wanted or self.spec.rows)).rows:
                return found
        return Print()

    def whole(self, frame: np.ndarray) -> Row:
        height, width = frame.shape[:2]
        row = self._either_way_up(Line(width / 2, height / 2, width, height, 0), strips.whole(frame, self.spec))
        middles = row.decoded.middles or [0]
        first, last = (width * (middles[end] / len(row.probabilities) - 0.5) for end in (0, -1))
        return replace(row, line=replace(row.line.moved((first + last) / 2, 0), length=last - first))

    def along(self, levels: list[np.ndarray], line: Line) -> Row:
        return self._row(line, strips.cut_strip(levels, line, self.spec))

    def _in_view(self, frame: np.ndarray, wanted: int) -> Print:
        crop = Print()
        if not self.spec.needs_finder and wanted == 1:
            row = self.whole(frame)
            if row.score >= LEGIBLE or (row.decoded.text and len(frame) <= self.spec.crop_height):
                crop = Print([row], _doubt([row], frame))
                if row.decoded.confidence >= SURE:
                    return crop
        found = self._found(pyramid(frame), wanted)
        if crop.score < found.score:
            return found
        return replace(crop, doubt=found.doubt) if found.doubt == "unread_print" else crop

    def _found(self, levels: list[np.ndarray], wanted: int) -> Print:
        rows: list[Row] = []  # The main one first.
        seen: list[Line] = []
        for least_height, lines in self.finder.search(levels):
            # A larger copy measures the same print better.
            seen = [line for line in seen if not _lies_in(line, lines)] + lines
            for line in lines:
                if line.height >= least_height and not (rows and rows[0].score >= LEGIBLE):
                    line = line if math.cos(line.angle - (self.spec.direction or 0)) >= 0 else line.turned()
                    row = self._either_way_up(line, strips.cut_strip(levels, line, self.spec))
                    rows = [row] if row.score > (rows[0].score if rows else LEAST_SCORE) else rows
            for line in lines if rows else ():
                rows += self._further_row(levels, line, rows, wanted)
            if len(rows) >= wanted and rows[0].score >= LEGIBLE:
                break
        if not rows:
            return Print()
        main, doubt = rows[0], _doubt(rows, levels[0])
        read = [row.line for row in rows]
        if not all(_lies_in(line, read) or self._is_small_print(levels, line, main.line) for line in seen):
            doubt = "unread_print"
        elif main.score < LEGIBLE and not self.spec.needs_finder:
            doubt = "too_short"  # Any photo has a shape like some letter. Only a tuned finder knows better.
        return Print(sorted(rows, key=lambda row: main.line.offset_of(row.line)[1]), doubt)

    def _is_small_print(self, levels: list[np.ndarray], line: Line, main: Line) -> bool:
        """A row that has lost its upper or its lower half is small too, but cannot be read."""
        if line.height < HALF_SIZE * main.height:
            return True
        if line.height >= SAME_SIZE * main.height:
            return False
        aligned = line.aligned_with(main)
        return aligned is None or self.along(levels, aligned).decoded.confidence > ILLEGIBLE

    def _further_row(self, levels: list[np.ndarray], line: Line, rows: list[Row], wanted: int) -> list[Row]:
        """The line's reading, if it is legible and runs above or below the rows so far."""
        main = rows[0].line
        is_wanted = line.height >= SAME_SIZE * main.height or len(rows) < wanted
        is_apart = all(row.line.is_apart(line) for row in rows)
        if not (is_wanted and is_apart and (aligned := line.aligned_with(main))):
            return []
        row = self.along(levels, aligned)
        return [row] if row.score > LEAST_SCORE else []

    def _either_way_up(self, line: Line, strip: Strip) -> Row:
        row, direction = self._row(line, strip), self.spec.direction
        is_settled = direction is not None and math.cos(line.angle - direction) > 0.5
        if row.decoded.confidence >= SURE and (is_settled or not TURNABLE.issuperset(row.decoded.text)):
            return row
        turned = self._row(line.turned(), strip.turned())
        best, other = (turned, row) if turned.decoded.beats(row.decoded) else (row, turned)
        is_close = other.decoded.text != best.decoded.text and not best.decoded.beats(other.decoded)
        return replace(best, is_ambiguous=is_close and not is_settled)

    def _row(self, line: Line, strip: Strip) -> Row:
        probabilities = self.steps(np.ascontiguousarray(strip.pixels))
        return Row(line, strip, probabilities, decoding.freely(probabilities, self.alphabet))


def _views(pixels: np.ndarray) -> Iterator[np.ndarray]:
    """Grey; and then red and blue alone, for print that stands out only by its colour."""
    yield grey_of(pixels)
    if pixels.shape[2] == 3 and (pixels[..., 0] != pixels[..., 2]).any():
        yield from (np.ascontiguousarray(pixels[..., channel]) for channel in (0, 2))


def _lies_in(line: Line, rows: list[Line]) -> bool:
    """Whether each of its ends lies in the strip of a row."""

    def holds(end: Line, row: Line) -> bool:
        return abs(row.offset_of(end)[0]) < row.length / 2 + strips.MARGIN * row.height and not row.is_apart(end)

    ends = (line.moved(side * (line.length - line.height) / 2, 0) for side in (-1, 1))
    return all(any(holds(end, row) for row in rows) for end in ends)


def _doubt(rows: list[Row], frame: np.ndarray) -> str | None:
    """A crop is tight at both ends. Print that meets one edge and is far from the other may go on past it."""
    corners = np.concatenate([row.line.corners() for row in rows])
    gaps = np.array([corners.min(axis=0), frame.shape[1::-1] - corners.max(axis=0)]) / rows[0].line.height
    if ((gaps.min(axis=0) < NEAR_EDGE) & (gaps.max(axis=0) > FAR_FROM_EDGE)).any():
        return "at_edge"
    if rows[0].is_ambiguous and all(TURNABLE.issuperset(row.decoded.text) for row in rows):
        return "either_way_up"
    return None
