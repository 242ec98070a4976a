"""Convolution with batch norm, which tf-slim's own layer no longer provides, and its folded form."""

import numpy as np

from slimheads.modeling import patches
from slimheads.support.tf import Tensor, slim, tf

_DECAY, _EPSILON = 0.9, 1e-5


@slim.add_arg_scope
def conv_bn(
    inputs: Tensor,
    width: int,
    kernel: int,
    *,
    is_training: bool,
    scope: str,
    stride: int = 1,
    padding: str = "SAME",
    pool: bool = False,
    relu: bool = True,
    depthwise: bool = False,
    trainable: bool = True,
    folded: bool = False,
    tracks: bool = True,
) -> Tensor:
    """Convolution, 2x2 max pool if asked, batch norm, ReLU. Pooling first leaves a quarter to normalise.

    `folded` builds a convolution with biases in place of the batch norm, for the values that `fold` gives.
    Without `tracks`, training leaves the moving statistics alone.
    """
    is_small = max(inputs.shape.as_list()[1:3]) <= patches.MOST_SIDE
    if depthwise:
        net = _depthwise(inputs, kernel, stride, padding, scope, trainable, has_biases=folded)
    elif is_training and trainable and is_small and kernel > 1 and (stride, padding) == (1, "VALID"):
        net = patches.conv2d(inputs, width, kernel, scope)
    else:
        biases = tf.zeros_initializer() if folded else None
        net = slim.conv2d(
            inputs, width, kernel, stride, padding, activation_fn=None, biases_initializer=biases,
            trainable=trainable, scope=scope,
        )  # fmt: skip
    with tf.variable_scope(scope, auxiliary_name_scope=False), tf.name_scope(_enclosing_scope(net)):
        if pool:
            net = slim.max_pool2d(net, 2, scope="pool")
        if not folded:
            # A learned scale could turn negative, and then it could not be moved in front of the pool.
            net = _batch_norm(net, is_training, trainable, tracks, learn_scale=not pool)
        return tf.nn.relu(net) if relu else net


def fold(values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A checkpoint's values by name -> the same, plus those of the folded layers."""
    folded = dict(values)
    for name, variance in values.items():
        layer, is_norm, _ = name.partition("/batch_norm/moving_variance")
        if is_norm:
            norm = f"{layer}/batch_norm"
            scale = values.get(f"{norm}/gamma", 1) / np.sqrt(variance + _EPSILON)
            folded[f"{layer}/weights"] = values[f"{layer}/weights"] * scale
            folded[f"{layer}/biases"] = values[f"{norm}/beta"] - values[f"{norm}/moving_mean"] * scale
    return folded


def global_pool(net: Tensor, pool: str) -> Tensor:
    """`[N, height, width, channels]` -> `[N, channels]`, by "max" or "mean"."""
    layer = slim.max_pool2d if pool == "max" else slim.avg_pool2d
    return flatten(layer(net, net.shape.as_list()[1:3], stride=1, scope=f"global_{pool}"))


def flatten(net: Tensor) -> Tensor:
    """With a constant shape, which every importer can follow."""
    return tf.reshape(net, [-1, int(np.prod(net.shape.as_list()[1:]))], name="flatten")


def padded(net: Tensor, rows: int, columns: int) -> Tensor:
    """With so many zeros on each side."""
    return tf.pad(net, [(0, 0), (rows, rows), (columns, columns), (0, 0)])


def dropout(net: Tensor, keep: float, is_training: bool) -> Tensor:
    return tf.nn.dropout(net, rate=1 - keep) if is_training else net


def _depthwise(
    inputs: Tensor, kernel: int, stride: int, padding: str, scope: str, trainable: bool, has_biases: bool
) -> Tensor:
    """Its weights have the channels last, like any convolution's, so that `fold` treats them alike."""
    width = int(inputs.shape[3])
    with tf.variable_scope(scope):
        weights = tf.get_variable("weights", [kernel, kernel, 1, width], trainable=trainable)
        net = tf.nn.depthwise_conv2d(
            inputs, tf.reshape(weights, [kernel, kernel, width, 1]), [1, stride, stride, 1], padding
        )
        return tf.nn.bias_add(net, tf.get_variable("biases", [width], trainable=trainable)) if has_biases else net


def _enclosing_scope(tensor: Tensor) -> str:
    return tensor.op.name.rpartition("/")[0] + "/"


def _batch_norm(net: Tensor, is_training: bool, trainable: bool, tracks: bool, learn_scale: bool) -> Tensor:
    width = int(net.shape[-1])
    zeros, ones = tf.zeros_initializer(), tf.ones_initializer()
    with tf.variable_scope("batch_norm"):
        beta = tf.get_variable("beta", [width], initializer=zeros, trainable=trainable)
        gamma = (
            tf.get_variable("gamma", [width], initializer=ones, trainable=trainable) if learn_scale else tf.ones(width)
        )
        mean, variance = (
            tf.get_variable(name, [width], initializer=start, trainable=False, aggregation=tf.VariableAggregation.MEAN)
            for name, start in (("moving_mean", zeros), ("moving_variance", ones))
        )
        if not is_training:
            return tf.nn.fused_batch_norm(net, gamma, beta, mean, variance, _EPSILON, is_training=False)[0]
        net, *seen = tf.nn.fused_batch_norm(net, gamma, beta, epsilon=_EPSILON)
        if not tracks:
            return net
        updates = [
            moving.assign_sub((moving - tf.stop_gradient(value)) * (1 - _DECAY), read_value=False)
            for moving, value in zip((mean, variance), seen, strict=True)
        ]
        # Tied to the output, so that a caller's own training loop cannot forget them.
        with tf.control_dependencies([tf.group(updates)]):
            return tf.identity(net)
