"""The tuned family: few, narrow layers that a CPU trains in minutes."""

import numpy as np

from slimheads.core.settings import Architecture
from slimheads.modeling.layers import conv_bn, flatten, global_pool
from slimheads.support.tf import Tensor, slim, tf

_MOST_CELLS = 24
_NOISE_FLOOR = (3 / 128) ** 2  # Keeps a nearly flat picture from being stretched into noise.


def preprocess(images: Tensor) -> Tensor:
    """`[N, H, W, C]` -> `[N, H, W, C + 1]`: the picture itself, and its grey at zero mean and unit variance.

    The standardised channel makes faint print as easy as bold; the others keep colour and brightness visible.
    """
    _, height, width, channels = images.shape.as_list()
    # In planes, since averaging and joining along a last axis of three is five times slower.
    centred = tf.transpose(tf.cast(images, tf.float32), [0, 3, 1, 2]) * (1 / 128) - 1
    grey = flatten(tf.reduce_mean(centred, axis=1, keepdims=True) if channels > 1 else centred)
    average = np.full((height * width, 1), 1 / (height * width), np.float32)
    spread = np.ones_like(average.T)  # As a matrix product, since older OpenCV cannot broadcast.
    grey += tf.matmul(tf.matmul(grey, -average), spread)
    grey *= tf.matmul(tf.pow(tf.matmul(grey * grey, average) + _NOISE_FLOOR, -0.5), spread)
    return tf.transpose(tf.concat([centred, tf.reshape(grey, [-1, 1, height, width])], axis=1), [0, 2, 3, 1])


def compact(inputs: Tensor, is_training: bool, _: Architecture) -> Tensor:
    """At 28x28: conv 16, pool, conv 32, pool, unpadded convs 64 and 96."""
    with slim.arg_scope([conv_bn], is_training=is_training):
        net = _shrink(inputs, widths=(16, 32, 48, 64))
        net = conv_bn(net, 64, 3, padding=_unpadded(net), scope="top1")
        return conv_bn(net, 96, 3, padding=_unpadded(net), scope="top2")


def wide(inputs: Tensor, is_training: bool, _: Architecture) -> Tensor:
    """At 28x28: conv 32, pool, conv 64, pool, conv 96, unpadded convs 128 and 160."""
    with slim.arg_scope([conv_bn], is_training=is_training):
        net = _shrink(inputs, widths=(32, 64, 80, 96))
        net = conv_bn(net, 96, 3, scope="top0")
        net = conv_bn(net, 128, 3, padding=_unpadded(net), scope="top1")
        return conv_bn(net, 160, 3, padding=_unpadded(net), scope="top2")


def pool(net: Tensor, is_training: bool, architecture: Architecture) -> Tensor:
    """The maximum over the map; under "grid" pooling, followed by that of each cell along its longer side."""
    whole = global_pool(net, "max")
    if architecture.pooling != "grid":
        return whole
    height, width = net.shape.as_list()[1:3]
    step = -(-max(height, width) // _MOST_CELLS)
    cell = (height, step) if width >= height else (step, width)
    return tf.concat([whole, flatten(slim.max_pool2d(net, cell, cell, scope="cells"))], axis=1)


def _shrink(net: Tensor, widths: tuple[int, ...]) -> Tensor:
    """Halves the picture, with a convolution each time, until its shorter side is under 10."""
    stage = 0
    while stage == 0 or _side(net) >= 10:
        width, scope = widths[min(stage, len(widths) - 1)], f"stage{stage + 1}"
        if _side(net) >= 80:  # A stride costs a quarter of a pool, and a large picture can spare the detail.
            net = conv_bn(net, width, 4, stride=2, padding="VALID", scope=scope)
        else:
            net = conv_bn(net, width, 3, pool=_side(net) >= 10, scope=scope)
        stage += 1
    return net


def _side(net: Tensor) -> int:
    return min(net.shape.as_list()[1:3])


def _unpadded(net: Tensor) -> str:
    return "VALID" if _side(net) >= 4 else "SAME"
