"""Well-known small networks, kept as published so that results can be compared."""

from slimheads.networks.layers import dropout, flatten
from slimheads.tf import Tensor, slim, tf


def centre(images: Tensor) -> Tensor:
    return tf.cast(images, tf.float32) * (1 / 128) - 1


def to_unit(images: Tensor) -> Tensor:
    return tf.cast(images, tf.float32) * (1 / 255)


def vgg6(inputs: Tensor, is_training: bool) -> Tensor:
    net = slim.repeat(inputs, 2, slim.conv2d, 32, 3, scope="conv1")
    net = slim.max_pool2d(net, 2, scope="pool1")
    net = slim.repeat(net, 2, slim.conv2d, 64, 3, scope="conv2")
    net = slim.max_pool2d(net, 2, scope="pool2")
    net = slim.repeat(net, 2, slim.conv2d, 128, 3, scope="conv3")
    net = dropout(flatten(net), 0.5, is_training)
    return slim.repeat(net, 2, slim.fully_connected, 512, scope="dense")


def lenet(inputs: Tensor, is_training: bool) -> Tensor:
    return dropout(_two_stages(inputs, 32, 64, dense=1024), 0.5, is_training)


def shallow(inputs: Tensor, is_training: bool) -> Tensor:
    return _two_stages(inputs, 16, 32, dense=128)


def _two_stages(net: Tensor, first: int, second: int, dense: int) -> Tensor:
    net = slim.max_pool2d(slim.conv2d(net, first, 5, scope="conv1"), 2, scope="pool1")
    net = slim.max_pool2d(slim.conv2d(net, second, 5, scope="conv2"), 2, scope="pool2")
    return slim.fully_connected(flatten(net), dense, scope="dense")
