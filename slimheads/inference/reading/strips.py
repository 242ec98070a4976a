"""A line as the model takes it, cut level out of its frame, with the way back to the frame's pixels."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from slimheads.core.inputs import LineSpec
from slimheads.core.inputs.line_kind import MOST_WIDTH, STEP
from slimheads.inference.reading.lines import Line

_PRINT, _SEEN = 23, 32  # Rows: the print's height in a strip, and how many show the frame.
BEYOND = 1.6  # Line heights added at each end, for characters that the line was not fitted to.


@dataclass(frozen=True)
class Strip:
    pixels: np.ndarray  # [height, width, 1]
    to_frame: np.ndarray  # 2x3
    band: tuple[float, float] | None = None  # The print's first row and its last, where they are known.

    def turned(self) -> "Strip":
        rows, columns, _ = self.pixels.shape
        to_frame = self.to_frame @ np.array([[-1, 0, columns], [0, -1, rows], [0, 0, 1]])
        band = self.band and (rows - self.band[1], rows - self.band[0])
        return replace(self, pixels=self.pixels[::-1, ::-1], to_frame=to_frame, band=band)

    def corners(self, middles: list[float]) -> np.ndarray:
        """`[characters, 4, 2]` in the frame, clockwise from the top left. `middles` are in the model's steps."""
        top, foot = self.band or _busiest_rows(self.pixels[..., 0])
        points = np.ones((len(middles), 4, 3))
        spans = _inked_spans(self.pixels[round(top) : round(foot), :, 0], [round(STEP * at) for at in middles])
        points[..., 0] = np.array(spans)[:, [0, 1, 1, 0]]
        points[..., 1] = top, top, foot, foot
        return points @ self.to_frame.T


def whole(grey: np.ndarray, spec: LineSpec) -> Strip:
    pixels = spec.fit(grey[..., None])
    return Strip(pixels, np.array([[grey.shape[1] / pixels.shape[1], 0, 0], [0, len(grey) / len(pixels), 0]]))


def cut_strip(grey: np.ndarray, line: Line, height: int, beyond: float = BEYOND) -> Strip:
    """`height` is the model's. Rows past those of a tight crop are plain, which keeps other lines out."""
    cos, sin = math.cos(line.angle), math.sin(line.angle)
    reach = line.length / 2 + beyond * line.height
    start, end = max(-reach, -line.x / cos), min(reach, (grey.shape[1] - line.x) / cos)
    down = line.height / _PRINT
    width = int(np.clip(round((end - start) / down / STEP) * STEP, 4 * STEP, MOST_WIDTH))
    turn = np.array([[cos, -sin], [sin, cos]])
    to_frame = np.column_stack(
        [turn * ((end - start) / width, down), (line.x, line.y) + turn @ (start, -down * _SEEN / 2)]
    )
    # Sampled finer, then averaged down, or thin strokes and dots would fall between the samples.
    finer = min(4, math.ceil(down / 1.4))
    sampling = to_frame @ np.array([[1 / finer, 0, 0.5 / finer], [0, 1 / finer, 0.5 / finer], [0, 0, 1]])
    sampling[:, 2] -= 0.5
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = cv2.warpAffine(grey, sampling, (width * finer, _SEEN * finer), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    pixels, above = cv2.resize(fine, (width, _SEEN), interpolation=cv2.INTER_AREA), (height - _SEEN) // 2
    if height > _SEEN:
        paper = np.quantile(pixels, 0.7 if line.is_dark else 0.3)
        pixels = np.pad(pixels, ((above, height - _SEEN - above), (0, 0)), constant_values=paper)
    top = above + (_SEEN - _PRINT) / 2
    return Strip(pixels[..., None], to_frame @ np.array([[1, 0, 0], [0, 1, -above], [0, 0, 1]]), (top, top + _PRINT))


def _busiest_rows(pixels: np.ndarray) -> tuple[float, float]:
    """The run of rows with the most upright strokes."""
    strokes = cv2.absdiff(pixels[:, 2:], pixels[:, :-2]).sum(axis=1, dtype=np.float32)
    surplus = np.concatenate([[0], np.cumsum(strokes - (strokes.max() + strokes.min()) / 2)])
    foot = int((surplus - np.minimum.accumulate(surplus)).argmax())
    return (int(surplus[:foot].argmin()), foot) if foot else (0, len(pixels))


def _inked_spans(band: np.ndarray, marks: list[int]) -> list[tuple[int, int]]:
    """Each character's columns. The model marks it anywhere within or just beside, so the gaps say where it ends."""
    ink = np.abs(band - np.median(band).astype(np.float32)).mean(axis=0)
    ink -= ink.min()
    reach = round(0.75 * len(band))
    bounds = [max(marks[0] - reach, 0), *marks, min(marks[-1] + reach, len(ink))]
    cuts = []
    for start, end in pairwise(bounds):
        between = ink[start : max(end, start + 1)]
        clear = np.flatnonzero(between <= between.min() + 0.08 * ink.max())
        cuts.append(start + int(clear[len(clear) // 2]))
    spans = []
    for mark, (start, end) in zip(marks, pairwise(cuts), strict=True):
        start, end = max(start, mark - 2 * reach), min(max(end, start + 1), mark + 2 * reach)
        inked = np.flatnonzero(ink[start:end] >= 0.3 * ink[start:end].max())
        spans.append((start + int(inked[0]), start + int(inked[-1]) + 1))
    return spans
