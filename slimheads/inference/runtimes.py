"""Each exported file in its own runtime, which is imported only when such a file is opened."""

import os
import threading
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from slimheads.core.inputs.spec import Outputs
from slimheads.inference.description import DEFAULT_FOLDER, FILE_NAME, NODE_NAME, Description
from slimheads.support.errors import UserError, not_installed
from slimheads.support.parallel import cores
from slimheads.support.speed import never_alone


@dataclass(frozen=True)
class Runtime:
    description: Description
    run: Callable[[np.ndarray], Outputs]  # uint8 [N, height, width, channels] or int32 [N, length] -> outputs by name


def open_model(path: Path, spins: bool = True) -> Runtime:
    """Takes any exported file, a SavedModel folder, or a whole export folder."""
    if path.is_dir() and not (path / "saved_model.pb").exists():
        names = ("model.onnx", "frozen_inference_graph.pb", "saved_model", "model.tflite")
        found = [path / name for name in names if (path / name).exists()]
        if not found:
            inside = path / DEFAULT_FOLDER
            remedy = f"Give {inside}." if inside.is_dir() else "Run export_inference_graph, and give its folder."
            raise UserError(f"{path} holds no exported model. {remedy}")
        path = found[0]
    if ".ckpt" in path.suffixes[-2:]:
        path = path.with_name(path.name.rpartition(".ckpt")[0] + ".ckpt.meta")
    if not path.exists():
        raise UserError(f"{path} does not exist. Give a file that export_inference_graph wrote.")
    loaders: dict[str, Callable[[Path], Runtime]] = {
        ".onnx": partial(_onnx, spins=spins),
        ".tflite": _tflite,
        ".pb": _frozen_graph,
        ".meta": _checkpoint,
    }
    loader = _saved_model if path.is_dir() or path.name == "saved_model.pb" else loaders.get(path.suffix.lower())
    advice = "Give a .pb, .onnx or .tflite file that export_inference_graph wrote."
    if loader is None:
        raise UserError(f"{path} is not an exported model. {advice}")
    with opening(path, advice):
        return loader(path)


def export_folder(model: Path) -> Path:
    """The folder that holds what was exported beside `model`, which is whatever `open_model` takes."""
    path = model.parent if model.name == "saved_model.pb" else model
    return path if path.is_dir() and not (path / "saved_model.pb").exists() else path.parent


@contextmanager
def opening(path: Path, advice: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise not_installed(f"Opening {path}", error) from error
    except (UserError, ImportError, PermissionError, MemoryError):
        raise
    except Exception as error:  # Every runtime has its own family of errors for a file that it cannot parse.
        raise UserError(f"{path} is cut off, damaged, or not a slimheads model. {advice}") from error


def onnx_input(batch: np.ndarray) -> np.ndarray:
    return batch.transpose(0, 3, 1, 2).astype(np.float32, order="C") if batch.ndim == 4 else batch


def import_onnxruntime() -> Any:
    """With its telemetry off. The variable stops it from writing a device id as it loads; the call is for Windows."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def onnx_session(model: bytes, threads: int | None = None, spins: bool = True) -> Any:
    """By default, with a thread for each core."""
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads or cores(), 4
    # Long enough to bridge the gaps between layers. By default, an idle thread holds its core for 10 ms or more.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "100" if spins else "0")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _onnx(path: Path, spins: bool) -> Runtime:
    session = onnx_session(path.read_bytes(), spins=spins)
    description = Description.parse(session.get_modelmeta().custom_metadata_map[NODE_NAME], path)
    names, input_name = list(description.outputs), description.input_name

    def run(batch: np.ndarray) -> Outputs:
        return dict(zip(names, session.run(names, {input_name: onnx_input(batch)}), strict=True))

    return Runtime(description, run)


def _tflite(path: Path) -> Runtime:
    from slimheads.support.tf import muted, tf

    with zipfile.ZipFile(path) as attached:
        description = Description.parse(attached.read(FILE_NAME), path)
    with muted(), warnings.catch_warnings(action="ignore"):  # It announces a removal that our pinned version lacks.
        interpreter = tf.lite.Interpreter(model_content=path.read_bytes(), num_threads=cores())
        # A line's width is 1 until it is set, which is too narrow to allocate for.
        interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], (1, *description.task.input.shape))
        interpreter.allocate_tensors()
    runner, lock = interpreter.get_signature_runner(), threading.Lock()

    def run(batch: np.ndarray) -> Outputs:
        with lock:  # An interpreter holds its tensors in place.
            return runner(**{description.input_name: batch})

    return Runtime(description, run)


def _frozen_graph(path: Path) -> Runtime:
    return _in_session(path, partial(import_graph, path))


def import_graph(path: Path, _: Any) -> None:
    from slimheads.support.tf import tf

    tf.import_graph_def(tf.GraphDef.FromString(path.read_bytes()), name="")


def _saved_model(path: Path) -> Runtime:
    from slimheads.support import checkpoints
    from slimheads.support.tf import tf

    with checkpoints.memory_folder() as folder:
        checkpoints.put(f"{folder}/saved_model.pb", (path / "saved_model.pb" if path.is_dir() else path).read_bytes())
        return _in_session(path, lambda session: tf.saved_model.load(session, ["serve"], folder))


def _checkpoint(path: Path) -> Runtime:
    from slimheads.support import checkpoints
    from slimheads.support.tf import tf

    with checkpoints.readable(path.with_suffix("")) as prefix:
        runtime = _in_session(
            path, lambda session: tf.train.import_meta_graph(f"{prefix}.meta").restore(session, prefix)
        )
    return replace(runtime, run=partial(never_alone, runtime.run))


def tf_session(load: Callable[[Any], Any]) -> Any:
    from slimheads.support.tf import tf

    with tf.Graph().as_default():
        session = tf.Session()
        load(session)
    return session


def _in_session(path: Path, load: Callable[[Any], Any]) -> Runtime:
    session = tf_session(load)
    description = Description.parse(session.run(f"{NODE_NAME}:0"), path)
    fetches, input_name = {name: f"{name}:0" for name in description.outputs}, f"{description.input_name}:0"
    return Runtime(description, lambda batch: session.run(fetches, {input_name: batch}))
