"""Hashing a set's texts, and settling the vocabulary and length from its training part."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from slimheads.inputs.tokens import RESERVED, tokenise
from slimheads.packing.splits import digest
from slimheads.parallel import chunked, map_on_cores
from slimheads.task import TextSpec
from slimheads.watcher import Watcher

MAX_VOCABULARY = 50_000
SHORTEST, LONGEST = 8, 512
_CHUNK = 5000


def scan(texts: Sequence[str], pattern: str) -> tuple[np.ndarray, np.ndarray]:
    """Each text's digest and token count."""
    rows = [row for chunk in map_on_cores(partial(_scan_chunk, pattern), chunked(texts, _CHUNK)) for row in chunk]
    digests, lengths = np.array(rows, np.int64).reshape(-1, 2).T
    return digests, lengths


def choose_spec(
    texts: Sequence[str], lengths: np.ndarray, pattern: str, length: int | None, watcher: Watcher
) -> TextSpec:
    """`texts` and `lengths` are the training part's."""
    length = length or int(np.clip(np.ceil(np.quantile(lengths, 0.995)), SHORTEST, LONGEST))
    counts: Counter[str] = Counter()
    for chunk in map_on_cores(partial(_count_chunk, pattern, length), chunked(texts, _CHUNK)):
        counts.update(chunk)
    tokens = sorted(counts, key=lambda token: (-counts[token], token))[: MAX_VOCABULARY - len(RESERVED)]
    watcher.note(
        f"Input: {length} tokens, which cuts {np.mean(lengths > length):.1%} of the training texts (--max_length). "
        f"Vocabulary: {len(tokens):,} of their {len(counts):,} different tokens (the cap is {MAX_VOCABULARY:,})."
    )
    return TextSpec(length, pattern, (*RESERVED, *tokens))


def _scan_chunk(pattern: str, texts: list[str]) -> list[tuple[int, int]]:
    token_lists = (tokenise(text, pattern) for text in texts)
    return [(digest(" ".join(tokens).encode(errors="replace")), len(tokens)) for tokens in token_lists]


def _count_chunk(pattern: str, length: int, texts: list[str]) -> Counter[str]:
    return Counter(token for text in texts for token in tokenise(text, pattern)[:length])
