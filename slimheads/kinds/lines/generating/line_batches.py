"""Generated lines as training takes them."""

from random import Random

import numpy as np

from slimheads.kinds.lines.generating.print_lines import draw_line
from slimheads.kinds.lines.inputs import UNREADABLE, label_rows


def draw_batch(
    count: int, size: tuple[int, int], classes: tuple[str, ...], alphabet: str, fonts: tuple[str, ...], random: Random
) -> tuple[np.ndarray, np.ndarray]:
    """uint8 `[count, *size, 1]` in the characters of `alphabet`, misprints among them, and labels among `classes`."""
    lines, texts = np.empty((count, *size, 1), np.uint8), []
    for line in lines:
        line[..., 0], text = draw_line(*size, alphabet, fonts, random, with_misprints=True)
        texts.append(text)
    return lines, label_rows(texts, (*classes, UNREADABLE))
