"""A frame -> the lines that may be print, from the finder's map of cores."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from slimheads.core.inputs.images import grey_of
from slimheads.inference.runtimes import import_graph, onnx_session, opening, tf_session
from slimheads.kinds.lines.geometry import CELL, CORE, Line
from slimheads.kinds.pictures.inputs import ImageSpec

FINDER_ONNX, FINDER_PB, FINDER_OUTPUT = "finder.onnx", "finder.pb", "cores"  # Beside a model of lines.
LEAST_SIDE, MOST_PIXELS = 16, 8_000_000  # Of the copies of a frame that are searched.
SIDE_STEP = 8  # The finder takes sides that are multiples of this.
LEAST_HEIGHT, FIRM_HEIGHT = 8, 16  # In pixels of the copy. From the second up, a larger copy gives no better box.
MOST_LINES = 16  # In each copy.


def open_finder(path: Path) -> Callable[[np.ndarray], np.ndarray]:
    """A function from a grey frame `[height, width]` to its map of cores."""
    with opening(path, "Copy it again from the model's export."):
        if path.suffix == ".onnx":
            run = partial(onnx_session(path.read_bytes()).run, [FINDER_OUTPUT])
            return lambda grey: run({ImageSpec.tensor: grey[None, None].astype(np.float32)})[0]
        run = partial(tf_session(partial(import_graph, path)).run, f"{FINDER_OUTPUT}:0")
        return lambda grey: run({f"{ImageSpec.tensor}:0": grey[None, ..., None]})[0, ..., 0]


def pyramid(frame: np.ndarray) -> list[np.ndarray]:
    """The frame and its halvings, in which each pixel is the mean of four."""
    levels = [frame]
    while min(levels[-1].shape[:2]) >= 2 * LEAST_SIDE:
        rows, columns = (side // 2 for side in levels[-1].shape[:2])
        levels.append(cv2.resize(levels[-1][: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA))
    return levels


class Finder:
    def __init__(self, path: Path) -> None:
        self._run = open_finder(path)

    def search(self, levels: list[np.ndarray]) -> Iterator[tuple[float, list[Line]]]:
        """From the smallest copy up: its lines in the frame, and the height under which the next will see better."""
        numbers = [number for number, level in enumerate(levels) if math.prod(level.shape[:2]) <= MOST_PIXELS]
        for number in reversed(numbers):
            lines = [line.scaled(2**number) for line in lines_in(self.cores(grey_of(np.atleast_3d(levels[number]))))]
            yield FIRM_HEIGHT * 2**number * (number > numbers[0]), lines

    def cores(self, grey: np.ndarray) -> np.ndarray:
        below, right = (-side % SIDE_STEP for side in grey.shape)
        return self._run(cv2.copyMakeBorder(grey, 0, below, 0, right, cv2.BORDER_REPLICATE))


def lines_in(cores: np.ndarray) -> list[Line]:
    """The most prominent first: tall ones, unless they are very short. Each may be upside down."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats((cores > 0.5).view(np.uint8))
    lines: list[Line] = []
    for number in 1 + np.argsort(-boxes[1:, cv2.CC_STAT_AREA], kind="stable")[: 3 * MOST_LINES]:
        left, top, width, height, _ = boxes[number].tolist()
        piece = _fitted(labels[top : top + height, left : left + width] == number, left, top)
        if piece.height < LEAST_HEIGHT:
            continue
        for index, line in enumerate(lines):
            if _continues(line, piece):
                lines[index] = _joined(line, piece)
                break
        else:
            lines.append(piece)
    return sorted(lines, key=lambda line: -line.height * min(line.length, 4 * line.height))[:MOST_LINES]


def _fitted(core: np.ndarray, left: int, top: int) -> Line:
    """The bar with the same area and moments. A ragged edge sways it less than it would a bounding box."""
    moments = cv2.moments(core.view(np.uint8))
    area = moments["m00"]
    across, down, both = (moments[name] / area for name in ("mu20", "mu02", "mu11"))
    length = math.sqrt(6 * (across + down + math.hypot(across - down, 2 * both)) + 1)
    x, y = left + moments["m10"] / area + 0.5, top + moments["m01"] / area + 0.5
    return Line(x, y, length, area / length / CORE, math.atan2(2 * both, across - down) / 2).scaled(CELL)


def _continues(line: Line, piece: Line) -> bool:
    """Print of one size in one row is one line, however wide its gaps are."""
    is_alike = 0.6 < piece.height / line.height < 1 / 0.6
    return is_alike and abs(line.offset_of(piece)[1]) < 0.4 * line.height and piece.aligned_with(line) is not None


def _joined(line: Line, piece: Line) -> Line:
    along, below = line.offset_of(piece)
    fraction = piece.length / (line.length + piece.length)
    height = line.height + fraction * (piece.height - line.height)
    return replace(line.spanning(along - piece.length / 2, along + piece.length / 2, fraction * below), height=height)
