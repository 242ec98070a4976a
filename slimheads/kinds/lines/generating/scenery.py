"""What lies around a line and is not to be read: smaller print, rules, borders, screws, emblems and stains."""

from functools import cache
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from slimheads.kinds.lines.augment import blotches
from slimheads.kinds.lines.generating import pens
from slimheads.kinds.lines.generating.line_texts import make_text

_FILLERS = 1000


class Box(NamedTuple):
    """The box of a line's capitals."""

    left: int
    top: int
    width: int
    height: int


def stamp(canvas: np.ndarray, ink: np.ndarray, left: int, top: int) -> None:
    """Adds whatever part of `ink` falls on the canvas."""
    region = canvas[max(top, 0) : max(top + len(ink), 0), max(left, 0) : max(left + ink.shape[1], 0)]
    np.maximum(region, ink[max(-top, 0) :, max(-left, 0) :][: len(region), : region.shape[1]], out=region)


def scaled(ink: np.ndarray, width: float, tall: float) -> np.ndarray:
    """A pen's line, with capitals `tall` pixels high."""
    size = max(1, round(width)), max(1, round(tall * pens.ROWS / pens.TALL))
    return cv2.resize(ink, size, interpolation=cv2.INTER_AREA)


def stamp_line(canvas: np.ndarray, ink: np.ndarray, box: Box) -> None:
    top = box.top - round(box.height * pens.TOP / pens.TALL)
    stamp(canvas, scaled(ink, box.width, box.height), box.left, top)


def surround(canvas: np.ndarray, line: Box, script: pens.Script, random: Random) -> None:
    rows, columns = canvas.shape
    foot, right = line.top + line.height, line.left + line.width
    for is_above, room in ((True, line.top), (False, rows - foot)):
        kind, gap = random.random(), round(line.height * random.uniform(0.08, 0.3)) + 1
        if kind < (0.65 if room > 0.4 * line.height else 0.2):
            # Print of the same size counts as a second line unless most of it is cut off.
            is_cut_off = room - gap < 0.45 * line.height and random.random() < 0.6
            tall = round(line.height * (1 if is_cut_off else random.uniform(0.2, 0.52)))
            ink = _filler(script, random.randrange(_FILLERS))
            width = round(ink.shape[1] * tall / pens.TALL * random.uniform(0.7, 1.3))
            left = random.randint(-width // 3, max(columns - width // 2, 0))
            stamp_line(canvas, ink, Box(left, line.top - gap - tall if is_above else foot + gap, width, tall))
            gap += tall + 2
        if random.random() < 0.22:  # A rule, or the label's edge.
            near = line.top - gap if is_above else foot + gap
            far = near + (-1 if is_above else 1) * random.choice((0, 1, 2, 4, rows))
            cv2.rectangle(canvas, (-1, near), (columns, far), random.randint(90, 255), cv2.FILLED)
    for side, edge, room in ((-1, line.left, line.left), (1, right, columns - right)):
        if room > 0.6 * line.height and random.random() < 0.45:
            _add_object(canvas, edge, side, line, script, random)
    if random.random() < 0.25 and line.height < 0.76 * rows:  # A rim. Only running past the print tells it from a 1.
        left, right = (
            end + side * round(line.height * random.uniform(0.15, 1.6)) for side, end in ((-1, line.left), (1, right))
        )
        top, foot = (
            end + side * round(line.height * random.uniform(0.2, 0.9)) for side, end in ((-1, line.top), (1, foot))
        )
        cv2.rectangle(canvas, (left, top), (right, foot), random.randint(90, 255), random.choice((1, 1, 2)))
    if random.random() < 0.2:  # A picture behind the print.
        picture = blotches(canvas.shape, random.uniform(3, 16), random.uniform(3, 25), random)
        picture = ((picture - random.uniform(0, 1)) * random.choice((60, 400))).clip(0, random.uniform(30, 115))
        np.maximum(canvas, picture.astype(np.uint8), out=canvas)
    for _ in range(random.choice((0, 0, 0, 0, 1, 2))):  # Scratches, and strokes of a pen.
        ends = [(random.randint(-20, columns + 20), random.randint(-10, rows + 10)) for _ in range(2)]
        stamp(canvas, cv2.line(np.zeros_like(canvas), ends[0], ends[1], random.randint(50, 200), 1, cv2.LINE_AA), 0, 0)
    for _ in range(random.choice((0, 0, 0, 4, 15))):
        canvas[random.randrange(rows), random.randrange(columns)] = random.randint(100, 255)


def clutter(canvas: np.ndarray, script: pens.Script, random: Random) -> None:
    """A stretch with no print, or none large enough to read."""
    rows, columns = canvas.shape
    if random.random() < 0.25:
        tall, top = random.randint(2, 6), random.randrange(rows // 2)
        for row in range(random.randint(1, 4)):
            ink = _filler(script, random.randrange(_FILLERS))
            box = Box(columns // 6, top + row * (tall + 2), ink.shape[1] * tall // pens.TALL, tall)
            stamp_line(canvas, ink, box)
    elif random.random() < 0.6:
        field = blotches(canvas.shape, random.uniform(2, 24), random.uniform(2, 24), random)
        canvas[:] = ((field - random.uniform(-0.5, 1)) * random.choice((80, 200, 600))).clip(0, 255)
    for _ in range(random.choice((0, 1, 2, 4))):
        ends = [(random.randrange(columns), row) for row in (-1, rows)]
        cv2.line(canvas, ends[0], ends[1], 255, random.randint(1, 3), cv2.LINE_AA)


def raised_dot(random: Random) -> np.ndarray:
    """A screw's head, or the mark between a plate's groups, as a glyph."""
    middle = 10, pens.TOP + pens.TALL // 2
    return cv2.circle(np.zeros((pens.ROWS, 20), np.uint8), middle, random.randint(2, 7), 255, cv2.FILLED)


def emblem(random: Random) -> np.ndarray:
    """A seal or a logo, as a glyph."""
    width, kind = random.randint(20, 44), random.randint(1, 3)
    ink, middle = np.zeros((pens.ROWS, width), np.uint8), (width // 2, pens.TOP + pens.TALL // 2)
    reach = width / 2, pens.TALL * random.uniform(0.4, 0.6)
    if kind == 1:
        cv2.ellipse(ink, middle, (width // 2 - 1, round(reach[1])), 0, 0, 360, 255, cv2.FILLED)
    else:
        turns = np.sort([random.uniform(0, 2 * np.pi) for _ in range(10)])
        radii = np.array([[random.uniform(0.4, 1)] for _ in turns])
        cv2.fillPoly(ink, [(middle + np.stack([np.cos(turns), np.sin(turns)], 1) * radii * reach).astype(int)], 255)
    return (ink * (0.7 + random.uniform(0.1, 0.6) * blotches(ink.shape, 4, 4, random)).clip(0, 1)).astype(np.uint8)


def add_bezel(canvas: np.ndarray, line: Box, random: Random) -> None:
    """The rim of a display's window, which may all but touch a sign."""
    left, right = (round(line.height * random.choice((0.2, 0.6, 1.2)) * random.random()) + 1 for _ in "lr")
    top, foot = (round(line.height * random.uniform(0.2, 0.7)) for _ in "tf")
    bezel = np.zeros_like(canvas)
    for width in (random.choice((2, 5, 12, 400)), random.randint(1, 4), 0):
        corner = line.left - left - width, line.top - top - width
        far = line.left + line.width + right + width, line.top + line.height + foot + width
        cv2.rectangle(bezel, corner, far, random.randint(60, 255) if width else 0, cv2.FILLED)
    stamp(canvas, bezel, 0, 0)


def _add_object(canvas: np.ndarray, edge: int, side: int, line: Box, script: pens.Script, random: Random) -> None:
    """Beyond a line's end. A thing as large as a character keeps its distance, or it would be a blot."""
    x = edge + side * round(line.height * random.triangular(0.5, 1.2, 0.5))
    if random.random() < 0.4:
        is_large = random.random() < 0.4
        size = round(line.height * (random.uniform(0.5, 1.3) if is_large else random.uniform(0.2, 0.42)))
        x += side * round(1.3 * line.height) * is_large
        stamp_line(canvas, emblem(random), Box(x - size // 2, line.top + (line.height - size) // 2, size, size))
        return
    tall, width = round(line.height * random.uniform(0.25, 0.45)), round(line.height * random.uniform(0.4, 0.9))
    high, low = line.top, line.top + line.height - tall
    for top in random.choice(((high,), (low,), (high, low), (high, low))):
        ink = _filler(script, random.randrange(_FILLERS))[:, : round(width * pens.TALL / tall)]
        stamp_line(canvas, ink, Box(x - width // 2, top, width, tall))


@cache
def _filler(script: pens.Script, number: int) -> np.ndarray:
    random = Random(number)
    pen = pens.choose_pen(script, random)
    while pen.is_display and any(map(str.isalpha, script.alphabet)):  # A display's small digits are to be read.
        pen = pens.choose_pen(script, random)
    text = make_text(random.randint(4, 16), pen.alphabet, script.words, random)
    gap = np.zeros((pens.ROWS, pens.TALL // 2), np.uint8)
    return pens.write([gap if character == " " else pen.glyph(character) for character in text], pen, random)
