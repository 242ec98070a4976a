"""From the recogniser's ONNX file to the variables of `ppocr.py`. Copies of the file differ in their names."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from slimheads.core.settings import Architecture
from slimheads.kinds.lines import base_reader
from slimheads.kinds.lines.networks import ppocr
from slimheads.kinds.lines.reading.recogniser import ADVICE, SPEC
from slimheads.modeling.network import Values
from slimheads.modeling.variables import variables_by_name
from slimheads.support.errors import UserError
from slimheads.support.tf import tf

_FEWEST_VALUES = 8  # Smaller constants are shapes and scales.
_UNREADABLE_GAIN = 4.0


def values(path: Path, scope: str) -> Values:
    """The frozen stages', and the head's with the columns: blank, alphabet, space."""
    with tf.Graph().as_default(), tf.variable_scope(scope):
        ppocr.frozen(tf.zeros([1, SPEC.height, 64, 1]), Architecture())
        shapes = {name: tuple(variable.shape) for name, variable in variables_by_name().items()}
    *arrays, matrix, biases = _in_order(path)
    own = [name for name in shapes if name.startswith(f"{scope}/recogniser/")]
    if [array.size for array in arrays] != [np.prod(shapes[name]) for name in own]:
        raise UserError(f"{path} has other layers than PP-OCRv6 small. {ADVICE}")
    found = dict(zip(own, arrays, strict=True))
    for name, value in base_reader.weights().items():
        found[f"{scope}/witness/{name.partition('/')[2]}"] = value
    found = {name: value.reshape(shapes[name]) for name, value in found.items()}

    # The space's column becomes the mark for the unreadable, which only the head's last feature raises.
    matrix, biases = np.pad(matrix, ((0, 1), (0, 0))), biases.copy()
    matrix[:, -1], biases[-1] = 0, 0
    matrix[-1, -1] = _UNREADABLE_GAIN
    return found | {"heads/text/weights": matrix, "heads/text/biases": biases}


def _in_order(path: Path) -> list[np.ndarray]:
    """With each batch norm folded into its convolution, and each attention's three matrices apart."""
    arrays: list[np.ndarray] = []
    for operation, constants in _nodes(path):
        if operation == "Conv":
            arrays.append(constants[0].transpose(2, 3, 1, 0))
        elif operation == "BatchNormalization":
            gamma, beta, mean, variance = constants
            scale = gamma / np.sqrt(variance + 1e-5)
            arrays[-1:] = arrays[-1] * scale, beta - mean * scale
        elif constants[0].shape == (3 * ppocr.WIDTH,):
            pairs = zip(np.split(arrays[-1], 3, axis=1), np.split(constants[0], 3), strict=True)
            arrays[-1:] = [array for pair in pairs for array in pair]
        else:
            arrays += constants
    return arrays


def _nodes(path: Path) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Each operation that has weights, with them."""
    import onnx

    graph = onnx.load(path, load_external_data=False).graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant":
            constants[node.output[0]] = onnx.numpy_helper.to_array(node.attribute[0].t)
        elif node.op_type in ("Identity", "Reshape") and node.input[0] in constants:
            constants[node.output[0]] = constants[node.input[0]]
        elif weights := [constants[name] for name in node.input if np.size(constants.get(name, 0)) >= _FEWEST_VALUES]:
            yield node.op_type, weights
