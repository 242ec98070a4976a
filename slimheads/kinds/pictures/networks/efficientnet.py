"""EfficientNet-B0 in timm's layout, as a frozen extractor of features."""

import re

from slimheads.core.settings import Architecture
from slimheads.kinds.pictures.networks import imagenet
from slimheads.modeling.layers import conv_bn
from slimheads.modeling.network import Values
from slimheads.support.tf import Tensor, slim, tf

# Each stage's expansion, kernel, stride, width and number of blocks.
_STAGES = (
    (1, 3, 1, 16, 1),
    (6, 3, 2, 24, 2),
    (6, 5, 2, 40, 2),
    (6, 3, 2, 80, 3),
    (6, 5, 1, 112, 3),
    (6, 5, 2, 192, 4),
    (6, 3, 1, 320, 1),
)


def stages(inputs: Tensor) -> list[Tensor]:
    """`[N, H, W, 3]` -> the output of each of the seven stages, and then the top's `[N, H/32, W/32, 1280]`."""
    outputs = []
    with slim.arg_scope([conv_bn], is_training=False, trainable=False):
        net = _swish(imagenet.conv(inputs, 32, 3, stride=2, relu=False, scope="conv_stem"))
        for stage, (expansion, kernel, stride, width, blocks) in enumerate(_STAGES):
            for block in range(blocks):
                with tf.variable_scope(f"blocks/{stage}/{block}"):
                    net = _block(net, expansion, kernel, stride if block == 0 else 1, width)
            outputs.append(net)
        return [*outputs, _swish(imagenet.conv(net, 1280, 1, relu=False, scope="conv_head"))]


def features(inputs: Tensor, architecture: Architecture) -> Tensor:
    return with_patches(inputs, architecture)[0]


def with_patches(inputs: Tensor, architecture: Architecture) -> tuple[Tensor, Tensor]:
    """For local pooling, the middle stages at a stride of 16; else the top with the middle's extremes, at 64.

    A patch is the middle stages with two wider views: the mean of their neighbours, and the next stage.
    """
    outputs = stages(imagenet.resized(inputs, architecture))
    middle = tf.concat([slim.avg_pool2d(outputs[2], 2), outputs[3], outputs[4]], axis=3)
    wider = tf.image.resize_bilinear(outputs[5], middle.shape[1:3], half_pixel_centers=True)
    patches = tf.concat([middle, slim.avg_pool2d(middle, 3, 1, "SAME"), wider], axis=3)
    if architecture.pooling == "local":
        return middle, patches
    # The early stages know the colours and textures that the top has learned to ignore.
    whole = [slim.avg_pool2d(net, cell, cell) for net, cell in ((outputs[7], 2), (outputs[5], 2), (outputs[1], 16))]
    return tf.concat([*whole, *_mean_and_extremes(middle, 4)], axis=3), patches


def rename_weights(tensors: Values) -> Values:
    """timm's tensors -> values by variable name within the trunk."""
    values = {}
    for name, value in tensors.items():
        layer, _, kind = name.rpartition(".")
        block, _, norm = layer.rpartition(".")
        if value.ndim == 4:
            values[f"{layer.replace('.', '/')}/weights"] = imagenet.kernel(value)
        elif ".se." in name:
            values[f"{layer.replace('.', '/')}/biases"] = value
        elif re.fullmatch(r"bn\d", norm) and kind in imagenet.NORM_NAMES:
            scope = "/".join(filter(None, [*block.split("."), _convolutions(block)[int(norm[2]) - 1]]))
            values[f"{scope}/batch_norm/{imagenet.NORM_NAMES[kind]}"] = value
    return values


def _convolutions(block: str) -> tuple[str, ...]:
    """Those that the batch norms `bn1`, `bn2` and `bn3` of a block follow."""
    if not block:
        return "conv_stem", "conv_head"
    return ("conv_dw", "conv_pw") if block == "blocks.0.0" else ("conv_pw", "conv_dw", "conv_pwl")


def _mean_and_extremes(net: Tensor, cell: int) -> list[Tensor]:
    return [slim.avg_pool2d(net, cell, cell), slim.max_pool2d(net, cell, cell), slim.max_pool2d(-1 * net, cell, cell)]


def _block(inputs: Tensor, expansion: int, kernel: int, stride: int, width: int) -> Tensor:
    channels = int(inputs.shape[3])
    net = inputs
    if expansion > 1:
        net = _swish(imagenet.conv(net, expansion * channels, 1, relu=False, scope="conv_pw"))
    net = _swish(imagenet.conv(net, expansion * channels, kernel, stride, relu=False, depthwise=True, scope="conv_dw"))
    gate = tf.reduce_mean(net, axis=[1, 2], keepdims=True)
    gate = slim.conv2d(gate, channels // 4, 1, activation_fn=_swish, trainable=False, scope="se/conv_reduce")
    net *= slim.conv2d(gate, expansion * channels, 1, activation_fn=tf.sigmoid, trainable=False, scope="se/conv_expand")
    net = imagenet.conv(net, width, 1, relu=False, scope="conv_pwl" if expansion > 1 else "conv_pw")
    return inputs + net if stride == 1 and channels == width else net


def _swish(net: Tensor) -> Tensor:
    return net * tf.sigmoid(net)
