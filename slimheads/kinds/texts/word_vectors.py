"""Word vectors in word2vec's text format."""

from pathlib import Path

import numpy as np

from slimheads.core.inputs.text_files import read_lines
from slimheads.core.watcher import Watcher
from slimheads.kinds.texts.inputs import TextSpec
from slimheads.kinds.texts.tokens import PRESPLIT_PATTERN, RESERVED, tokenise
from slimheads.support.errors import UserError


def vector_width(path: Path) -> int:
    with path.open("rb") as file:
        fields = file.readline(2**20).split()
    if len(fields) < 2:
        raise UserError(f"{path} is not in word2vec text format: a token and its numbers on each line.")
    return int(fields[1]) if len(fields) == 2 and fields[1].isdigit() else len(fields) - 1


def read_word_vectors(path: Path, spec: TextSpec, start: np.ndarray, watcher: Watcher) -> np.ndarray:
    found: dict[int, np.ndarray] = {}
    width = start.shape[1]
    for number, line in enumerate(read_lines(path, "utf-8", "Save it in word2vec's text format, as UTF-8."), 1):
        token, *numbers = line.rstrip().rsplit(" ", width)
        if not numbers or (number == 1 and len(numbers) == 1 < width):  # A blank line, or the count and the width.
            continue
        # Normalised as the texts are. Of `The` and `the`, the first and so the commoner one counts.
        index = spec.ids.get(" ".join(tokenise(token, PRESPLIT_PATTERN)))
        try:
            if len(numbers) != width:
                raise ValueError
            if index is not None and index not in found:
                found[index] = np.array(numbers, np.float32)
        except ValueError:
            raise UserError(f"{path}, line {number}: expected a token and {width} numbers.") from None
    if not found:
        raise UserError(f"{path} has none of the training texts' tokens. Check its language, and `keep_words`.")
    watcher.note(f"{path} has vectors for {len(found):,} of {len(start) - len(RESERVED):,} tokens.")
    table = start.copy()
    table[list(found)] = list(found.values())
    return table
