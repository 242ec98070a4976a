"""Ways of writing a line: in a font, as a thermal printer's pixels, in dots, and in seven segments."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from random import Random
from typing import cast

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from slimheads.kinds.lines.generating import dot_font

TALL = 42  # A capital's height on a pen's canvas,
TOP, ROWS = 14, 70  # the rows above it, and the canvas's.
_SEGMENTS = {
    "0": ["abcdef"], "1": ["bc"], "2": ["abged"], "3": ["abgcd"], "4": ["fgbc"], "5": ["afgcd"],
    "6": ["afgcde", "afgcde", "fgcde"], "7": ["abc", "abc", "fabc"], "8": ["abcdefg"],
    "9": ["abcdfg", "abcdfg", "abcfg"], "-": ["g"], ".": ["p"], ":": ["q"],
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Script:
    """What generated print is made of."""

    alphabet: str
    fonts: tuple[str, ...]  # Files; the empty name is Pillow's own font. Each folder is chosen equally often.
    words: tuple[str, ...] = ()  # Without any, words are made up.


@dataclass(frozen=True)
class Pen:
    alphabet: str  # What it can write.
    glyph: Callable[[str], np.ndarray]  # A character's ink from 0 to 255, ROWS high, with its side bearings.
    gap: int  # Added between characters.
    finish: Callable[[np.ndarray], np.ndarray] = lambda ink: ink  # Changes the whole line.
    small_ending: int = 0  # How many of a line's last characters are smaller, as a display's decimals may be.
    is_display: bool = False


def choose_pen(script: Script, random: Random) -> Pen:
    alphabet = script.alphabet
    displays = 0.12 if any(map(str.isalpha, alphabet)) else 0.5
    [make] = random.choices((_font_pen, _pixel_pen, _dot_pen, _segment_pen), (0.62, 0.1, 0.18, displays))
    family = random.choice(_families(script))
    # Half of a family's files are italic, and little print is.
    [font] = random.choices(family, [0.2 if re.search("(?i)ital|obli", font) else 1 for font in family])
    pen = make(alphabet, font, random)
    return pen if any(map(str.isalnum, pen.alphabet)) else _font_pen(alphabet, font, random)


def write(glyphs: list[np.ndarray], pen: Pen, random: Random) -> np.ndarray:
    """The glyphs in a row, cut to the columns that have ink."""
    ink = np.zeros((ROWS, sum(glyph.shape[1] + max(pen.gap, 0) + 2 for glyph in glyphs) + 16), np.uint8)
    cursor, wobble = 8, random.choice((0, 0, 0, 1, 2))
    for glyph in glyphs:
        width, drop = glyph.shape[1], random.randint(0, wobble)
        is_tucked = pen.is_display and width < pen.gap  # A display's point takes no place of its own.
        left = max(cursor - (pen.gap + width) // 2, 0) if is_tucked else cursor
        region = ink[drop:, left : left + width]
        np.maximum(region, glyph[: ROWS - drop], out=region)
        cursor += 0 if is_tucked else max(4, width + pen.gap + random.randint(-wobble, wobble))
    ink = pen.finish(ink)
    left, _, width, _ = cv2.boundingRect(ink)
    return ink[:, left : left + width] if width else ink


@cache
def _families(script: Script) -> list[list[str]]:
    by_folder: dict[Path, list[str]] = {}
    for font in script.fonts:
        by_folder.setdefault(Path(font).parent, []).append(font)
    return list(by_folder.values())


@cache
def _opened(font: str, model: str) -> ImageFont.FreeTypeFont:
    """At the size where `model` is TALL high."""

    def at(size: float) -> ImageFont.FreeTypeFont:
        # Unlike the other layout engine, this one makes up no letter from a plain one and a missing accent.
        return (
            ImageFont.truetype(font, size, layout_engine=ImageFont.Layout.BASIC)
            if font
            else cast(ImageFont.FreeTypeFont, ImageFont.load_default(size))
        )

    return at(100 * TALL / max(40, -at(100).getbbox(model, anchor="ls")[1]))


@lru_cache(200_000)
def font_glyph(font: str, character: str) -> np.ndarray:
    opened = _opened(font, "H" if character < "\u2e80" else "\u56fd")
    left, _, right, _ = opened.getbbox(character, anchor="ls")
    left, right = min(left, 0), max(right, opened.getlength(character), 2)
    picture = Image.new("L", (round(right - left), ROWS))
    ImageDraw.Draw(picture).text((-left, TOP + TALL), character, 255, opened, anchor="ls")
    return np.asarray(picture)


@cache
def writable(font: str, alphabet: str) -> str:
    """The characters that the font has. A small letter does not count if it looks like a capital of the alphabet."""
    missing = font_glyph(font, "\U0010ffff").tobytes()  # No font maps it.
    has_small = all(cv2.boundingRect(font_glyph(font, one))[3] < 0.9 * TALL for one in "ex")
    twins = set() if has_small else {one.lower() for one in alphabet if one.isupper()}
    glyphs = {one: font_glyph(font, one) for one in alphabet if one not in twins}
    # Some fonts draw a letter without its accent, or one box for all that they lack.
    shapes = Counter(glyph.tobytes() for glyph in glyphs.values())
    kept = (one for one, glyph in glyphs.items() if one.isascii() or shapes[glyph.tobytes()] == 1)
    return "".join(one for one in kept if glyphs[one].any() and glyphs[one].tobytes() != missing)


def _stroke_width(font: str) -> float:
    return float(font_glyph(font, "H")[TOP + TALL // 4].sum()) / 255 / 2


def _disc(width: int, height: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (max(width, 1), max(height, 1)))


def _font_pen(alphabet: str, font: str, random: Random) -> Pen:
    stroke = _stroke_width(font)
    change = round(np.clip(stroke + random.choice((-2, -1, 0, 0, 0, 0, 1, 2, 3, 4)), 2.5, max(stroke, 10)) - stroke)
    is_outlined = stroke > 5 and random.random() < 0.04

    def finish(ink: np.ndarray) -> np.ndarray:
        if is_outlined:
            return cv2.morphologyEx(ink, cv2.MORPH_GRADIENT, _disc(3, 3))
        # Thinning only sideways keeps the hairlines.
        return cv2.dilate(ink, _disc(change + 1, change + 1)) if change >= 0 else cv2.erode(ink, _disc(1 - change, 1))

    gap = max(change, 0) + random.choice((-4, -2, -1, 0, 0, 0, 0, 0, 1, 2, 4, 7, 12, 20))
    return Pen(writable(font, alphabet), lambda character: font_glyph(font, character), gap, finish)


def _pixel_pen(alphabet: str, font: str, random: Random) -> Pen:
    """A font on a coarse grid, as squares or as dots."""
    pitch = random.choice((2, 3, 3, 4)) if max(alphabet) < "\u2e80" else 2
    thickening, in_dots = max(1, round(pitch + 1.5 - _stroke_width(font))), pitch > 2 and random.random() < 0.4
    level = random.uniform(90, 130)

    def finish(ink: np.ndarray) -> np.ndarray:
        size = max(1, ink.shape[1] // pitch), ROWS // pitch
        ink = cv2.dilate(ink, _disc(thickening, thickening))[: size[1] * pitch, : size[0] * pitch]
        cells = cv2.threshold(cv2.resize(ink, size, interpolation=cv2.INTER_AREA), level, 255, cv2.THRESH_BINARY)[1]
        ink = cv2.resize(cells, None, fx=pitch, fy=pitch, interpolation=cv2.INTER_NEAREST)
        if in_dots:
            ink[::pitch], ink[:, ::pitch] = 0, 0
        return np.pad(ink, ((0, ROWS - len(ink)), (0, 0)))

    return Pen(writable(font, alphabet), lambda character: font_glyph(font, character), random.randint(1, 6), finish)


def _dot_pen(alphabet: str, font: str, random: Random) -> Pen:
    """Inkjet and pin marking on 5 by 7 dots, or a display whose square dots touch."""
    rng, is_solid = np.random.default_rng(random.getrandbits(32)), random.random() < 0.3
    across, size = random.uniform(4.5, 8.5), random.randint(3, 8)
    wobble, missing = (0, 0) if is_solid else (random.uniform(0, 0.7), random.choice((0, 0, 0.02, 0.04)))
    bend = rng.normal(0, wobble, 7)  # Drops that fly together bend a column.
    dot = np.ones((7, round(across + random.uniform(0, 2))), np.uint8) if is_solid else _disc(size + 1, size)
    is_proportional, variant = random.random() < 0.3, random.getrandbits(16)

    def glyph(character: str) -> np.ndarray:
        shapes = dot_font.shapes(character)
        rows, columns = np.nonzero(shapes[variant * ord(character) // 7 % len(shapes)])
        columns = columns - columns.min() * is_proportional
        ink = np.zeros((ROWS, round((columns.max() if is_proportional else 4) * across) + 11), np.uint8)
        points = np.stack([TOP + 3 + 6 * rows, 5 + columns * across + bend[rows]])
        kept = (rng.random(len(rows)) >= missing) | (len(rows) < 8)
        ys, xs = np.rint(points + rng.normal(0, wobble, points.shape)).astype(int)[:, kept]
        ink[ys, xs.clip(0, ink.shape[1] - 1)] = 255
        return ink

    gap = round(across * random.uniform(1.5, 3)) - 11
    return Pen(dot_font.within(alphabet), glyph, gap, lambda ink: cv2.dilate(ink, dot))


def _segment_pen(alphabet: str, font: str, random: Random) -> Pen:
    width, half, notch = random.randint(15, 28), random.uniform(1.0, 3.4), random.uniform(0, 1.8)
    unlit, variant = random.choice((0, 0, 0, random.randint(10, 45))), random.randrange(3)
    left, right, top, middle, foot = 1 + half, width - half, TOP + half, TOP + TALL / 2, TOP + TALL - half
    ends = {
        "a": (left, top, right, top), "g": (left, middle, right, middle), "d": (left, foot, right, foot),
        "f": (left, top, left, middle), "e": (left, middle, left, foot),
        "b": (right, top, right, middle), "c": (right, middle, right, foot),
    }  # fmt: skip
    outlines = {}
    for name, (x, y, end_x, end_y) in ends.items():
        length = end_x - x + end_y - y
        along = (notch, notch + half, length - notch - half, length - notch, length - notch - half, notch + half)
        aside = (0, -half, -half, 0, half, half)
        offsets = zip(along, aside, strict=True) if y == end_y else zip(aside, along, strict=True)
        outlines[name] = np.array([(16 * (x + dx), 16 * (y + dy)) for dx, dy in offsets], np.int32)

    def glyph(character: str) -> np.ndarray:
        lit = _SEGMENTS[character][variant % len(_SEGMENTS[character])]
        ink = np.zeros((ROWS, round(2 * half + 1) if lit in "pq" else width + 2), np.uint8)
        for row in {"p": (foot,), "q": (middle - 9, middle + 9)}.get(lit, ()):
            ink[round(row - half) : round(row + half + 1)] = 255
        for name, outline in outlines.items() if lit not in "pq" else ():
            if name in lit or unlit:
                cv2.fillConvexPoly(ink, outline, 255 if name in lit else unlit, cv2.LINE_8, 4)
        return cv2.resize(ink, None, fx=sign_width, fy=1) if character == "-" else ink

    lean, sign_width = random.choice((0, 0.1, 0.15, 0.2)), random.uniform(0.5, 1.1)
    slant = np.array([[1, -lean, lean * ROWS / 2], [0, 1, 0]])
    alphabet = "".join(one for one in _SEGMENTS if one in alphabet)
    gap, small_ending = random.randint(1, 11), random.choice((0, 0, 0, 1, 1, 2))
    return Pen(alphabet, glyph, gap, lambda ink: cv2.warpAffine(ink, slant, ink.shape[::-1]), small_ending, True)
