"""A text -> the ink of its line, with the gaps, marks and faults that real lines have."""

import math
import re
from random import Random

import cv2
import numpy as np

from slimheads.kinds.lines.generating import misprints, pens, scenery
from slimheads.kinds.lines.generating.pens import ROWS, TALL, TOP
from slimheads.kinds.lines.inputs import UNREADABLE


def written(text: str, pen: pens.Pen, script: pens.Script, spoils: bool, random: Random) -> tuple[np.ndarray, str]:
    """The ink, and what it spells: no spaces, and UNREADABLE for each run of what `spoils` made illegible."""
    if pen.is_display:
        text = re.sub("([.:])[.:]+", r"\1", text)  # These would lie on each other.
    if len(text) > 2 and random.random() < 0.12:  # A sign or a last digit behind a gap.
        index = random.choice((1, len(text) - 1, random.randrange(1, len(text))))
        text = text[:index] + " " * random.randint(1, 4) + text[index:]
    first = random.choice((0, len(text) - 1, *random.choices(range(len(text)), k=3))) if spoils else len(text)
    spoiled, space = range(first, first + random.choice((1, 1, 1, 1, 2, 3))), random.randint(12, 34)
    glyphs, spelled = [], ""
    for index, character in enumerate(text):
        if index in spoiled:
            glyphs.append(misprints.spoiled(pen.glyph(random.choice(wide_characters(pen))), pen, script, random))
            spelled += UNREADABLE
        elif character == " ":
            glyphs.append(scenery.raised_dot(random) if random.random() < 0.05 else np.zeros((ROWS, space), np.uint8))
        else:
            glyphs.append(pen.glyph(character))
            spelled += character
    if pen.small_ending and len(text) >= pen.small_ending + 3 and text[-pen.small_ending :].isdigit():
        fraction = random.uniform(0.42, 0.75)
        glyphs[-pen.small_ending :] = [_shrunk(glyph, fraction) for glyph in glyphs[-pen.small_ending :]]
    _fade(glyphs, text, random)
    if text.isdigit() and len(text) > 2 and random.random() < 0.2:
        ink = _on_wheels([pens.write([glyph], pen, random) for glyph in glyphs], random)
    else:
        ink = pens.write(glyphs, pen, random)
    return ink, re.sub(f"{UNREADABLE}+", UNREADABLE, spelled)


def wide_characters(pen: pens.Pen) -> str:
    """Characters of which half is not another whole one."""
    return "".join(filter(pen.alphabet.__contains__, "023568ABGKMRSW")) or pen.alphabet


def _shrunk(glyph: np.ndarray, fraction: float) -> np.ndarray:
    """On the same baseline."""
    small = cv2.resize(glyph, None, fx=fraction, fy=fraction, interpolation=cv2.INTER_AREA)
    return np.pad(small, ((round((TOP + TALL) * (1 - fraction)), ROWS), (0, 0)))[:ROWS]


def _fade(glyphs: list[np.ndarray], text: str, random: Random) -> None:
    if random.random() < 0.08:  # Faded characters, or ones in other colours.
        for index in random.choices(range(len(glyphs)), k=random.choice((1, 1, 2, len(glyphs)))):
            if glyphs[index].max() == 255 and text[index].isalnum():
                glyphs[index] = cv2.convertScaleAbs(glyphs[index], alpha=random.uniform(0.25, 0.8))
    if random.random() < 0.3:  # Points and dashes have little ink, and lose it first.
        for index in (index for index, character in enumerate(text) if character in ".,:-"):
            narrow = cv2.resize(glyphs[index], (math.ceil(glyphs[index].shape[1] * random.uniform(0.55, 1)), ROWS))
            glyphs[index] = cv2.convertScaleAbs(narrow, alpha=random.uniform(0.55, 1))


def _on_wheels(digits: list[np.ndarray], random: Random) -> np.ndarray:
    """As on a counter or in a form's boxes: walls between the digits, which lie at heights of their own."""
    width = max(digit.shape[1] for digit in digits) + random.randint(8, 24)
    wall = np.full((ROWS, random.randint(1, 12)), random.randint(60, 255), np.uint8)
    slip, has_lids, pieces = random.choice((0, 2, 7)), random.random() < 0.5, [wall]
    for digit in digits:
        wheel = np.zeros((ROWS, width), np.uint8)
        scenery.stamp(wheel, digit, (width - digit.shape[1]) // 2, random.randint(-slip, slip))
        wheel[:4] = wheel[-4:] = wall[0, 0] * has_lids
        pieces += [wheel, wall]
    if random.random() < 0.2:  # The decimals' wheel has other colours.
        pieces[-2] = 255 - pieces[-2]
    return np.hstack(pieces)
