"""From a session to a graph of constants, and from that to ONNX."""

from typing import Any

import numpy as np

from slimheads.support.tf import muted, tf

_OPSET = 13
_LARGE_BYTES = 500_000


def frozen(session: Any, outputs: list[str]) -> Any:
    """A GraphDef of constants that TensorFlow 1.15 also accepts."""
    graph_def = tf.graph_util.convert_variables_to_constants(session, session.graph.as_graph_def(), outputs)
    # Older versions refuse an attribute that they do not know, even at its default value.
    with session.graph.as_default():
        meta_graph = tf.train.export_meta_graph(graph_def=graph_def, strip_default_attrs=True, collection_list=[""])
    return meta_graph.graph_def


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
    _round_scales_up(model)
    _divide_before_erf(model)
    return model


def _divide_before_erf(model: Any) -> None:
    """ONNX Runtime fuses a GELU only if it divides by the root of 2, which the converter turns into a product."""
    import onnx

    arguments = {node.input[0] for node in model.graph.node if node.op_type == "Erf"}
    for node in (node for node in model.graph.node if node.output[0] in arguments):
        node.op_type, node.input[1] = "Div", "root_of_2"
    if arguments:
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(2**0.5, np.float32), "root_of_2"))


def _round_scales_up(model: Any) -> None:
    """The converter gives a Resize a scale, not a size. ONNX rounds down, so 366 x float32(384 / 366) would be 383."""
    import onnx

    names = {node.input[2] for node in model.graph.node if node.op_type == "Resize"}
    for tensor in (one for one in model.graph.initializer if one.name in names):
        scales = onnx.numpy_helper.to_array(tensor)
        raised = np.where(scales % 1 == 0, scales, np.nextafter(scales, np.float32(np.inf)))
        tensor.CopyFrom(onnx.numpy_helper.from_array(raised, tensor.name))


def _sort_as_integers(model: Any) -> None:
    """The converter casts integers to floats before a TopK, which rounds those past 2**24."""
    import onnx

    sorted_tensors = {node.input[0] for node in model.graph.node if node.op_type == "TopK"}
    for node in model.graph.node:
        if node.op_type == "Cast" and node.output[0] in sorted_tensors:
            node.attribute[0].i = onnx.TensorProto.INT32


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
