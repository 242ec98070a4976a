"""Pictures of nothing, which teach the router's "none" outcome: blanks, noise, and specks without a character."""

from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter

_ENOUGH = 0.1  # The fraction of a class that must look like junk for it to count.


def kinds_to_teach(images: np.ndarray, classes: np.ndarray) -> list[str]:
    """The kinds of junk that no real class resembles. `classes` holds each image's class number, or -1."""
    grey = images.mean(axis=3, dtype=np.float32)
    centred = grey - grey.mean(axis=(1, 2), keepdims=True)
    deviation = centred.std(axis=(1, 2))
    unit = centred / (deviation[:, None, None] + 1e-3)
    across, down = (unit[:, :, 1:] * unit[:, :, :-1]).mean((1, 2)), (unit[:, 1:] * unit[:, :-1]).mean((1, 2))
    # Flat or grainy: a spread that is small, or that neighbouring pixels do not share.
    shared = np.maximum(across, down).clip(0)
    empty = (deviation * np.sqrt(shared) < 5) | (shared < 0.4)
    kinds = list(_PAINTERS)
    for number in np.unique(classes[classes >= 0]):
        members = classes == number
        if empty[members].mean() >= _ENOUGH:
            return []
        # A character's pictures agree on where the ink is. Where a class's do not, specks may be what it shows.
        count = members.sum()
        agreement = (np.square(unit[members].mean(0)).mean() * count - 1) / max(count - 1, 1)
        if count >= 8 and agreement < 0.04:
            kinds = ["blank", "noise"]
    return kinds


def draw_junk(kinds: list[str], like: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` images of the shape of those in `like`, mostly in their colours."""
    _, height, width, channels = like.shape
    # Specks are the hardest to tell from a character, so they get most of the room.
    turns = kinds + ["specks"] * 2 * ("specks" in kinds)
    junk = np.empty((count, height, width, channels), np.uint8)
    for index in range(count):
        paper, ink = _paper_and_ink(like[rng.integers(len(like))])
        if rng.random() < 0.25:
            paper, ink = rng.uniform(0, 255, (2, channels if rng.random() < 0.5 else 1))
        canvas = np.broadcast_to(paper, junk.shape[1:])
        junk[index] = _as_captured(_PAINTERS[turns[index % len(turns)]](canvas, ink, rng), rng)
    return junk


def _blank(paper: np.ndarray, ink: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    if rng.random() < 0.3:
        return np.full(paper.shape, rng.choice([0, 128, 255, int(rng.integers(256))]))
    shading = cv2.resize(rng.normal(0, rng.choice([0, 3, 12]), (2, 2)), paper.shape[1::-1])
    return paper + shading[..., None] + rng.normal(0, rng.choice([0, 1, 4]), paper.shape)


def _noise(paper: np.ndarray, ink: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shape = (*paper.shape[:2], rng.choice([1, paper.shape[2]]))
    kind = rng.integers(4)
    if kind == 0:
        noise = rng.uniform(0, 256, shape)
    elif kind == 1:
        noise = np.where(rng.random(shape) < rng.uniform(0.03, 0.5), ink, paper)
    else:
        noise = (paper if kind == 2 else 128) + rng.normal(0, rng.uniform(5, 70), shape)
    return np.broadcast_to(noise, paper.shape)


def _specks(paper: np.ndarray, ink: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    height, width, _ = paper.shape
    mask = Image.new("L", (width, height))
    pen, unit = ImageDraw.Draw(mask), max(1, min(height, width) // 28)
    is_round, size = rng.random() < 0.4, unit * rng.choice([1, 2, 3, 3, 3])
    for x, y in rng.integers(0, (width + 1, height + 1), (rng.integers(4, 42), 2)).tolist():
        if is_round:
            pen.ellipse((x, y, x + size, y + size), fill=255)
        else:
            pen.line((x, y, x - unit, y - unit), fill=255, width=int(size))
    if rng.random() < 0.7:  # A hair or a scratch.
        left, right = np.sort(rng.uniform(0, (width / 4, width)))
        top, bottom = np.sort(rng.uniform(0.2 * height, 0.8 * height, 2))
        pen.arc((left, top, right, bottom), rng.uniform(0, 20), rng.uniform(160, 200), fill=255, width=unit)
    cover = np.asarray(mask.filter(ImageFilter.SMOOTH) if rng.random() < 0.7 else mask)[..., None] / 255
    return paper + (ink - paper) * cover * rng.uniform(0.8, 1.1)


def _as_captured(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Half go through JPEG, or the network would learn that junk is whatever lacks its artefacts."""
    pixels = pixels.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.5:
        return pixels
    content = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(75, 99))])[1]
    return cv2.imdecode(content, cv2.IMREAD_UNCHANGED).reshape(pixels.shape)


_PAINTERS: dict[str, Callable[[np.ndarray, np.ndarray, np.random.Generator], np.ndarray]] = {
    "blank": _blank,
    "noise": _noise,
    "specks": _specks,
}


def _paper_and_ink(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pixels = picture.reshape(-1, picture.shape[2]).astype(np.float32)
    paper = np.median(pixels, axis=0)
    return paper, pixels[np.abs(pixels - paper).sum(1).argmax()]
