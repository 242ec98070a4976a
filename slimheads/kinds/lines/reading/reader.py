"""A camera frame -> its string, with a status that a machine can act on."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from slimheads.core.inputs import images
from slimheads.inference.predictor import Predictor
from slimheads.kinds.lines import base_reader
from slimheads.kinds.lines.answers import LineAnswers
from slimheads.kinds.lines.reading import decoding
from slimheads.kinds.lines.reading.decoding import Decoded
from slimheads.kinds.lines.reading.overlay import close_up
from slimheads.kinds.lines.reading.patterns import Pattern
from slimheads.kinds.lines.reading.search import Row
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
        bit_depth: int | None = None,
    ) -> None:
        predictor = Predictor(model_path or base_reader.MODEL, bit_depth=bit_depth)
        if not isinstance(predictor.answers, LineAnswers):
            raise UserError(
                f"{model_path} is a classifier, not a model of lines. Leave it out to use the reader that ships with "
                "slimheads, or train one: run_pipeline.py --style print, or run_pipeline.py --images_path FOLDER "
                "--strings_path TABLE."
            )
        self._search, self.classes = predictor.answers.search, predictor.task.classes
        if upright and self._search.spec.direction is None:
            self._search = replace(self._search, spec=replace(self._search.spec, direction=0))
        self.bit_depth = self._search.spec.bit_depth
        given = [pattern] if isinstance(pattern, str) else pattern or ()
        self._patterns = [Pattern.parse(line, self.classes) for one in given for line in _split_lines(one)]
        expected = [expect] if isinstance(expect, str) else expect
        self._expect = None if expected is None else plain_text("\n".join(expected))
        if unknown := sorted(set(self._expect or "") - {*self.classes, "\n"}):
            raise UserError(f"The model has no character for {some(unknown)} in the expected text.")
        self._wanted = len(self._patterns) or len((self._expect or "").splitlines())
        self._roi, self._min_confidence = roi, min_confidence

    def read(self, frame: images.ImageInput) -> Reading:
        """`frame` is a file, a PIL image, or an RGB or grey array: a crop of one line, or a whole frame."""
        pixels, (left, top) = self.region(frame), (self._roi or (0, 0))[:2]
        found = self._search.read(pixels, self._wanted)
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
        reason = found.doubt or (None if confidence >= self._min_confidence else "low_confidence")
        return Reading(text, "uncertain" if reason else "ok", confidence, characters, reason)

    def region(self, frame: images.ImageInput) -> np.ndarray:
        """The pixels that are read."""
        return replace(self._search.spec, roi=self._roi).shown(frame)

    def views(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        """For a labelling page."""
        return close_up(pixels, self._search.read(pixels, self._wanted).rows)

    def _under_patterns(self, lines: Sequence[Row]) -> list[Decoded]:
        """Empty unless every line fits its own."""
        pairs = zip(self._patterns, lines, strict=False)
        fitted = [one for pattern, line in pairs if (one := decoding.under(pattern, line.probabilities, self.classes))]
        return fitted if len(fitted) == len(lines) == len(self._patterns) else []


def plain_text(text: str) -> str:
    """A text as readings spell it: no spaces, and lines joined by a newline, which may be typed as `\\n`."""
    lines = _split_lines(unicodedata.normalize("NFC", text))
    return "\n".join("".join(line.split()) for line in lines if line.strip())


def _split_lines(text: str) -> list[str]:
    return re.split(r"\r?\n|\\n", text.strip("\r\n"))


def _boxes(line: Row, decoded: Decoded, left: int, top: int) -> list[tuple[int, int, int, int]]:
    corners = line.strip.corners(decoded.middles).clip(0)
    boxes = np.rint(np.hstack([corners.min(axis=1) + (left, top), np.ptp(corners, axis=1)])).astype(int)
    return [tuple(box) for box in boxes.tolist()]
