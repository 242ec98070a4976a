"""The tokens of the networks that take a text by its characters. Records hold words, and the texts themselves."""

import json
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import cast

import numpy as np

from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet
from slimheads.kinds.texts.inputs import MOST_PIECES, TOKENIZER_FILE, Pieces, TextSpec
from slimheads.kinds.texts.networks import minilm
from slimheads.kinds.texts.tokens import CHARACTER_PATTERN, RESERVED, tokenise
from slimheads.modeling.network import Values
from slimheads.support.errors import UserError

_SHORTEST, _LONGEST = 16, 2048  # Characters.
_MOST_TEXTS = 50_000
_MOST_KEPT_PIECES = 60_000  # Of the multilingual encoder's 250,000, whose vectors alone would take 380 MB.
_LEAST_SCRIPT_FRACTION = 0.02
# English texts of any kind are full of these, and texts in other languages are not.
_ENGLISH = re.compile("the|and|of|for|with|is|are|was|it|this|that|you|your|my|not|have|has|be|from|what|how")


def sample_texts(data: DataSet) -> list[str]:
    texts: list[str] = []
    for batch in data.batches("train", 2048):
        texts += batch.texts or ()
        if len(texts) >= _MOST_TEXTS:
            break
    return texts


def by_characters(data: DataSet, texts: list[str]) -> TextSpec:
    """Long enough for as many tokens as packing keeps of a text."""
    words, lengths, counts = cast(TextSpec, data.stored_input), [], Counter[str]()
    for text in set(texts):
        characters = tokenise(text, CHARACTER_PATTERN)
        fraction = words.length / max(len(tokenise(text, words.token_pattern)), 1)
        lengths.append(len(characters) * min(fraction, 1))
        counts.update(set(characters))
    shared = (token for token, count in counts.items() if count > 1 and tokenise(token, CHARACTER_PATTERN))
    length = int(np.clip(np.ceil(np.quantile(lengths, 0.995)), _SHORTEST, _LONGEST))
    return TextSpec(length, CHARACTER_PATTERN, (*RESERVED, *sorted(shared, key=lambda token: (-counts[token], token))))


def pieces_for(texts: list[str], weights: Path | None, watcher: Watcher) -> Pieces:
    """The tokenizer of the encoder that suits the texts, or of the one whose `weights` were given."""
    texts = texts[:5000]
    whole = _tokenizer("english", weights, watcher)
    if not weights and not _is_english(texts, whole):
        whole = _tokenizer("multilingual", None, watcher)
    encoder = "multilingual" if whole["model"]["type"] == "Unigram" else "english"
    kept = json.dumps(_pruned(whole, texts) if encoder == "multilingual" else whole, ensure_ascii=False)
    lengths = [np.count_nonzero(ids >= 0) for ids in map(Pieces(encoder, MOST_PIECES, kept).ids, texts)]
    watcher.note(f"The encoder is {minilm.ENCODERS[encoder].repository}.")
    return Pieces(encoder, max(int(np.quantile(lengths, 0.995)), _SHORTEST), kept)


def encoder_values(pieces: Pieces, weights: Path | None, watcher: Watcher) -> Values:
    """With the vectors of those pieces alone that the tokenizer kept."""
    source = minilm.ENCODERS[pieces.name]
    values = {f"minilm/{name}": value for name, value in source.load(weights, watcher).items()}
    if pieces.name == "multilingual" and minilm.PIECES in values:
        whole = _tokenizer(pieces.name, weights, watcher)
        rows = {piece: row for row, (piece, _) in enumerate(whole["model"]["vocab"])}
        kept = json.loads(pieces.tokenizer)["model"]["vocab"]
        values[minilm.PIECES] = values[minilm.PIECES][[rows[piece] for piece, _ in kept]]
    return values


def _tokenizer(encoder: str, weights: Path | None, watcher: Watcher) -> dict:
    """Without its padding and its limit, which the model's own length replaces."""
    path = weights.with_name(TOKENIZER_FILE) if weights else minilm.ENCODERS[encoder].download(TOKENIZER_FILE, watcher)
    try:
        tokenizer = json.loads(path.read_bytes())
        tokenizer["model"]["type"], tokenizer["model"]["vocab"]
    except (OSError, ValueError, KeyError, TypeError):
        raise UserError(f"{path} is missing or damaged. Put the encoder's tokenizer.json beside `weights`.") from None
    return {**tokenizer, "padding": None, "truncation": None}


def _is_english(texts: list[str], tokenizer: dict) -> bool:
    """Titles and keywords lack the common words, but the encoder still knows most of theirs whole."""
    words = [word for text in texts for word in text.lower().split() if word.isalpha()]
    if not words or _script_fractions(texts).get("LATIN", 0) < 0.95:
        return False
    is_common = np.mean([bool(_ENGLISH.fullmatch(word)) for word in words]) > 0.1
    return bool(is_common or np.mean([word in tokenizer["model"]["vocab"] for word in words]) > 0.8)


def _pruned(tokenizer: dict, texts: list[str]) -> dict:
    """Keeps the pieces that the texts share, and then the commonest of the scripts that they use.

    The tokenizer spells a word that lost its piece with shorter ones.
    """
    fractions, vocabulary = _script_fractions(texts), tokenizer["model"]["vocab"]
    fractions[""] = max(fractions.values(), default=1)  # Numbers and punctuation.
    fractions["LATIN"] = max(fractions.get("LATIN", 0), _LEAST_SCRIPT_FRACTION)  # Brands and units occur everywhere.
    whole = Pieces("multilingual", MOST_PIECES, json.dumps(tokenizer))
    used = Counter(row for text in set(texts) for row in set(whole.ids(text).tolist()))

    def rank(row: int) -> float:
        piece, score = vocabulary[row]
        fraction = fractions.get(next((_script(one) for one in piece if one.isalpha()), ""), 0)
        if row <= tokenizer["model"]["unk_id"] or used[row] > 1 or (fraction and len(piece) == 1):
            return -np.inf
        return -score - np.log(fraction) if fraction >= _LEAST_SCRIPT_FRACTION / 10 else np.inf

    ranks = np.array([rank(row) for row in range(len(vocabulary))])
    rows = np.sort(np.argsort(ranks, kind="stable")[: min(_MOST_KEPT_PIECES, (ranks < np.inf).sum())])
    special = [token for token in tokenizer["added_tokens"] if token["id"] <= tokenizer["model"]["unk_id"]]
    model = tokenizer["model"] | {"vocab": [vocabulary[row] for row in rows]}
    return tokenizer | {"added_tokens": special, "model": model}


def _script_fractions(texts: list[str]) -> dict[str, float]:
    letters, scripts = Counter(filter(str.isalpha, "".join(texts))), Counter[str]()
    for letter, count in letters.items():
        scripts[_script(letter)] += count
    return {script: count / scripts.total() for script, count in scripts.items()}


def _script(letter: str) -> str:
    return unicodedata.name(unicodedata.normalize("NFKC", letter)[0], "").partition(" ")[0]
