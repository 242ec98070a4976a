"""Packing texts: hashing them, and settling the vocabulary and the length from the training split."""

import os
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar, cast

import numpy as np

from slimheads.core.inputs.folders import is_image_name
from slimheads.core.inputs.spec import InputSpec
from slimheads.core.options import Options
from slimheads.core.watcher import Watcher
from slimheads.data.packing import groups, splits
from slimheads.data.packing.content import Content
from slimheads.data.sources.examples import Listing
from slimheads.kinds.classes import tags
from slimheads.kinds.classes.packing import ClassPacking
from slimheads.kinds.texts.inputs import TextSpec
from slimheads.kinds.texts.options import TextPackOptions, TextSource
from slimheads.kinds.texts.sources import read_text_table, read_texts
from slimheads.kinds.texts.tokens import MAX_VOCABULARY, MIXED_PATTERN, PRESPLIT_PATTERN, RESERVED, tokenise
from slimheads.support.parallel import chunked, map_in_chunks, map_on_cores

SHORTEST, LONGEST = 8, 512
_CHUNK = 5000


class TextPacking(ClassPacking):
    source: TextSource
    options: TextPackOptions
    accepts: ClassVar[tuple[type[Options], ...]] = (TextSource, TextPackOptions)
    noun: ClassVar = "texts"

    @staticmethod
    def source_at(path: Path, labels: Any, options: dict[str, Any]) -> dict[str, Any] | None:
        return {"text_path": path}

    def claims(self) -> bool:
        return _are_texts(self.in_memory.inputs) if self.in_memory else bool(self.source.text_path)

    def main_path(self) -> Path:
        return cast(Path, self.source.text_path)

    def read(self, path: Path) -> Listing:
        return read_texts(path, self.source)

    def read_added(self, path: Path, plain: Any) -> Listing:
        return read_text_table(path, plain)

    def complete(self, listing: Listing) -> None:
        for example in listing.examples:
            if not isinstance(example.content, str):
                example.content = ""
        tags.expand(listing, self.source.tag_separator, has_cells=not self.in_memory and self.main_path().is_file())

    def read_content(self, listing: Listing, scratch: Path, watcher: Watcher) -> Content:
        return _content(listing, self.options, watcher)


def _content(listing: Listing, options: TextPackOptions, watcher: Watcher) -> Content:
    """Passes over the listing's empty texts."""
    pattern = PRESPLIT_PATTERN if options.keep_words else MIXED_PATTERN
    rows = list(map_in_chunks(partial(_scan, pattern), (example.content for example in listing.examples), _CHUNK))
    scanned = np.array(rows, np.int64).reshape(-1, 4)
    is_empty = scanned[:, 0] == 0
    listing.leave_out(is_empty.tolist(), "empty text")
    lengths, digests, wordings, templates = scanned[~is_empty].T
    texts = [example.content for example in listing.examples]

    def choose_spec(training: np.ndarray) -> TextSpec:
        length = options.max_length or int(np.clip(np.ceil(np.quantile(lengths[training], 0.995)), SHORTEST, LONGEST))
        distinct = training[np.unique(wordings[training], return_index=True)[1]]
        tokens, seen = _vocabulary([texts[row] for row in distinct], pattern, length)
        watcher.note(
            f"Input: up to {length} words and signs, which cuts {np.mean(lengths[training] > length):.1%} of the "
            f"training texts (`max_length`). {len(tokens):,} of their {seen:,} different ones are in two texts or more."
        )
        return TextSpec(length, pattern, (*RESERVED, *tokens))

    return Content(digests, partial(groups.from_keys, templates), choose_spec, lambda rows: [texts[r] for r in rows])


def text_digest(text: str, spec: InputSpec) -> int:
    """The one that packing gives it."""
    return _scan(cast(TextSpec, spec).token_pattern, text)[1]


def _vocabulary(texts: Sequence[str], pattern: str, length: int) -> tuple[list[str], int]:
    """The commonest tokens, and how many different ones there are.

    The vocabulary ships with the model, so a token of a single text, such as a card number, stays out of it.
    """
    counts: Counter[str] = Counter()
    for chunk in map_on_cores(partial(_count_chunk, pattern, length), chunked(texts, _CHUNK)):
        counts.update(chunk)
    shared = sorted((token for token, count in counts.items() if count > 1), key=lambda token: (-counts[token], token))
    return shared[: MAX_VOCABULARY - len(RESERVED)], len(counts)


def _scan(pattern: str, text: str) -> tuple[int, ...]:
    """The token count, and the digests of the tokens, of those without punctuation, and without numbers too."""
    tokens = tokenise(text, pattern)
    joined = " ".join(tokens)
    wording = "".join(filter(_is_wording, joined))
    template = "".join(character for character in wording if not character.isdigit())
    # A text of numbers or punctuation alone is like no other.
    forms = joined, wording or joined, template or wording or joined
    return len(tokens), *(splits.digest(form.encode(errors="replace")) for form in forms)


@cache
def _is_wording(character: str) -> bool:
    return unicodedata.category(character)[0] not in "PZ" and character not in string.punctuation


def _count_chunk(pattern: str, length: int, texts: list[str]) -> Counter[str]:
    return Counter(token for text in texts for token in set(tokenise(text, pattern)[:length]))


def _are_texts(items: list[Any]) -> bool:
    """Strings are paths if most name pictures. Among texts, None and NaN are gaps."""
    strings = [item for item in items if isinstance(item, str)]
    if not strings or not all(item is None or isinstance(item, str | float) for item in items):
        return False
    first = strings[:20]
    return 2 * sum(is_image_name(item) or os.path.isfile(item) for item in first) <= len(first)


PACKINGS = (TextPacking,)
