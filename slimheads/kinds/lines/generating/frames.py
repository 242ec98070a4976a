"""Drawing parts of camera frames for the finder: blocks of print at any angle, among things that are not print."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from random import Random

import cv2
import numpy as np

from slimheads.kinds.lines.augment import blotches, degraded
from slimheads.kinds.lines.generating import pens, scenery
from slimheads.kinds.lines.generating.line_texts import make_text
from slimheads.kinds.lines.geometry import Line

Script = tuple[str, tuple[str, ...]]  # An alphabet, and the fonts to write it in.
_PENS, _TEXTS_A_PEN = 6000, 3  # Writing a line takes longer than placing it, so each is used many times.
_LEAST_HEIGHT, _MOST_HEIGHT = 8, 46


def draw_frame(rows: int, columns: int, scripts: Sequence[Script], random: Random) -> tuple[np.ndarray, list[Line]]:
    """uint8 `[rows, columns]`, and its lines, which may run out of it."""
    pixels, lines = _background(rows, columns, random), list[Line]()
    for _ in range(random.choice((0, 1, 1, 1, 1, 2, 2, 3))):
        block = _block(rows, columns, random.choice(scripts), random)
        added = [line for line, _ in block]
        if not any(_touch(line, other) for line in added for other in lines):
            if not lines or random.random() < 0.3:
                _add_label(pixels, added, lines, random)
            _print(pixels, block, random)
            lines += added
    harshness = min([line.height / 24 for line in lines] + [1.2])
    return degraded(pixels, harshness, random), lines


def _block(rows: int, columns: int, script: Script, random: Random) -> list[tuple[Line, np.ndarray]]:
    """Lines in one pen, each with its ink."""
    height = _LEAST_HEIGHT * (_MOST_HEIGHT / _LEAST_HEIGHT) ** random.betavariate(1.5, 1.7)
    level = random.choice((0, 0, 0, 2, 1, 3)) * math.pi / 2 + random.gauss(0, random.choice((0.02, 0.15)))
    angle = level if random.random() < 0.65 else random.uniform(0, 2 * math.pi)
    first = Line(columns * random.uniform(0.1, 0.9), rows * random.uniform(0.03, 0.97), 0, height, angle)
    stretch, pen, down = 2 ** random.triangular(-1, 1.2, 0), random.randrange(_PENS), 0.0
    block: list[tuple[Line, np.ndarray]] = []
    for number in random.sample(range(_TEXTS_A_PEN), random.choice((1, 1, 2, 2, 3))):
        ink = _ink(script, pen, number)
        tall = height if not block or random.random() < 0.8 else max(height * random.uniform(0.3, 0.8), 7)
        down += (block[-1][0].height + tall) / 2 + tall * (0.08 + 0.9 * random.random() ** 2.5) if block else 0
        line = first.moved(random.gauss(0, height) * bool(block), down)
        block.append((replace(line, length=ink.shape[1] * tall / pens.TALL * stretch, height=tall), ink))
    return block


@lru_cache(2 * _PENS * _TEXTS_A_PEN)
def _ink(script: Script, pen_number: int, number: int) -> np.ndarray:
    pen, random = pens.choose_pen(*script, Random(pen_number)), Random(f"{pen_number} {number}")
    text = make_text(random.choice((1, 2, 3, 4, 4, 5, 6, 7, 9, 12, 12, 16)), pen.alphabet, random)
    text = text if any(map(str.isalnum, text)) else next(filter(str.isalnum, pen.alphabet))
    if random.random() < 0.25 and len(text) > 3:  # Marks and gaps, across which a line goes on.
        index, marks = random.randrange(1, len(text)), random.choice((": ", ". :", " - ", ". ", " / ", " : "))
        text = text[:index] + "".join(mark for mark in marks if mark in f" {pen.alphabet}") + text[index:]
    space = np.zeros((pens.ROWS, random.randint(12, 50)), np.uint8)
    return pens.write([space if character == " " else pen.glyph(character) for character in text], pen, random)


def _touch(one: Line, other: Line) -> bool:
    boxes = [
        ((at.x, at.y), (at.length + 3 * at.height, 1.4 * at.height), math.degrees(at.angle)) for at in (one, other)
    ]
    return cv2.rotatedRectangleIntersection(*boxes)[0] != cv2.INTERSECT_NONE


def _print(pixels: np.ndarray, block: list[tuple[Line, np.ndarray]], random: Random) -> None:
    """Dark on light or light on dark, whichever shows, or embossed."""
    canvas, lean = np.zeros(pixels.shape, np.uint8), random.gauss(0, random.choice((0.01, 0.12)))
    for line, ink in block:
        small = scenery.scaled(ink, line.length, line.height)
        turn = line.axes @ [[1, lean], [0, 1]]
        middle = small.shape[1] / 2, len(small) * (pens.TOP + pens.TALL / 2) / pens.ROWS
        view = np.column_stack([turn, np.array((line.x, line.y)) - 0.5 - turn @ (np.array(middle) - 0.5)])
        canvas = cv2.max(canvas, cv2.warpAffine(small, view, pixels.shape[::-1]))
    if not canvas.any():
        return
    ink = canvas.astype(np.float32) / max(int(canvas.max()), 60)
    if random.random() < 0.3:
        size = random.choice((1.5, 4, 12))
        ink *= (1 + random.uniform(0.1, 0.35) * blotches(ink.shape, size, size, random)).clip(0.15, 1)
    if random.random() < 0.1:
        ink = random.choice((0, 0.4, 1)) * ink + random.choice((-0.8, 0.8)) * cv2.Sobel(ink, -1, 1, 0, ksize=1)
        ink += random.uniform(-0.6, 0.6) * cv2.Sobel(canvas, cv2.CV_32F, 0, 1, ksize=1, scale=1 / 255)
    paper, roughness = (float(value[0, 0]) for value in cv2.meanStdDev(pixels, mask=canvas))
    is_dark = paper > random.uniform(60, 170)
    room = paper if is_dark else 255 - paper
    contrast = max(room * random.uniform(0.1, 1.1), 18 + 2 * roughness)
    pixels += ink * (-contrast if is_dark else contrast)


def _add_label(pixels: np.ndarray, block: list[Line], others: list[Line], random: Random) -> None:
    """A sticker, a plate or a sleeve, which gives the print a calmer ground."""
    first = block[0]
    corners = (np.concatenate([line.corners() for line in block]) - (first.x, first.y)) @ first.axes
    margins = [first.height * random.choice((0.4, 1, 2, 10)) * random.uniform(0.3, 1) for _ in range(4)]
    (left, top), (right, foot) = corners.min(axis=0) - margins[:2], corners.max(axis=0) + margins[2:]
    outline = np.array([(left, top), (right, top), (right, foot), (left, foot)]) @ first.axes.T + (first.x, first.y)
    outline = outline.astype(np.int32)
    if any(cv2.pointPolygonTest(outline, tuple(corner), False) > 0 for line in others for corner in line.corners()):
        return
    mask = cv2.fillConvexPoly(np.zeros(pixels.shape, np.uint8), outline, 255)
    for line in others:
        cv2.fillConvexPoly(mask, line.corners().astype(np.int32), 0)
    cover = cv2.blur(mask, (random.randint(1, 3),) * 2).astype(np.float32) * (random.choice((0.75, 0.9, 1, 1, 1)) / 255)
    paper = random.uniform(0, 255) + random.choice((0, 5, 20)) * blotches(pixels.shape, 30, 60, random)
    pixels += (paper.clip(0, 255) - pixels) * cover
    if random.random() < 0.3:
        cv2.polylines(pixels, [outline], True, random.uniform(0, 255), random.randint(1, 4))


def _background(rows: int, columns: int, random: Random) -> np.ndarray:
    """float32 grey levels: shapes that hide each other, as in any photo, under textures."""
    shade, spread = random.uniform(0, 255), random.choice((15, 50, 110))
    pixels = np.full((rows, columns), shade, np.uint8)
    kinds, largest = random.choices(_THINGS, k=2), random.choice((12, 30, 60, 120))
    for _ in range(random.choice((0, 2, 5, 12, 30, 70))):
        point = random.randrange(columns), random.randrange(rows)
        size = 2 + largest * random.random() ** 2
        random.choice(kinds)(pixels, point, size, min(max(random.gauss(shade, spread), 0), 255), random)
    if random.random() < 0.25:
        _rows_of_things(pixels, random)
    result = cv2.blur(pixels, (random.choice((1, 1, 2, 3, 6)),) * 2).astype(np.float32)
    for _ in range(random.choice((0, 1, 1, 2, 3))):  # Stains, grain, brushed metal, foliage.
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
