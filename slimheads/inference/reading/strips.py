"""A line cut out of its frame: level, upright, dark on light, and at one height and contrast."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from slimheads.inference.reading.lines import Line, levels

HEIGHT, MARGIN = 32, 10  # The print's height, and the rows above and below it.
BAND = slice(MARGIN, MARGIN + HEIGHT)
CROP_SIZE = 28
_BEYOND = 2.5  # Line heights added at each end, for characters that the line was not fitted to.
_SLANTS = (0, -0.05, 0.05, -0.1, 0.1, -0.16, 0.16, -0.22, 0.22, -0.29, 0.29)

Span = tuple[int, int]  # A character's first column, and the one after its last.


@dataclass(frozen=True)
class Strip:
    pixels: np.ndarray
    ink: np.ndarray  # How much darker each pixel is than its surroundings.
    to_frame: np.ndarray  # 2x3
    bend: np.ndarray  # How far each column was moved up to straighten the line.

    def crop(self, span: Span, shift: float = 0, zoom: float = 1) -> np.ndarray:
        """What the classifier sees: the full line height, so that `.` and `-` differ, and a little of the neighbours,
        so that a stroke of an H does not pass for an I. `shift` and `zoom` vary the rows, for training."""
        widen = max(0, 8 - (span[1] - span[0])) // 2 + 4
        middle, reach = MARGIN + HEIGHT * (0.5 + shift), (HEIGHT / 2 + 4) * zoom
        left, right = span[0] - widen, span[1] + widen
        window = self.pixels[max(0, round(middle - reach)) : round(middle + reach), max(0, left) : right]
        return cv2.resize(window, (CROP_SIZE, CROP_SIZE), interpolation=cv2.INTER_LINEAR)

    def reaches_an_end(self, spans: list[Span]) -> bool:
        """Whether another character, after a space, could lie past the strip's ends."""
        return min(spans[0][0], self.pixels.shape[1] - spans[-1][1]) < (_BEYOND - 0.5) * HEIGHT

    def corners(self, span: Span) -> np.ndarray:
        """In the frame, clockwise from the top left."""
        (left, right), bend = span, self.bend[sum(span) // 2]
        top, bottom = BAND.start + bend, BAND.stop + bend
        return np.array([[left, top, 1], [right, top, 1], [right, bottom, 1], [left, bottom, 1]]) @ self.to_frame.T

    def columns(self, points: np.ndarray) -> np.ndarray:
        """The columns at which points of the frame lie."""
        inverse = cv2.invertAffineTransform(self.to_frame)
        return points @ inverse[0, :2] + inverse[0, 2]


def cut_strip(grey: np.ndarray, line: Line) -> Strip:
    step = line.height / HEIGHT
    width = round(line.length / step + 2 * _BEYOND * HEIGHT)
    rows, beyond = HEIGHT + 2 * MARGIN, round(_BEYOND * HEIGHT)
    cos, sin = math.cos(line.angle), math.sin(line.angle)
    turn = np.array([[cos, -sin], [sin, cos]]) * step
    to_frame = np.column_stack([turn, (line.x, line.y) - turn @ (width / 2, rows / 2)])
    # Sampled finer, then averaged down, or thin strokes and dots would fall between the samples.
    finer = min(4, math.ceil(step / 1.4))
    sampling = to_frame @ np.array([[1 / finer, 0, 0.5 / finer], [0, 1 / finer, 0.5 / finer], [0, 0, 1]])
    sampling[:, 2] -= 0.5
    pixels = _warp(grey, sampling, (width * finer, rows * finer))
    pixels = cv2.resize(pixels if line.is_dark else 255 - pixels, (width, rows), interpolation=cv2.INTER_AREA)

    darkest, lightest = levels(pixels[BAND, beyond : width - beyond + 1], 0.02, 0.85)
    gain = 190 / max(lightest - darkest, 12)
    pixels = cv2.addWeighted(pixels, gain, pixels, 0, 220 - gain * lightest)

    def unslant(slant: float, middle: float) -> np.ndarray:
        return np.array([[1, slant, -slant * middle], [0, 1, 0]])

    def sharpness(slant: float) -> float:
        """Upright strokes make the columns' sums change most abruptly."""
        profile = _warp(pixels[BAND], unslant(slant, HEIGHT / 2), (width, HEIGHT)).sum(axis=0, dtype=np.float32)
        return float(np.square(profile[2:] - profile[:-2])[beyond - 4 : width - beyond + 4].sum())

    upright = unslant(max(_SLANTS, key=sharpness), rows / 2)
    pixels = _warp(pixels, upright, (width, rows))
    ink = cv2.morphologyEx(pixels, cv2.MORPH_BLACKHAT, np.ones((15, 15), np.uint8))
    if (bend := _bend(ink)).any():
        xs, ys = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(rows, dtype=np.float32))
        pixels, ink = (
            cv2.remap(one, xs, ys + bend, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for one in (pixels, ink)
        )
    # Past the frame's edge there are only smeared copies of its last pixels.
    to_frame = to_frame @ np.vstack([upright, (0, 0, 1)])
    along = np.column_stack([np.arange(width), np.full(width, rows / 2), np.ones(width)]) @ to_frame[0]
    outside = (along < -step) | (along > grey.shape[1] + step)
    pixels[:, outside], ink[:, outside] = 220, 0
    return Strip(pixels, ink, to_frame, bend)


def _bend(ink: np.ndarray) -> np.ndarray:
    """Print on a bottle or a moving product curves a little. A parabola through the characters' middles follows it."""
    joined = cv2.morphologyEx((ink > 90).view(np.uint8), cv2.MORPH_CLOSE, np.ones((4, 3), np.uint8))
    left, top, width, height, _ = cv2.connectedComponentsWithStats(joined)[2][1:].T
    whole = (np.abs(height / HEIGHT - 1) < 0.17) & (width < 1.5 * HEIGHT)
    columns, offsets = (left + width / 2)[whole], (top + height / 2 - 0.5 - MARGIN - HEIGHT / 2)[whole]
    bend = np.zeros(ink.shape[1], np.float32)
    if len(set(columns)) >= 5:
        curve = np.polynomial.Polynomial.fit(columns, offsets, 2)
        if np.abs(curve(columns)).max() > 1.5 > np.abs(curve(columns) - offsets).mean():
            bend[:] = curve(np.arange(len(bend)).clip(columns.min() - HEIGHT, columns.max() + HEIGHT)).clip(-8, 8)
    return bend


def _warp(pixels: np.ndarray, to_source: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, to_source, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
