"""A camera frame -> its string, with a status that a machine can act on."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from slimheads.core.inputs import images
from slimheads.kinds.lines.inputs import LineSpec
from slimheads.kinds.lines.reading import decoding
from slimheads.kinds.lines.reading.decoding import Decoded
from slimheads.kinds.lines.reading.overlay import close_up
from slimheads.kinds.lines.reading.patterns import Pattern
from slimheads.kinds.lines.reading.search import Print, Row
from slimheads.kinds.lines.reading.searches import open_search
from slimheads.support.errors import UserError, some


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
    confidence: float  # The probability that all of the text is right.
    characters: tuple[Character, ...] = ()
    reason: str | None = None  # Why it is not ok.


class Reader:
    """`Reader(pattern=r"[A-Z]\\d{2}").read("frame.png").text`

    Args:
        model_path: An exported model of lines. By default, the one that ships with the package.
        pattern: One regular expression for each line.
        expect: The text, or one for each line. It is compared with the reading, and never steers it.
        roi: Left, top, width and height of the part to read.
        min_confidence: Below this, a reading is not `ok`.
        upright: The print is never upside down, so 0699 is not 6690.
        network: "ppocr" for the pretrained recogniser, in place of the shipped reader.
        weights: That recogniser's inference.onnx, instead of downloading it.
        bit_depth: The depth at which 16-bit frames are read, if not the one of the training set.
    """

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        *,
        pattern: str | Sequence[str] | None = None,
        expect: str | Sequence[str] | None = None,
        roi: tuple[int, int, int, int] | None = None,
        min_confidence: float = 0.9,
        upright: bool = False,
        network: str | None = None,
        weights: str | os.PathLike[str] | None = None,
        bit_depth: int | None = None,
    ) -> None:
        search = open_search(model_path, network, weights)
        spec = cast(LineSpec, search.spec.with_bit_depth(bit_depth))
        direction = 0 if upright and spec.direction is None else spec.direction
        self._search = replace(search, spec=replace(spec, direction=direction, roi=roi))
        self.classes, self.bit_depth = search.alphabet, spec.bit_depth
        self._patterns = parse_patterns(pattern, self.classes)
        expected = [expect] if isinstance(expect, str) else expect
        self._expect = None if expected is None else plain_text("\n".join(expected))
        if unknown := sorted(set(self._expect or "") - {*self.classes, "\n"}):
            raise UserError(f"The model has no character for {some(unknown)} in the expected text.")
        self._wanted = len(self._patterns) or len((self._expect or "").splitlines())
        self.min_confidence = min_confidence

    def read(self, frame: images.ImageInput) -> Reading:
        """`frame` is a file, a PIL image, or an RGB or grey array: a crop of one line, or a whole frame."""
        return self.judge(self.find(self.region(frame)))

    def region(self, frame: images.ImageInput) -> np.ndarray:
        """The pixels that are read."""
        return self._search.spec.shown(frame)

    def find(self, pixels: np.ndarray) -> Print:
        return self._search.read(pixels, self._wanted)

    def judge(self, found: Print) -> Reading:
        left, top = (self._search.spec.roi or (0, 0))[:2]
        if not (lines := found.rows):
            return Reading("", "no_text", 0.0, reason="no_print")
        fitted = self._under_patterns(lines)
        texts = fitted or [line.decoded for line in lines]
        characters = tuple(
            Character(character, confidence, box, number)
            for number, (line, one) in enumerate(zip(lines, texts, strict=True))
            for character, confidence, box in zip(one.text, one.confidences, _boxes(line, one, left, top), strict=True)
        )
        text, confidence = found.joined(texts)
        if self._patterns and not fitted:
            return Reading(text, "no_match", confidence, characters, "pattern")
        if self._expect not in (None, text):
            return Reading(text, "no_match", confidence, characters, "expected_text")
        reason = found.doubt or (None if confidence >= self.min_confidence else "low_confidence")
        return Reading(text, "uncertain" if reason else "ok", confidence, characters, reason)

    def views(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        """For a labelling page."""
        return close_up(pixels, self.find(pixels).rows)

    def _under_patterns(self, lines: Sequence[Row]) -> list[Decoded]:
        """Empty unless every line fits its own."""
        pairs = zip(self._patterns, lines, strict=False)
        fitted = [one for pattern, line in pairs if (one := decoding.under(pattern, line.probabilities, self.classes))]
        return fitted if len(fitted) == len(lines) == len(self._patterns) else []


def parse_patterns(given: str | Sequence[str] | None, alphabet: Sequence[str]) -> list[Pattern]:
    texts = [given] if isinstance(given, str) else given or ()
    return [Pattern.parse(line, alphabet) for text in texts for line in _split_lines(text)]


def plain_text(text: str) -> str:
    """A text as readings spell it: no spaces, and lines joined by a newline, which may be typed as `\\n`."""
    lines = _split_lines(unicodedata.normalize("NFC", text))
    return "\n".join("".join(line.split()) for line in lines if line.strip())


def _split_lines(text: str) -> list[str]:
    return re.split(r"\r?\n|\\n", text.strip("\r\n"))


def _boxes(line: Row, decoded: Decoded, left: int, top: int) -> list[tuple[int, int, int, int]]:
    step = line.strip.pixels.shape[1] / len(line.probabilities)
    corners = line.strip.corners([step * middle for middle in decoded.middles]).clip(0)
    boxes = np.rint(np.hstack([corners.min(axis=1) + (left, top), np.ptp(corners, axis=1)])).astype(int)
    return [tuple(box) for box in boxes.tolist()]
