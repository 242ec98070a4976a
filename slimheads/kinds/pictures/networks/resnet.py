"""ResNet-18 and ResNet-50 in PyTorch's layout, so that ImageNet weights from `timm` fit."""

import numpy as np

from slimheads.core.settings import Architecture
from slimheads.kinds.pictures.networks import imagenet
from slimheads.modeling.layers import conv_bn, dropout, global_pool
from slimheads.support.tf import Tensor, slim, tf

_BLOCKS = {18: (2, 2, 2, 2), 50: (3, 4, 6, 3)}


def early_stages(depth: int, inputs: Tensor, _: Architecture) -> Tensor:
    """`[N, H, W, 3]` -> `[N, H/16, W/16, 256 or 1024]`. Never trained, so their output can be cached."""
    with slim.arg_scope([conv_bn], is_training=False, trainable=False):
        net = imagenet.conv(inputs, 64, 7, stride=2, scope="conv1")
        net = slim.max_pool2d(imagenet.pad(net, 1), 3, stride=2, scope="pool1")  # Zeros never win after a ReLU.
        for stage in range(3):
            net = _stage(net, depth, stage)
    return net


def last_stage(depth: int, inputs: Tensor, is_training: bool, _: Architecture) -> Tensor:
    """`early_stages`' output -> `[N, H/32, W/32, 512 or 2048]`."""
    with slim.arg_scope([conv_bn], is_training=is_training):
        return _stage(inputs, depth, 3)


def pool(net: Tensor, is_training: bool, _: Architecture) -> Tensor:
    return dropout(global_pool(net, "mean"), 0.8, is_training)


def rename_weights(tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """timm's tensors -> values by variable name within the trunk."""
    values = {}
    for name, value in tensors.items():
        layer, _, kind = name.replace("downsample.0", "conv0").replace("downsample.1", "bn0").rpartition(".")
        scope = layer.replace(".", "/")
        if value.ndim == 4:
            values[f"{scope}/weights"] = imagenet.kernel(value)
        elif "bn" in scope and kind in imagenet.NORM_NAMES:
            values[f"{scope.replace('bn', 'conv')}/batch_norm/{imagenet.NORM_NAMES[kind]}"] = value
    return values


def _stage(net: Tensor, depth: int, stage: int) -> Tensor:
    for block in range(_BLOCKS[depth][stage]):
        with tf.variable_scope(f"layer{stage + 1}/{block}"):
            net = _block(net, 64 * 2**stage, stride=2 if stage and not block else 1, bottleneck=depth == 50)
    return net


def _block(inputs: Tensor, width: int, stride: int, bottleneck: bool) -> Tensor:
    if bottleneck:
        net = imagenet.conv(inputs, width, 1, scope="conv1")
        net = imagenet.conv(net, width, 3, stride, scope="conv2")
        net = imagenet.conv(net, 4 * width, 1, relu=False, scope="conv3")
    else:
        net = imagenet.conv(inputs, width, 3, stride, scope="conv1")
        net = imagenet.conv(net, width, 3, relu=False, scope="conv2")
    if inputs.shape[3] != net.shape[3]:
        inputs = imagenet.conv(inputs, int(net.shape[3]), 1, stride, relu=False, scope="conv0")
    return tf.nn.relu(inputs + net)
