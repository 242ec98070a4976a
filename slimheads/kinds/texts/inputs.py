"""Short texts as a model's input."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import numpy as np

from slimheads.core.inputs.spec import Features, InputSpec
from slimheads.kinds.texts.tokens import CHARACTER_PATTERN, MAX_VOCABULARY, PAD, RESERVED, UNKNOWN, tokenise
from slimheads.support.errors import UserError

MOST_PIECES, NO_PIECE = 128, -1
TOKENIZER_FILE = "tokenizer.json"


@dataclass(frozen=True)
class Pieces:
    """A pretrained encoder's own tokens, which the `tokenizers` library makes."""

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


@dataclass(frozen=True)
class TextSpec(InputSpec):
    length: int
    token_pattern: str
    vocabulary: tuple[str, ...] = field(repr=False)  # Starts with the padding and the unknown token.
    encoder: Pieces | None = None  # An encoder's ids, which follow the tokens' in the same row.

    kind: ClassVar = "text"
    tensor: ClassVar = "token_ids"
    dtype: ClassVar = np.int32
    rule: ClassVar = {
        "token_rule": "NFKC, lower case, all matches of token_pattern; ids are places in vocabulary, 1 if absent; "
        "pad with 0 to length. With `encoder`, the ids from tokenizer.json follow, padded with -1 to their own length"
    }
    preparation: ClassVar = ("token_pattern", "vocabulary")
    sample_name: ClassVar = "sample_input.txt"
    comes_in_files: ClassVar = False

    @cached_property
    def ids(self) -> dict[str, int]:
        return {token: number for number, token in enumerate(self.vocabulary)}

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.length + (self.encoder.length if self.encoder else 0),)

    @property
    def training_shape(self) -> tuple[None]:
        return (None,)

    @property
    def relative_cost(self) -> float:
        return max(1, self.length / (500 if self.token_pattern == CHARACTER_PATTERN else 100))

    @property
    def batch_size(self) -> int:
        return int(np.clip(2**11 // self.length, 4, 128))

    @property
    def content_key(self) -> str:
        return "text/raw"

    def enumerate(self, inputs: Any) -> Iterator[tuple[str, Any]]:
        is_many = hasattr(inputs, "__iter__") and not isinstance(inputs, str)
        for index, item in enumerate(inputs if is_many else [inputs]):
            if not isinstance(item, str):
                raise UserError(f"The model classifies texts, but input {index} is a {type(item).__name__}.")
            yield item, item

    def prepare(self, source: str) -> np.ndarray:
        """The first tokens' ids, then padding."""
        tokens = tokenise(source, self.token_pattern)[: self.length]
        ids = np.full(self.length, PAD, np.int32)
        ids[: len(tokens)] = [self.ids.get(token, UNKNOWN) for token in tokens]
        return np.concatenate([ids, self.encoder.ids(source)]) if self.encoder else ids

    def shown(self, source: str) -> str:
        return source

    def companions(self) -> dict[str, bytes]:
        return {TOKENIZER_FILE: self.encoder.tokenizer.encode()} if self.encoder else {}

    def convert(self, inputs: np.ndarray, texts: Sequence[str] | None) -> np.ndarray:
        return np.stack([self.prepare(text) for text in texts or ()])

    def to_features(self, content: str) -> Features:
        return {"text/raw": [content.encode(errors="replace")], "text/token_ids": self.prepare(content).tolist()}

    def from_features(self, stored: Sequence[bytes]) -> tuple[np.ndarray, list[str]]:
        texts = [text.decode() for text in stored]
        return np.stack([self.prepare(text) for text in texts]), texts

    def sample(self) -> tuple[bytes, str]:
        # Known tokens in capitals, then letters that NFKC changes, CJK and punctuation.
        commonest = self.vocabulary[len(RESERVED) : len(RESERVED) + 4]
        text = " ".join([*(token.upper() for token in sorted(commonest)), "Ｓample样本, 12!"])
        return f"{text}\n".encode(), text

    def extended_by(self, newer: "TextSpec") -> "TextSpec":
        # Known tokens keep their ids, on which the embedding and the hashes of pairs rest.
        vocabulary = tuple(dict.fromkeys(self.vocabulary + newer.vocabulary))
        return replace(self, vocabulary=vocabulary[:MAX_VOCABULARY])

    def lengths(self, inputs: np.ndarray) -> np.ndarray:
        return (inputs[:, self.length :] != NO_PIECE).sum(axis=1)

    def trim(self, inputs: np.ndarray) -> np.ndarray:
        """Drops the padding that all of the texts share, but for one column, which marks their ends."""
        return inputs[:, : np.count_nonzero(inputs.any(axis=0)) + 1]


INPUT = TextSpec
