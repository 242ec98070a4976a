"""The files that an export can hold. A new format is one writer and one entry."""

import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from slimheads.description import FILE_NAME
from slimheads.export.graphs import InferenceGraph
from slimheads.export.onnx_files import write_onnx
from slimheads.tf import muted, tf, tf2


@dataclass(frozen=True)
class Format:
    file_name: str
    write: Callable[[InferenceGraph, Path], None]
    planar: bool = False


def _write_pb(graph: InferenceGraph, path: Path) -> None:
    path.write_bytes(graph.frozen.SerializeToString(deterministic=True))


def _write_checkpoint(graph: InferenceGraph, path: Path) -> None:
    with graph.session.graph.as_default():
        saver = tf.train.Saver(name="checkpoint/save")
        saver.save(graph.session, str(path.with_suffix("")), write_state=False, strip_default_attrs=True)


def _write_saved_model(graph: InferenceGraph, path: Path) -> None:
    # Built on the frozen graph, which needs no variables folder and no saver.
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(graph.frozen, name="")
        signature = tf.saved_model.predict_signature_def({graph.description.input_name: graph.input}, graph.outputs)
        builder = tf.saved_model.Builder(str(path))
        builder.add_meta_graph_and_variables(
            session, ["serve"], {"serving_default": signature}, strip_default_attrs=True
        )
        builder.save()


def _write_tflite(graph: InferenceGraph, path: Path) -> None:
    # Only a SavedModel gives the converter a signature, by which callers find the outputs.
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch, muted():
        _write_saved_model(graph, Path(scratch, "model"))
        path.write_bytes(tf2.lite.TFLiteConverter.from_saved_model(f"{scratch}/model").convert())
    with zipfile.ZipFile(path, "a") as attached:  # TFLite's own way of attaching files.
        attached.writestr(zipfile.ZipInfo(FILE_NAME), graph.description.to_json())


CHECKPOINT = Format("model.ckpt.meta", _write_checkpoint)
FORMATS = {
    "pb": Format("frozen_inference_graph.pb", _write_pb),
    "saved_model": Format("saved_model", _write_saved_model),
    "onnx": Format("model.onnx", write_onnx, planar=True),
    "tflite": Format("model.tflite", _write_tflite),
}
