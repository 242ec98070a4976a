"""The layers of a frozen transformer encoder. Tokens are `[N, count, width]`."""

from collections.abc import Callable

from slimheads.support.tf import Tensor, slim, tf, tf2


def layer_norm(tokens: Tensor, scope: str, epsilon: float = 1e-6) -> Tensor:
    with tf.variable_scope(scope):
        gamma, beta = (frozen_vector(name, int(tokens.shape[-1])) for name in ("gamma", "beta"))
        centred = tokens - tf.reduce_mean(tokens, axis=-1, keepdims=True)
        variance = tf.reduce_mean(centred * centred, axis=-1, keepdims=True)
        return centred * tf.rsqrt(variance + epsilon) * gamma + beta


def attention(tokens: Tensor, heads: int, offsets: Tensor | None = None) -> Tensor:
    """`offsets` are added to the scores `[N, heads, count, count]`, to shut out padding."""
    count, width = _count(tokens), int(tokens.shape[2])

    def by_head(scope: str) -> Tensor:
        return tf.transpose(tf.reshape(_dense(tokens, width, scope), [-1, count, heads, width // heads]), [0, 2, 1, 3])

    scores = tf.matmul(by_head("query") * (width // heads) ** -0.5, by_head("key"), transpose_b=True)
    weights = tf.nn.softmax(scores if offsets is None else scores + offsets)
    mixed = tf.transpose(tf.matmul(weights, by_head("value")), [0, 2, 1, 3])
    return _dense(tf.reshape(mixed, [-1, count, width]), width, "output")


def rough_gelu(net: Tensor) -> Tensor:
    return tf2.nn.gelu(net, approximate=True)  # The exact form needs Erf, which several runtimes lack.


def feed_forward(tokens: Tensor, factor: int = 4, activation: Callable[[Tensor], Tensor] = rough_gelu) -> Tensor:
    count, width = _count(tokens), int(tokens.shape[2])
    hidden = slim.fully_connected(tf.reshape(tokens, [-1, width]), factor * width, None, trainable=False, scope="fc1")
    rows = slim.fully_connected(activation(hidden), width, None, trainable=False, scope="fc2")
    return tf.reshape(rows, [-1, count, width])


def frozen_vector(name: str, *shape: int) -> Tensor:
    return tf.get_variable(name, shape, initializer=tf.ones_initializer(), trainable=False)


def _dense(tokens: Tensor, width: int, scope: str) -> Tensor:
    """On a matrix, which every runtime multiplies fastest."""
    rows = slim.fully_connected(
        tf.reshape(tokens, [-1, int(tokens.shape[2])]), width, None, trainable=False, scope=scope
    )
    return tf.reshape(rows, [-1, _count(tokens), width])


def _count(tokens: Tensor) -> int | Tensor:
    return tokens.shape.as_list()[1] or tf.shape(tokens)[1]
