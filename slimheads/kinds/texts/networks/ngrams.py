"""A linear model of a text's characters, runs of characters, words and pairs of words.

Its tokens are single characters, and the graph hashes everything longer. So an unseen word or a typo still counts
through its parts, and a script without spaces needs no dictionary. Every product below stays within int32.

An example of the hashing: the text `ab c`, where a, b, c and the gap have the codes 5, 7, 3 and 2.

    codes       2   5   7   2   3   2   a gap is added at each end
    runs of 2   0   h(2,5)  h(5,7) ...  h(x, y) = (4093 x + y) % PRIME + 1; a run of 3 is h(run of 2, code)
    words               w(ab)   w(c)    w(ab) = (7 + 3001 * 5) % PRIME + 1, kept at each word's last character
    pairs                       h(w(ab), w(c))

A run then has the bucket 2 h, and a word or a pair 2 h + 1. Sorting brings equal buckets together, so that each counts
once. Exported graphs cannot loop or branch, so a mask of 0 and 1 is multiplied in wherever code would have an `if`.
"""

from typing import cast

import numpy as np

from slimheads.core.task import Task
from slimheads.kinds.texts.inputs import TextSpec
from slimheads.kinds.texts.settings import TextArchitecture
from slimheads.kinds.texts.tokens import PAD, UNKNOWN
from slimheads.modeling.network import LinearPath, NamedAxes
from slimheads.support.tf import Tensor, tf

ROWS, WEIGHTS, TABLE = "ngrams/rows", "ngrams/weights", "ngrams/table"
PRIME = 2**19 - 1
BUCKETS = 2 * PRIME + 2  # Even ones are for runs of characters, odd ones for words, and 0 for padding.
BIAS_ROW, UNSEEN_ROW, FIRST_ROW = 0, 1, 2  # Padding also looks up row 0, but with a weight of 0.
_BIAS_WEIGHT = 0.3  # As much as a strong n-gram has, so that both learn at one rate.
_LONGEST_RUN, _MOST_NGRAMS = 4, 4096
_SCAN = {1: 3001, 2: 3331, 4: 3671, 8: 4001}  # Distances and their multipliers, which reach a word's last 16 letters.
_NEXT = 4093


def count(architecture: TextArchitecture) -> int:
    """The number of columns that `buckets` gives."""
    return min((_LONGEST_RUN + 2) * (architecture.text.characters + 2), _MOST_NGRAMS)


def buckets(token_ids: Tensor, architecture: TextArchitecture) -> Tensor:
    """int32 `[N, length]` -> float32 `[N, 1, 1, count]`: the bucket of each different n-gram, among zeros."""
    settings, length = architecture.text, architecture.text.characters + 2
    # By token: a random number that is 0 for padding, and whether it joins its like in a word.
    shape = [2, settings.vocabulary_size]
    letters = tf.get_variable("letters", shape, initializer=tf.zeros_initializer(), trainable=False)
    ids = tf.pad(token_ids[:, : settings.characters], [(0, 0), (1, 1)])
    is_text = tf.minimum(ids, PAD + 1)
    # White space is the unknown token. One more stands at each end, so that the first word looks like any other.
    ids += UNKNOWN * (1 - is_text) * tf.maximum(_before(is_text), _after(is_text))
    codes, joins = (tf.cast(tf.gather(row, ids), tf.int32) for row in tf.unstack(letters))

    runs, present = [codes], tf.minimum(ids, PAD + 1)
    for _ in range(_LONGEST_RUN - 1):
        runs.append(_combined(_before(runs[-1]), codes) * present)

    words, continues = codes, joins * _before(joins)
    is_end = tf.minimum(tf.maximum(ids - UNKNOWN, 0), 1) * (1 - _after(continues))
    for distance, multiplier in _SCAN.items():
        words = (words + continues * _before(words, distance) * multiplier) % PRIME
        continues *= _before(continues, distance)
    # Sorting by position brings the words together, still in their order.
    keys = tf.nn.top_k(is_end * (words + PRIME * np.arange(length, 0, -1, dtype=np.int32)), length).values
    is_word = tf.minimum(keys, 1)
    words = (keys % PRIME + 1) * is_word
    pairs = _combined(_before(words), words) * is_word

    every = tf.concat([2 * tf.concat(runs, 1), 2 * words + is_word, 2 * pairs + tf.minimum(pairs, 1)], 1)
    every = tf.nn.top_k(every, (_LONGEST_RUN + 2) * length).values
    every *= tf.minimum(every - _after(every), 1)
    if int(every.shape[1]) > count(architecture):  # The highest buckets are a fair sample, and alike for every text.
        every = tf.nn.top_k(every, count(architecture)).values
    return tf.reshape(tf.cast(every, tf.float32), [-1, 1, 1, count(architecture)])


def logits(features: Tensor, columns: int, architecture: TextArchitecture, is_exported: bool) -> Tensor:
    """`[N, columns]`, from features that start with `buckets`. The n-grams' weights are scaled to unit length."""
    settings, zeros = architecture.text, tf.zeros_initializer()
    rows = tf.get_variable("rows", [BUCKETS], initializer=zeros, trainable=False)
    weights = tf.get_variable("weights", [settings.ngram_rows], initializer=zeros, trainable=False)
    table = tf.get_variable("table", [settings.ngram_rows, settings.ngram_rank or columns], initializer=zeros)
    numbers = tf.cast(tf.gather(rows, tf.cast(features[:, 0, 0, : count(architecture)], tf.int32)), tf.int32)
    weighted = tf.gather(weights, numbers)
    weighted *= tf.rsqrt(tf.reduce_sum(weighted * weighted, axis=1, keepdims=True) + 1e-6)
    is_seen = tf.cast(tf.minimum(tf.maximum(numbers - UNSEEN_ROW, 0), 1), tf.float32)
    seen = weighted * is_seen
    # Workers can exchange gradients of a fixed shape only, and few runtimes have sparse operations.
    if is_exported or tf.distribute.get_strategy().num_replicas_in_sync > 1:
        sums = tf.matmul(seen[:, None], tf.gather(table, numbers))[:, 0]
    else:
        sums = _sparse_sums(table, numbers, seen)
    # How much of a text is new counts too: it tells one that is unlike any seen.
    sums += tf.reduce_sum(weighted * weighted * (1 - is_seen), axis=1, keepdims=True) * tf.gather(table, [UNSEEN_ROW])
    sums += _BIAS_WEIGHT * tf.gather(table, [BIAS_ROW])
    return projected(sums, columns, architecture)


def projected(sums: Tensor, columns: int, architecture: TextArchitecture) -> Tensor:
    """With very many classes, the table has fewer columns than there are classes."""
    rank = architecture.text.ngram_rank
    if not rank:
        return sums
    # Random columns of unit length are nearly orthogonal, so each class starts with a code of its own.
    codes = tf.random_normal_initializer(stddev=rank**-0.5)
    return tf.matmul(sums, tf.get_variable("projection", [rank, columns], initializer=codes))


def output_variable(architecture: TextArchitecture) -> str:
    return "ngrams/projection" if architecture.text.ngram_rank else TABLE


def named_axes(task: Task, architecture: TextArchitecture) -> NamedAxes:
    """A run that starts from another keeps its rows, and adds its own after them."""
    rows, tokens = range(architecture.text.ngram_rows), cast(TextSpec, task.input).vocabulary
    return {TABLE: {0: rows}, WEIGHTS: {0: rows}, f"{architecture.network}/letters": {1: tokens}}


def path(trunk_weight: float) -> LinearPath:
    return LinearPath(
        scope="ngrams",
        logits=logits,
        is_used=lambda _: True,
        output_variable=output_variable,
        trunk_weight=trunk_weight,
        fits_weight=trunk_weight > 0,
    )


def _sparse_sums(table: Tensor, numbers: Tensor, weighted: Tensor) -> Tensor:
    """The same sums as a dense product gives. Most columns are padding, and most rows recur within a batch."""
    indices = tf.where_v2(weighted > 0)
    distinct, inverse = tf.unique(tf.gather_nd(numbers, indices), tf.int64)
    shape = tf.cast([tf.shape(numbers)[0], tf.size(distinct)], tf.int64)
    matrix = tf.SparseTensor(tf.stack([indices[:, 0], inverse], axis=1), tf.gather_nd(weighted, indices), shape)
    sums = tf.sparse.sparse_dense_matmul(matrix, tf.gather(table, distinct))
    return tf.ensure_shape(sums, [None, table.shape[1]])


def _combined(earlier: Tensor, later: Tensor) -> Tensor:
    """From 1 to PRIME; or 0 where there is nothing earlier."""
    return ((earlier * _NEXT + later) % PRIME + 1) * tf.minimum(earlier, 1)


def _before(values: Tensor, distance: int = 1) -> Tensor:
    """At each position, the value that lies `distance` before it."""
    return tf.pad(values, [(0, 0), (distance, 0)])[:, :-distance]


def _after(values: Tensor) -> Tensor:
    return tf.pad(values[:, 1:], [(0, 0), (0, 1)])
