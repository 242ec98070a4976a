"""The ONNX file, and its int8 version."""

from pathlib import Path
from typing import Any

import numpy as np

from slimheads.export.graphs import InferenceGraph
from slimheads.inference.description import NODE_NAME
from slimheads.inference.runtimes import import_onnxruntime, onnx_input
from slimheads.support.tf import muted, tf

INT8_NAME = "model.int8.onnx"
_OPSET = 13
_LARGE_BYTES = 500_000


def write_onnx(graph: InferenceGraph, path: Path) -> None:
    import onnx

    model = converted(graph.frozen, [graph.description.input_name, *graph.outputs])
    if graph.description.task.reads_lines:
        _squeeze_by_reshaping(model, 1 + len(graph.description.task.classes))
    onnx.helper.set_model_props(model, {NODE_NAME: graph.description.to_json()})
    path.write_bytes(model.SerializeToString())


def converted(frozen: Any, names: list[str]) -> Any:
    """A frozen GraphDef as an ONNX model. `names` are its input's, and then its outputs'."""
    import onnx
    import tf2onnx

    tensors = [f"{name}:0" for name in names]
    graph_def, matrices = _without_large_matrices(frozen)
    with muted():
        model, _ = tf2onnx.convert.from_graph_def(
            graph_def,
            input_names=[tensors[0], *matrices],
            output_names=tensors[1:],
            tensors_to_rename=dict(zip(tensors, names, strict=True)),
            opset=_OPSET,
        )
    del model.graph.input[1:]
    model.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in matrices.items())
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "N"
    for node in model.graph.node:  # OpenCV keeps layers and outputs in one namespace.
        if node.name in names:
            node.name += "/output"
    _sort_as_integers(model)
    return model


def _sort_as_integers(model: Any) -> None:
    """The converter casts integers to floats before a TopK, which rounds those past 2**24."""
    import onnx

    sorted_tensors = {node.input[0] for node in model.graph.node if node.op_type == "TopK"}
    for node in model.graph.node:
        if node.op_type == "Cast" and node.output[0] in sorted_tensors:
            node.attribute[0].i = onnx.TensorProto.INT32


def _squeeze_by_reshaping(model: Any, columns: int) -> None:
    """`[N, columns, 1, steps]` -> `[N, columns, steps]`. OpenCV 4 cannot import a Squeeze of a free width."""
    import onnx

    [node] = (node for node in model.graph.node if node.op_type == "Squeeze")
    [axes] = (one for one in model.graph.initializer if one.name == node.input[1])
    node.op_type = "Reshape"
    axes.CopyFrom(onnx.numpy_helper.from_array(np.array([0, columns, -1], np.int64), axes.name))


def _without_large_matrices(frozen: Any) -> tuple[Any, dict[str, np.ndarray]]:
    """The graph with inputs in their place, and their values. The converter would hold some thirty copies of each."""
    graph_def, matrices = tf.GraphDef(versions=frozen.versions), {}
    for node in frozen.node:
        tensor = node.attr["value"].tensor if node.op == "Const" else None
        is_large = tensor and len(tensor.tensor_shape.dim) == 2 and len(tensor.tensor_content) > _LARGE_BYTES
        # The heads' matrices also serve as a kernel, which must be a constant.
        if tensor and is_large and not node.name.startswith("heads/"):
            matrices[f"{node.name}:0"] = tf.make_ndarray(tensor)
            placeholder = graph_def.node.add(name=node.name, op="Placeholder")
            placeholder.attr["dtype"].type = tensor.dtype
            placeholder.attr["shape"].shape.CopyFrom(tensor.tensor_shape)
        else:
            graph_def.node.append(node)
    return graph_def, matrices


def write_int8(source: Path, path: Path, input_name: str, batches: list[np.ndarray]) -> None:
    """Quantises the trunk, with ranges taken from `batches`. What lies before and after it stays float."""
    import_onnxruntime()
    import onnx
    from onnxruntime import quantization

    class Batches(quantization.CalibrationDataReader):
        feeds = ({input_name: onnx_input(batch)} for batch in batches)

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.feeds, None)

    model = onnx.load(source)
    float_scopes = ("preprocess/", "postprocess", "answer/", "heads/", "router/")
    with muted():
        quantization.quantize_static(
            model,
            path,
            Batches(),
            op_types_to_quantize=["Conv", "MatMul", "Gemm", "MaxPool", "Relu"],
            nodes_to_exclude=[node.name for node in model.graph.node if node.name.startswith(float_scopes)],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # Processors without VNNI would saturate, and give other answers than those with it.
        )
