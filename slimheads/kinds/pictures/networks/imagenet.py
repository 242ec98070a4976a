"""What networks that were pretrained in PyTorch share: their input's scale, padding and weight layout."""

import numpy as np

from slimheads.core.settings import Architecture
from slimheads.modeling.layers import conv_bn
from slimheads.support.tf import Tensor, tf

NORM_NAMES = {"weight": "gamma", "bias": "beta", "running_mean": "moving_mean", "running_var": "moving_variance"}
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


def preprocess(images: Tensor) -> Tensor:
    """ImageNet's normalisation as a 1x1 convolution, which also turns grey into three channels."""
    mix = np.eye(3) if images.shape[3] == 3 else np.ones((1, 3))
    kernel = (mix / (255 * _DEVIATION)).astype(np.float32)[None, None]
    return tf.nn.bias_add(tf.nn.conv2d(tf.cast(images, tf.float32), kernel, 1, "VALID"), -_MEAN / _DEVIATION)


def resized(net: Tensor, architecture: Architecture) -> Tensor:
    """To the architecture's working size, bilinearly."""
    size = architecture.working_size
    if size is None or list(size) == net.shape.as_list()[1:3]:
        return net
    return tf.image.resize_bilinear(net, size, half_pixel_centers=True)


def conv(
    net: Tensor, width: int, kernel: int, stride: int = 1, *, scope: str, relu: bool = True, depthwise: bool = False
) -> Tensor:
    """`conv_bn` with PyTorch's padding, which is alike on both sides. `SAME` is so only at stride 1."""
    if stride > 1:
        net = pad(net, kernel // 2)
    padding = "VALID" if stride > 1 else "SAME"
    return conv_bn(net, width, kernel, stride=stride, padding=padding, relu=relu, depthwise=depthwise, scope=scope)


def pad(net: Tensor, size: int) -> Tensor:
    return tf.pad(net, [[0, 0], [size, size], [size, size], [0, 0]]) if size else net


def kernel(weights: np.ndarray) -> np.ndarray:
    """`[out, in, height, width]` -> `[height, width, in, out]`."""
    return weights.transpose(2, 3, 1, 0)
