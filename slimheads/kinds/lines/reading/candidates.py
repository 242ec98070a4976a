"""Which print a frame holds: the reader reads what the finder proposes, and its confidence chooses.

The examples in C++, C# and JavaScript take the same steps. A change here needs the same change there.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import cv2
import numpy as np

from slimheads.core.inputs.images import grey_of
from slimheads.kinds.lines import ctc
from slimheads.kinds.lines.geometry import Line
from slimheads.kinds.lines.inputs import STEP, LineSpec
from slimheads.kinds.lines.reading import decoding, strips
from slimheads.kinds.lines.reading.decoding import Decoded
from slimheads.kinds.lines.reading.finder import Finder, pyramid
from slimheads.kinds.lines.reading.rules import RULES
from slimheads.kinds.lines.reading.strips import Strip


@dataclass(frozen=True)
class Candidate:
    """A possible line, with its reading under no pattern."""

    line: Line  # The right way up, as the strip is.
    strip: Strip
    probabilities: np.ndarray
    decoded: Decoded
    print_probability: float = 1  # That it is print at all. It multiplies the confidence.

    @cached_property
    def evidence(self) -> float:
        """The sum of its characters' squared confidences, in which `Rules` has its limits; 0 if it is no print."""
        text, sure = self.decoded.text, [confidence**2 for confidence in self.decoded.confidences]
        solid = sum(one for character, one in zip(text, sure, strict=True) if character not in RULES.strokes)
        is_print = sum(sure) >= len(text) / 2 and (solid >= RULES.least_solid or sum(sure) >= RULES.firm_evidence)
        return sum(sure) if is_print else 0

    @property
    def score(self) -> float:
        """Decides between readings of the same print. A character more counts for more than confidence does."""
        return self.evidence + self.decoded.confidence

    @property
    def pitch(self) -> float:
        """Pixels of the strip from one character to the next; 0 if there are too few to tell."""
        middles = self.decoded.middles
        return STEP * (middles[-1] - middles[0]) / (len(middles) - 1) if len(middles) >= 3 else 0

    @property
    def salience(self) -> float:
        """Decides which of a frame's lines is the main one."""
        return min(self.evidence, RULES.firm_evidence) ** 2 * self.line.height


@dataclass(frozen=True)
class Search:
    steps: Callable[[np.ndarray], np.ndarray]  # The reader: a strip -> `[steps, 1 + alphabet]`.
    spec: LineSpec
    alphabet: Sequence[str]
    finder: Finder

    def main_lines(self, pixels: np.ndarray, wanted: int = 1) -> list[Candidate]:
        """The most salient print and the lines that go with it, `wanted` at least if it can, in reading order."""
        chosen = self._in_view(grey_of(pixels), wanted)
        if not chosen and pixels.shape[2] == 3:  # The print may stand out by its colour alone.
            red, _, blue = cv2.split(pixels)
            if np.std(red[::4, ::4].astype(np.int16) - blue[::4, ::4]) > RULES.least_colour:
                chosen = self._in_view(red, wanted) or self._in_view(blue, wanted)
        return sorted(chosen, key=lambda one: chosen[0].line.offset_of(one.line)[1])

    def whole(self, grey: np.ndarray) -> Candidate:
        rows, columns = grey.shape
        return self._read(Line(columns / 2, rows / 2, columns, rows, 0), partial(strips.whole, grey, self.spec))

    def along(self, levels: list[np.ndarray], line: Line, is_upright: bool = False) -> Candidate:
        """Reads a line, and follows it for as long as its print runs on into the strip's margins."""
        one = self._read(line, partial(strips.cut_strip, levels, line, self.spec.height), is_upright)
        for _ in range(RULES.most_follows):
            if not one.evidence or (line := _lengthened(one)).length < one.line.length + line.height / 2:
                break
            longer = self._read(line, partial(strips.cut_strip, levels, line, self.spec.height), is_upright=True)
            if longer.evidence < one.evidence - 0.5:
                break
            one = longer
        return one

    def _in_view(self, grey: np.ndarray, wanted: int) -> list[Candidate]:
        whole = None if self.spec.needs_finder or wanted > 1 else self.whole(grey)
        is_crop = len(grey) <= self.spec.crop_height
        if whole and not (whole.evidence >= RULES.firm_evidence or (is_crop and whole.evidence)):
            whole = None
        if whole and whole.decoded.confidence >= RULES.sure:
            return [whole]
        chosen = self._found(pyramid(grey), wanted)
        if whole and whole.score >= sum(one.score for one in chosen):
            return [whole]
        # Any photo has some shape like a letter or two. Only a finder that was tuned on such frames knows better.
        if len(chosen) == 1 and not self.spec.needs_finder:
            return [replace(chosen[0], print_probability=min(chosen[0].evidence / RULES.trusted_evidence, 1))]
        return chosen

    def _found(self, levels: list[np.ndarray], wanted: int) -> list[Candidate]:
        found: list[Candidate] = []
        chosen: list[Candidate] = []
        for scale, lines in self.finder.search(levels):
            for line in lines:
                is_small = _is_enough(chosen, wanted) and line.height < RULES.smaller_print * chosen[0].line.height
                if is_small and not _overlap(chosen[0].line, line):  # A small copy may have made its box too high.
                    continue
                one = self.along(levels, line)
                is_opposed = chosen and math.cos(one.line.angle - chosen[0].line.angle) < -RULES.parallel
                if is_opposed and not _overlap(chosen[0].line, line):
                    one = self.along(levels, one.line.turned(), is_upright=True)
                rivals = [other for other in found if _overlap(other.line, line)]
                if one.evidence and all(one.score + RULES.later_bonus > rival.score for rival in rivals):
                    found = [other for other in found if not _overlap(other.line, line)] + [one]
                    chosen = _together(found, wanted)
            if _is_enough(chosen, wanted) and min(one.line.height for one in chosen) >= RULES.firm_height * scale:
                break
        return chosen

    def _read(self, line: Line, cut: Callable[[float], Strip], is_upright: bool = False) -> Candidate:
        """`cut` gives the line's strip at a stretch."""
        one = self._either_way_up(line, cut(self.spec.stretch), is_upright)
        if one.pitch > RULES.widest_pitch and one.decoded.confidence < RULES.sure:
            return self._either_way_up(line, cut(self.spec.stretch * RULES.usual_pitch / one.pitch), is_upright)
        return one

    def _either_way_up(self, line: Line, strip: Strip, is_upright: bool) -> Candidate:
        # A line that runs up or down has no likelier way.
        turn_below = 0 if is_upright else 1 if abs(math.tan(line.angle)) > 1 else ctc.TURN_BELOW
        probabilities, confidence, is_turned = ctc.either_way_up(self.steps, strip.pixels, turn_below)
        one = Candidate(line, strip, probabilities, decoding.freely(probabilities, self.alphabet, confidence))
        return replace(one, line=line.turned(), strip=strip.turned()) if is_turned else one


def _lengthened(one: Candidate) -> Line:
    """Out to half a height past its first and its last character."""
    line, middles = one.line, one.decoded.middles
    span = line.length + 2 * RULES.margin * line.height
    first, last = (span * (middles[index] / len(one.probabilities) - 0.5) for index in (0, -1))
    return line.spanning(first - line.height / 2, last + line.height / 2)


def joined(lines: list[Candidate], texts: list[Decoded] | None = None) -> tuple[str, float]:
    """The whole text and its confidence. `texts` takes the place of the lines' own readings."""
    texts = texts or [line.decoded for line in lines]
    confidence = math.prod(one.confidence for one in texts) * math.prod(line.print_probability for line in lines)
    return "\n".join(one.text for one in texts), confidence if lines else 0.0


def _overlap(one: Line, other: Line) -> bool:
    larger, smaller = (one, other) if one.height >= other.height else (other, one)
    along, below = larger.offset_of(smaller)
    return abs(below) < RULES.overlap * larger.height and abs(along) < (one.length + other.length) / 2


def _is_enough(chosen: list[Candidate], wanted: int) -> bool:
    return len(chosen) >= wanted and chosen[0].evidence >= RULES.firm_evidence


def _together(found: list[Candidate], wanted: int) -> list[Candidate]:
    """The most salient line first."""
    main, *others = sorted(found, key=lambda one: -one.salience)
    chosen = [main]
    for one in others:
        is_alike = (
            RULES.same_size < one.line.height / main.line.height < 1 / RULES.same_size
            and one.evidence > RULES.least_evidence
        )
        if math.cos(one.line.angle - main.line.angle) > RULES.parallel and (is_alike or len(chosen) < wanted):
            chosen.append(one)
    return chosen
