"""Print that must not be passed over: blots, smears, strange characters and lines that lie the wrong way."""

from random import Random

import cv2
import numpy as np

from slimheads.kinds.lines.augment import blotches
from slimheads.kinds.lines.generating import pens, scenery
from slimheads.kinds.lines.generating.pens import ROWS, TALL, TOP

_STRANGERS = "ΓΔΘΛΞΠΣΦΨΩδζλξπσφψωБДЖИЙЛЦЧШЩЪЫЭЮЯджилфцчшыюя©®™½¼¾¶‰†¿«»¬÷≠≤≥√∞→←★♥●■▲"
# By OpenCV's flip code: the characters that look like themselves or like another one afterwards.
_SAME_FLIPPED = {
    -1: "0689HINOSXZMWlosxzbdpqnu-+=/\\|%#$*:()[]{}<>~Øø,'_",
    0: "0138BCDEHIKOXMWclxobdpq-+=/\\|*:()[]{}<>,'_",
    1: "08AHIMOTUVWXYilmnouvwxbdpq-+=/\\|*:.!'\"^_#()[]{}<>°±ÄÖÜ",
}


def spoiled(glyph: np.ndarray, pen: pens.Pen, script: pens.Script, random: Random) -> np.ndarray:
    """What stands in a character's place: it is wiped, blotted, half missing or printed over, or it is no character."""
    kind, glyph = random.randrange(11), np.pad(glyph, ((0, 0), (1, max(1, 22 - glyph.shape[1]))))
    if kind < 3:
        return wiped(pen.finish(glyph), random)
    if kind < 6:
        return np.maximum(glyph, _blot(glyph.shape[1], random))
    if kind == 6:
        glyph[slice(0, TOP + TALL // 2 + 3) if random.random() < 0.5 else slice(TOP + TALL // 2 - 3, None)] = 0
        return glyph
    if kind == 7:
        others = "".join(filter(pen.alphabet.__contains__, "47AKMNVWXYZ#%"))
        if pen.is_display or not others:
            return np.maximum(glyph, _strokes(glyph.shape[1], 4, random))
        scenery.stamp(glyph, pen.glyph(random.choice(others)), random.randint(-3, 6), random.randint(-2, 2))
        return glyph
    if kind == 8:
        return _strokes(random.randint(34, 46), random.randint(4, 9), random)
    font = random.choice(script.fonts)
    strangers = [one for one in pens.writable(font, _STRANGERS) if one not in script.alphabet]
    return pens.font_glyph(font, random.choice(strangers)) if strangers else scenery.emblem(random)


def wiped(ink: np.ndarray, random: Random) -> np.ndarray:
    size = random.randint(18, 50), random.randint(6, 32)
    blurred = cv2.blur(cv2.blur(ink, size, borderType=cv2.BORDER_CONSTANT), (random.randint(1, 20),) * 2)
    if random.random() < 0.4:  # A wiper leaves straight edges.
        blurred[: random.randint(0, TOP)] = blurred[ROWS - random.randint(1, TOP) :] = 0
    return cv2.convertScaleAbs(blurred, alpha=random.triangular(40, 230, 70) / max(int(blurred.max()), 1))


def ruined(ink: np.ndarray, random: Random) -> np.ndarray:
    """A whole line: wiped, struck out, printed twice, or with only its upper or its lower half."""
    kind, middle, ink = random.randrange(8), TOP + TALL // 2, ink.copy()
    if kind < 4:
        return wiped(ink, random)
    if kind == 4:
        ends = [(x, middle + random.randint(-8, 8)) for x in (0, ink.shape[1])]
        return cv2.line(ink, ends[0], ends[1], 255, random.randint(9, 40))
    if kind == 5:
        scenery.stamp(ink, ink.copy(), random.randint(9, 20), random.randint(-12, 12))
        return ink
    ink[slice(0, middle + 2) if random.random() < 0.5 else slice(middle - 2, None)] = 0
    return ink


def flip_code(text: str, is_display: bool, random: Random) -> int | None:
    """A way to turn or mirror the text, unless that leaves it legible."""
    code = -1 if is_display else random.choice((-1, -1, -1, 0, 1))
    return code if set(text) - set(_SAME_FLIPPED[code] + "125" * is_display) else None


def _blot(width: int, random: Random) -> np.ndarray:
    ink, middle = np.zeros((ROWS, width), np.uint8), (width // 2, TOP + TALL // 2 + random.randint(-4, 4))
    across, down = round(width * random.uniform(0.4, 0.65)), round(TALL * random.uniform(0.36, 0.75))
    shade = random.choice((255, 255, random.randint(170, 255)))
    if random.random() < 0.25:
        return cv2.rectangle(ink, (0, middle[1] - down), (width, middle[1] + down), shade, cv2.FILLED)
    cv2.ellipse(ink, middle, (across, down), random.gauss(0, 12), 0, 360, shade, cv2.FILLED)
    edge = cv2.blur(ink, (9, 9)) + random.choice((0, 25, 50)) * blotches(ink.shape, 6, 6, random)
    return np.where(edge > shade / 2, shade, 0).astype(np.uint8)


def _strokes(width: int, count: int, random: Random) -> np.ndarray:
    """Like a character of another script, or a scribble."""
    ink, thickness = np.zeros((ROWS, width), np.uint8), random.randint(2, 5)
    for _ in range(count):
        (x, end_x), (y, end_y) = random.choices(range(2, width - 2), k=2), random.choices(range(TALL + 6), k=2)
        start, end = random.choice((((2, y), (width - 3, y)), ((x, 0), (x, TALL)), ((x, y), (end_x, end_y))))
        cv2.line(ink[TOP - 3 :], start, end, 255, thickness)
    return ink
