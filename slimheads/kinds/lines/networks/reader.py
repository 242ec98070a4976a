"""The trunk for lines of print. It takes any height from 32, and gives one column of features for every 4 pixels.

It has no batch norm: a batch holds lines of one width, whose statistics are not those of the next.
"""

from slimheads.core.settings import Architecture
from slimheads.modeling.layers import padded
from slimheads.support.tf import Tensor, slim, tf

_NEAR, _FAR = 41, 161  # Columns over which brightness and contrast are judged.
_NOISE_FLOOR = 2.0**2
_FEATURES = 160
_CONTEXT = 15  # Steps.


def preprocess(lines: Tensor) -> Tensor:
    """`[N, H, W, 1]` at zero mean and unit variance along the line, which evens out shadows and glare."""
    lines = tf.cast(lines, tf.float32)
    centred = lines - _as_high_as(lines, _running_mean(_column_means(lines), _NEAR))
    energy = _column_means(centred * centred)
    # The wider span keeps a gap between words from being stretched into noise.
    variance = 0.7 * _running_mean(energy, _NEAR) + 0.3 * _running_mean(energy, _FAR)
    return centred * _as_high_as(lines, tf.pow(variance + _NOISE_FLOOR, -0.5))


def trunk(lines: Tensor, is_training: bool, _: Architecture) -> Tensor:
    """`[N, H, W, 1]` -> `[N, 1, W / 4, 160]`."""
    with slim.arg_scope([slim.conv2d], weights_initializer=tf.variance_scaling_initializer(2.0)):
        net = slim.conv2d(padded(lines, 1, 1), 24, 4, stride=2, padding="VALID", scope="stem")
        net = slim.max_pool2d(slim.conv2d(net, 32, 3, scope="strokes"), 2)
        net = slim.conv2d(net, 64, 3, scope="parts1")
        net = slim.max_pool2d(slim.conv2d(net, 72, 3, scope="parts2"), (2, 1), stride=(2, 1))
        # Unpadded in height, so that these see 32 rows alike wherever they lie; the maximum then finds the line.
        net = slim.conv2d(padded(net, 0, 1), 112, 3, padding="VALID", scope="characters1")
        net = slim.conv2d(padded(net, 0, 1), _FEATURES, (2, 3), padding="VALID", scope="characters2")
        net = _highest_row(net)
    with slim.arg_scope([slim.conv2d], weights_initializer=tf.variance_scaling_initializer(0.3)):
        net += slim.conv2d(net, _FEATURES, (1, 3), scope="line1")
        # The neighbours tell an O from a 0, and the print's size tells an o from both.
        around = slim.max_pool2d(slim.conv2d(net, 48, 1, scope="context1"), (1, _CONTEXT), stride=1, padding="SAME")
        net += slim.conv2d(around, _FEATURES, 1, activation_fn=None, scope="context2")
        net += slim.conv2d(net, _FEATURES, (1, 5), scope="line2")
        return net + slim.conv2d(net, _FEATURES, (1, 3), scope="line3")


def _running_mean(row: Tensor, span: int) -> Tensor:
    return tf.nn.avg_pool(row, (1, 1, span, 1), (1, 1, 1, 1), "SAME")


# Training takes batches of any height. An exported graph has one, and uses the operations that older OpenCV runs.


def _column_means(net: Tensor) -> Tensor:
    height = net.shape.as_list()[1]
    return slim.avg_pool2d(net, (height, 1), stride=1) if height else tf.reduce_mean(net, axis=1, keepdims=True)


def _highest_row(net: Tensor) -> Tensor:
    height = net.shape.as_list()[1]
    return slim.max_pool2d(net, (height, 1), stride=1) if height else tf.reduce_max(net, axis=1, keepdims=True)


def _as_high_as(net: Tensor, row: Tensor) -> Tensor:
    return tf.concat([row] * (net.shape.as_list()[1] or 1), axis=1)
