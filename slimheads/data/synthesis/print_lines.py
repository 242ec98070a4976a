"""Drawing one line of print as a camera would see it, with the place of every character."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import cast

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from slimheads.data.synthesis import dot_font

TALL = 56  # A capital's height on the canvas.
_ROWS, _TOP = 2 * TALL, TALL // 2

Pen = Callable[[str], np.ndarray]  # A character -> its ink from 0 to 255, the canvas's height and its own width.


@dataclass(frozen=True)
class DrawnLine:
    pixels: np.ndarray  # Dark on light; the line runs along the middle, TALL high.
    spans: list[tuple[str, int, int]]  # Each whole character with its first and last column. Smeared ones are absent.
    left: int
    right: int


def draw_line(text: str, fonts: Sequence[str], rng: np.random.Generator, smears: float = 0.04) -> DrawnLine:
    """`fonts` are files; the empty name stands for Pillow's own font. A space leaves a gap."""
    font = str(rng.choice(fonts))
    kind = rng.choice(["font", "dots", "strokes"], p=[0.42, 0.46, 0.12])
    pen = _font_pen(font, rng) if kind == "font" else _grid_pen(font, kind == "strokes", rng)
    gap = rng.choice([-0.03, 0.04, 0.1, 0.16, 0.24, 0.35]) * TALL
    cell = pen("0" if dot_font.shapes(text.strip()[0]) else text.strip()[0]).shape[1] * (rng.random() < 0.6)
    canvas = np.zeros((_ROWS, (2 * len(text) + 6) * TALL), np.uint8)
    spans, cursor = [], 2 * TALL
    for character in text:
        glyph = np.zeros((_ROWS, TALL // 2), np.uint8) if character == " " else pen(character)
        room = max(cell, glyph.shape[1])  # Equal cells, as most printers use.
        left = cursor + (room - glyph.shape[1]) // 2
        if character != " " and rng.random() < smears:
            glyph = _smeared(glyph, rng)
        elif character != " ":
            spans.append((character, left, left + glyph.shape[1]))
        place = canvas[:, left : left + glyph.shape[1]]
        np.maximum(place, np.roll(glyph, round(rng.normal(0, 0.8)), axis=0), out=place)
        cursor += max(4, round(room + gap + rng.normal(0, 0.7)))
    canvas = canvas[:, : cursor + 2 * TALL]
    _add_surroundings(canvas, cursor, rng)
    return DrawnLine(photograph(canvas, rng), spans, 2 * TALL, cursor)


def photograph(ink: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ink from 0 to 255 -> a grey picture, with uneven ink and light, streaks, blur and noise."""

    def blotches(*grid: int | np.integer) -> np.ndarray:
        return cv2.resize(
            rng.normal(0, 1, np.array(grid)).astype(np.float32), ink.shape[::-1], interpolation=cv2.INTER_CUBIC
        )

    across = ink.shape[1] // TALL + 2
    cover = cv2.GaussianBlur(ink.astype(np.float32) / 255, (0, 0), rng.uniform(0.5, 2))
    cover *= (1 + rng.choice([0, 0.08, 0.2]) * blotches(8, 4 * across)).clip(0.2, 1.1)
    paper = 1 + rng.uniform(0, 0.06) * blotches(2, across)
    if rng.random() < 0.35:
        paper -= rng.uniform(0.03, 0.18) * blotches(rng.integers(2, 9), rng.integers(1, 7) * across).clip(0)
    pixels = rng.uniform(150, 250) * paper * (1 - rng.uniform(0.5, 0.95) * cover)
    noise = rng.standard_normal(ink.shape, np.float32) * rng.choice([1, 4, 10])
    return (pixels + noise).clip(0, 255).astype(np.uint8)


def clutter(rng: np.random.Generator) -> DrawnLine:
    """A stretch with no print: stains, scratches, screws and edges."""
    canvas = np.zeros((_ROWS, 10 * TALL), np.uint8)
    if rng.random() < 0.5:
        field = rng.normal(0, 1, (rng.integers(2, 14), rng.integers(12, 70))).astype(np.float32)
        field = cv2.resize(field, canvas.shape[::-1], interpolation=cv2.INTER_CUBIC)
        canvas = ((field - rng.uniform(0, 1)) * rng.choice([80, 200, 600])).clip(0, 255).astype(np.uint8)
    else:
        for x in rng.integers(0, canvas.shape[1], 12):
            _add_object(canvas, int(x), rng)
    return DrawnLine(photograph(canvas, rng), [], TALL, 9 * TALL)


@cache
def _glyph(font: str, character: str) -> np.ndarray:
    def opened(size: float) -> ImageFont.FreeTypeFont:
        return ImageFont.truetype(font, size) if font else cast(ImageFont.FreeTypeFont, ImageFont.load_default(size))

    capital = -opened(100).getbbox("H" if character < "\u2e80" else character, anchor="ls")[1]
    picture = Image.new("L", (3 * TALL, _ROWS))
    ImageDraw.Draw(picture).text((TALL, _TOP + TALL), character, 255, opened(100 * TALL / capital), anchor="ls")
    return np.asarray(picture)


def _trimmed(glyph: np.ndarray) -> np.ndarray:
    columns = np.flatnonzero(glyph.max(axis=0) > glyph.max() // 3)
    return glyph[:, columns[0] : columns[-1] + 1] if len(columns) else glyph[:, :2]


def _font_pen(font: str, rng: np.random.Generator) -> Pen:
    stretch, spread = rng.uniform(0.55, 1.25), int(rng.choice([-1, 0, 0, 1, 2, 3]))
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * abs(spread) + 1,) * 2)

    def pen(character: str) -> np.ndarray:
        glyph = cv2.resize(_glyph(font, character), None, fx=stretch, fy=1, interpolation=cv2.INTER_AREA)
        glyph = _trimmed((cv2.dilate if spread > 0 else cv2.erode)(glyph, kernel)).copy()
        if rng.random() < 0.08:  # A dead nozzle or a scratch breaks the character.
            row, column = _TOP + rng.integers(TALL), rng.integers(glyph.shape[1])
            glyph[(slice(row, row + 3),) if rng.random() < 0.5 else (slice(None), slice(column, column + 2))] = 0
        return glyph

    return pen


def _grid_pen(font: str, joins_dots: bool, rng: np.random.Generator) -> Pen:
    radius = rng.uniform(0.27, 0.66) * TALL / 7
    aspect, oval = rng.uniform(0.55, 1.0) if joins_dots else rng.uniform(0.75, 1.55), rng.uniform(0.9, 1.4)
    wobble, missing = (0, 0) if joins_dots else (rng.uniform(0, 0.9), rng.choice([0, 0, 0.02, 0.04]))
    # A moving product leans each column, and drops that fly together bend it.
    bend, sag = rng.normal(0, 0.9, 7) * (not joins_dots), rng.normal(0, 0.3) * (not joins_dots)
    from_font = not joins_dots and rng.random() < 0.12

    def pen(character: str) -> np.ndarray:
        if (shapes := dot_font.shapes(character)) and not from_font:
            rows, columns = np.nonzero(shapes[rng.integers(len(shapes))])
            pitch, size = (TALL - 2 * radius) / 6, radius
            points = np.column_stack(
                [columns * pitch * aspect + bend[rows] * 0.6, rows * pitch + radius + _TOP + sag * columns]
            )
        else:
            pitch, size = TALL / 11, radius * 7 / 11
            small = cv2.resize(_glyph(font, character), None, fx=1 / pitch, fy=1 / pitch, interpolation=cv2.INTER_AREA)
            rows, columns = np.nonzero(small > 0.45 * small.max())
            points = (np.column_stack([columns - columns.min(), rows]) + 0.5) * pitch
        points = (points + rng.normal(0, wobble, points.shape) + (10, 0)) * 16
        glyph, spots = np.zeros((_ROWS, 3 * TALL), np.uint8), [tuple(point) for point in points.astype(int).tolist()]
        for one, spot in enumerate(spots):
            if len(spots) < 8 or rng.random() >= missing:
                axes = round(16 * size * (1 if joins_dots else oval)), round(16 * size)
                cv2.ellipse(glyph, spot, axes, 0, 0, 360, 255, cv2.FILLED, cv2.LINE_AA, 4)
            for other in range(one) if joins_dots else ():
                if max(abs(rows[one] - rows[other]), abs(columns[one] - columns[other])) == 1:
                    cv2.line(glyph, spot, spots[other], 255, max(1, round(2 * size)), cv2.LINE_AA, 4)
        return _trimmed(glyph)

    return pen


def _smeared(glyph: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Wiped, blotted or half missing: a character that must not pass."""
    kind = rng.integers(4)
    if kind == 0:
        return (cv2.GaussianBlur(glyph, (0, 0), rng.uniform(7, 14)) * rng.uniform(1, 2.5)).clip(0, 255).astype(np.uint8)
    if kind == 1:
        wiped = cv2.blur(glyph, (rng.integers(26, 50), rng.integers(1, 20)))
        return (wiped * rng.uniform(1, 2)).clip(0, 255).astype(np.uint8)
    glyph = glyph.copy()
    if kind == 2:
        middle = glyph.shape[1] // 2, _TOP + round(TALL * rng.uniform(0.35, 0.65))
        axes = round(glyph.shape[1] * rng.uniform(0.45, 0.7)), round(TALL * rng.uniform(0.3, 0.55))
        return cv2.ellipse(glyph, middle, axes, 0, 0, 360, int(rng.integers(150, 256)), cv2.FILLED)
    cut = round(TALL * rng.uniform(0.4, 0.55))
    glyph[slice(0, _TOP + cut) if rng.random() < 0.5 else slice(_TOP + TALL - cut, None)] = 0
    return glyph


def _add_surroundings(canvas: np.ndarray, end: int, rng: np.random.Generator) -> None:
    """Neighbouring lines, rules, specks, and objects beside the text."""
    own = canvas.copy()
    for side in (-1, 1):
        offset = side * round(TALL * rng.uniform(1.08, 1.4))
        if rng.random() < 0.4:
            move = np.array([[1, 0, rng.integers(-TALL, TALL)], [0, 1, offset]], float)
            np.maximum(canvas, cv2.warpAffine(own, move, own.shape[::-1]), out=canvas)
        elif rng.random() < 0.15:
            row = _ROWS // 2 + offset - side * TALL // 2
            canvas[row : row + side * rng.integers(2, 12) : side] = rng.integers(100, 256)
        if rng.random() < 0.5:
            _add_object(canvas, round((2 * TALL if side < 0 else end) + side * TALL * rng.uniform(0.7, 1.4)), rng)
    for _ in range(rng.choice([0, 0, 10, 40])):
        spot = int(rng.integers(canvas.shape[1])), int(rng.integers(_ROWS))
        cv2.circle(canvas, spot, int(rng.integers(0, 2)), int(rng.integers(100, 256)), cv2.FILLED)


def _add_object(canvas: np.ndarray, x: int, rng: np.random.Generator) -> None:
    kind, shade, thickness = rng.integers(5), int(rng.integers(110, 256)), int(rng.integers(2, 10))
    y, radius = round(TALL * rng.uniform(0.7, 1.3)), round(TALL * rng.uniform(0.18, 0.5))
    if kind < 2:  # A border, which runs on past the line, at least one way.
        top, bottom = [(0, _ROWS), (0, _ROWS), (0, y), (y, _ROWS)][rng.integers(4)]
        cv2.line(canvas, (x, top), (x + int(rng.integers(-8, 9)), bottom), shade, thickness, cv2.LINE_AA)
    elif kind == 2:  # A screw.
        cv2.circle(canvas, (x, y), radius, shade, cv2.FILLED, cv2.LINE_AA)
        slot = (radius * rng.uniform(-0.8, 0.8, 2)).astype(int)
        cv2.line(canvas, ((x, y) - slot).tolist(), ((x, y) + slot).tolist(), shade // 3, 3, cv2.LINE_AA)
    elif kind == 3:  # A logo.
        cv2.fillPoly(canvas, [((x, y) + rng.uniform(-1, 1, (7, 2)) * (radius, TALL * 0.6)).astype(np.int32)], shade)
    else:  # Smaller print.
        for row in (y - 8, y + 16):
            word = "".join(rng.choice(list("abcdeghkmnrs2358AEMR"), 2))
            cv2.putText(canvas, word, (x - 14, row), cv2.FONT_HERSHEY_SIMPLEX, 0.7, shade, 2, cv2.LINE_AA)
