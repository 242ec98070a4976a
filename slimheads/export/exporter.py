"""The export step: calibrate, write each format aside, check it, and only then put the files in place."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from slimheads import files
from slimheads.description import FILE_NAME, Description
from slimheads.errors import UserError
from slimheads.export import calibration, sample
from slimheads.export.formats import CHECKPOINT, FORMATS
from slimheads.export.graphs import InferenceGraph
from slimheads.export.onnx_files import write_int8
from slimheads.predictor import Predictor
from slimheads.records import DataSet
from slimheads.runs import RUN_FILE, Run, find_checkpoint, path_from
from slimheads.scoring import Tally
from slimheads.tf import tf_writing
from slimheads.watcher import SILENT, Watcher

TOLERANCE = 1e-3
INT8_NAME = "model.int8.onnx"
_OURS = (*(one.file_name for one in FORMATS.values()), INT8_NAME, sample.PICTURE, sample.TEXT)


@dataclass(frozen=True)
class CheckedFile:
    name: str
    size: int
    latency: float  # Seconds for one input.
    difference: float  # The largest, from the checkpoint's outputs.


@dataclass(frozen=True)
class Export:
    description: Description
    files: list[CheckedFile]
    accuracies: dict[str, float]  # On the validation part, by file, if an int8 model was made.


def export(
    checkpoint: Path,
    folder: Path,
    formats: Sequence[str] = tuple(FORMATS),
    quantize: bool = False,
    records: Path | None = None,
    watcher: Watcher = SILENT,
) -> Export:
    if unknown := set(formats) - set(FORMATS):
        raise UserError(f"There is no format '{min(unknown)}'. Choose from: {', '.join(FORMATS)}.")
    run, step = find_checkpoint(checkpoint)
    _check_folder(folder)
    values, data = run.values(step), _open_records(run, records, watcher)
    description = Description(
        run.task, run.architecture.network, run.prefix(step).name, {}, path_from(folder, data.path), run.fingerprint,
        run.training_sketch,
    )  # fmt: skip
    if run.architecture.router and data.count("validation"):
        inputs, labels = data.head("validation", 5000)
        raw = InferenceGraph.build(run, values, description, folded=False)
        temperatures = calibration.temperatures(run, raw.run(raw.logits, inputs), labels)
        description = replace(description, temperatures=temperatures)
    reference = InferenceGraph.build(run, values, description, folded=False)
    examples = next(data.batches("train", 32))
    expected = reference.run(reference.outputs, examples.inputs)

    chosen = [one for name, one in FORMATS.items() if name in formats or (quantize and name == "onnx")] + [CHECKPOINT]
    layouts = {one.planar for one in chosen}
    graphs = {planar: InferenceGraph.build(run, values, description, folded=True, planar=planar) for planar in layouts}
    checked, accuracies = [], {}
    with files.staging(folder, "export") as stage, watcher.progress("Exporting", len(chosen)) as advance:
        for one in chosen:
            with tf_writing(folder / one.file_name):
                one.write(graphs[one.planar], stage / one.file_name)
            checked.append(_check(stage / one.file_name, examples.inputs, expected))
            if not checked[-1].difference <= TOLERANCE:
                raise UserError(
                    f"{one.file_name} differs from {run.prefix(step)} by {checked[-1].difference:.2g}, over the limit "
                    f"of {TOLERANCE}, so nothing was exported. Try another checkpoint, or other --formats."
                )
            advance(len(checked))
        if quantize:
            source = stage / FORMATS["onnx"].file_name
            write_int8(source, stage / INT8_NAME, description.input_name, data.head("train", 256)[0])
            checked.append(_check(stage / INT8_NAME, examples.inputs, expected))
            if data.count("validation"):
                accuracies = {path.name: _validation_accuracy(path, data) for path in (source, stage / INT8_NAME)}
        sample.write_sample(stage, reference, examples)
        files.write_whole(stage / FILE_NAME, description.to_json())
        files.publish(stage, FILE_NAME, _OURS if (folder / FILE_NAME).exists() else ())
    return Export(description, checked, accuracies)


def _check_folder(folder: Path) -> None:
    advice = "Give the export a folder of its own with --output_directory."
    if (folder / RUN_FILE).exists():
        raise UserError(f"{folder} is a run folder. {advice}")
    if (folder / FILE_NAME).exists():
        Description.parse((folder / FILE_NAME).read_bytes(), folder / FILE_NAME)
    elif foreign := [name for name in (*_OURS, CHECKPOINT.file_name) if (folder / name).exists()]:
        raise UserError(f"{folder / foreign[0]} has no {FILE_NAME} beside it, so it may not be an export. {advice}")


def _open_records(run: Run, given: Path | None, watcher: Watcher) -> DataSet:
    if given is None and not run.records.exists():
        raise UserError(f"{run.records}, which {run.folder} was trained on, is gone. Say where with --record_path.")
    data = DataSet.open(given or run.records)
    if (data.task.input, data.task.heads) != (run.task.input, run.task.heads):
        raise UserError(f"{data.path} has other classes or another input than {run.folder}. Set --record_path.")
    if data.fingerprint != run.fingerprint:
        watcher.note(f"{data.path} was packed again after training. Calibrating on its present validation part.")
    return data


def _check(path: Path, inputs: np.ndarray, expected: dict[str, np.ndarray]) -> CheckedFile:
    predictor = Predictor(path)
    outputs = predictor.outputs(inputs)
    differences = [np.abs(outputs[name] - value).max() for name, value in expected.items() if name != "classes"]
    if "classes" in expected:  # By its probability, since a tie may go either way.
        chosen = expected["probabilities"][np.arange(len(inputs)), outputs["classes"]]
        differences.append((expected["probabilities"].max(axis=1) - chosen).max())
    timings: list[float] = []
    while len(timings) < 5 or (len(timings) < 200 and sum(timings) < 0.2):
        started = time.perf_counter()
        predictor.outputs(inputs[:1])
        timings.append(time.perf_counter() - started)
    parts = path.rglob("*") if path.is_dir() else path.parent.glob("model.ckpt.*") if path.suffix == ".meta" else [path]
    size = sum(part.stat().st_size for part in parts if part.is_file())
    return CheckedFile(path.name, size, statistics.median(timings), float(np.max(differences)))


def _validation_accuracy(path: Path, data: DataSet) -> float:
    predictor = Predictor(path)
    first, *rest = (
        Tally.of(data.task, predictor.probabilities(batch.inputs), batch.labels) for batch in data.batches("validation")
    )
    return sum(rest, first).accuracy
