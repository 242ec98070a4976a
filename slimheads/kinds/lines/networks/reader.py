"""The trunk for lines of print. It takes any height from 32, and gives one column of features for every 4 pixels.

It has no batch norm: a batch holds lines of one width, whose statistics are not those of the next.
"""

from slimheads.core.settings import Architecture
from slimheads.modeling.layers import padded
from slimheads.support.tf import Tensor, slim, tf

_NEAR, _FAR = 41, 161  # Columns over which brightness and contrast are judged.
_NOISE_FLOOR = 2.0**2
# By the architecture's revision: the layers' widths, and the number of blocks that see the whole line.
_SIZES = {1: ((24, 32, 64, 72, 112, 160), 0), 2: ((32, 48, 80, 96, 160, 192), 2)}
REVISION = 2  # Of new runs.
_NEIGHBOURS, _WHOLE_LINE = 15, 63  # Steps.


def preprocess(lines: Tensor) -> Tensor:
    """`[N, H, W, 1]` at zero mean and unit variance along the line, which evens out shadows and glare."""
    lines = tf.cast(lines, tf.float32)
    centred = lines - _as_high_as(lines, _running_mean(_column_means(lines), _NEAR))
    energy = _column_means(centred * centred)
    # The wider span keeps a gap between words from being stretched into noise.
    variance = 0.7 * _running_mean(energy, _NEAR) + 0.3 * _running_mean(energy, _FAR)
    return centred * _as_high_as(lines, tf.pow(variance + _NOISE_FLOOR, -0.5))


def trunk(lines: Tensor, is_training: bool, architecture: Architecture) -> Tensor:
    """`[N, H, W, 1]` -> `[N, 1, W / 4, features]`."""
    (stem, strokes, parts1, parts2, characters, features), wide_blocks = _SIZES[architecture.revision]
    gently = tf.variance_scaling_initializer(0.3)
    with slim.arg_scope([slim.conv2d], weights_initializer=tf.variance_scaling_initializer(2.0)):
        net = slim.conv2d(padded(lines, 1, 1), stem, 4, stride=2, padding="VALID", scope="stem")
        net = slim.max_pool2d(slim.conv2d(net, strokes, 3, scope="strokes"), 2)
        net = slim.conv2d(net, parts1, 3, scope="parts1")
        net = slim.max_pool2d(slim.conv2d(net, parts2, 3, scope="parts2"), (2, 1), stride=(2, 1))
        if wide_blocks:
            net += slim.conv2d(net, parts2, 3, weights_initializer=gently, scope="parts3")
        # Unpadded in height, so that these see 32 rows alike wherever they lie; the maximum then finds the line.
        net = slim.conv2d(padded(net, 0, 1), characters, 3, padding="VALID", scope="characters1")
        net = slim.conv2d(padded(net, 0, 1), features, (2, 3), padding="VALID", scope="characters2")
        net = _highest_row(net)
    with slim.arg_scope([slim.conv2d], weights_initializer=gently):
        net += slim.conv2d(net, features, (1, 3), scope="line1")
        net += _context(net, _NEIGHBOURS, "context")
        net += slim.conv2d(net, features, (1, 5), scope="line2")
        for number in range(wide_blocks):
            net += _context(net, _WHOLE_LINE, f"wide{number}/context")
            hidden = slim.conv2d(net, 128, (1, 5), scope=f"wide{number}/line1")
            net += slim.conv2d(hidden, features, 1, activation_fn=None, scope=f"wide{number}/line2")
        return net + slim.conv2d(net, features, (1, 3), scope="line3")


def _context(net: Tensor, span: int, scope: str) -> Tensor:
    """What the steps around hold. The neighbours tell an O from a 0, and the print's size tells an o from both."""
    around = slim.max_pool2d(slim.conv2d(net, 48, 1, scope=f"{scope}1"), (1, span), stride=1, padding="SAME")
    return slim.conv2d(around, int(net.shape[3]), 1, activation_fn=None, scope=f"{scope}2")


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
