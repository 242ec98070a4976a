"""`compact` under Keras 3 `fit` on TensorFlow, batches ready in memory. Prints images a second and weights."""

import sys
import time

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops


def compact() -> keras.Model:
    images = keras.Input((28, 28, 3), dtype="uint8")
    centred = ops.cast(images, "float32") / 128 - 1
    grey = ops.mean(centred, 3, keepdims=True)
    grey -= ops.mean(grey, (1, 2), keepdims=True)
    net = ops.concatenate([centred, grey * ops.rsqrt(ops.mean(grey * grey, (1, 2), True) + (3 / 128) ** 2)], 3)
    for width, pool in ((16, True), (32, True), (64, False), (96, False)):
        net = layers.Conv2D(width, 3, padding="same" if pool else "valid", use_bias=False)(net)
        net = layers.ReLU()(layers.BatchNormalization(scale=not pool)(layers.MaxPool2D()(net) if pool else net))
    net = layers.Flatten()(layers.MaxPool2D(3)(net))
    router = layers.Dense(3)(layers.Dense(64, "relu")(net))
    return keras.Model(images, [layers.Dense(10)(net), layers.Dense(24)(net), router])


def main(batch: int, steps: int) -> None:
    model, rng = compact(), np.random.default_rng(0)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=-1)
    # XLA is slower for convolutions on a CPU.
    model.compile(keras.optimizers.Adam(3e-3), [loss] * 3, jit_compile=False, steps_per_execution=10)
    images, labels = rng.integers(0, 256, (20, batch, 28, 28, 3), np.uint8), rng.integers(0, 34, (20, batch))
    targets = np.where(labels < 10, labels, -1), np.where(labels < 10, -1, labels - 10), (labels >= 10).astype(int)
    batches = tf.data.Dataset.from_tensor_slices((images, targets)).repeat().prefetch(2)
    model.fit(batches, steps_per_epoch=30, verbose=0)
    started = time.perf_counter()
    model.fit(batches, steps_per_epoch=steps, verbose=0)
    print(batch * steps / (time.perf_counter() - started), sum(np.prod(w.shape) for w in model.trainable_weights))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
