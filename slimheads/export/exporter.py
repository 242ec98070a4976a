"""The export step: calibrate, write each format aside, check it, and only then put the files in place."""

import math
import statistics
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import numpy as np

from slimheads.core.scoring import Tally, answers
from slimheads.core.task import Task
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data.records import DataSet
from slimheads.data.samples import Validation, take_samples, validation_batches
from slimheads.export import companions
from slimheads.export.folder import ALWAYS, ExportFolder
from slimheads.export.formats import CHECKPOINT, FORMATS, Format
from slimheads.export.graphs import InferenceGraph
from slimheads.export.held_out import settle
from slimheads.export.onnx_files import INT8_NAME, write_int8
from slimheads.export.options import ExportOptions
from slimheads.export.sample import write_sample
from slimheads.export.writer import CheckedFile, Writer
from slimheads.inference.description import DEFAULT_FOLDER, FILE_NAME, FOLDS_FILE, RECORDS_POINTER, Description
from slimheads.inference.predictor import Predictor
from slimheads.modeling.networks.network import Values
from slimheads.modeling.runs import HeldOut, Run, Samples, find_checkpoint
from slimheads.support import files
from slimheads.support.errors import UserError


@dataclass(frozen=True)
class Export:
    folder: Path
    description: Description
    files: list[CheckedFile]
    accuracies: dict[str, float]  # On validation examples, by file, if an int8 model was made.
    agreement: float | None  # In their place if it trained on those examples: the share that int8 answers alike.


def export(
    checkpoint: Path,
    folder: Path | None = None,
    options: ExportOptions | None = None,
    records: Path | None = None,
    watcher: Watcher = SILENT,
) -> Export:
    """Writes the model in each format, and keeps those that give the checkpoint's answers.

    Args:
        checkpoint: A prefix such as `training/model.ckpt-5265`, or a run folder for its best checkpoint.
        folder: Gets the files; by default DEFAULT_FOLDER in the run folder. Formats that an earlier export left there
            are brought up to date too.
        options: Which formats to write.
        records: To calibrate on, in place of the examples that the run keeps.
        watcher: Hears of progress, and of any format that is left out.
    """
    options = options or ExportOptions()
    run, step = find_checkpoint(checkpoint)
    folder = folder or run.folder / DEFAULT_FOLDER
    target = ExportFolder(folder)
    quantize = options.quantize or INT8_NAME in target.own
    asked = {*(options.formats or FORMATS), *["onnx"] * quantize}
    chosen = [one for name, one in FORMATS.items() if name in asked or target.own.intersection(one.files)]
    beside = companions.names(run)
    target.check_room([*ALWAYS, *beside, *(name for one in chosen for name in one.files), *[INT8_NAME] * quantize])

    values, (samples, validation) = run.values(step), _examples(run, records, watcher)
    description = _uncalibrated(run, step)
    held_out = _held_out(run, values, description, validation)
    description, folds_file = settle(
        run, description, held_out, options.max_escapes or target.max_escapes(run), watcher
    )
    with files.staging(folder, "export") as stage, watcher.progress("Exporting", len(chosen) + 1) as advance:
        with closing(InferenceGraph.build(run, values, description, folded=False)) as reference:
            description = reference.description
            writer = Writer(stage, run, reference, samples.training_inputs[: 8 if run.network.frozen else 32])
            write_sample(stage, reference)
        # One graph at a time, since each holds several copies of the weights.
        for planar in sorted({False, *(one.planar for one in chosen)}):
            with closing(InferenceGraph.build(run, values, description, folded=True, planar=planar)) as graph:
                for one in (one for one in (*chosen, CHECKPOINT) if one.planar == planar):
                    writer.write(one, graph)
                    advance(len(writer.checked) + len(writer.failures))
        failures, int8 = writer.failures, _int8_format(samples)
        if all(one in failures for one in chosen):
            raise UserError(f"{failures[chosen[0]]}, so nothing was exported. Try another checkpoint or `formats`.")
        if quantize and FORMATS["onnx"] not in failures:
            writer.write(int8, reference, tolerance=math.inf)
        checked = [writer.checked[one] for one in (*chosen, CHECKPOINT, int8) if one in writer.checked]
        compared = (FORMATS["onnx"], int8) if int8 in writer.checked and len(samples.validation_inputs) else ()
        paths = [stage / one.file_name for one in compared]
        accuracies = {} if run.recipe.folds else {path.name: _accuracy(path, samples) for path in paths}
        agreement = _agreement(paths, samples) if paths and run.recipe.folds else None
        companions.write(run, stage)
        if folds_file:
            files.write_whole(stage / FOLDS_FILE, folds_file)
        files.write_whole(stage / RECORDS_POINTER, files.path_from(folder, records or run.records))
        files.write_whole(stage / FILE_NAME, description.to_json())
        failed = [name for one in failures for name in one.files]
        target.publish(stage, failed + [INT8_NAME] * (FORMATS["onnx"] in failures))
    for failure in failures.values():
        watcher.note(f"Warning: {failure}, so it is left out. The other files are sound.")
    return Export(folder, description, checked, accuracies, agreement)


def _int8_format(samples: Samples) -> Format:
    """Made from the ONNX file beside it."""

    def write(graph: InferenceGraph, path: Path) -> None:
        source = path.with_name(FORMATS["onnx"].file_name)
        spec, inputs = graph.description.task.input, samples.training_inputs
        batches = [piece for at in range(0, len(inputs), 16) for piece in spec.pieces(inputs[at : at + 16])]
        write_int8(source, path, spec.tensor, batches)

    return Format(INT8_NAME, write)


def _examples(run: Run, records: Path | None, watcher: Watcher) -> tuple[Samples, Iterator[Validation]]:
    """A few examples, and all that there are to calibrate on. The run keeps some, should its records be gone."""
    if records and run.recipe.folds:
        raise UserError(f"{run.folder} is calibrated by its cross-validation. Leave out `record_path`.")
    if records is None and (kept := run.samples()):
        with suppress(UserError):
            data = DataSet.open(run.records)
            if data.fingerprint == run.fingerprint and data.count("validation") > len(kept.validation_inputs):
                return kept, validation_batches(data.converted_to(run.task.input))
        return kept, iter([(kept.validation_inputs, kept.validation_labels, kept.validation_groups)])
    if records is None and not run.records.exists():
        raise UserError(f"{run.records}, which {run.folder} was trained on, is gone. Say where with `record_path`.")
    data = DataSet.open(records or run.records)
    if (data.task.input.kind, data.task.heads) != (run.task.input.kind, run.task.heads):
        raise UserError(
            f"{data.path} has other classes or inputs than {run.folder}. Pack that run's examples to another path, "
            "and give it as `record_path`."
        )
    if data.fingerprint != run.fingerprint:
        watcher.note(f"{data.path} was packed again after training. Calibrating on its present validation split.")
    data = data.converted_to(run.task.input)
    return take_samples(data), validation_batches(data)


def _uncalibrated(run: Run, step: int) -> Description:
    return Description(
        task=_without_paths(run.task),
        network=run.architecture.network,
        checkpoint=run.prefix(step).name,
        fingerprint=run.fingerprint,
        training_sketch=run.training_sketch,
        temperatures={},
        outputs=(),
        pooling=run.architecture.pooling,
    )


def _held_out(run: Run, values: Values, description: Description, validation: Iterator[Validation]) -> HeldOut | None:
    """The out-of-fold predictions; or else, unless it trained on them, the checkpoint's on the validation examples."""
    if run.recipe.folds:
        return run.folds()
    with closing(InferenceGraph.build(run, values, description, folded=False)) as graph:
        batches = [(graph.run(graph.uncalibrated, inputs), *rest) for inputs, *rest in validation if len(inputs)]
    if not (batches and graph.uncalibrated):
        return None
    outputs, labels, groups = zip(*batches, strict=True)
    joined = {name: np.concatenate([output[name] for output in outputs]) for name in graph.uncalibrated}
    return HeldOut(joined, np.concatenate(labels), np.concatenate(groups))


def _without_paths(task: Task) -> Task:
    """A font's path would tell whoever gets the model about the user's machine."""
    if not task.origin.get("fonts"):
        return task
    return replace(task, origin={**task.origin, "fonts": [PureWindowsPath(font).name for font in task.origin["fonts"]]})


def _agreement(paths: list[Path], samples: Samples) -> float:
    predictors = [Predictor(path) for path in paths]
    first, second = [answers(one.task, one.probabilities(samples.validation_inputs))[0] for one in predictors]
    return float((first == second).all(axis=1).mean())


def _accuracy(path: Path, samples: Samples) -> float:
    predictor = Predictor(path)
    if predictor.task.reads_lines:
        pairs = zip(predictor.spec.pieces(samples.validation_inputs), samples.validation_labels, strict=True)
        return statistics.mean(predictor.read(line[0])[0] == predictor.task.spelled(labels) for line, labels in pairs)
    return Tally.of(
        predictor.task, predictor.probabilities(samples.validation_inputs), samples.validation_labels
    ).accuracy
