"""MiniLM, a frozen sentence encoder, beside the n-grams."""

import re
from dataclasses import dataclass

import numpy as np

from slimheads.kinds.texts.inputs import TOKENIZER_FILE
from slimheads.kinds.texts.networks import ngrams
from slimheads.kinds.texts.settings import TextArchitecture
from slimheads.modeling import transformer
from slimheads.modeling.layers import dropout
from slimheads.modeling.network import Values
from slimheads.modeling.pretrained import APACHE_2, WEIGHTS_FILE, Pretrained
from slimheads.support.tf import Tensor, tf

PIECES, MEAN, SCALE = "minilm/embeddings/word_embeddings", "minilm/head/mean", "minilm/head/scale"
_WIDTH, _HEADS, _POSITIONS, _EPSILON = 384, 12, 512, 1e-12
_LOWER_TAP_WEIGHT = 0.7


@dataclass(frozen=True, kw_only=True)
class Encoder(Pretrained):
    layers: int
    taps: int  # How many of them the heads see.
    length: float  # Of the vector that the heads see.


def rename_weights(tensors: Values) -> Values:
    """The tensors of Hugging Face's `BertModel` -> values by variable name within the trunk."""
    values = {}
    for name, value in tensors.items():
        short = re.sub(r"encoder\.|attention\.self\.|\.dense", "", name).replace("layer.", "layer")
        short = short.replace("attention.output.LayerNorm", "norm1").replace("output.LayerNorm", "norm2")
        short = re.sub(r"(?<=\d)\.output", ".fc2", short).replace("intermediate", "fc1").replace("attention.", "")
        layer, _, kind = short.replace(".", "/").rpartition("/")
        if "norm" in layer.lower():
            values[f"{layer}/{'gamma' if kind == 'weight' else 'beta'}"] = value
        elif layer.startswith("embeddings"):
            values[layer] = value
        else:
            values[f"{layer}/{'weights' if kind == 'weight' else 'biases'}"] = value.T
    return values


ENCODERS = {
    "english": Encoder(
        layers=6,
        taps=1,
        length=4,
        repository="sentence-transformers/all-MiniLM-L6-v2",
        revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        sha256={
            WEIGHTS_FILE: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
            TOKENIZER_FILE: "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
        },
        licence=APACHE_2,
        rename=rename_weights,
    ),
    "multilingual": Encoder(
        layers=12,
        taps=3,  # It was taught to give translations one vector. Its lower layers keep what that wipes out.
        length=3,
        repository="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        sha256={
            WEIGHTS_FILE: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
            TOKENIZER_FILE: "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
        },
        licence=APACHE_2,
        rename=rename_weights,
    ),
}


def sentence(piece_ids: Tensor, architecture: TextArchitecture) -> Tensor:
    """int32 `[N, length]`, padded with -1 -> `[N, taps, 384]`: the mean of a layer's vectors, at unit length."""
    settings, present = architecture.text, tf.cast(tf.minimum(piece_ids + 1, 1), tf.float32)
    # The time grows with the length, so the padding that all of the texts share is dropped.
    count = tf.cast(tf.reduce_max(tf.reduce_sum(present, axis=1)), tf.int32)
    piece_ids, present = tf.maximum(piece_ids[:, :count], 0), present[:, :count]
    with tf.variable_scope("embeddings"):
        net = tf.gather(transformer.frozen_vector("word_embeddings", settings.piece_count, _WIDTH), piece_ids)
        net += transformer.frozen_vector("position_embeddings", _POSITIONS, _WIDTH)[:count]
        net += transformer.frozen_vector("token_type_embeddings", 2, _WIDTH)[0]
        net = transformer.layer_norm(net, "LayerNorm", _EPSILON)
    unheeded = tf.reshape(present - 1, [-1, 1, 1, count]) * 1e4
    layers, sums = ENCODERS[settings.encoder].layers, []
    for layer in range(layers):
        with tf.variable_scope(f"layer{layer}"):
            net = transformer.layer_norm(net + transformer.attention(net, _HEADS, unheeded), "norm1", _EPSILON)
            net = transformer.layer_norm(net + transformer.feed_forward(net), "norm2", _EPSILON)
        if (layer + 1) % (layers // settings.encoder_taps) == 0:
            sums.append(tf.reduce_sum(net * tf.expand_dims(present, 2), axis=1, keepdims=True))
    vectors = tf.concat(sums, axis=1)
    return vectors * tf.rsqrt(tf.reduce_sum(vectors * vectors, axis=2, keepdims=True))


def features(token_ids: Tensor, architecture: TextArchitecture) -> Tensor:
    """The n-grams' buckets, and then the sentence's vectors."""
    vectors = sentence(token_ids[:, architecture.text.characters :], architecture)
    vectors = tf.reshape(vectors, [-1, 1, 1, architecture.text.encoder_taps * _WIDTH])
    return tf.concat([ngrams.buckets(token_ids, architecture), vectors], axis=3)


def pool(net: Tensor, is_training: bool, architecture: TextArchitecture) -> Tensor:
    taps = architecture.text.encoder_taps
    with tf.variable_scope("head"):
        mean, scale = transformer.frozen_vector("mean", taps * _WIDTH), transformer.frozen_vector("scale", taps)
    centred = tf.reshape(net[:, 0, 0, -taps * _WIDTH :] - mean, [-1, taps, _WIDTH])
    return dropout(tf.reshape(centred * scale[:, None], [-1, taps * _WIDTH]), 0.8, is_training)


def standardisation(sample: np.ndarray, architecture: TextArchitecture) -> Values:
    """The texts of one task lie close together, so each layer's vectors are centred and enlarged."""
    taps = architecture.text.encoder_taps
    vectors = sample[:, 0, 0, -taps * _WIDTH :]
    spreads = np.sqrt(vectors.var(axis=0).reshape(taps, _WIDTH).sum(axis=1))
    weights = np.array([_LOWER_TAP_WEIGHT] * (taps - 1) + [1], np.float32)
    lengths = ENCODERS[architecture.text.encoder].length * weights / np.linalg.norm(weights)
    return {MEAN: vectors.mean(axis=0), SCALE: lengths / (spreads + 0.05)}
