"""TextCNN, and the linear n-gram path that keeps it ahead of bag-of-words models on small sets."""

from typing import Any, cast

import numpy as np

from slimheads.core.task import Task
from slimheads.kinds.texts.inputs import TextSpec
from slimheads.kinds.texts.networks import ngrams
from slimheads.kinds.texts.settings import TextArchitecture, TextSettings
from slimheads.kinds.texts.tokens import PAD, UNKNOWN
from slimheads.modeling.layers import dropout
from slimheads.modeling.network import LinearPath, NamedAxes
from slimheads.support.tf import Tensor, slim, tf

EMBEDDING, IDF, TABLE = "textcnn/embedding", "ngrams/idf", ngrams.TABLE
_MULTIPLIER = 40_009  # Times the largest token id, it stays within int32.


def preprocess(token_ids: Tensor) -> Tensor:
    return token_ids


def textcnn(token_ids: Tensor, is_training: bool, architecture: TextArchitecture) -> Tensor:
    """int32 `[N, length]` -> `[N, 1, length, filters x sizes]`. Padding gives zeros, so its amount changes nothing."""
    settings = architecture.text
    present = tf.cast(tf.minimum(token_ids, PAD + 1), tf.float32)[:, None, :, None]
    if is_training:
        is_dropped = tf.random.uniform(tf.shape(token_ids)) < settings.token_dropout
        token_ids = tf.where_v2(is_dropped, UNKNOWN, token_ids)
    shape = [settings.vocabulary_size, settings.embedding_dim]
    embedding = tf.get_variable("embedding", shape, initializer=tf.random_normal_initializer(stddev=0.05))
    net = tf.expand_dims(tf.gather(embedding, token_ids), 1) * present
    net = dropout(net, 1 - settings.token_dropout, is_training)
    maps = [slim.conv2d(net, settings.num_filters, [1, size], scope=f"conv{size}") for size in settings.filter_sizes]
    return tf.concat(maps, axis=3) * present


def pool(net: Tensor, is_training: bool, architecture: TextArchitecture) -> Tensor:
    return dropout(tf.reduce_max(net, axis=[1, 2]), architecture.text.dropout_keep_prob, is_training)


def ngram_ids(token_ids: Any, settings: TextSettings, concat: Any = np.concatenate) -> Any:
    """`[N, length]` -> `[N, 2 x length - 1]`: each token, then each pair's bucket. For arrays and tensors alike.

    A pair that ends in padding marks the end of the text; two paddings give bucket 0, whose weight is zero.
    """
    pairs = (token_ids[:, :-1] * _MULTIPLIER + token_ids[:, 1:]) % settings.ngram_buckets
    return concat([token_ids, pairs + settings.vocabulary_size], 1)


def ngram_logits(token_ids: Tensor, columns: int, architecture: TextArchitecture, _: bool) -> Tensor:
    """A linear layer over IDF-weighted, L2-normalised n-gram counts: `[N, length]` -> `[N, columns]`."""
    settings = architecture.text
    rows = settings.vocabulary_size + settings.ngram_buckets
    idf = tf.get_variable("idf", [rows], initializer=tf.zeros_initializer(), trainable=False)
    table = tf.get_variable("table", [rows, settings.ngram_rank or columns], initializer=tf.zeros_initializer())
    ids = ngram_ids(token_ids, settings, tf.concat)
    weights = tf.gather(idf, ids)
    weights *= tf.rsqrt(tf.reduce_sum(weights * weights, axis=1, keepdims=True) + 1e-6)
    sums = tf.reduce_sum(tf.gather(table, ids) * tf.expand_dims(weights, 2), axis=1)
    return ngrams.projected(sums, columns, architecture)


def named_axes(task: Task, architecture: TextArchitecture) -> NamedAxes:
    tokens = cast(TextSpec, task.input).vocabulary
    rows = [*tokens, *range(architecture.text.ngram_buckets)]
    return {EMBEDDING: {0: tokens}, IDF: {0: rows}, TABLE: {0: rows}}


NGRAM_PATH = LinearPath(
    scope="ngrams",
    logits=ngram_logits,
    is_used=lambda architecture: architecture.text.ngrams,
    output_variable=ngrams.output_variable,
    trunk_weight=0.4,  # The network grows sure of itself faster than the n-gram path, so it gets the smaller say.
)
