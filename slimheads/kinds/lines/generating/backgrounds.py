"""What print stands on and among: shapes, stains and rows of things that are no characters."""

import math
from random import Random

import cv2
import numpy as np

from slimheads.kinds.lines.augment import blotches
from slimheads.kinds.lines.geometry import Line


def background(rows: int, columns: int, random: Random) -> np.ndarray:
    """float32 grey levels: shapes that hide each other, as in any photo, under textures."""
    shade, spread = random.uniform(0, 255), random.choice((15, 50, 110))
    pixels = np.full((rows, columns), shade, np.uint8)
    kinds, largest = random.choices(_THINGS, k=2), random.choice((12, 30, 60, 120))
    for _ in range(random.choice((0, 0, 2, 5, 12, 30, 70))):
        point = random.randrange(columns), random.randrange(rows)
        size = 2 + largest * random.random() ** 2
        random.choice(kinds)(pixels, point, size, min(max(random.gauss(shade, spread), 0), 255), random)
    if random.random() < 0.25:
        _rows_of_things(pixels, random)
    result = cv2.blur(pixels, (random.choice((1, 1, 2, 3, 6)),) * 2).astype(np.float32)
    for _ in range(random.choice((0, 0, 1, 1, 2, 3))):  # Stains, grain, brushed metal, foliage.
        high = 2 ** random.uniform(0.3, 5)
        wide = high if random.random() < 0.6 else 2 ** random.uniform(0.3, 6)
        field = blotches(result.shape, high, wide, random)
        field = random.choice((field, np.abs(field) - 0.8, ((field - random.uniform(0, 2)) * 4).clip(0, 2)))
        result += field * random.gauss(0, random.choice((4, 12, 25)))
    return result.clip(0, 255)


def _leaf(pixels: np.ndarray, point: tuple[int, int], size: float, shade: float, random: Random) -> None:
    axes = round(size / 2), round(size / 2 * random.uniform(0.1, 1))
    cv2.ellipse(pixels, point, axes, random.uniform(0, 180), 0, 360, shade, cv2.FILLED, cv2.LINE_AA)


def _arc(pixels: np.ndarray, point: tuple[int, int], size: float, shade: float, random: Random) -> None:
    axes, span = (round(size), round(size * random.uniform(0.3, 1))), random.choice((60, 120, 200, 360))
    cv2.ellipse(pixels, point, axes, random.uniform(0, 360), 0, span, shade, random.randint(1, 3), cv2.LINE_AA)


def _wire(pixels: np.ndarray, point: tuple[int, int], size: float, shade: float, random: Random) -> None:
    end = [round(at + random.gauss(0, 2 * size)) for at in point]
    cv2.line(pixels, point, end, shade, random.choice((1, 1, 2, 3, 6, 14)), cv2.LINE_AA)


def _panel(pixels: np.ndarray, point: tuple[int, int], size: float, shade: float, random: Random) -> None:
    end = [round(at + random.gauss(0, size)) for at in point]
    cv2.rectangle(pixels, point, end, shade, random.choice((1, 2, cv2.FILLED, cv2.FILLED)))


def _crack(pixels: np.ndarray, point: tuple[int, int], size: float, shade: float, random: Random) -> None:
    drift = random.gauss(0, size / 4), random.gauss(0, size / 4)
    steps = [[random.gauss(along, size / 6) for along in drift] for _ in range(8)]
    points = (np.cumsum(steps, axis=0) + point).astype(np.int32)
    cv2.polylines(pixels, [points], False, shade, random.randint(1, 2), cv2.LINE_AA)


def _petals(pixels: np.ndarray, point: tuple[int, int], size: float, shade: float, random: Random) -> None:
    for degrees in range(0, 360, random.randint(18, 70)):
        angle = math.radians(degrees)
        middle = round(point[0] + size * math.cos(angle)), round(point[1] + size * math.sin(angle))
        axes = round(0.7 * size), round(size * random.uniform(0.05, 0.2))
        cv2.ellipse(pixels, middle, axes, degrees, 0, 360, shade + random.gauss(0, 15), cv2.FILLED)


_THINGS = _leaf, _leaf, _arc, _wire, _wire, _panel, _crack, _petals


def _rows_of_things(pixels: np.ndarray, random: Random) -> None:
    """Holes, pins, slots and bar codes, which stand in rows as characters do."""
    size, shade, is_round = random.uniform(3, 30), random.uniform(0, 255), random.random() < 0.4
    angle = random.choice((0, math.pi / 2, random.uniform(0, math.pi)))
    start = Line(random.uniform(0, pixels.shape[1]), random.uniform(0, len(pixels)), 0, 0, angle)
    is_bar_code, width = random.random() < 0.3, size if is_round else size * random.uniform(0.1, 0.8)
    pitch, count = width * random.uniform(1.2, 2.5) + 1, random.randint(4, 14)
    for row in range(random.choice((1, 1, 2, 5))):
        for column in range(-count, count):
            x, y = start.axes @ (column * (3 if is_bar_code else pitch), row * size * 1.5) + (start.x, start.y)
            if is_round and not is_bar_code:
                cv2.circle(pixels, (round(x), round(y)), round(size / 2), shade, cv2.FILLED, cv2.LINE_AA)
            elif not is_bar_code or random.random() < 0.55:
                box = Line(x, y, 2 if is_bar_code else width, size * (1 + is_bar_code), angle)
                cv2.fillConvexPoly(pixels, box.corners().astype(np.int32), shade)
