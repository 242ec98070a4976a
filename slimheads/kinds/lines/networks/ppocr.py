"""PaddleOCR's PP-OCRv6 small recogniser, frozen, under a small head. It gives a column for every 8 pixels.

The shipped reader, frozen too, runs beside it. It has learned what a misprint looks like, which the recogniser has not.
"""

import math

from slimheads.core.settings import Architecture
from slimheads.kinds.lines import base_reader
from slimheads.kinds.lines.networks import reader
from slimheads.kinds.lines.reading.recogniser import SPEC
from slimheads.modeling import transformer
from slimheads.modeling.layers import padded
from slimheads.support.tf import Tensor, slim, tf

WIDTH = 120  # Of the recogniser's last features, which come first in what `frozen` gives.
FEATURES = WIDTH + 384 + 192 + 2
# Each block's output width, its stride down the rows, and whether it weighs its channels by the whole line.
_BLOCKS = (
    *((96, 1, True), (96, 1, False), (96, 1, False), (192, 2, False)),
    *((192, 1, True), (192, 1, False)) * 3,
    *((384, 2, False), (384, 1, True), (384, 1, False)),
)


def preprocess(lines: Tensor) -> Tensor:
    return tf.cast(lines, tf.float32)


def frozen(lines: Tensor, architecture: Architecture) -> Tensor:
    """`[N, 48, W, 1]` -> `[N, 1, W / 8, FEATURES]`."""
    lines = tf.ensure_shape(lines, [None, SPEC.height, None, 1])
    with slim.arg_scope([slim.conv2d, slim.separable_conv2d, slim.fully_connected], trainable=False):
        with tf.variable_scope("recogniser"):
            pooled = _backbone(lines)
            last = _encoder(pooled)
        with tf.variable_scope("witness"):
            seen, marks = _witness(lines)
    return tf.concat([last, _normalised(pooled), _normalised(seen), marks], axis=3)


def trunk(features: Tensor, is_training: bool, architecture: Architecture) -> Tensor:
    """The recogniser's last features with a learned correction, and one more that stands for the unreadable."""
    last = features[..., :WIDTH]
    net = tf.concat([_normalised(last), features[..., WIDTH:]], axis=3)
    net = slim.conv2d(slim.dropout(net, 0.8, is_training=is_training), 192, (1, 3), scope="head1")
    # It starts at zero, so that training starts from the recogniser's own readings.
    net = slim.conv2d(
        net, WIDTH + 1, (1, 3), activation_fn=None, weights_initializer=tf.zeros_initializer(), scope="head2"
    )
    return net + tf.pad(last, [(0, 0), (0, 0), (0, 0), (0, 1)])


def _backbone(lines: Tensor) -> Tensor:
    """Variables are made in the order in which the makers' file has them."""
    net = tf.concat([lines * (1 / 127.5) - 1] * 3, axis=3)
    net = slim.conv2d(padded(net, 1, 1), 48, 3, 2, "VALID", scope="stem1")
    branch = slim.conv2d(slim.conv2d(net, 24, 2, scope="stem2"), 48, 2, scope="stem3")
    net = tf.concat([slim.max_pool2d(net, 2, 1, "SAME"), branch], axis=3)
    net = slim.conv2d(slim.conv2d(padded(net, 1, 1), 48, 3, 2, "VALID", scope="stem4"), 96, 1, scope="stem5")
    for number, (width, stride, excites) in enumerate(_BLOCKS):
        with tf.variable_scope(f"block{number}"):
            net = slim.separable_conv2d(net, None, 3, activation_fn=None, scope="depthwise")
            if stride > 1:  # TensorFlow's depthwise convolution has one stride for both ways.
                net = slim.max_pool2d(net, 1, (stride, 1))
            if excites:
                squeezed = slim.conv2d(tf.reduce_mean(net, (1, 2), keepdims=True), width // 4, 1, scope="squeeze")
                net *= slim.conv2d(squeezed, width, 1, activation_fn=_hard_sigmoid, scope="excite")
            hidden = slim.conv2d(net, 2 * int(net.shape[3]), 1, activation_fn=_gelu, scope="expand")
            mixed = slim.conv2d(hidden, width, 1, activation_fn=None, scope="project")
            net = mixed if stride > 1 else net + mixed
    return slim.avg_pool2d(net, (3, 2), (3, 2))


def _encoder(pooled: Tensor) -> Tensor:
    skip = slim.conv2d(pooled, WIDTH, 1, activation_fn=_swish, scope="skip")
    net = slim.conv2d(pooled, WIDTH, 1, activation_fn=_swish, scope="reduce")
    net += slim.separable_conv2d(net, None, (1, 7), activation_fn=_swish, scope="neighbours")
    tokens = tf.squeeze(net, axis=1)
    for number in range(2):
        with tf.variable_scope(f"layer{number}"):
            tokens += transformer.attention(transformer.layer_norm(tokens, "norm1", 1e-5), heads=8)
            tokens += transformer.feed_forward(transformer.layer_norm(tokens, "norm2", 1e-5), 2, _swish)
    return transformer.layer_norm(tokens, "norm")[:, None] + skip


def _witness(lines: Tensor) -> tuple[Tensor, Tensor]:
    """The shipped reader's features, and how likely it finds a blank and something unreadable."""
    # Two thirds of the rows and half of the columns, which gives it the recogniser's steps.
    doubled = tf.reshape(tf.concat([lines, lines], axis=2), [tf.shape(lines)[0], 2 * SPEC.height, -1, 1])
    small = slim.avg_pool2d(doubled, (3, 2), (3, 2))
    features = reader.trunk(reader.preprocess(small), False, Architecture(revision=2))
    probabilities = slim.conv2d(features, len(base_reader.ALPHABET) + 2, 1, activation_fn=tf.nn.softmax, scope="text")
    return features, 8 * tf.concat([probabilities[..., :1], probabilities[..., -1:]], axis=3)


def _normalised(net: Tensor) -> Tensor:
    return net * tf.rsqrt(tf.reduce_mean(net * net, axis=3, keepdims=True) + 1e-6)


def _gelu(net: Tensor) -> Tensor:
    """In the form that TensorFlow Lite recognises, since it has no Erf."""
    return net * 0.5 * (tf.erf(net / math.sqrt(2)) + 1)


def _swish(net: Tensor) -> Tensor:
    return net * tf.sigmoid(net)


def _hard_sigmoid(net: Tensor) -> Tensor:
    return tf.nn.relu6(net + 3) * (1 / 6)
