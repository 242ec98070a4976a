"""TextCNN, and the linear n-gram path that keeps it ahead of bag-of-words models on small sets."""

from typing import Any

import numpy as np

from slimheads.inputs.tokens import PAD, UNKNOWN
from slimheads.networks.layers import dropout
from slimheads.settings import TextSettings
from slimheads.tf import Tensor, slim, tf

EMBEDDING, IDF = "textcnn/embedding", "ngrams/idf"
# The network grows sure of itself faster than the n-gram path, so it gets the smaller say.
NETWORK_SHARE = 0.4
_MULTIPLIER = 40_009  # Times the largest token id, it stays within int32.


def preprocess(token_ids: Tensor) -> Tensor:
    return token_ids


def textcnn(token_ids: Tensor, is_training: bool, settings: TextSettings) -> Tensor:
    """int32 `[N, length]` -> `[N, filters x sizes]`. Padding is masked out, so its amount changes nothing."""
    present = tf.cast(tf.minimum(token_ids, PAD + 1), tf.float32)[:, None, :, None]
    if is_training:  # Also the only way that the unknown token is ever trained.
        token_ids = tf.where(
            tf.random.uniform(tf.shape(token_ids)) < settings.token_dropout, token_ids * 0 + UNKNOWN, token_ids
        )
    shape = [settings.vocabulary_size, settings.embedding_dim]
    embedding = tf.get_variable("embedding", shape, initializer=tf.random_normal_initializer(stddev=0.05))
    net = tf.expand_dims(tf.gather(embedding, token_ids), 1) * present
    net = dropout(net, 1 - settings.token_dropout, is_training)
    pooled = [
        tf.reduce_max(slim.conv2d(net, settings.num_filters, [1, size], scope=f"conv{size}") * present, axis=[1, 2])
        for size in settings.filter_sizes
    ]
    return dropout(tf.concat(pooled, axis=1), settings.dropout_keep_prob, is_training)


def ngram_ids(token_ids: Any, settings: TextSettings, concat: Any = np.concatenate) -> Any:
    """`[N, length]` -> `[N, 2 x length - 1]`: each token, then each pair's bucket. For arrays and tensors alike.

    A pair that ends in padding marks the end of the text; two paddings give bucket 0, whose weight is zero.
    """
    pairs = (token_ids[:, :-1] * _MULTIPLIER + token_ids[:, 1:]) % settings.ngram_buckets
    return concat([token_ids, pairs + settings.vocabulary_size], 1)


def ngram_logits(token_ids: Tensor, classes: int, settings: TextSettings) -> Tensor:
    """A linear layer over IDF-weighted, L2-normalised n-gram counts: `[N, length]` -> `[N, classes]`."""
    rows = settings.vocabulary_size + settings.ngram_buckets
    idf = tf.get_variable("idf", [rows], initializer=tf.zeros_initializer(), trainable=False)
    table = tf.get_variable("table", [rows, classes], initializer=tf.zeros_initializer())
    ids = ngram_ids(token_ids, settings, tf.concat)
    weights = tf.gather(idf, ids)
    weights *= tf.rsqrt(tf.reduce_sum(weights * weights, axis=1, keepdims=True) + 1e-6)
    return tf.reduce_sum(tf.gather(table, ids) * tf.expand_dims(weights, 2), axis=1)
