"""A camera frame -> its string, with a status that a machine can act on."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from slimheads.core.inputs import BadInput, ImageSpec, images
from slimheads.inference.predictor import Predictor
from slimheads.inference.reading import cuts
from slimheads.inference.reading.chains import Link, best_chain, untouched
from slimheads.inference.reading.lines import Line, search
from slimheads.inference.reading.patterns import Pattern
from slimheads.inference.reading.strips import BAND, Span, Strip, cut_strip
from slimheads.support.errors import UserError, some

_SAME_SIZE = 0.72  # Lines shorter than this share of the main one are smaller print.
_HOPELESS = 0.02  # A character forced in below this confidence is not there.
_STROKES = set("1Il|/\\-_.:,'")  # Scratches and edges look like these.


@dataclass(frozen=True)
class Character:
    text: str
    confidence: float
    box: tuple[int, int, int, int]  # Left, top, width and height in the frame.
    line: int


@dataclass(frozen=True)
class Reading:
    text: str  # No spaces; lines are joined by a newline.
    status: str  # ok, uncertain, no_match or no_text
    confidence: float  # That of the weakest point.
    characters: tuple[Character, ...] = ()


@dataclass(frozen=True)
class Candidate:
    """A possible line, with every guess at a character classified, and its best reading under no pattern."""

    line: Line
    strip: Strip
    spans: list[Span]
    probabilities: np.ndarray
    chain: list[Link]
    evidence: float  # About how many sure characters it has; 0 if it is no print.

    @property
    def merit(self) -> float:
        return self.evidence * self.line.height**2

    def is_fit_of(self, other: "Candidate") -> bool:
        return self.line.overlaps(other.line) and 0.55 < self.line.height / other.line.height < 1.8


class Reader:
    """`Reader("model.onnx", pattern=r"[A-Z]\\d{2}").read("frame.png").text`

    `pattern` has one expression for each line. `expect` is compared with the reading and never steers it.
    `roi` is left, top, width, height. A reading is `ok` only if its confidence reaches `min_confidence`.
    """

    def __init__(
        self,
        model_path: str | os.PathLike[str],
        *,
        pattern: str | Sequence[str] | None = None,
        expect: str | None = None,
        roi: tuple[int, int, int, int] | None = None,
        min_confidence: float = 0.9,
        bit_depth: int | None = None,
    ) -> None:
        self._predictor = Predictor(model_path, bit_depth=bit_depth)
        task, spec = self._predictor.task, self._predictor.spec
        if not (isinstance(spec, ImageSpec) and task.exclusive and all(len(name) == 1 for name in task.classes)):
            raise UserError(f"{model_path} is not a model of single characters: it has {some(task.classes)}.")
        self._spec, self.classes, self.bit_depth = spec, task.classes, spec.bit_depth
        self._anything = Pattern.parse(".+", self.classes)
        given = [pattern] if isinstance(pattern, str) else pattern or ()
        self._patterns = [Pattern.parse(line, self.classes) for one in given for line in _split_lines(one)]
        self._expect = None if expect is None else plain_text(expect)
        if unknown := sorted(set(self._expect or "") - {*self.classes, "\n"}):
            raise UserError(f"The model has no class for {some(unknown)} in the expected text.")
        self._roi, self._min_confidence = roi, min_confidence

    def read(self, frame: images.ImageInput) -> Reading:
        """`frame` is a file, a PIL image, or an RGB or grey array."""
        pixels, (left, top) = images.flatten(images.load(frame), self.bit_depth), (0, 0)
        if self._roi:
            left, top, width, height = self._roi
            if left + width > pixels.shape[1] or top + height > pixels.shape[0]:
                raise BadInput(f"the region of interest passes the edge of this {pixels.shape[1::-1]} frame")
            pixels = pixels[top : top + height, left : left + width]
        lines = self._main_lines(pixels)
        if not lines:
            return Reading("", "no_text", 0.0)
        chains, matches = [line.chain for line in lines], not self._patterns
        if len(self._patterns) == len(lines):
            fitted = [self.fit(line, pattern) for line, pattern in zip(lines, self._patterns, strict=True)]
            if matches := all(fitted):
                chains = fitted
        characters = tuple(
            Character(self.classes[link.label], link.confidence, _box(line.strip, link.span, left, top), number)
            for number, (line, chain) in enumerate(zip(lines, chains, strict=True))
            for link in chain
        )
        text = "\n".join("".join(self.classes[link.label] for link in chain) for chain in chains)
        confidence = min(self._confidence(line, chain) for line, chain in zip(lines, chains, strict=True))
        if not matches or self._expect not in (None, text):
            return Reading(text, "no_match", confidence, characters)
        return Reading(text, "ok" if confidence >= self._min_confidence else "uncertain", confidence, characters)

    def candidate(self, grey: np.ndarray, line: Line) -> Candidate:
        """Reads a line, and follows it for as long as its print runs on past what geometry found."""
        one = self._read_once(grey, line)
        for _ in range(8):
            if not one.evidence or not one.strip.reaches_an_end([link.span for link in one.chain]):
                break
            longer = self._read_once(grey, one.line)
            if longer.evidence < one.evidence + 0.3:
                break
            one = longer
        return one

    def _read_once(self, grey: np.ndarray, line: Line) -> Candidate:
        strip = cut_strip(grey, line)
        spans = cuts.propose(strip)
        crops = np.array([self._spec.fit(strip.crop(span)[..., None]) for span in spans])
        probabilities = self._predictor.probabilities(crops)
        chain = best_chain(spans, probabilities, self._anything, self.classes)
        solid = [link.fit**2 for link in chain if self.classes[link.label] not in _STROKES]
        evidence = sum(link.fit**2 for link in chain)
        is_print = sum(solid) >= 1.3 or (max(solid, default=0) > 0.9) or evidence >= max(2.8, 0.92 * len(chain))
        if is_print:  # Now the line's true ends are known.
            first, last = (strip.corners(link.span) for link in (chain[0], chain[-1]))
            start, end = first[[0, 3]].mean(axis=0), last[[1, 2]].mean(axis=0)
            line = replace(line, x=(start + end)[0] / 2, y=(start + end)[1] / 2, length=float(np.hypot(*(end - start))))
        return Candidate(line, strip, spans, probabilities, chain, evidence * is_print)

    def fit(self, line: Candidate, pattern: Pattern, hopeless: float = _HOPELESS) -> list[Link]:
        """The line under a pattern; empty if that takes inventing a character or passing over a clear one."""
        chain = best_chain(line.spans, line.probabilities, pattern, self.classes)
        passed_over = untouched([link.span for link in line.chain], chain)
        is_forced = any(link.confidence < hopeless for link in chain)
        drops = any(link.fit > 0.9 for link, out in zip(line.chain, passed_over, strict=True) if out)
        return [] if is_forced or drops else chain

    def _main_lines(self, pixels: np.ndarray) -> list[Candidate]:
        """The most prominent print and the lines that go with it, from the top."""
        wanted = len(self._patterns) or (self._expect or "").count("\n") + 1
        found: list[Candidate] = []
        chosen: list[Candidate] = []
        for grey in _views(pixels):
            for lines, shortest in search(grey):
                long_shots = 0
                for line in lines:
                    if len(chosen) >= wanted and _is_minor(line, chosen[0]):
                        break  # Lines come in order of prominence.
                    # Stains give many rows of one or two shapes, and reading each would take most of the time.
                    is_long_shot = line.support < 2.5
                    if (is_long_shot and long_shots >= 2) or not _is_worth_reading(line, chosen, wanted):
                        continue
                    if (one := self.candidate(grey, line)).evidence:
                        found.append(one)
                        chosen = list(_compatible(found, wanted))
                    else:
                        long_shots += is_long_shot
                is_enough = len(chosen) >= wanted and chosen[0].evidence > 1.5
                if is_enough and min(one.line.height for one in chosen) >= shortest:
                    break
            if chosen and all(link.fit > 0.8 for one in chosen for link in one.chain):
                break
        angle = chosen[0].line.angle if chosen else 0
        return sorted(chosen, key=lambda one: one.line.y * np.cos(angle) - one.line.x * np.sin(angle))

    def _confidence(self, line: Candidate, chain: list[Link]) -> float:
        """The weakest character, unless something that was left out may have been one."""
        left_out = untouched(line.spans, chain)
        doubt = float(line.probabilities[left_out].max(initial=0))
        if not self._patterns and self._expect is None and _has_blot(line, chain, left_out):
            doubt = max(doubt, 0.5)  # With no format to count by, a smeared character and a logo look alike.
        return min(1 - doubt, *(link.confidence for link in chain))


def load_grey(frame: images.ImageInput, bit_depth: int | None = None) -> np.ndarray:
    return _grey(images.flatten(images.load(frame), bit_depth))


def plain_text(text: str) -> str:
    """A text as readings spell it: no spaces, and lines joined by a newline, which may be typed as `\\n`."""
    return "\n".join("".join(line.split()) for line in _split_lines(text) if line.strip())


def _split_lines(text: str) -> list[str]:
    return re.split(r"\r?\n|\\n", text.strip("\r\n"))


def _views(pixels: np.ndarray) -> Iterator[np.ndarray]:
    """Grey; then, where a frame is colourful, red and blue alone, for print that stands out by its colour."""
    yield _grey(pixels)
    if pixels.shape[2] == 3 and np.std(pixels[::4, ::4, 0].astype(np.int16) - pixels[::4, ::4, 2]) > 20:
        yield from (np.ascontiguousarray(pixels[..., channel]) for channel in (0, 2))


def _grey(pixels: np.ndarray) -> np.ndarray:
    return pixels[..., 0] if pixels.shape[2] == 1 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _is_minor(line: Line, main: Candidate) -> bool:
    return line.height < 0.5 * main.line.height and line.support >= 3 and line.support * line.height**2 < main.merit


def _is_worth_reading(line: Line, chosen: list[Candidate], wanted: int) -> bool:
    if not chosen:
        return True
    for rival in (one for one in chosen if one.line.overlaps(line)):
        is_sure = rival.evidence > max(0.9 * len(rival.chain), 0.8 * line.support)
        if line.height < 0.7 * rival.line.height or (is_sure and line.height < 1.8 * rival.line.height):
            return False
    main = chosen[0]
    could_lead = (line.support + 1) * line.height**2 > main.merit
    could_join = line.is_dark == main.line.is_dark and line.height > _SAME_SIZE * main.line.height
    return could_lead or could_join or len(chosen) < wanted


def _compatible(found: list[Candidate], wanted: int) -> Iterator[Candidate]:
    taken: list[Candidate] = []
    # Of several fits to the same print, the best reading counts, not the tallest.
    fits = [one for one in found if not any(other.evidence > one.evidence and other.is_fit_of(one) for other in found)]
    for one in sorted(fits, key=lambda one: -one.merit):
        main = (taken or [one])[0].line
        is_alike = one.line.is_dark == main.is_dark and _SAME_SIZE < one.line.height / main.height < 1 / _SAME_SIZE
        belongs = (is_alike and one.evidence > 1.5) or len(taken) < wanted
        if belongs and abs(one.line.angle - main.angle) < 0.12 and not any(t.line.overlaps(one.line) for t in taken):
            taken.append(one)
            yield one


def _has_blot(line: Candidate, chain: list[Link], left_out: np.ndarray) -> bool:
    """Whether as much ink as a character's lies unread between the first character and the last."""
    ink = (220 - line.strip.pixels[BAND].astype(int)).clip(0).sum(axis=0)
    usual = np.median([ink[slice(*link.span)].sum() for link in chain])
    inside = (
        span for span, out in zip(line.spans, left_out, strict=True) if out and chain[0].span < span < chain[-1].span
    )
    return any(ink[slice(*span)].sum() > 0.75 * usual for span in inside)


def _box(strip: Strip, span: Span, left: int, top: int) -> tuple[int, int, int, int]:
    corners = strip.corners(span).clip(0)
    (x, y), (width, height) = corners.min(axis=0), np.ptp(corners, axis=0)
    return round(x) + left, round(y) + top, round(width), round(height)
