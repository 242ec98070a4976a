"""An unpadded convolution as one matrix product, for training on small feature maps.

oneDNN's own gradient kernels work row by row, and on rows of 3 to 5 pixels they reach half of this speed.
"""

from typing import Any

import numpy as np

from slimheads.support.tf import Tensor, slim, tf

MOST_SIDE = 7


def conv2d(inputs: Tensor, width: int, kernel: int, scope: str) -> Tensor:
    """Equals `slim.conv2d` with VALID padding, no bias and no activation, and has the same variable."""
    with tf.variable_scope(scope):
        shape = [kernel, kernel, int(inputs.shape[3]), width]
        weights = slim.model_variable("weights", shape, initializer=slim.xavier_initializer())
        return _convolve(inputs, tf.convert_to_tensor(weights))


@tf.custom_gradient
def _convolve(inputs: Tensor, weights: Tensor) -> tuple[Tensor, Any]:
    (_, rows, columns, channels), (kernel, _, _, width) = inputs.shape.as_list(), weights.shape.as_list()
    windows = np.lib.stride_tricks.sliding_window_view(np.arange(rows * columns).reshape(rows, columns), (kernel,) * 2)
    pixels = tf.reshape(inputs, [-1, rows * columns, channels])
    patches = tf.reshape(tf.gather(pixels, windows.ravel(), axis=1), [-1, kernel * kernel * channels])
    matrix = tf.reshape(weights, [-1, width])

    def gradients(upstream: Tensor) -> tuple[Tensor, Tensor]:
        flat = tf.reshape(upstream, [-1, width])
        of_weights = tf.reshape(tf.matmul(patches, flat, transpose_a=True), weights.shape)
        if windows.shape[1] > 3:
            return tf.nn.conv2d_backprop_input(tf.shape(inputs), weights, upstream, [1] * 4, "VALID"), of_weights
        of_patches = tf.reshape(tf.matmul(flat, matrix, transpose_b=True), [-1, windows.size, channels])
        of_pixels = tf.matmul(np.eye(rows * columns, dtype=np.float32)[:, windows.ravel()], of_patches)
        return tf.reshape(of_pixels, [-1, rows, columns, channels]), of_weights

    return tf.reshape(tf.matmul(patches, matrix), [-1, *windows.shape[:2], width]), gradients
