"""A pretrained encoder's own tokens, which the `tokenizers` library makes."""

import json
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from slimheads.support.errors import UserError

MOST_PIECES, NO_PIECE = 128, -1
TOKENIZER_FILE = "tokenizer.json"


@dataclass(frozen=True)
class Pieces:
    name: str  # Of the encoder: english or multilingual
    length: int
    tokenizer: str = field(repr=False)  # The content of tokenizer.json.

    @property
    def count(self) -> int:
        return len(json.loads(self.tokenizer)["model"]["vocab"])

    def ids(self, text: str) -> np.ndarray:
        """int32 `[length]`. A text that is cut keeps its last piece, the mark of its end."""
        ids = list(_opened(self.tokenizer).encode(text.encode(errors="replace").decode()).ids)
        ids = ids[:-1][: self.length - 1] + ids[-1:]
        return np.array(ids + [NO_PIECE] * (self.length - len(ids)), np.int32)


@lru_cache(4)
def _opened(tokenizer: str) -> Any:
    try:
        from tokenizers import Tokenizer
    except ModuleNotFoundError as error:
        raise UserError(
            "A model with a sentence encoder needs one more package. Run 'pip install tokenizers'."
        ) from error
    return Tokenizer.from_str(tokenizer).compile()
