"""What a lens, a sensor and a loose crop do to a line. Generated and real lines both pass through here."""

from functools import cache
from random import Random

import cv2
import numpy as np


@cache
def _noise() -> np.ndarray:
    """Slicing this is faster than sampling new noise."""
    return np.random.default_rng(0).standard_normal((256, 2304), np.float32)


def grain(rows: int, columns: int, random: Random) -> np.ndarray:
    """Standard normal noise, to be read only."""
    noise = _noise()
    source = noise if rows <= len(noise) and columns <= noise.shape[1] else np.resize(noise, (rows, columns))
    top, left = random.randint(0, len(source) - rows), random.randint(0, source.shape[1] - columns)
    return source[top : top + rows, left : left + columns]


def blotches(shape: tuple[int, ...], high: float, wide: float, random: Random) -> np.ndarray:
    """Smooth noise whose features are about `high` by `wide` pixels."""
    coarse = grain(int(shape[0] / high) + 2, int(shape[1] / wide) + 2, random)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def bent(pixels: np.ndarray, reach: float, random: Random, arch: float = 0) -> np.ndarray:
    """Moves each part by about `reach` pixels, as on a crumpled label. `arch` lifts the middle and lowers the ends."""
    rows, columns = shape = pixels.shape[:2]
    xs = np.arange(columns, dtype=np.float32) + reach * blotches(shape, 20, 20, random)
    ys = np.arange(rows, dtype=np.float32)[:, None] + reach * blotches(shape, 16, 40, random)
    ys += np.float32(arch) * (1 - 2 * np.linspace(-1, 1, columns, dtype=np.float32) ** 2)
    return cv2.remap(pixels, xs, ys, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def degraded(pixels: np.ndarray, harshness: float, random: Random) -> np.ndarray:
    """float32 grey levels -> uint8, with uneven light, glare, blur and noise. `harshness` is about 1."""
    shape, spread = pixels.shape, float(cv2.meanStdDev(pixels)[1][0, 0])
    if random.random() < 0.6:
        pixels = pixels + blotches(shape, 40, random.uniform(20, 90), random) * (spread * random.uniform(0, 0.7))
    if random.random() < 0.2 * harshness:  # Glare or a shadow takes much of the contrast from a part.
        cover = blotches(shape, random.uniform(12, 40), random.uniform(25, 70), random) * random.uniform(1, 6) - 1
        veil = float(pixels.mean()) + spread * random.uniform(-3, 4)
        pixels = pixels + (veil - pixels) * cover.clip(0, 1) * random.uniform(0.3, 0.75)
    darkest, lightest = cv2.minMaxLoc(pixels)[:2]
    low, high = min(darkest + 0.5 * spread, 0), max(lightest - 0.5 * spread, 255)  # Clipping more would lose print.
    pixels, spread = (pixels - low) * (255 / (high - low)), spread * 255 / (high - low)
    blur = random.random()
    if blur < 0.35:
        pixels = cv2.GaussianBlur(pixels, (0, 0), 0.4 + random.random() * 1.2 * harshness)
    elif blur < 0.45:
        pixels = cv2.blur(pixels, [1 + round(random.random() * 4 * harshness) for _ in range(2)])
    fraction = 1 / (1 + random.random() * 1.5 * harshness) if blur > 0.65 else 1  # Of a crop with few pixels.
    small = cv2.resize(pixels, [max(1, round(side * fraction)) for side in shape[::-1]], interpolation=cv2.INTER_AREA)
    noise = spread * random.choice((0, 0.04, 0.1, 0.25)) * random.uniform(0, 1.3)
    small = (small + grain(len(small), small.shape[1], random) * noise).clip(0, 255).astype(np.uint8)
    if random.random() < 0.25:
        small = cv2.imdecode(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, random.randint(30, 90)])[1], 0)
    return cv2.resize(small, shape[::-1], interpolation=cv2.INTER_LINEAR)


def varied(line: np.ndarray, width: int, random: Random) -> np.ndarray:
    """Another picture of a real line, uint8 `[height, width]`. What is cut off is too little to lose a character."""
    rows, columns = line.shape
    side = min(rows, columns)
    spare = max(0, width / 1.3 - columns)  # A short line in a wide batch gets margins, and not all of the stretch.
    before = side * random.uniform(-0.03, 0.2) + spare * (fraction := random.random())
    after = side * random.uniform(-0.03, 0.2) + spare * (1 - fraction)
    top, foot = -rows * random.uniform(-0.07, 0.14), rows * (1 + random.uniform(-0.07, 0.14))
    lean, tilt = side * random.gauss(0, 0.07), side * random.gauss(0, 0.04)
    seen = [(lean - before, top + tilt), (columns + after + lean, top - tilt)]
    seen += [(columns + after - lean, foot - tilt), (-before - lean, foot + tilt)]
    corners = np.array([(0, 0), (width, 0), (width, rows), (0, rows)], np.float32)
    view = cv2.getPerspectiveTransform(np.array(seen, np.float32) + 0.015 * side * grain(4, 2, random), corners)
    # Repeating the edge would draw out a stroke that touches it into a dash.
    border = cv2.BORDER_REPLICATE if not spare and random.random() < 0.4 else cv2.BORDER_CONSTANT
    paper = float(np.median(line[:: rows - 1]))
    line = cv2.warpPerspective(line, view, (width, rows), borderMode=border, borderValue=paper)
    if random.random() < 0.4:
        line = bent(line, random.uniform(0.3, 1), random)
    if random.random() < 0.25:  # Bolder or finer strokes.
        changed = random.choice((cv2.erode, cv2.dilate))(line, np.ones((random.randint(1, 2), 2), np.uint8))
        line = cv2.addWeighted(line, 0.4, changed, 0.6, 0)
    pixels = 255 * (line.astype(np.float32) / 255) ** (2 ** random.uniform(-0.7, 0.7))
    return degraded(255 - pixels if random.random() < 0.1 else pixels, 0.5, random)
