"""Where a line of print lies in a frame, and the map of cores in which the finder says so."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

CORE = 0.5  # A core is as long as its line, and this fraction of its height, so that close lines stay apart.
CELL = 2  # Pixels on a side of the map's cells.


@dataclass(frozen=True)
class Line:
    """The box of a line's capitals, about its middle `x`, `y`. A pixel's middle lies at a half."""

    x: float
    y: float
    length: float
    height: float
    angle: float  # Of the direction of reading, clockwise in radians.

    @property
    def axes(self) -> np.ndarray:
        """The unit vectors along the line and down from it, as columns."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.array([[cos, -sin], [sin, cos]])

    def offset_of(self, other: "Line") -> tuple[float, float]:
        """How far the other's middle lies along this line, and below it."""
        cos, sin, right, down = math.cos(self.angle), math.sin(self.angle), other.x - self.x, other.y - self.y
        return right * cos + down * sin, down * cos - right * sin

    def is_apart(self, other: "Line") -> bool:
        """Whether the other lies in another row."""
        return abs(self.offset_of(other)[1]) > (self.height + other.height) / 3

    def corners(self) -> np.ndarray:
        """`[4, 2]`, clockwise from the first character's top left."""
        halves = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * (self.length / 2, self.height / 2)
        return halves @ self.axes.T + (self.x, self.y)

    def moved(self, along: float, below: float) -> "Line":
        x, y = (self.axes @ (along, below) + (self.x, self.y)).tolist()
        return replace(self, x=x, y=y)

    def spanning(self, start: float, end: float, below: float = 0) -> "Line":
        """Lengthened to reach at least so far each way from its middle, and moved so far down."""
        start, end = min(-self.length / 2, start), max(self.length / 2, end)
        return replace(self.moved((start + end) / 2, below), length=end - start)

    def turned(self) -> "Line":
        return replace(self, angle=self.angle + math.pi)

    def aligned_with(self, other: "Line") -> "Line | None":
        """In the other's direction; None if it lies askew to that. A lone character has no direction of its own."""
        if abs(math.sin(self.angle - other.angle)) * self.length > 1.5 * self.height:
            return None
        if self.length < 3 * self.height:
            return replace(self, angle=other.angle)
        return self if math.cos(self.angle - other.angle) > 0 else self.turned()

    def scaled(self, factor: float) -> "Line":
        return Line(self.x * factor, self.y * factor, self.length * factor, self.height * factor, self.angle)


def core_map(lines: Iterable[Line], rows: int, columns: int) -> np.ndarray:
    """What the finder should give for a frame of that size: float32 `[rows / CELL, columns / CELL]`, from 0 to 1."""
    ys, xs = np.ogrid[CELL / 2 : rows : CELL, CELL / 2 : columns : CELL]
    cores = np.zeros((rows // CELL, columns // CELL), np.float32)
    for line in lines:
        right, down = (xs - line.x).astype(np.float32), (ys - line.y).astype(np.float32)
        cos, sin = math.cos(line.angle), math.sin(line.angle)
        # Even a narrow character's core is longer than it is high, which shows its direction.
        from_end = max(line.length, line.height) / 2 - np.abs(right * cos + down * sin)
        from_edge = CORE * line.height / 2 - np.abs(down * cos - right * sin)
        cores = cv2.max(cores, np.minimum(from_end, from_edge) / CELL + 0.5)
    return cores.clip(0, 1)
