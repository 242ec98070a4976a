"""The finder of lines, as the files that go beside a model of lines."""

from typing import Any

import numpy as np

from slimheads.kinds.lines import base_reader
from slimheads.kinds.lines.inputs import FrameSpec
from slimheads.kinds.lines.networks import finder
from slimheads.kinds.lines.reading.finder import FINDER_ONNX, FINDER_OUTPUT, FINDER_PB
from slimheads.kinds.pictures.inputs import ImageSpec
from slimheads.modeling.conversion import converted, frozen
from slimheads.modeling.network import Values
from slimheads.modeling.runs import Run
from slimheads.modeling.variables import assign, variables_by_name
from slimheads.support.stored import npz_values
from slimheads.support.tf import tf

TUNED_FILE = "finder.npz"  # In a run folder.


def finder_values(run: Run) -> Values:
    """Those that the run tuned, or else the base finder's."""
    is_tuned = isinstance(run.task.input, FrameSpec) and run.progress().steps
    return npz_values((run.folder / TUNED_FILE if is_tuned else base_reader.FINDER_WEIGHTS).read_bytes())


def finder_files(run: Run) -> dict[str, bytes]:
    values, is_tuned = finder_values(run), isinstance(run.task.input, FrameSpec)
    return {
        FINDER_PB: _frozen(values, planar=False).SerializeToString(deterministic=True),
        FINDER_ONNX: finder_onnx(values) if is_tuned else (base_reader.FOLDER / FINDER_ONNX).read_bytes(),
    }


def finder_onnx(values: Values) -> bytes:
    model = converted(_frozen(values, planar=True), [ImageSpec.tensor, FINDER_OUTPUT])
    _drop_reshapes(model)
    _spread_by_convolving(model)
    _give_a_plain_map(model)
    return model.SerializeToString()


def _frozen(values: Values, planar: bool) -> Any:
    """`planar` has the channels first and takes floats, as ONNX callers expect."""
    with tf.Graph().as_default(), tf.Session() as session:
        if planar:
            frames = tf.transpose(tf.placeholder(tf.float32, [None, 1, None, None], ImageSpec.tensor), [0, 2, 3, 1])
        else:
            frames = tf.placeholder(tf.uint8, [None, None, None, 1], ImageSpec.tensor)
        cores = tf.sigmoid(finder.logits(frames))
        tf.identity(tf.transpose(cores, [0, 3, 1, 2]) if planar else cores, FINDER_OUTPUT)
        assign(session, variables_by_name(), values)
        return frozen(session, [FINDER_OUTPUT])


def _drop_reshapes(model: Any) -> None:
    """The converter moves the single channel to the end and back, in ways that vary from run to run.

    OpenCV 4 cannot import some of them, and none is needed: all that lies between works on each value alone.
    """
    for node in list(model.graph.node):
        if node.op_type in ("Reshape", "Squeeze", "Unsqueeze"):
            source, result = node.input[0], node.output[0]
            model.graph.node.remove(node)
            # The graph's input and output keep their names.
            old, new = (source, result) if result == FINDER_OUTPUT else (result, source)
            for other in model.graph.node:
                other.input[:] = [new if name == old else name for name in other.input]
                other.output[:] = [new if name == old else name for name in other.output]
    used = {name for node in model.graph.node for name in node.input}
    for unused in [one for one in model.graph.initializer if one.name not in used]:
        model.graph.initializer.remove(unused)


def _spread_by_convolving(model: Any) -> None:
    """OpenCV 4 cannot import a DepthToSpace of a free size. A transposed convolution with ones does the same."""
    import onnx

    [node] = (node for node in model.graph.node if node.op_type == "DepthToSpace")
    side = onnx.helper.get_node_attr_value(node, "blocksize")
    kernel = np.eye(side**2, dtype=np.float32).reshape(side**2, 1, side, side)
    model.graph.initializer.append(onnx.numpy_helper.from_array(kernel, "spread"))
    inputs, sides = [node.input[0], "spread"], [side, side]
    spread = onnx.helper.make_node("ConvTranspose", inputs, node.output, node.name, kernel_shape=sides, strides=sides)
    node.CopyFrom(spread)


def _give_a_plain_map(model: Any) -> None:
    """`[1, 1, rows, columns]` -> `[rows, columns]`, which is what OpenCV's TextDetectionModel_DB takes."""
    import onnx

    [last] = (node for node in model.graph.node if node.output[0] == FINDER_OUTPUT)
    last.output[0] = "planes"
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array([0, -1], np.int64), "rows_and_columns"))
    model.graph.node.append(onnx.helper.make_node("Transpose", ["planes"], ["rows"], "rows_first", perm=[2, 3, 0, 1]))
    model.graph.node.append(onnx.helper.make_node("Reshape", ["rows", "rows_and_columns"], [FINDER_OUTPUT], "plain"))
    del model.graph.output[0].type.tensor_type.shape.dim[:2]
