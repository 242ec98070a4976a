"""What the n-gram model takes from the data before training: its letters, and its n-grams with their weights."""

import re
import zlib
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy import sparse, special

from slimheads.core.task import MISSING
from slimheads.data.pool import Pool
from slimheads.kinds.texts.inputs import TextSpec
from slimheads.kinds.texts.networks import ngrams
from slimheads.kinds.texts.settings import TextArchitecture
from slimheads.kinds.texts.tokens import PAD, PHRASE_PATTERN
from slimheads.modeling.network import Values
from slimheads.modeling.runs import Run

_TABLE_VALUES, _LEAST_ROWS = 3e6, 30_000  # 12 MB, unless there are over a hundred classes.
_MOST_TEXTS = 100_000  # The weights are firm long before.
_WORD_WEIGHT = 2  # A text has far fewer words than runs of characters.
_PRIOR_TEXTS, _LEAST_INFORMATION, _INFORMATION_POWER = 2, 0.1, 0.75


def letters(run: Run) -> Values:
    """The numbers follow from the characters alone, so a new vocabulary leaves the hashes as they were."""
    vocabulary = cast(TextSpec, run.task.input).vocabulary
    codes = [1 + zlib.crc32(token.encode(errors="replace")) % (ngrams.PRIME - 1) for token in vocabulary]
    codes[PAD] = 0
    joins = [len(token) == 1 == len(re.findall(PHRASE_PATTERN, 2 * token)) for token in vocabulary]
    return {f"{run.architecture.network}/letters": np.array([codes, joins], np.float32)}


@dataclass(frozen=True)
class Counts:
    """Which of a pool's texts hold which n-grams. `earlier` has the values of a run to go on from."""

    architecture: TextArchitecture
    class_count: int
    holds: sparse.csr_array  # [texts, buckets]
    truths: np.ndarray  # [texts, questions]

    @staticmethod
    def of(run: Run, pool: Pool) -> "Counts":
        architecture = cast(TextArchitecture, run.architecture)
        rows, width, parts = min(len(pool.labels), _MOST_TEXTS), ngrams.count(architecture), []
        for start in range(0, rows, 2048):
            block = pool.inputs[start : min(start + 2048, rows), 0, 0, :width]
            texts, indices = np.nonzero(block)
            entries = np.ones(len(texts), np.float32), (texts, block[texts, indices].astype(np.int32))
            parts.append(sparse.csr_array(entries, (len(block), ngrams.BUCKETS)))
        truths = run.task.truths(pool.labels[:rows])
        return Counts(architecture, len(run.task.classes), sparse.vstack(parts, "csr"), truths)

    def values(self, is_held_out: np.ndarray, earlier: Values, size: int | None = None) -> Values:
        """Each bucket's row and each row's weight, from the other texts alone, since the weights depend on labels.

        `size` is the number of rows, if the table already exists.
        """
        is_used = ~is_held_out[: len(self.truths)]
        holds, truths = self.holds[is_used], self.truths[is_used]
        rows = earlier.get(ngrams.ROWS, np.minimum(np.arange(ngrams.BUCKETS), ngrams.UNSEEN_ROW)).astype(np.float32)
        weights = earlier.get(ngrams.WEIGHTS, np.array([0, _weights(0, 0, len(truths))]))
        added = self._new_buckets(holds, earlier)
        size = size or len(weights) + len(added)
        added = added[: size - len(weights)]
        rows[added] = len(weights) + np.arange(len(added))
        holds = holds[:, added]
        new = _weights(holds.sum(axis=0), _information(holds, truths), len(truths))
        new = new * np.where(added % 2, _WORD_WEIGHT, 1)
        weights = np.concatenate([weights, new, np.zeros(size - len(weights) - len(new))], dtype=np.float32)
        return {ngrams.ROWS: rows, ngrams.WEIGHTS: weights}

    def _new_buckets(self, holds: sparse.csr_array, earlier: Values) -> np.ndarray:
        """The commonest first. The model is shipped, so what only one text holds, such as a card number, stays out."""
        texts = np.bincount(holds.indices, minlength=ngrams.BUCKETS)
        shared = np.flatnonzero((texts > 1) & (earlier.get(ngrams.ROWS, 0) < ngrams.FIRST_ROW))
        columns = self.architecture.text.ngram_rank or self.class_count
        return shared[np.argsort(-texts[shared], kind="stable")][: max(int(_TABLE_VALUES / columns), _LEAST_ROWS)]


def _weights(texts: np.ndarray | int, information: np.ndarray | int, total: int) -> np.ndarray:
    """The root of the inverse document frequency, raised for an n-gram that tells the classes apart.

    Both favour rare n-grams. Without the root, common ones count for too little where tone or style is the class.
    """
    return np.sqrt(np.log((1 + total) / (1 + texts)) + 1) * (information + _LEAST_INFORMATION) ** _INFORMATION_POWER


def _information(holds: sparse.csr_array, truths: np.ndarray) -> np.ndarray:
    """By n-gram: how far the classes of its texts are from those of all texts, for the question where that is most."""
    most = np.zeros(holds.shape[1])
    for column in truths.T:
        labelled = np.flatnonzero(column != MISSING)
        classes = np.unique(column[labelled], return_inverse=True)[1]
        if len(labelled):
            marks = sparse.csr_array((np.ones(len(labelled), np.float32), (np.arange(len(labelled)), classes)))
            prior = marks.mean(axis=0).astype(np.float32)
            counts = (holds[labelled].T @ marks).toarray() + _PRIOR_TEXTS * prior
            most = np.maximum(most, special.rel_entr(counts / counts.sum(axis=1, keepdims=True), prior).sum(axis=1))
    return most
