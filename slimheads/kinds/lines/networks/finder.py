"""The finder of lines: a small fully convolutional network from a grey frame to a map of line cores."""

import numpy as np

from slimheads.modeling.layers import padded
from slimheads.support.tf import Tensor, slim, tf

_WIDTH, _BLOCKS = 48, 5
_CELLS = 4  # Each of the deepest features answers for this many cells of the map, each way.


def logits(frames: Tensor) -> Tensor:
    """Grey levels `[N, H, W, 1]`, with sides that are multiples of 8 -> `[N, H / 2, W / 2, 1]`. It sees 104 pixels."""
    with (
        tf.variable_scope("finder"),
        slim.arg_scope([slim.conv2d], weights_initializer=tf.variance_scaling_initializer(2.0)),
    ):
        net = (tf.cast(frames, tf.float32) - 128) * (1 / 32)
        # Edge filters that saturate, so that faint print looks like strong print. Unpadded: a frame's end is no edge.
        net = slim.conv2d(net, 16, 4, 2, "VALID", activation_fn=_saturated, weights_initializer=_edges, scope="stem")
        net = slim.conv2d(padded(net, 1, 1), 24, 3, 2, "VALID", scope="strokes1")
        net = slim.conv2d(net, 24, 3, scope="strokes2")
        net = slim.conv2d(padded(net, 1, 1), _WIDTH, 3, 2, "VALID", scope="characters")
        gently = tf.variance_scaling_initializer(0.3)
        for number in range(_BLOCKS):
            net += slim.conv2d(net, _WIDTH, 3, weights_initializer=gently, scope=f"line{number}")
        rare = tf.constant_initializer(-3)
        net = slim.conv2d(
            net, _CELLS**2, 1, activation_fn=None, weights_initializer=gently, biases_initializer=rare, scope="cores"
        )
        return tf.depth_to_space(net, _CELLS)


def loss(predicted: Tensor, cores: Tensor) -> Tensor:
    """Cross-entropy, and the Dice loss, without which the few cells of small print would count for little."""
    probabilities = tf.sigmoid(predicted)
    overlap = tf.reduce_sum(probabilities * cores, (1, 2, 3))
    dice = 1 - (2 * overlap + 20) / (tf.reduce_sum(probabilities + cores, (1, 2, 3)) + 20)
    entropy = tf.nn.sigmoid_cross_entropy_with_logits(labels=cores, logits=predicted)
    # One bridge across the gap between two lines spoils both.
    beside = tf.nn.max_pool(cores, (1, 9, 9, 1), (1, 1, 1, 1), "SAME") * (1 - cores)
    return 4 * tf.reduce_mean(entropy * (1 + beside)) + 0.5 * tf.reduce_mean(dice)


def _saturated(net: Tensor) -> Tensor:
    """1 - net, clipped from 0 to 2. Older OpenCV has no Clip, and its tanh takes as long as all of the other layers."""
    return tf.nn.relu(tf.nn.relu(net + 1) * -1 + 2)


def _edges(shape: list[int], **_: object) -> np.ndarray:
    kernels = np.random.default_rng(0).normal(0, 0.25, shape).astype(np.float32)
    return kernels - kernels.mean(axis=(0, 1))
