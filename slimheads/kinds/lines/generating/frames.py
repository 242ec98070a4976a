"""Drawing parts of camera frames for the finder: blocks of print at any angle, among things that are not print."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from random import Random

import cv2
import numpy as np

from slimheads.kinds.lines.augment import blotches, degraded
from slimheads.kinds.lines.generating import misprints, pens, scenery
from slimheads.kinds.lines.generating.backgrounds import background
from slimheads.kinds.lines.generating.line_texts import make_text
from slimheads.kinds.lines.generating.pens import Script
from slimheads.kinds.lines.generating.writing import written
from slimheads.kinds.lines.geometry import Line

_PENS, _TEXTS_A_PEN = 10_000, 4  # Writing a line takes longer than placing it, so each is used many times.
_LEAST_HEIGHT, _MOST_HEIGHT = 8, 46
_MOST_TINY = 5.5  # In a small copy of a frame, such rows must not pass for one large character.


def draw_frame(rows: int, columns: int, scripts: Sequence[Script], random: Random) -> tuple[np.ndarray, list[Line]]:
    """uint8 `[rows, columns]`, and its lines, which may run out of it."""
    pixels, lines = background(rows, columns, random), list[Line]()
    for _ in range(random.choice((0, 1, 1, 1, 1, 2, 2, 3))):
        block = _block(rows, columns, random.choice(scripts), random)
        added = [line for line, _ in block]
        if not any(_touch(line, other) for line in added for other in lines):
            if not lines or random.random() < 0.3:
                _add_label(pixels, added, lines, random)
            _print(pixels, block, random)
            lines += added
    lines = [line for line in lines if line.height > _MOST_TINY]
    harshness = min([line.height / 24 for line in lines] + [1.2])
    return degraded(pixels, harshness, random), lines


def _block(rows: int, columns: int, script: Script, random: Random) -> list[tuple[Line, np.ndarray]]:
    """Lines in one pen, each with its ink."""
    height = _LEAST_HEIGHT * (_MOST_HEIGHT / _LEAST_HEIGHT) ** random.betavariate(1.5, 1.7)
    height = random.uniform(1.5, _MOST_TINY) if random.random() < 0.08 else height
    level = random.choice((0, 0, 0, 2, 1, 3)) * math.pi / 2 + random.gauss(0, random.choice((0.02, 0.15)))
    angle = level if random.random() < 0.65 else random.uniform(0, 2 * math.pi)
    first = Line(columns * random.uniform(0.1, 0.9), rows * random.uniform(0.03, 0.97), 0, height, angle)
    stretch, pen, down = 2 ** random.triangular(-1, 1.2, 0), random.randrange(_PENS), 0.0
    block: list[tuple[Line, np.ndarray]] = []
    side = random.choice((1, 1, 0, 0, -1))  # Set flush left, centred or flush right.
    numbers = random.sample(range(_TEXTS_A_PEN), random.choice((1, 1, 2, 2, 2, 3)))
    # A ruined row is known for print only by the rows beside it.
    ruined = random.choice(numbers) if len(numbers) > 1 and random.random() < 0.6 else None
    for number in numbers:
        ink = _ink(script, pen, number)
        ink = misprints.ruined(ink, random) if number == ruined else ink[:, ::-1] if pen % 25 == 0 else ink
        ink = ink // random.randint(2, 4) if block and random.random() < 0.06 else ink
        tall = height if not block or height < 7 or random.random() < 0.8 else max(height * random.uniform(0.3, 0.8), 7)
        down += (block[-1][0].height + tall) / 2 + tall * (0.08 + 1.2 * random.random() ** 2.2) if block else 0
        length = ink.shape[1] * tall / pens.TALL * stretch
        along = side * (length - block[0][0].length) / 2 + random.gauss(0, height * (side == 0)) if block else 0
        block.append((replace(first.moved(along, down), length=length, height=tall), ink))
    return block


@lru_cache(2 * _PENS * _TEXTS_A_PEN)
def _ink(script: Script, pen_number: int, number: int) -> np.ndarray:
    pen, random = pens.choose_pen(script, Random(pen_number)), Random(f"{pen_number} {number}")
    text = make_text(random.choice((1, 1, 2, 3, 4, 4, 5, 6, 7, 9, 12, 12, 16)), pen.alphabet, script.words, random)
    text = text if any(map(str.isalnum, text)) else next(filter(str.isalnum, pen.alphabet))
    if random.random() < 0.2 and len(text) > 3:  # Marks and gaps, across which a line goes on.
        index, marks = random.randrange(len(text)), random.choice((": ", ". :", " - ", "-  ", ". ", " / ", " : "))
        text = (text[:index] + "".join(mark for mark in marks if mark in f" {pen.alphabet}") + text[index:]).strip()
    return written(text, pen, script, len(text) > 2 and random.random() < 0.15, random)[0]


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
    if random.random() < 0.35:
        cv2.polylines(pixels, [outline], True, random.uniform(0, 255), random.randint(1, 4))
