"""DINOv2-small, a vision transformer, as a frozen extractor of features."""

import re

import cv2
import numpy as np

from slimheads.core.settings import Architecture
from slimheads.kinds.pictures.networks import imagenet
from slimheads.modeling import transformer
from slimheads.modeling.network import Values
from slimheads.support.tf import Tensor, slim, tf

PATCH = 14
_WIDTH, _LAYERS, _HEADS = 384, 12, 6
_PATCH_LAYERS = 6, 9
_TRAINED_GRID = 37  # Patches a side, for which the positions were learned.


def tokens(inputs: Tensor) -> list[Tensor]:
    """`[N, H, W, 3]` -> after each layer and at the end, the class token and the patches', `[N, 1 + patches, 384]`."""
    patches = slim.conv2d(inputs, _WIDTH, PATCH, PATCH, "VALID", activation_fn=None, trainable=False, scope="patches")
    _, rows, columns, _ = patches.shape.as_list()
    net = tf.pad(tf.reshape(patches, [-1, rows * columns, _WIDTH]), [[0, 0], [1, 0], [0, 0]]) + _positions(
        rows, columns
    )
    outputs = []
    for layer in range(_LAYERS):
        with tf.variable_scope(f"layer{layer}"):
            attended = transformer.attention(transformer.layer_norm(net, "norm1"), _HEADS)
            net += attended * transformer.frozen_vector("layer_scale1", _WIDTH)
            fed = transformer.feed_forward(transformer.layer_norm(net, "norm2"))
            net += fed * transformer.frozen_vector("layer_scale2", _WIDTH)
        outputs.append(net)
    return [*outputs, transformer.layer_norm(net, "layernorm")]


def features(inputs: Tensor, architecture: Architecture) -> Tensor:
    return with_patches(inputs, architecture)[0]


def with_patches(inputs: Tensor, architecture: Architecture) -> tuple[Tensor, Tensor]:
    """The last tokens as a map, with the class token beside them at every location: `[N, H/28, W/28, 768]`.

    A patch is its tokens from two middle layers, each at unit length.
    """
    inputs = imagenet.resized(inputs, architecture)
    rows, columns = (int(side) // PATCH for side in inputs.shape[1:3])
    outputs = tokens(inputs)
    whole, patches = tf.split(outputs[-1], [1, rows * columns], axis=1)
    both = tf.concat([patches, tf.tile(whole, [1, rows * columns, 1])], axis=2)
    middle = [tf.split(outputs[layer - 1], [1, rows * columns], axis=1)[1] for layer in _PATCH_LAYERS]
    middle = [one / tf.sqrt(tf.reduce_mean(one * one, axis=2, keepdims=True) * _WIDTH) for one in middle]
    shape = [-1, rows, columns, 2 * _WIDTH]
    return slim.avg_pool2d(tf.reshape(both, shape), 2), tf.reshape(tf.concat(middle, axis=2), shape)


def rename_weights(tensors: Values) -> Values:
    """The tensors of Hugging Face's `Dinov2Model` -> values by variable name within the trunk."""
    values = {}
    for name, value in tensors.items():
        short = re.sub(r"encoder\.|attention\.|mlp\.|\.dense|\.lambda1|embeddings\.patch_embeddings\.", "", name)
        layer, _, kind = (
            short.replace("layer.", "layer").replace("projection", "patches").replace(".", "/").rpartition("/")
        )
        if kind not in ("weight", "bias"):
            values[f"{layer}/{kind}"] = value
        elif "norm" in layer:
            values[f"{layer}/{imagenet.NORM_NAMES[kind]}"] = value
        elif kind == "bias":
            values[f"{layer}/biases"] = value
        else:
            values[f"{layer}/weights"] = imagenet.kernel(value) if value.ndim == 4 else value.T
    return values


def _positions(rows: int, columns: int) -> Tensor:
    """The class token at its position, then the learned grid of positions resized to this one: `[1 + patches, 384]`."""
    learned = transformer.frozen_vector("embeddings/position_embeddings", 1, 1 + _TRAINED_GRID**2, _WIDTH)[0]
    first = learned[:1] + transformer.frozen_vector("embeddings/cls_token", 1, 1, _WIDTH)[0]
    down, across = (
        cv2.resize(np.eye(_TRAINED_GRID, dtype=np.float32), (_TRAINED_GRID, side), interpolation=cv2.INTER_CUBIC)
        for side in (rows, columns)
    )
    return tf.concat([first, tf.matmul(np.kron(down, across), learned[1:])], axis=0)
