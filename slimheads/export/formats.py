"""The files that an export can hold. A new format is one writer, an entry here, and its name in the options."""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from slimheads.export.graphs import InferenceGraph
from slimheads.inference.description import FILE_NAME, NODE_NAME
from slimheads.modeling.conversion import converted
from slimheads.support import checkpoints
from slimheads.support.tf import muted, tf, tf2


@dataclass(frozen=True)
class Format:
    file_name: str  # What users open.
    write: Callable[[InferenceGraph, Path], None]
    planar: bool = False  # Whether it takes images with the channels first.
    written: tuple[str, ...] = ()  # The files that are written, if not just `file_name`.
    tolerance: float = 1e-3  # In any probability.
    # Finishes the file that `write` began, given the model's description. Such a format brings native code of its
    # own, whose crash must not take the others with it. So this and its check run in another process.
    convert: Callable[[Path, str], None] | None = None

    @property
    def files(self) -> tuple[str, ...]:
        return self.written or (self.file_name,)


def _write_pb(graph: InferenceGraph, path: Path) -> None:
    path.write_bytes(graph.frozen.SerializeToString(deterministic=True))


def _write_checkpoint(graph: InferenceGraph, path: Path) -> None:
    with graph.session.graph.as_default():
        saver = tf.train.Saver(name="checkpoint/save")
        checkpoints.save(graph.session, saver, path.with_suffix(""))
        path.write_bytes(saver.export_meta_graph(strip_default_attrs=True).SerializeToString())


def _saved_model(graph: InferenceGraph) -> bytes:
    """Built on the frozen graph, which needs no variables folder and no saver."""
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel  # Only after the quiet import of TensorFlow.

    model = SavedModel(saved_model_schema_version=1)
    meta_graph = model.meta_graphs.add()
    meta_graph.graph_def.CopyFrom(graph.frozen)
    meta_graph.meta_info_def.tags.append("serve")
    meta_graph.meta_info_def.stripped_default_attrs = True
    with graph.session.graph.as_default():
        signature = tf.saved_model.predict_signature_def({graph.description.input_name: graph.input}, graph.outputs)
    meta_graph.signature_def["serving_default"].CopyFrom(signature)
    return model.SerializeToString(deterministic=True)


def _write_saved_model(graph: InferenceGraph, path: Path) -> None:
    path.mkdir()
    (path / "saved_model.pb").write_bytes(_saved_model(graph))


def _write_onnx(graph: InferenceGraph, path: Path) -> None:
    import onnx

    model = converted(graph.frozen, [graph.description.input_name, *graph.outputs])
    graph.objective.mend_onnx(model)
    onnx.helper.set_model_props(model, {NODE_NAME: graph.description.to_json()})
    path.write_bytes(model.SerializeToString())


def _begin_tflite(graph: InferenceGraph, path: Path) -> None:
    """Only a SavedModel gives the converter a signature, by which callers find the outputs."""
    path.write_bytes(_saved_model(graph))


def _convert_to_tflite(path: Path, description: str) -> None:
    with checkpoints.memory_folder() as folder, muted():
        checkpoints.put(f"{folder}/saved_model.pb", path.read_bytes())
        path.write_bytes(tf2.lite.TFLiteConverter.from_saved_model(folder).convert())
    with zipfile.ZipFile(path, "a") as attached:  # TFLite's own way of attaching files.
        attached.writestr(zipfile.ZipInfo(FILE_NAME), description)


CHECKPOINT = Format(
    "model.ckpt.meta",
    _write_checkpoint,
    written=("model.ckpt.meta", "model.ckpt.index", "model.ckpt.data-00000-of-00001"),
)
FORMATS = {
    "pb": Format("frozen_inference_graph.pb", _write_pb),
    "saved_model": Format("saved_model", _write_saved_model, written=("saved_model/saved_model.pb",)),
    "onnx": Format("model.onnx", _write_onnx, planar=True),
    "tflite": Format("model.tflite", _begin_tflite, convert=_convert_to_tflite),
}
