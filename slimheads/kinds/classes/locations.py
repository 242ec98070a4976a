"""Scores at each location of a feature map `[N, height, width, features]`: local pooling, and heat maps.

They are written with convolutions and pools of constant shape, which every runtime takes.
"""

import numpy as np

from slimheads.modeling.layers import flatten, global_pool
from slimheads.support.tf import Tensor, slim, tf

_LOGIT_LIMIT = 30.0  # Keeps the exponential finite.


def best_few(located: Tensor, classes: int, background: int | None) -> tuple[Tensor, Tensor]:
    """Logits `[N, classes]` that follow each class's best few locations, and the heat map.

    The pooling is a soft maximum, so a defect of a few pixels is not averaged away. The background's logit stays at
    zero: nothing found is what it means.
    """
    weights = tf.get_variable("weights", [int(located.shape[3]), classes], initializer=slim.xavier_initializer())
    biases = tf.get_variable("biases", [classes], initializer=tf.zeros_initializer())
    is_sought = (np.arange(classes) != background).astype(np.float32)
    scores = tf.nn.bias_add(tf.nn.conv2d(located, (weights * is_sought)[None, None], 1, "VALID"), biases * is_sought)
    # Clipped by two ReLUs, since OpenCV 4.6 has no minimum with a constant.
    odds = tf.exp(tf.nn.relu(scores + _LOGIT_LIMIT) - tf.nn.relu(scores - _LOGIT_LIMIT) - _LOGIT_LIMIT)
    # Each location's share of the odds against the background, as a probability.
    mean_kernel = is_sought.reshape(1, 1, classes, 1) / int(odds.shape[1] * odds.shape[2])
    heat = tf.sigmoid(tf.log(tf.nn.conv2d(odds, mean_kernel, 1, "VALID")))
    return tf.log(global_pool(odds, "mean")), as_map(smoothed(heat))


def smoothed(heat: Tensor) -> Tensor:
    """Locations all round a defect respond to it, so only their mean peaks on the defect itself."""
    return tf.nn.conv2d(heat, np.full((3, 3, 1, 1), 1 / 9, np.float32), 1, "SAME")


def highest_logit(located: Tensor, weights: Tensor, background: int | None) -> Tensor:
    """Of all classes but the background, under the heads' `weights` `[features, classes]`."""
    sought = [number for number in range(int(weights.shape[1])) if number != background] or [0]
    scores = tf.nn.conv2d(located, tf.gather(weights, sought, axis=1)[None, None], 1, "VALID")
    return as_map(tf.reduce_max(scores, axis=3, keepdims=True))


def activity(feature_map: Tensor) -> Tensor:
    channels = int(feature_map.shape[3])
    return as_map(tf.nn.conv2d(feature_map, np.full((1, 1, channels, 1), 1 / channels, np.float32), 1, "VALID"))


def as_map(net: Tensor) -> Tensor:
    return tf.reshape(flatten(net), [-1, *net.shape.as_list()[1:3]])
