"""A frame -> the lines that may be print, from the finder's map of cores."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from slimheads.inference.runtimes import import_graph, onnx_session, opening, tf_session
from slimheads.kinds.lines.geometry import Line
from slimheads.kinds.lines.reading.rules import RULES
from slimheads.kinds.pictures.inputs import ImageSpec

FINDER_ONNX, FINDER_PB, FINDER_OUTPUT = "finder.onnx", "finder.pb", "cores"  # Beside a model of lines.


def open_finder(path: Path) -> Callable[[np.ndarray], np.ndarray]:
    """A function from a grey frame `[height, width]` to its map of cores."""
    with opening(path, "Copy it again from the model's export."):
        if path.suffix == ".onnx":
            run = partial(onnx_session(path.read_bytes()).run, [FINDER_OUTPUT])
            return lambda grey: run({ImageSpec.tensor: grey[None, None].astype(np.float32)})[0]
        run = partial(tf_session(partial(import_graph, path)).run, f"{FINDER_OUTPUT}:0")
        return lambda grey: run({f"{ImageSpec.tensor}:0": grey[None, ..., None]})[0, ..., 0]


def pyramid(grey: np.ndarray) -> list[np.ndarray]:
    """The frame and its halvings, in which each pixel is the mean of four."""
    levels = [grey]
    while min(levels[-1].shape) >= 2 * RULES.least_side:
        rows, columns = (side // 2 for side in levels[-1].shape)
        levels.append(cv2.resize(levels[-1][: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA))
    return levels


class Finder:
    def __init__(self, path: Path) -> None:
        self._run = open_finder(path)

    def search(self, levels: list[np.ndarray]) -> Iterator[tuple[int, list[Line]]]:
        """From the smallest level up: how many of the frame's pixels its own span, and its lines in the frame."""
        for number in reversed(range(len(levels))):
            if levels[number].size <= RULES.most_pixels:
                yield 2**number, [line.scaled(2**number) for line in lines_in(self.cores(levels[number]))]

    def cores(self, grey: np.ndarray) -> np.ndarray:
        below, right = (-side % RULES.side_step for side in grey.shape)
        return self._run(cv2.copyMakeBorder(grey, 0, below, 0, right, cv2.BORDER_REPLICATE))


def lines_in(cores: np.ndarray) -> list[Line]:
    """The largest first. Each may be upside down."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats((cores > RULES.threshold).view(np.uint8))
    lines: list[Line] = []
    for number in 1 + np.argsort(-boxes[1:, cv2.CC_STAT_AREA], kind="stable")[: 3 * RULES.most_lines]:
        left, top, width, height, _ = boxes[number].tolist()
        piece = _fitted(labels[top : top + height, left : left + width] == number, left, top)
        if piece.height < RULES.least_height:
            continue
        for index, line in enumerate(lines):
            if _continues(line, piece):
                lines[index] = _joined(line, piece)
                break
        else:
            lines.append(piece)
    return lines[: RULES.most_lines]


def _fitted(core: np.ndarray, left: int, top: int) -> Line:
    """The bar with the same area and moments. A ragged edge sways it less than it would a bounding box."""
    moments = cv2.moments(core.view(np.uint8))
    area = moments["m00"]
    across, down, both = (moments[name] / area for name in ("mu20", "mu02", "mu11"))
    length = math.sqrt(6 * (across + down + math.hypot(across - down, 2 * both)) + 1)
    x, y = left + moments["m10"] / area + 0.5, top + moments["m01"] / area + 0.5
    return Line(x, y, length, area / length / RULES.core, math.atan2(2 * both, across - down) / 2).scaled(RULES.cell)


def _continues(line: Line, piece: Line) -> bool:
    along, below = line.offset_of(piece)
    gap = abs(along) - (line.length + piece.length) / 2
    is_alike = RULES.alike < piece.height / line.height < 1 / RULES.alike
    return is_alike and abs(below) < RULES.aside * line.height and gap < RULES.widest_gap * line.height


def _joined(line: Line, piece: Line) -> Line:
    along, below = line.offset_of(piece)
    fraction = piece.length / (line.length + piece.length)
    height = line.height + fraction * (piece.height - line.height)
    return replace(line.spanning(along - piece.length / 2, along + piece.length / 2, fraction * below), height=height)
