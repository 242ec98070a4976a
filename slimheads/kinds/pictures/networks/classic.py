"""Well-known small networks, kept as published so that results can be compared."""

from slimheads.core.settings import Architecture
from slimheads.modeling.layers import dropout, flatten
from slimheads.support.tf import Tensor, slim, tf


def centre(images: Tensor) -> Tensor:
    return tf.cast(images, tf.float32) * (1 / 128) - 1


def to_unit(images: Tensor) -> Tensor:
    return tf.cast(images, tf.float32) * (1 / 255)


def vgg6(inputs: Tensor, is_training: bool, _: Architecture) -> Tensor:
    """`[N, H, W, C]` -> `[N, H/4, W/4, 128]`."""
    net = slim.repeat(inputs, 2, slim.conv2d, 32, 3, scope="conv1")
    net = slim.max_pool2d(net, 2, scope="pool1")
    net = slim.repeat(net, 2, slim.conv2d, 64, 3, scope="conv2")
    net = slim.max_pool2d(net, 2, scope="pool2")
    return slim.repeat(net, 2, slim.conv2d, 128, 3, scope="conv3")


def vgg6_dense(net: Tensor, is_training: bool, _: Architecture) -> Tensor:
    return slim.repeat(dropout(flatten(net), 0.5, is_training), 2, slim.fully_connected, 512, scope="dense")


def lenet(inputs: Tensor, is_training: bool, _: Architecture) -> Tensor:
    """`[N, H, W, C]` -> `[N, H/4, W/4, 64]`."""
    return _two_stages(inputs, 32, 64)


def lenet_dense(net: Tensor, is_training: bool, _: Architecture) -> Tensor:
    return dropout(slim.fully_connected(flatten(net), 1024, scope="dense"), 0.5, is_training)


def shallow(inputs: Tensor, is_training: bool, _: Architecture) -> Tensor:
    """`[N, H, W, C]` -> `[N, H/4, W/4, 32]`."""
    return _two_stages(inputs, 16, 32)


def shallow_dense(net: Tensor, is_training: bool, _: Architecture) -> Tensor:
    return slim.fully_connected(flatten(net), 128, scope="dense")


def _two_stages(net: Tensor, first: int, second: int) -> Tensor:
    net = slim.max_pool2d(slim.conv2d(net, first, 5, scope="conv1"), 2, scope="pool1")
    return slim.max_pool2d(slim.conv2d(net, second, 5, scope="conv2"), 2, scope="pool2")
