"""The ONNX file, and its int8 version."""

from pathlib import Path

import numpy as np

from slimheads.export.graphs import InferenceGraph
from slimheads.inference.description import NODE_NAME
from slimheads.inference.runtimes import import_onnxruntime, onnx_input
from slimheads.modeling.conversion import converted
from slimheads.support.tf import muted

INT8_NAME = "model.int8.onnx"


def write_onnx(graph: InferenceGraph, path: Path) -> None:
    import onnx

    model = converted(graph.frozen, [graph.description.input_name, *graph.outputs])
    graph.objective.mend_onnx(model)
    onnx.helper.set_model_props(model, {NODE_NAME: graph.description.to_json()})
    path.write_bytes(model.SerializeToString())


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
