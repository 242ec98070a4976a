"""Printed characters for training the reader: drawn in lines, then cut out by the reader's own means."""

import itertools
import string
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import captcha.image
import numpy as np

from slimheads.core.watcher import SILENT, Watcher
from slimheads.data import generated
from slimheads.data.synthesis import print_lines
from slimheads.data.synthesis.fonts import check_glyphs
from slimheads.inference.reading import cuts, harvest
from slimheads.inference.reading.lines import Line
from slimheads.inference.reading.strips import cut_strip
from slimheads.support.parallel import chunked, map_on_cores

ALPHABET = string.digits + string.ascii_uppercase + ":.-/"


def usable_fonts(fonts: tuple[str, ...], alphabet: str) -> tuple[str, ...]:
    """With none given, those that come with the dependencies, so that every machine draws the same."""
    chosen = fonts or tuple(captcha.image.DEFAULT_FONTS)
    check_glyphs(chosen, alphabet)
    return chosen if fonts or not alphabet.isascii() else (*chosen, "")


def generate(
    folder: Path, count: int, seed: int, alphabet: str, fonts: tuple[str, ...] = (), watcher: Watcher = SILENT
) -> None:
    """Fills `folder` with a folder a class, and `_none`, in place of an earlier run's images."""
    work = partial(_draw_chunk, seed, alphabet, usable_fonts(fonts, alphabet))
    with (
        generated.replacing(folder, {"style": "print", "alphabet": alphabet}) as (stage, ledger),
        watcher.progress("Drawing", count) as advance,
    ):
        for crops in map_on_cores(work, chunked(itertools.count(), 25), workers=None if count > 5000 else 1):
            numbered = zip(range(len(ledger), count), crops, strict=False)
            names = ((f"{generated.folder_name(label)}/image{number}.png", png) for number, (label, png) in numbered)
            ledger += generated.save(stage, names)
            advance(len(ledger))
            if len(ledger) == count:
                break


def _draw_chunk(seed: int, alphabet: str, fonts: tuple[str, ...], numbers: list[int]) -> list[tuple[str, bytes]]:
    crops = (crop for number in numbers for crop in _crops(alphabet, fonts, np.random.default_rng([seed, number])))
    return [(label, harvest.encode(pixels)) for label, pixels in crops]


def _crops(alphabet: str, fonts: tuple[str, ...], rng: np.random.Generator) -> Iterator[harvest.Crop]:
    text = "".join(character + " " * (rng.random() < 0.15) for character in rng.choice(list(alphabet), 12))
    drawn = print_lines.clutter(rng) if rng.random() < 0.1 else print_lines.draw_line(text.strip(), fonts, rng)
    pixels, middle = drawn.pixels, drawn.pixels.shape[0] / 2
    # A little off, as a fitted line is.
    height, angle = print_lines.TALL * rng.uniform(0.96, 1.1), rng.normal(0, 0.003)
    line = Line((drawn.left + drawn.right) / 2, middle, drawn.right - drawn.left, height, angle, is_dark=True)
    strip = cut_strip(pixels, line)
    truths = [
        (label, tuple(np.rint(strip.columns(np.array([[left, middle], [right, middle]]))).astype(int).tolist()))
        for label, left, right in drawn.spans
    ]
    guesses = cuts.propose(strip)
    yield from harvest.harvest(strip, guesses, truths, 1, rng)
    if not truths:
        yield from harvest.none_crops(strip, guesses, 10, rng)
    elif rng.random() < 0.3:  # Lines that the reader will try and must reject: the gaps as print, or a wrong band.
        astray = replace(line, y=middle + height * rng.choice([-0.45, 0.45]))
        strip = cut_strip(pixels, replace(line, is_dark=False) if rng.random() < 0.6 else astray)
        yield from harvest.none_crops(strip, cuts.propose(strip), 6, rng)
