"""What a job cannot be faster than, measured in the same run as the job."""

import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import common
import cv2
import numpy as np

from slimheads import Predictor
from slimheads.inference.runtimes import import_onnxruntime, onnx_input
from slimheads.support.parallel import cores


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def importing(modules: str) -> float:
    """From Python's start to its exit."""
    return statistics.median(common.measure(sys.executable, "-c", f"import {modules}").seconds for _ in range(3))


def decoding(paths: Sequence[Path]) -> float:
    """With OpenCV, on one core."""
    return sum(seconds(lambda path=path: cv2.imread(path, cv2.IMREAD_UNCHANGED)) for path in paths)


def decoding_on_all_cores(paths: Sequence[Path]) -> float:
    return decoding(paths) / cores()


def onnx_runtime(model: Path, inputs: Sequence[object]) -> float:
    """With its default settings, on inputs that are already prepared. Many inputs are timed on a sample."""
    spec, sample = Predictor(model).spec, inputs[:: max(1, len(inputs) // 200)]
    session = import_onnxruntime().InferenceSession(model)
    size = spec.batch_size if spec.graph_shape == spec.shape else 1
    prepared = [spec.prepare(one) for one in sample]
    batches = [onnx_input(np.stack(prepared[at : at + size])) for at in range(0, len(prepared), size)]
    session.run(None, {spec.tensor: batches[0]})
    return seconds(lambda: [session.run(None, {spec.tensor: batch}) for batch in batches]) * len(inputs) / len(sample)


def matmul_gigaflops(side: int = 2048) -> float:
    from slimheads.support.tf import tf

    with tf.Graph().as_default(), tf.Session() as session:
        matrix = tf.Variable(tf.random.normal([side, side]))
        corner = tf.matmul(matrix, matrix)[0, 0]
        session.run(matrix.initializer)
        return 2 * side**3 / statistics.median(seconds(lambda: session.run(corner)) for _ in range(15)) / 1e9


def multiply_adds(graph: object) -> list[int]:
    """Of each convolution and dense layer of a graph that takes one input."""
    return [
        (op.outputs[0].shape.num_elements() or 0) * (op.inputs[1].shape[:-1].num_elements() or 0)
        for op in graph.get_operations()
        if op.type in ("Conv2D", "MatMul") and "preprocess" not in op.name
    ]


def training_gigaflops(logdir: Path, count: int) -> float:
    """Forward and back for every step; or for a frozen network, forward once for each of `count` examples."""
    from slimheads.modeling.runs import Run
    from slimheads.modeling.trunk import Trunk
    from slimheads.support.tf import tf

    run = Run.open(logdir)
    with tf.Graph().as_default() as graph:
        trunk, spec = Trunk(run.architecture, is_training=False), run.task.input
        features = trunk.frozen_features(trunk.preprocess(tf.placeholder(spec.dtype, [1, *spec.shape])))
        frozen = sum(multiply_adds(graph))
        run.objective.predict(features, is_training=False)
    trained = sum(multiply_adds(graph)) - frozen
    return 2 * (count * frozen + 3 * run.progress().step * run.recipe.batch_size * trained) / 1e9
