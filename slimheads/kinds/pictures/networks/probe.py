"""The small head that is trained on top of a network that is frozen whole."""

import numpy as np

from slimheads.core.settings import Architecture
from slimheads.modeling.layers import dropout, flatten, global_pool
from slimheads.modeling.network import Values
from slimheads.support.tf import Tensor, slim, tf

_WIDTHS = {"global": 512, "grid": 64, "local": 48}
_KEEP = 0.7


def trunk(features: Tensor, is_training: bool, _: Architecture) -> Tensor:
    return features


def pool(net: Tensor, is_training: bool, architecture: Architecture) -> Tensor:
    """`[N, height, width, channels]` -> `[N, features]`, from the map's mean or, under "grid", from every cell."""
    if architecture.pooling == "global":
        net = tf.reshape(global_pool(net, "mean"), [-1, 1, 1, int(net.shape[3])])
    return dropout(flatten(locate(net, is_training, architecture)), _KEEP, is_training)


def locate(net: Tensor, is_training: bool, architecture: Architecture) -> Tensor:
    """One hidden layer at each location. Wider views of the neighbours overfit a thousand pictures."""
    channels, width = int(net.shape[3]), _WIDTHS[architecture.pooling]
    with tf.variable_scope("head"):
        mean, scale = (tf.get_variable(name, [channels], trainable=False) for name in ("mean", "scale"))
        weights = tf.get_variable(
            "weights",
            [1, 1, channels, width],
            initializer=slim.xavier_initializer(),
            aggregation=tf.VariableAggregation.MEAN,
        )
        biases = tf.get_variable("biases", [width], initializer=tf.zeros_initializer())
    if architecture.pooling != "local":
        # Squashed, so that no one feature can decide the answer. A defect, though, is just such an outlier.
        net = dropout(tf.tanh(_standardised(net, mean, scale)), _KEEP, is_training)
        if is_training:  # On so few locations, a convolution spends most of its time rearranging the weights.
            rows = tf.matmul(tf.reshape(net, [-1, channels]), tf.reshape(weights, [channels, width]))
            return tf.reshape(tf.nn.relu(rows + biases), [-1, *net.shape[1:3], width])
    elif is_training:
        # Whole channels are dropped, in the same pass over the large map that scales it.
        kept = dropout(tf.ones([tf.shape(net)[0], 1, 1, channels]), _KEEP, is_training)
        offsets = tf.nn.conv2d(kept * (mean * scale), weights, 1, "VALID")
        rows = tf.reshape(net, [-1, int(net.shape[1] * net.shape[2]), channels])
        scaled = tf.reshape(kept * scale, [-1, channels, 1]) * weights[0]
        return tf.nn.relu(tf.reshape(tf.matmul(rows, scaled), [-1, *net.shape[1:3], width]) + (biases - offsets))
    else:
        net = _standardised(net, mean, scale)
    return tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(net, weights, 1, "VALID"), biases))


def standardisation(network: str, features: np.ndarray) -> Values:
    """The head's fixed mean and scale, from a sample `[N, height, width, channels]` of what it is trained on."""
    rows = features.reshape(-1, features.shape[3]).astype(np.float32)
    return {f"{network}/head/mean": rows.mean(axis=0), f"{network}/head/scale": 1 / (rows.std(axis=0) + 1e-3)}


def _standardised(net: Tensor, mean: Tensor, scale: Tensor) -> Tensor:
    """As a batch norm, which older OpenCV can run where it cannot broadcast."""
    ones, zeros = tf.ones_like(scale), tf.zeros_like(scale)
    return tf.nn.fused_batch_norm(net, scale, zeros, mean, ones, is_training=False)[0]
