"""Generating lines of print as a camera would see them: one, a batch, or a folder."""

import string
from functools import partial
from pathlib import Path
from random import Random

import cv2
import numpy as np

from slimheads.core.inputs.image_files import encode_png
from slimheads.core.settings import MOST_CHARACTERS
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data import generated
from slimheads.data.options import GenerateOptions
from slimheads.kinds.lines.augment import bent, blotches, degraded, grain
from slimheads.kinds.lines.generating import line_texts, pens, scenery
from slimheads.kinds.lines.generating.scenery import Box
from slimheads.kinds.lines.inputs import UNREADABLE, label_rows
from slimheads.kinds.pictures.generating.fonts import check_glyphs, drawing_fonts, font_files
from slimheads.support.errors import UserError

_LEAST_PITCH = 8  # Pixels a character. Two equal ones need three of the reader's steps between them.
_SAME_UPSIDE_DOWN = set("0125689HINOSXZMWlosxzbdpqnu-+=/\\|%#$*:()[]{}<>~")  # Or like another character.
ALPHABET = string.digits + string.ascii_uppercase + ":.-/"
_HEIGHT = 32


def draw_line(
    height: int, width: int, alphabet: str, fonts: tuple[str, ...], random: Random, with_misprints: bool = False
) -> tuple[np.ndarray, str]:
    """uint8 `[height, width]`, and its text without spaces.

    `with_misprints` adds what a reader must not pass: smeared characters, lines that are upside down and pairs of
    lines, all spelled with UNREADABLE, and pictures with no text.
    """
    canvas, fault = np.zeros((height, width), np.uint8), random.random() if with_misprints else 1
    if fault < 0.03:
        scenery.clutter(canvas, fonts, random)
        return _photograph(canvas, 1, random), ""
    is_pair = fault < 0.05
    tall = round(height * random.uniform(0.3, 0.44)) if is_pair else _capital_height(height, random)
    margins = [random.choice((0.1, 0.2, 0.2, 0.5, 0.5, 1.5)) * random.random() * tall for _ in range(2)]
    room = max(width - sum(margins), width / 2)

    pen = pens.choose_pen(alphabet, fonts, random)
    natural = max(pen.glyph(pen.alphabet[len(pen.alphabet) // 4]).shape[1] + pen.gap, 0.55 * pens.TALL) / pens.TALL
    pitch = max(natural * tall * 2 ** random.triangular(-1.1, 1.1, -0.2), _LEAST_PITCH + 1)
    text = line_texts.make_text(int(np.clip(round(room / pitch), 1, MOST_CHARACTERS)), pen.alphabet, random)
    ink, text = _written(text, pen, 0.05 <= fault < 0.09, random)

    length = round(min(room, 2.2 * ink.shape[1] * tall / pens.TALL))
    slack = height - tall * (2.2 if is_pair else 1)
    top = slack * random.betavariate(2, 2) + (random.random() < 0.12) * random.uniform(-0.25, 0.25) * tall
    line = Box(round((width - length) * (margins[0] + 1) / (sum(margins) + 2)), round(top), length, tall)
    scenery.stamp_line(canvas, ink, line)
    if is_pair:
        other = _written(line_texts.make_text(len(text), pen.alphabet, random), pen, False, random)[0]
        scenery.stamp_line(canvas, other, line._replace(top=line.top + round(1.25 * line.height)))
    elif random.random() < 0.75:
        scenery.surround(canvas, line, fonts, random)
    canvas = _askew(canvas, line, random)
    is_turned = 0.09 <= fault < 0.125 and len(set(text) - _SAME_UPSIDE_DOWN) >= len(text) / 4
    if is_turned:
        canvas = cv2.rotate(canvas, cv2.ROTATE_180)
    # Blur that large print survives would wipe out small or narrow print.
    harshness = min(tall / 24, length / len(text) / 13, 1.3)
    return _photograph(canvas, harshness, random), UNREADABLE * len(text) if is_pair or is_turned else text


def draw_batch(
    count: int, size: tuple[int, int], classes: tuple[str, ...], alphabet: str, fonts: tuple[str, ...], random: Random
) -> tuple[np.ndarray, np.ndarray]:
    """uint8 `[count, *size, 1]` in the characters of `alphabet`, misprints among them, and labels among `classes`."""
    lines, texts = np.empty((count, *size, 1), np.uint8), []
    for line in lines:
        line[..., 0], text = draw_line(*size, alphabet, fonts, random, with_misprints=True)
        texts.append(text)
    return lines, label_rows(texts, (*classes, UNREADABLE))


def generate(folder: Path, options: GenerateOptions, watcher: Watcher = SILENT) -> None:
    """Fills `folder` with `image<N>_<text>.png`, in place of an earlier run's images."""
    if options.length:
        raise UserError("`length` is for captchas. Lines of print come in all lengths, so leave it out.")
    alphabet, given = options.alphabet or ALPHABET, font_files(options.fonts)
    check_glyphs(given or drawing_fonts(())[:1], alphabet)
    origin = {"style": "print", "lines": True, "alphabet": alphabet, "fonts": list(given)}
    generated.fill(folder, origin, options.count, partial(_file, options.seed, alphabet, drawing_fonts(given)), watcher)


def _file(seed: int, alphabet: str, fonts: tuple[str, ...], number: int) -> tuple[str, bytes]:
    random = Random(f"{seed}/{number}")
    pixels, text = draw_line(_HEIGHT, 8 * random.randint(4, 32), alphabet, fonts, random)
    return generated.line_name(f"image{number}", text), encode_png(pixels[..., None])


def _capital_height(height: int, random: Random) -> int:
    """A taller picture holds more surroundings, not larger print."""
    return round(random.triangular(13, 34, 26) if height <= 32 else random.triangular(16, 0.4 * height + 20, 23))


def _written(text: str, pen: pens.Pen, has_smear: bool, random: Random) -> tuple[np.ndarray, str]:
    glyphs, spelled = [], ""
    smeared = random.randrange(len(text)) if has_smear else None
    for index, character in enumerate(text):
        if character == " ":
            space = np.zeros((pens.ROWS, random.randint(12, 30)), np.uint8)
            glyphs.append(scenery.emblem(random) if random.random() < 0.2 else space)
        elif index == smeared and character.isalnum():
            glyphs.append(_smeared(pen.finish(np.pad(pen.glyph(character), ((0, 0), (2, 2)))), random))
            spelled += UNREADABLE
        else:
            glyphs.append(pen.glyph(character))
            spelled += character
    if pen.small_ending and len(text) >= pen.small_ending + 3 and text[-pen.small_ending - 1 :].isdigit():
        fraction = random.uniform(0.5, 0.75)
        glyphs[-pen.small_ending :] = [_shrunk(glyph, fraction) for glyph in glyphs[-pen.small_ending :]]
    return pens.write(glyphs, pen, random), spelled


def _shrunk(glyph: np.ndarray, fraction: float) -> np.ndarray:
    """On the same baseline."""
    small = cv2.resize(glyph, None, fx=fraction, fy=fraction, interpolation=cv2.INTER_AREA)
    above = round((pens.TOP + pens.TALL) * (1 - fraction))
    return np.pad(small, ((above, pens.ROWS), (0, 0)))[: pens.ROWS]


def _smeared(glyph: np.ndarray, random: Random) -> np.ndarray:
    """Wiped, blotted or half missing."""
    kind, glyph = random.randrange(4), glyph.copy()
    if kind < 2:
        return cv2.convertScaleAbs(cv2.blur(glyph, (random.randint(20, 40), random.randint(8, 22))), alpha=1 + kind / 2)
    if kind == 2:
        shade = random.randint(150, 255)
        glyph[pens.TOP - random.randint(-4, 8) : pens.TOP + pens.TALL + random.randint(-4, 8)] = shade
        return glyph
    middle = pens.TOP + pens.TALL // 2
    glyph[slice(0, middle + 3) if random.random() < 0.5 else slice(middle - 3, None)] = 0
    return glyph


def _askew(canvas: np.ndarray, line: Box, random: Random) -> np.ndarray:
    """Tilted, leaning and in perspective, as far as the line stays in the picture."""
    left, right, top, foot = line.left, line.left + line.width, line.top, line.top + line.height
    corners = np.array([(left, top), (right, top), (right, foot), (left, foot)], np.float32)
    free = max(min(top, len(canvas) - foot), 0) + 0.1 * line.height
    rise = np.clip(random.gauss(0, random.choice((0.005, 0.03, 0.06))) * line.width / 2, -free, free)
    lean = random.gauss(0, random.choice((0.01, 0.04, 0.11))) * line.height
    moves = np.array([(lean, rise), (lean, -rise), (-lean, -rise), (-lean, rise)], np.float32)
    moves += grain(4, 2, random) * (min(line.height, line.width / 2) * random.choice((0.005, 0.035)))
    view = cv2.getPerspectiveTransform(corners, corners + moves)
    canvas = cv2.warpPerspective(canvas, view, canvas.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return bent(canvas, random.uniform(0.3, 1) * line.height / 24, random) if random.random() < 0.3 else canvas


def _photograph(canvas: np.ndarray, harshness: float, random: Random) -> np.ndarray:
    """Ink from 0 to 255 -> a grey picture of it, printed or embossed."""
    ink, shape = canvas.astype(np.float32) / max(int(canvas.max()), 100), canvas.shape
    if random.random() < 0.35:  # Uneven or worn.
        size = random.choice((1.5, 3, 8))
        ink *= (1 + random.uniform(0.1, 0.35) * blotches(shape, size, size, random)).clip(0.1, 1)
    for _ in range(random.choice((0, 0, 0, 0, 0, 1, 3))):  # Dead nozzles, or a thermal head's dead dots.
        ink[(random.randrange(shape[0]),) if random.random() < 0.4 else (..., random.randrange(shape[1]))] *= 0.2
    if random.random() < 0.13:  # Raised or stamped, and lit from one side.
        relief, turn = cv2.GaussianBlur(ink, (0, 0), random.uniform(0.5, 1)), random.uniform(0, 2 * np.pi)
        across, down = (cv2.Sobel(relief, -1, *order, ksize=1) for order in ((1, 0), (0, 1)))
        lit = across * float(np.cos(turn)) + down * float(np.sin(turn))
        ink = random.choice((0, 0.3, 1, 1)) * ink + 0.7 * lit + random.uniform(0, 0.4) * cv2.magnitude(across, down)
    elif random.random() < 0.12:  # A scanner's hard threshold.
        grainy = ink + 0.1 * grain(shape[0], shape[1], random) * (ink > 0.05)
        ink = ((grainy - random.uniform(0.25, 0.45)) * 4 + 0.5).clip(0, 1)
    if random.random() < 0.25:  # Brushed metal, cardboard or cloth.
        high, wide = random.choices((1, 2, 5, 20), k=2)
        ink += random.uniform(0.02, 0.12) * blotches(shape, high, wide, random)
    contrast = random.uniform(25, 70) if random.random() < 0.25 else random.uniform(70, 250)
    pixels = random.uniform(contrast, 262) - contrast * ink
    return degraded(255 - pixels if random.random() < 0.27 else pixels, harshness, random)
