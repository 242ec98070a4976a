"""What a text network takes from the data before training: its table sizes, word vectors and n-gram weights."""

from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from slimheads.core.inputs import TextSpec
from slimheads.core.inputs.text_files import read_lines
from slimheads.core.inputs.tokens import CHARACTER_PATTERN, PRESPLIT_PATTERN, RESERVED, tokenise
from slimheads.core.settings import TextSettings
from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet
from slimheads.modeling.networks import minilm, textcnn
from slimheads.modeling.networks.network import Values
from slimheads.modeling.runs import Run
from slimheads.support.errors import UserError
from slimheads.training.options import TrainOptions

_BUCKET_VALUES = 8e6  # The pairs' share of the n-gram table, about 32 MB.
_MOST_TABLE_VALUES = 32e6
_RANK = 256


def settings(data: DataSet, options: TrainOptions, parent: Run | None) -> TextSettings:
    """A run that starts from `parent` keeps its layers' widths and its buckets."""
    spec, classes = cast(TextSpec, data.task.input), len(data.task.classes)
    given = options.given_for(TextSettings)
    if options.embeddings:
        given.setdefault("embedding_dim", _vector_width(options.embeddings))
    if parent:
        return replace(parent.architecture.text, **given, vocabulary_size=len(spec.vocabulary))
    is_too_large = classes > _RANK and (len(spec.vocabulary) + 1000) * classes > _MOST_TABLE_VALUES
    rank = _RANK if is_too_large or classes > 4 * _RANK else 0
    # Room for most pairs. Odd, so that the multiplier mixes the low bits too.
    buckets = int(np.clip(min(data.count("train") * spec.length, _BUCKET_VALUES / (rank or classes)), 1000, 1e6)) | 1
    sizes = TextSettings(**given, vocabulary_size=len(spec.vocabulary), ngram_buckets=buckets, ngram_rank=rank)
    if spec.token_pattern != CHARACTER_PATTERN:
        return sizes
    sizes = replace(sizes, characters=spec.length, ngram_buckets=0, ngram_rank=_RANK * (classes > 2 * _RANK))
    if not spec.encoder:
        return sizes
    name = spec.encoder.name
    return replace(sizes, encoder=name, encoder_taps=minilm.TAPS[name], piece_count=spec.encoder.count)


def starting_values(run: Run, data: DataSet, embeddings: Path | None, present: Values, watcher: Watcher) -> Values:
    """`present` holds the variables' values so far; the result holds those to use instead."""
    values = {}
    if embeddings:
        spec = cast(TextSpec, run.task.input)
        values[textcnn.EMBEDDING] = _word_vectors(embeddings, spec, present[textcnn.EMBEDDING], watcher)
    if textcnn.IDF in present:
        own = _inverse_document_frequencies(run, data)
        values[textcnn.IDF] = np.where(own > 0, own, present[textcnn.IDF])  # An earlier run's n-grams still count.
    return values


def _vector_width(path: Path) -> int:
    with path.open("rb") as file:
        fields = file.readline(2**20).split()
    if len(fields) < 2:
        raise UserError(f"{path} is not in word2vec text format: a token and its numbers on each line.")
    return int(fields[1]) if len(fields) == 2 and fields[1].isdigit() else len(fields) - 1


def _word_vectors(path: Path, spec: TextSpec, start: np.ndarray, watcher: Watcher) -> np.ndarray:
    found: dict[int, np.ndarray] = {}
    width = start.shape[1]
    for number, line in enumerate(read_lines(path, "utf-8", "Save it in word2vec's text format, as UTF-8."), 1):
        token, *numbers = line.rstrip().rsplit(" ", width)
        if not numbers or (number == 1 and len(numbers) == 1 < width):  # A blank line, or the count and the width.
            continue
        # Normalised as the texts are. Of `The` and `the`, the first and so the commoner one counts.
        place = spec.ids.get(" ".join(tokenise(token, PRESPLIT_PATTERN)))
        try:
            if len(numbers) != width:
                raise ValueError
            if place is not None and place not in found:
                found[place] = np.array(numbers, np.float32)
        except ValueError:
            raise UserError(f"{path}, line {number}: expected a token and {width} numbers.") from None
    if not found:
        raise UserError(f"{path} has none of the training texts' tokens. Check its language, and `keep_words`.")
    watcher.note(f"{path} has vectors for {len(found):,} of {len(start) - len(RESERVED):,} tokens.")
    table = start.copy()
    table[list(found)] = list(found.values())
    return table


def _inverse_document_frequencies(run: Run, data: DataSet) -> np.ndarray:
    settings = run.architecture.text
    texts = np.zeros(settings.vocabulary_size + settings.ngram_buckets, np.int64)
    for batch in data.batches("train", 2048):
        ids = np.sort(textcnn.ngram_ids(batch.inputs, settings), axis=1)
        texts += np.bincount(ids[np.diff(ids, axis=1, prepend=-1) > 0], minlength=len(texts))
    idf = np.where(texts > 0, np.log((1 + data.count("train")) / (1 + texts)) + 1, 0)
    idf[: len(RESERVED)] = idf[settings.vocabulary_size] = 0  # Padding and unknown tokens say nothing.
    return idf.astype(np.float32)
