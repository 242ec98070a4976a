"""Which print a frame holds: the model reads what geometry proposes, and its confidence chooses."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from slimheads.core import ctc
from slimheads.core.inputs import LineSpec
from slimheads.inference.predictor import Predictor
from slimheads.inference.reading import decoding, strips
from slimheads.inference.reading.decoding import Decoded
from slimheads.inference.reading.lines import Line, search
from slimheads.inference.reading.strips import Strip

_SAME_SIZE = 0.72  # Lines shorter than this share of the main one are smaller print.
_STROKES = set("1Iil|!/\\-_=~.:;,'`\"()[]{}")  # Scratches and edges look like these.
_SURE = 0.9


@dataclass(frozen=True)
class Candidate:
    """A possible line, with its reading under no pattern."""

    line: Line
    strip: Strip  # The right way up.
    probabilities: np.ndarray
    decoded: Decoded
    is_turned: bool

    @property
    def evidence(self) -> float:
        """About how many sure characters it has; 0 if it is no print."""
        text, sure = self.decoded.text, [confidence**2 for confidence in self.decoded.confidences]
        solid = [share for character, share in zip(text, sure, strict=True) if character not in _STROKES]
        if sum(solid) >= 1.3:
            is_print = sum(sure) >= 0.5 * len(text)
        else:
            is_print = (bool(solid) and self.decoded.confidence > _SURE) or sum(sure) >= max(2.8, 0.92 * len(text))
        return sum(sure) if is_print else 0

    @property
    def merit(self) -> float:
        return self.evidence * self.line.height**2

    def is_fit_of(self, other: "Candidate") -> bool:
        return self.line.overlaps(other.line) and 0.55 < self.line.height / other.line.height < 1.8


class Finder:
    def __init__(self, predictor: Predictor, spec: LineSpec) -> None:
        self._predictor, self._spec = predictor, spec

    def main_lines(self, views: Iterator[np.ndarray], wanted: int) -> list[Candidate]:
        """The most prominent print and the lines that go with it, in reading order. `views` are grey pictures."""
        grey = next(views)
        whole = self.whole(grey) if wanted == 1 else None
        if whole and self._is_all_there_is(whole, grey):
            return [whole]
        found: list[Candidate] = []
        for view in chain([grey], views):
            chosen = self._search(view, wanted, found)
            if chosen and all(one.decoded.confidence > 0.6 for one in chosen):
                break
        if whole and whole.evidence and len(chosen) < 2 and _worth(whole) >= sum(map(_worth, chosen)):
            return [whole]
        if not chosen:
            return []
        angle, is_turned = chosen[0].line.angle, chosen[0].is_turned
        return sorted(
            chosen, key=lambda one: one.line.y * np.cos(angle) - one.line.x * np.sin(angle), reverse=is_turned
        )

    def whole(self, grey: np.ndarray) -> Candidate:
        rows, columns = grey.shape
        return self._read(Line(columns / 2, rows / 2, columns, rows, 0, True), strips.whole(grey, self._spec))

    def along(self, grey: np.ndarray, line: Line) -> Candidate:
        """Reads a line, and follows it for as long as its print runs on past what geometry found."""
        one = self._read(line, strips.cut_strip(grey, line, self._spec.height))
        for _ in range(8):
            known = _extent(one)
            if not one.evidence or known.length < line.length + 0.5 * line.height:
                break
            longer = self._read(known, strips.cut_strip(grey, known, self._spec.height))
            if longer.evidence < one.evidence - 0.5:
                break
            line, one = known, longer
        return replace(one, line=_extent(one))

    def _read(self, line: Line, strip: Strip) -> Candidate:
        probabilities, confidence, is_turned = ctc.either_way_up(self._predictor.steps, strip.pixels)
        alphabet = self._predictor.task.classes
        if strip.band and "|" in alphabet:
            probabilities = _without_borders(probabilities, 1 + alphabet.index("|"))
            confidence = min(ctc.confidence(probabilities), confidence if is_turned else 1)
        decoded = decoding.freely(probabilities, alphabet, confidence)
        return Candidate(line, strip.turned() if is_turned else strip, probabilities, decoded, is_turned)

    def _is_all_there_is(self, whole: Candidate, grey: np.ndarray) -> bool:
        """Two lines of one size leave the model in doubt. A large frame may hold a shape like a letter."""
        if len(grey) <= 2 * self._spec.height:
            return whole.decoded.confidence >= 0.05
        return whole.decoded.confidence >= (_SURE if whole.evidence > 2.5 else 0.98) and whole.evidence > 0

    def _search(self, grey: np.ndarray, wanted: int, found: list[Candidate]) -> list[Candidate]:
        """Adds to `found`, and returns the best of all that it holds."""
        chosen = list(_compatible(found, wanted))
        for lines, shortest in search(grey):
            long_shots = 0
            for line in lines:
                if len(chosen) >= wanted and _is_minor(line, chosen[0]):
                    break  # Lines come in order of prominence.
                # Stains give many rows of one or two shapes, and reading each would take most of the time.
                is_long_shot = line.support < 2.5
                if (is_long_shot and long_shots >= 2) or not _is_worth_reading(line, chosen, wanted):
                    continue
                if (one := self.along(grey, line)).evidence:
                    found.append(one)
                    chosen = list(_compatible(found, wanted))
                else:
                    long_shots += is_long_shot
            is_enough = len(chosen) >= wanted and chosen[0].evidence > 1.5
            if is_enough and min(one.line.height for one in chosen) >= shortest:
                break
        return chosen


def _without_borders(probabilities: np.ndarray, bar: int) -> np.ndarray:
    """A strip cuts a label's border to the height of the print, where it reads as a bar before or after the text."""
    is_text = ~np.isin(probabilities.argmax(axis=1), (0, bar))
    outside = ~(np.logical_or.accumulate(is_text) & np.logical_or.accumulate(is_text[::-1])[::-1])
    probabilities = probabilities.copy()
    probabilities[outside, 0] += probabilities[outside, bar]
    probabilities[outside, bar] = 0
    return probabilities


def _extent(one: Candidate) -> Line:
    """From its first character to its last."""
    if not one.evidence:
        return one.line
    corners = one.strip.corners(one.decoded.middles)
    start, end = corners[0, [0, 3]].mean(axis=0), corners[-1, [1, 2]].mean(axis=0)
    (x, y), length = (start + end) / 2, float(np.hypot(*(end - start)))
    return replace(one.line, x=x, y=y, length=length)


def _worth(one: Candidate) -> float:
    """Decides between readings of the same print. A character more counts for more than confidence does."""
    return one.evidence + one.decoded.confidence


def _is_minor(line: Line, main: Candidate) -> bool:
    return line.height < 0.5 * main.line.height and line.support >= 3 and line.support * line.height**2 < main.merit


def _is_worth_reading(line: Line, chosen: list[Candidate], wanted: int) -> bool:
    if not chosen:
        return True
    for rival in (one for one in chosen if one.line.overlaps(line)):
        is_sure = rival.decoded.confidence > 0.7 and rival.evidence > 0.8 * line.support
        if line.height < 0.7 * rival.line.height or (is_sure and line.height < 1.8 * rival.line.height):
            return False
    main = chosen[0]
    could_lead = (line.support + 1) * line.height**2 > main.merit
    return could_lead or line.height > _SAME_SIZE * main.line.height or len(chosen) < wanted


def _compatible(found: list[Candidate], wanted: int) -> Iterator[Candidate]:
    taken: list[Candidate] = []
    # Of several fits to the same print, the best reading counts, not the tallest.
    fits = [one for one in found if not any(_worth(other) > _worth(one) and other.is_fit_of(one) for other in found)]
    for one in sorted(fits, key=lambda one: -one.merit):
        main = (taken or [one])[0].line
        belongs = (_SAME_SIZE < one.line.height / main.height < 1 / _SAME_SIZE and one.evidence > 1.5) or len(
            taken
        ) < wanted
        if belongs and abs(one.line.angle - main.angle) < 0.12 and not any(t.line.overlaps(one.line) for t in taken):
            taken.append(one)
            yield one
