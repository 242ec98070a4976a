"""Finding where lines of print may be, from geometry alone. The reader has the last word."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

_FIRST_AREA, _LAST_AREA = 128 * 256, 2_500_000  # Pixels in the first and the last search.
_SHORTEST = 10
_CONTRASTS = (12, 24, 45, 80)
_SLOPES = np.tan(np.radians([0, -3, 3, -6, 6, -9, 9, -12, 12, -15, 15, -18, 18])).astype(np.float32)
_MOST_BOXES, _MOST_LINES = 400, 12
_WIDEST_GAP = 4  # In line heights.


@dataclass(frozen=True)
class Line:
    """In the frame's pixels."""

    x: float  # The middle.
    y: float
    length: float
    height: float
    angle: float  # Radians, clockwise.
    is_dark: bool  # Dark print on a light ground.
    support: float = 0  # About how many characters it was fitted to.

    def overlaps(self, other: "Line") -> bool:
        dx, dy = other.x - self.x, other.y - self.y
        along = dx * math.cos(self.angle) + dy * math.sin(self.angle)
        across = dy * math.cos(self.angle) - dx * math.sin(self.angle)
        return abs(across) < 0.4 * (self.height + other.height) and abs(along) < (self.length + other.length) / 2


def search(grey: np.ndarray) -> Iterator[tuple[Iterator[Line], float]]:
    """Yields likely lines, best first, from ever finer copies of the frame, and the least height seen well in each."""
    scale = min(2.0, math.sqrt(_FIRST_AREA / grey.size))
    halves = [grey]
    while min(halves[-1].shape) >= 64:  # Exact halving is several times as fast as any other step.
        rows, columns = (side // 2 for side in halves[-1].shape)
        halves.append(cv2.resize(halves[-1][: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA))
    # Coarser copies join the dots of large dot-matrix print, but also print and what is near it, so they count less.
    boxes = np.concatenate([_boxes(halves, scale / 4, trust=0.25), _boxes(halves, scale / 2, trust=0.4)])
    while True:
        finer = _boxes(halves, scale)
        yield _fit_lines(np.concatenate([boxes, finer])), 1.7 * _SHORTEST / scale
        if scale >= 1 or grey.size * (2 * scale) ** 2 > _LAST_AREA:
            return
        boxes, scale = finer * (1, 1, 1, 1, 0.4, 1), 2 * scale


def levels(pixels: np.ndarray, *shares: float) -> list[int]:
    """Quantiles of 8-bit pixels, far faster than sorting them."""
    return np.searchsorted(np.bincount(pixels.ravel()).cumsum(), np.multiply(shares, pixels.size)).tolist()


def _boxes(halves: list[np.ndarray], scale: float, trust: float = 1) -> np.ndarray:
    """Character-like blobs under many thresholds: rows of middle x, middle y, width, height, votes, is_dark."""
    found = [np.empty((0, 6), np.float32)]
    if min(halves[0].shape) * scale < _SHORTEST + 2:
        return found[0]
    level = int(np.clip(-math.log2(scale), 0, len(halves) - 1))
    rest = scale * 2**level
    small = cv2.GaussianBlur(
        cv2.resize(halves[level], None, fx=rest, fy=rest, interpolation=cv2.INTER_AREA), (3, 3), 0.8
    )
    low, high = levels(small[::2, ::2], 0.02, 0.98)
    # One level for the whole picture separates bold print best, but only in a tight crop, where the light is even.
    is_tight = _FIRST_AREA / 3 < small.size < 2 * _FIRST_AREA and high - low > 2 * _CONTRASTS[0]
    for is_dark in (True, False):
        local = cv2.morphologyEx(
            small, cv2.MORPH_BLACKHAT if is_dark else cv2.MORPH_TOPHAT, np.ones((15, 15), np.uint8)
        )
        strongest = local.max()
        masks = [local > contrast for contrast in _CONTRASTS if contrast < strongest]
        if is_tight:
            masks += [(small < cut) == is_dark for cut in np.linspace(low, high, 7)[1:-1].astype(np.uint8)]
        rows = [row for mask in masks for row in _blobs(mask.view(np.uint8))]
        found.append(np.array([(*row, is_dark) for row in rows], np.float32).reshape(-1, 6))
    return np.concatenate(found) / np.array([scale] * 4 + [1 / trust, 1], np.float32)


def _blobs(mask: np.ndarray) -> Iterator[tuple[float, ...]]:
    contours, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    for contour, (*_, parent) in zip(contours, tree[0].tolist() if contours else (), strict=True):
        if parent >= 0 or len(contour) < 2 * _SHORTEST - 2:
            continue
        x, y, width, height = cv2.boundingRect(contour)
        if height < _SHORTEST or height >= mask.shape[0] - 1:
            continue
        if 0.07 * height < width < 1.3 * height:
            yield x + width / 2, y + height / 2, width, height, 1
        elif width > height and len(contour) > 2.2 * (width + height):
            yield from _pieces(contour)


def _pieces(contour: np.ndarray) -> Iterator[tuple[float, ...]]:
    """Touching characters, as a row of boxes. Their outline is far longer than that of a bar or a border."""
    (x, y), (length, height), degrees = cv2.minAreaRect(contour)
    if length < height:
        length, height, degrees = height, length, degrees + 90
    angle = math.radians((degrees + 90) % 180 - 90)
    if height >= _SHORTEST and abs(angle) < 0.33 and len(contour) > 2.7 * (length + height):
        count = max(2, round(length / height))
        for along in ((np.arange(count) + 0.5) / count - 0.5) * length:
            width = length / count
            yield x + along * math.cos(angle), y + along * math.sin(angle), width, height + 1 + _lean(width, angle), 0.5


def _lean(width: float, angle: float) -> float:
    """What a tilt adds to the height of a character's upright box."""
    return 0.5 * width * abs(math.sin(angle))


def _fit_lines(boxes: np.ndarray) -> Iterator[Line]:
    """Takes the row of like boxes with the most area, again and again."""
    boxes = boxes[np.argsort(-boxes[:, 3], kind="stable")[: 3 * _MOST_BOXES]]
    grain = np.exp2(np.round(np.log2(boxes[:, 3:4] / 8)))
    keys = np.column_stack([np.round(boxes[:, :4] / grain), grain, boxes[:, 5]])
    _, first, same = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    repeats = np.bincount(same, boxes[:, 4])
    kept = np.argsort(-repeats * boxes[first, 3], kind="stable")[:_MOST_BOXES]
    (x, y, width, height, _, is_dark), repeats = boxes[first[kept]].T, repeats[kept]
    dx, dy = (x - x[:, None]) / height[:, None], (y - y[:, None]) / height[:, None]
    alike = (np.abs(height / height[:, None] - 1) < 0.16) & (is_dark == is_dark[:, None])
    # Print survives several thresholds, and counts once however many.
    copies = (alike & (np.abs(dx) < 0.2) & (np.abs(dy) < 0.2)) @ repeats
    weight = (repeats / copies * np.minimum(copies, 4) / 4).astype(np.float32)
    seeds, others = np.nonzero(alike & (np.abs(dx) < 8) & (np.abs(dy) < 3))
    in_line = np.abs(dy[seeds, others] - _SLOPES[:, None] * dx[seeds, others]) < 0.13
    slopes, pairs = np.nonzero(in_line)
    votes, voters = seeds[pairs] * len(_SLOPES) + slopes, others[pairs]

    shapes = np.stack([x, y, height])
    for _ in range(_MOST_LINES if len(x) else 0):
        support = np.bincount(votes, weight[voters], len(x) * len(_SLOPES)).reshape(len(x), -1)
        merit = (support - 0.2) * (height**2 * (weight > 0))[:, None] * np.minimum(support, 3)
        seed, slope = np.unravel_index(merit.argmax(), merit.shape)
        if merit[seed, slope] <= 0:
            break
        members = voters[(votes == seed * len(_SLOPES) + slope) & (weight[voters] > 0)]
        for _ in range(2):
            middle_x, middle_y, tall = (shapes[:, members] @ weight[members] / weight[members].sum()).tolist()
            offsets = x[members] - middle_x
            # The constant keeps one or two boxes from setting a wild slope.
            rise = (
                (weight[members] * offsets) @ (y[members] - middle_y) / (weight[members] @ offsets**2 + 0.1 * tall**2)
            )
            near = np.abs(y - middle_y - rise * (x - middle_x)) < 0.15 * tall
            near &= (np.abs(height / tall - 1) < 0.18) & (is_dark == is_dark[seed]) & (weight > 0)
            near[seed] = True
            members = _unbroken(np.flatnonzero(near), x, int(seed), _WIDEST_GAP * tall)
        left, right = (x - width / 2)[members].min(), (x + width / 2)[members].max()
        angle, middle = math.atan(rise), float(left + right) / 2
        tall -= _lean(float(np.median(width[members])), angle)
        length, count = float(right - left) / math.cos(angle), float(weight[members].sum())
        yield Line(
            middle, float(middle_y + rise * (middle - middle_x)), length, tall, angle, bool(is_dark[seed]), count
        )
        weight[members] = 0


def _unbroken(members: np.ndarray, x: np.ndarray, seed: int, widest_gap: float) -> np.ndarray:
    """Those that the seed reaches without crossing a wider gap."""
    members = members[np.argsort(x[members])]
    runs = np.concatenate([[0], np.cumsum(np.diff(x[members]) > widest_gap)])
    return members[runs == runs[members == seed]]
