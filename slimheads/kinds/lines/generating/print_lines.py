"""Generating lines of print as a camera would see them: one, a batch, or a folder."""

import string
from functools import lru_cache, partial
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
from slimheads.kinds.lines.generating import misprints, pens, scenery
from slimheads.kinds.lines.generating.backgrounds import background
from slimheads.kinds.lines.generating.line_texts import make_text
from slimheads.kinds.lines.generating.pens import Script
from slimheads.kinds.lines.generating.scenery import Box
from slimheads.kinds.lines.generating.writing import wide_characters, written
from slimheads.kinds.lines.inputs import UNREADABLE, label_rows
from slimheads.kinds.pictures.generating.fonts import check_glyphs, drawing_fonts, font_files
from slimheads.support.errors import UserError

_LEAST_PITCH = 10  # Pixels a character. Two equal ones need three of the reader's steps between them.
ALPHABET = string.digits + string.ascii_uppercase + ":.-/"
_HEIGHT = 32
_BACKGROUNDS = 500  # Drawing one takes longer than the rest of a line, so each is used many times.
# How often each fault comes. Only "character" leaves the rest of the line to be read.
_FAULTS = {"": 75, "character": 12, "flipped": 4.5, "second row": 3.5, "ruined": 2, "cut": 2, "tiny": 0.5, "empty": 2.5}


def draw_line(
    height: int, width: int, script: Script, random: Random, with_misprints: bool = False
) -> tuple[np.ndarray, str]:
    """uint8 `[height, width]`, and its text without spaces.

    `with_misprints` adds what a reader must not pass, spelled with UNREADABLE, and pictures with no text.
    """
    [fault] = random.choices(list(_FAULTS), list(_FAULTS.values())) if with_misprints else [""]
    canvas = np.zeros((height, width), np.uint8)
    if fault == "empty":
        scenery.clutter(canvas, script, random)
        return _photograph(canvas, _ground(canvas.shape, None, random), 1, random), ""
    pen, (tall, margins) = pens.choose_pen(script, random), _layout(height, fault, random)
    room = max(width - sum(margins), width / 3, 16)
    natural = max(pen.glyph(pen.alphabet[len(pen.alphabet) // 8]).shape[1] + pen.gap, 0.55 * pens.TALL) / pens.TALL
    stretch = 2 ** (random.triangular(-1.2, 1.8, 0) if pen.is_display else random.triangular(-1.1, 1.1, -0.1))
    count = int(np.clip(round(room / max(natural * tall * stretch, _LEAST_PITCH)), 1, MOST_CHARACTERS - 2))
    text = make_text(count, pen.alphabet, script.words, random)
    ink, text = written(text, pen, script, fault == "character", random)

    length = round(min(room, 1.3 * max(stretch, 1) * ink.shape[1] * tall / pens.TALL))
    left = round((width - length) * (margins[0] + 1) / (sum(margins) + 2))
    line = _placed(Box(left, 0, length, tall), ink, height, fault, random)
    if fault == "cut":
        ink, line, text = _cut_off(ink, line, text, pen, width, random)
    scenery.stamp_line(canvas, misprints.ruined(ink, random) if fault == "ruined" else ink, line)
    if fault == "second row":
        _add_row(canvas, line, pen, script, random)
    elif random.random() < 0.6:
        scenery.surround(canvas, line, script, random)
    if pen.is_display and random.random() < 0.4:
        scenery.add_bezel(canvas, line, random)
    layers = _askew(cv2.merge([canvas, _ground(canvas.shape, line, random)]), line, random)
    flip = misprints.flip_code(text, pen.is_display, random) if fault == "flipped" else None
    canvas, ground = cv2.split(layers if flip is None else cv2.flip(layers, flip))
    # Blur that large print survives would wipe out small or narrow print.
    harshness = min(tall / 21, length / len(text) / 14, 1.4) ** 2 * random.uniform(0.3, 1)
    is_lost = flip is not None or fault in ("second row", "ruined", "tiny")
    return _photograph(canvas, ground, harshness, random), UNREADABLE if is_lost else text


def draw_batch(
    count: int, size: tuple[int, int], columns: tuple[str, ...], script: Script, random: Random
) -> tuple[np.ndarray, np.ndarray]:
    """uint8 `[count, *size, 1]`, misprints among them, and their labels among `columns`."""
    lines, texts = np.empty((count, *size, 1), np.uint8), []
    for line in lines:
        line[..., 0], text = draw_line(*size, script, random, with_misprints=True)
        texts.append(text)
    return lines, label_rows(texts, columns)


def generate(folder: Path, options: GenerateOptions, watcher: Watcher = SILENT) -> None:
    """Fills `folder` with `image<N>_<text>.png`, in place of an earlier run's images."""
    if options.length:
        raise UserError("`length` is for captchas. Lines of print come in all lengths, so leave it out.")
    alphabet, given = options.alphabet or ALPHABET, font_files(options.fonts)
    check_glyphs(given or drawing_fonts(())[:1], alphabet)
    origin = {"style": "print", "lines": True, "alphabet": alphabet, "fonts": list(given)}
    script = Script(alphabet, drawing_fonts(given))
    generated.fill(folder, origin, options.count, partial(_file, options.seed, script), watcher)


def _file(seed: int, script: Script, number: int) -> tuple[str, bytes]:
    random = Random(f"{seed}/{number}")
    pixels, text = draw_line(_HEIGHT, 8 * random.randint(6, 36), script, random)
    return generated.line_name(f"image{number}", text), encode_png(pixels[..., None])


def _layout(height: int, fault: str, random: Random) -> tuple[int, list[float]]:
    """The capitals' height and the two margins: as the finder cuts a line out, as a tight crop, or as a loose one."""
    style = random.random()
    if fault in ("second row", "tiny"):
        tall = random.uniform(0.25, 0.44) * height if fault == "second row" else random.uniform(5, 8)
    elif height > _HEIGHT:  # A taller picture holds more surroundings, not larger print.
        tall = random.triangular(16, 0.4 * height + 20, 23)
    elif style < 0.4:
        tall = random.gauss(21, 2.2)
        return round(tall), [tall * random.uniform(1, 2.9) for _ in range(2)]
    else:
        tall = random.triangular(17, 34, 27) if style < 0.8 else random.uniform(12, 22)
    return round(tall), [random.choice((0.1, 0.2, 0.4, 0.6, 1, 3)) * random.random() * tall for _ in range(2)]


def _placed(line: Box, ink: np.ndarray, height: int, fault: str, random: Random) -> Box:
    """At a height that leaves the ink in the picture, accents and all, or nearly so."""
    _, first, _, rows = cv2.boundingRect(ink)
    first, last = min(first, pens.TOP + pens.TALL // 3), max(first + rows, pens.TOP + pens.TALL)
    zoom = min(line.height / pens.TALL, 1.08 * height / (last - first))
    slack = height - (last - first) * zoom
    fraction = random.choice((0.1, 0.9)) if fault == "second row" else random.betavariate(4, 4)
    top = slack * fraction + (pens.TOP - first) * zoom + (random.random() < 0.1) * random.uniform(-5, 5) * zoom
    return line._replace(top=round(top), height=round(zoom * pens.TALL))


def _cut_off(
    ink: np.ndarray, line: Box, text: str, pen: pens.Pen, width: int, random: Random
) -> tuple[np.ndarray, Box, str]:
    """With a further character, of which the picture's edge leaves only a part."""
    glyph = pens.write([pen.glyph(random.choice(wide_characters(pen)))], pen, random)
    part, gap = round(glyph.shape[1] * random.uniform(0.3, 0.6)), np.zeros((pens.ROWS, max(pen.gap, 0) + 4), np.uint8)
    if random.random() < 0.5:
        return np.hstack([glyph[:, -part:], gap, ink]), line._replace(left=0), UNREADABLE + text
    return np.hstack([ink, gap, glyph[:, :part]]), line._replace(left=width - line.width), text + UNREADABLE


def _add_row(canvas: np.ndarray, line: Box, pen: pens.Pen, script: Script, random: Random) -> None:
    """Print of the same size above or below the line: whole, short, ruined or upside down."""
    text = make_text(random.choice((1, 2, 5, 9)), wide_characters(pen), script.words, random)
    ink = written(text, pen, script, False, random)[0]
    ink = random.choice((ink, ink, ink // random.randint(2, 5), ink[::-1, ::-1], misprints.ruined(ink, random)))
    length = min(round(ink.shape[1] * line.height / pens.TALL), canvas.shape[1])
    spare = max(len(canvas) - 2.1 * line.height, 0) * random.random() * 0.3
    top = len(canvas) - line.height - spare if line.top < len(canvas) / 2 - line.height / 2 else spare
    left = random.choice((min(line.left, canvas.shape[1] - length), random.randint(0, canvas.shape[1] - length)))
    scenery.stamp_line(canvas, ink, Box(left, round(top), length, line.height))


@lru_cache(_BACKGROUNDS)
def _background(number: int) -> np.ndarray:
    return background(72, 320, Random(number)).astype(np.uint8)


def _ground(shape: tuple[int, ...], line: Box | None, random: Random) -> np.ndarray:
    """What lies under the ink, about 128: nothing, a faint picture, or other things around a label or a display."""
    ground, kind = np.full(shape, 128, np.uint8), random.random()
    if kind < 0.62:
        return ground
    scene = _background(random.randrange(_BACKGROUNDS))[random.randrange(30) :, random.randrange(160) :]
    scene = cv2.resize(scene[: shape[0], : shape[1]], shape[::-1])
    if line is None:
        return scene
    if kind < 0.78:
        mean, spread = (float(value[0, 0]) for value in cv2.meanStdDev(scene))
        gain = random.uniform(2, 10) / (spread + 6)
        return cv2.addWeighted(scene, gain, scene, 0, 128 - gain * mean)
    left, top, right, foot = (line.height * random.choice((0.3, 0.6, 1.5, 4)) * random.uniform(0.4, 1) for _ in "ltrf")
    corner, far = (line.left - left, line.top - top), (line.left + line.width + right, line.top + line.height + foot)
    return cv2.rectangle(scene.copy(), np.rint(corner).astype(int), np.rint(far).astype(int), 128, cv2.FILLED)


def _askew(layers: np.ndarray, line: Box, random: Random) -> np.ndarray:
    """Tilted, leaning, in perspective and bent, as far as the line stays in the picture."""
    left, right, top, foot = line.left, line.left + line.width, line.top, line.top + line.height
    corners = np.array([(left, top), (right, top), (right, foot), (left, foot)], np.float32)
    free = max(min(top, len(layers) - foot), 0) + 0.08 * line.height
    rise = np.clip(random.gauss(0, random.choice((0.005, 0.03, 0.12))) * line.width / 2, -free, free)
    lean = random.gauss(0, random.choice((0.01, 0.04, 0.14))) * line.height
    moves = np.array([(lean, rise), (lean, -rise), (-lean, -rise), (-lean, rise)], np.float32)
    moves += grain(4, 2, random) * (min(line.height, line.width / 2) * random.choice((0.005, 0.02, 0.05)))
    moves[:, 0] *= min(left, layers.shape[1] - right, 4) / 8 + 0.5  # Little may leave a tight crop.
    view = cv2.getPerspectiveTransform(corners, corners + moves)
    layers = cv2.warpPerspective(layers, view, layers.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    if random.random() < 0.3:
        return bent(
            layers,
            random.uniform(0.3, 1) * line.height / 24,
            random,
            random.uniform(-1, 1) * min(free - abs(rise), line.height / 4),
        )
    return layers


def _photograph(canvas: np.ndarray, ground: np.ndarray, harshness: float, random: Random) -> np.ndarray:
    """Ink from 0 to 255 -> a grey picture of it: printed, embossed, or with a shadow or an outline."""
    ink, shape = canvas.astype(np.float32) / max(int(canvas.max()), 100), canvas.shape
    if random.random() < 0.35:  # Uneven or worn.
        size = random.choice((1.5, 3, 8))
        ink *= (1 + random.uniform(0.1, 0.35) * blotches(shape, size, size, random)).clip(0.1, 1)
    for _ in range(random.choice((0, 0, 0, 0, 0, 1, 3))):  # Dead nozzles, or a thermal head's dead dots.
        ink[(random.randrange(shape[0]),) if random.random() < 0.4 else (..., random.randrange(shape[1]))] *= 0.2
    if random.random() < 0.15 * harshness:  # Raised or stamped, and lit from one side.
        relief, turn = cv2.GaussianBlur(ink, (0, 0), random.uniform(0.5, 1)), random.uniform(0, 2 * np.pi)
        across, down = (cv2.Sobel(relief, -1, *order, ksize=1) for order in ((1, 0), (0, 1)))
        lit = across * float(np.cos(turn)) + down * float(np.sin(turn))
        ink = random.choice((0, 0.3, 1, 1)) * ink + 0.7 * lit + random.uniform(0, 0.4) * cv2.magnitude(across, down)
    elif random.random() < 0.12:  # A scanner's hard threshold.
        grainy = ink + 0.1 * grain(shape[0], shape[1], random) * (ink > 0.05)
        ink = ((grainy - random.uniform(0.25, 0.45)) * 4 + 0.5).clip(0, 1)
    elif random.random() < 0.12:
        outline = cv2.dilate(ink, np.ones((random.choice((1, 3, 3)),) * 2, np.uint8))
        behind = np.roll(outline, (random.randint(-1, 2), random.randint(-2, 2)), (0, 1))
        ink += (behind - ink).clip(0) * random.uniform(-0.9, 0.5)
    ink += (ground.astype(np.float32) - 128) * (1 - ink.clip(0, 1)) * random.uniform(0.006, 0.014)
    if random.random() < 0.25:  # Brushed metal, cardboard or cloth.
        high, wide = random.choices((1, 2, 5, 20), k=2)
        ink += random.uniform(0.02, 0.12) * blotches(shape, high, wide, random)
    contrast = random.uniform(16, 70) if random.random() < 0.25 else random.uniform(70, 250)
    overflow = 0.1 * contrast - 14  # Faint print would be lost in pure white or black.
    pixels = random.uniform(contrast - overflow, 255 + overflow) - contrast * ink
    return degraded(255 - pixels if random.random() < 0.27 else pixels, harshness, random)
