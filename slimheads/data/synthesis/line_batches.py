"""Drawn lines as training takes them."""

from random import Random

import numpy as np

from slimheads.core.settings import MOST_CHARACTERS
from slimheads.core.task import MISSING, UNREADABLE
from slimheads.data.synthesis.print_lines import draw_line


def draw_batch(
    count: int, size: tuple[int, int], classes: tuple[str, ...], alphabet: str, fonts: tuple[str, ...], random: Random
) -> tuple[np.ndarray, np.ndarray]:
    """uint8 `[count, *size, 1]` in the characters of `alphabet`, misprints among them, and labels among `classes`."""
    numbers = {character: number for number, character in enumerate((*classes, UNREADABLE))}
    lines, labels = np.empty((count, *size, 1), np.uint8), np.full((count, MOST_CHARACTERS), MISSING, np.int32)
    for row in range(count):
        lines[row, ..., 0], text = draw_line(*size, alphabet, fonts, random, with_misprints=True)
        labels[row, : len(text)] = [numbers[character] for character in text]
    return lines, labels
