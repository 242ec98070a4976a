"""A line as the model takes it, cut level out of its frame, with the way back to the frame's pixels."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from slimheads.kinds.lines.geometry import Line
from slimheads.kinds.lines.inputs import LineSpec

MARGIN = 2.5  # In heights, at each end. The reader sees there what the finder has missed.


@dataclass(frozen=True)
class Strip:
    pixels: np.ndarray  # [height, width, channels]
    to_frame: np.ndarray  # 2x3
    band: tuple[float, float] | None = None  # The print's first row and its last, where they are known.

    def turned(self) -> "Strip":
        rows, columns, _ = self.pixels.shape
        to_frame = self.to_frame @ np.array([[-1, 0, columns], [0, -1, rows], [0, 0, 1]])
        band = self.band and (rows - self.band[1], rows - self.band[0])
        return replace(self, pixels=self.pixels[::-1, ::-1], to_frame=to_frame, band=band)

    def corners(self, middles: list[float]) -> np.ndarray:
        """`[characters, 4, 2]` in the frame, clockwise from the top left. `middles` are columns of the strip."""
        top, foot = self.band or _busiest_rows(self.pixels[..., 0])
        points = np.ones((len(middles), 4, 3))
        spans = _inked_spans(self.pixels[round(top) : round(foot), :, 0], [round(at) for at in middles])
        points[..., 0] = np.array(spans)[:, [0, 1, 1, 0]]
        points[..., 1] = top, top, foot, foot
        return points @ self.to_frame.T


def whole(frame: np.ndarray, spec: LineSpec) -> Strip:
    pixels = spec.fit(np.atleast_3d(frame))
    return Strip(pixels, np.array([[frame.shape[1] / pixels.shape[1], 0, 0], [0, len(frame) / len(pixels), 0]]))


def cut_strip(levels: list[np.ndarray], line: Line, spec: LineSpec) -> Strip:
    """It samples the level nearest to its own scale, so that no dot falls between samples."""
    down, length = line.height / spec.print_height, line.length + 2 * MARGIN * line.height
    height, width = spec.height, spec.allowed_width(length * spec.stretch / down)
    corner = (line.x, line.y) - line.axes @ (length / 2, down * height / 2)
    to_frame = np.column_stack([line.axes * (length / width, down), corner])
    number = min(max(math.floor(math.log2(down) + 0.3), 0), len(levels) - 1)
    sampling = to_frame @ np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]]) / 2**number
    sampling[:, 2] -= 0.5  # OpenCV counts from the pixels' middles.
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    pixels = cv2.warpAffine(levels[number], sampling, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return Strip(np.atleast_3d(pixels), to_frame, ((height - spec.print_height) / 2, (height + spec.print_height) / 2))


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
