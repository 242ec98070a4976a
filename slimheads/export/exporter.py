"""The export step: calibrate, write each format aside, check it, and only then put the files in place."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from slimheads.core.task import Task
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data.records import DataSet
from slimheads.export import int8
from slimheads.export.folder import ALWAYS, ExportFolder
from slimheads.export.formats import CHECKPOINT, FORMATS, Format
from slimheads.export.graphs import InferenceGraph
from slimheads.export.options import ExportOptions
from slimheads.export.sample import write_sample
from slimheads.export.writer import CheckedFile, Writer
from slimheads.inference.description import DEFAULT_FOLDER, FILE_NAME, RECORDS_POINTER, Description
from slimheads.modeling import provenance
from slimheads.modeling.network import Values
from slimheads.modeling.objective import HeldOut, objective_type
from slimheads.modeling.runs import Run, Samples, find_checkpoint
from slimheads.modeling.samples import Validation, take_samples, validation_batches
from slimheads.support import files, parallel
from slimheads.support.errors import UserError


@dataclass(frozen=True)
class Export:
    folder: Path
    description: Description
    files: list[CheckedFile]
    remarks: list[str]  # On the int8 file, and from the model's kind.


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
    options = options or ExportOptions.pick({})
    run, step = find_checkpoint(checkpoint)
    check_options(run.task, options)
    target = ExportFolder(folder or run.folder / DEFAULT_FOLDER)
    values, (samples, validation) = run.values(step) | run.fold_models(), _examples(run, records, watcher)
    chosen = _formats(options, target, run, samples)
    target.check_room([*ALWAYS, *(name for one in chosen for name in one.files)])

    with ExitStack() as stack:
        helper = stack.enter_context(parallel.helper())
        if any(one.convert for one in chosen):
            helper.submit(import_module, "slimheads.support.tf")  # That takes seconds, so it starts at once.
        description = _uncalibrated(run, step, target.earlier_details())
        held_out = _held_out(run, values, description, validation)
        description, beside = run.objective.settle(run, description, held_out, options, watcher)
        beside |= run.task.input.companions()
        beside["NOTICE"] = provenance.notice(run).encode()
        beside[RECORDS_POINTER] = files.path_from(target.path, records or run.records).encode()

        stage = stack.enter_context(files.staging(target.path, "export"))
        for name, content in beside.items():
            files.write_whole(stage / name, content)

        with closing(InferenceGraph.build(run, values, description, folded=False)) as reference:
            writer = Writer(stage, reference, samples.training_inputs[: 8 if run.network.frozen else 32], helper)
            write_sample(stage, reference)
        _write_formats(writer, run, values, chosen, watcher)
        checked = [writer.checked[one] for one in (*chosen, CHECKPOINT) if one in writer.checked]
        remarks = [*int8.remarks(stage, checked, run, samples), *run.objective.remarks(writer.description)]
        files.write_whole(stage / FILE_NAME, writer.description.to_json())
        target.publish(stage, [name for one in chosen if one not in writer.checked for name in one.files])
    for failure in writer.failures.values():
        watcher.note(f"Warning: {failure}, so it is left out. The other files are sound.")
    return Export(target.path, writer.description, checked, remarks)


def check_options(task: Task, options: ExportOptions) -> None:
    options.refuse_all_but([ExportOptions, *objective_type(task).export_options], "this kind of task")


def _formats(options: ExportOptions, target: ExportFolder, run: Run, samples: Samples) -> list[Format]:
    """Those that are asked for, and those that the folder already holds."""
    wants_int8 = options.quantize or int8.NAME in target.own
    names = set(options.formats or FORMATS) | ({"onnx"} if wants_int8 else set())
    chosen = [one for name, one in FORMATS.items() if name in names or target.own.intersection(one.files)]
    return [*chosen, int8.format_for(run, samples)] if wants_int8 else chosen


def _write_formats(writer: Writer, run: Run, values: Values, chosen: list[Format], watcher: Watcher) -> None:
    formats, done = [*chosen, CHECKPOINT], itertools.count(1)
    with watcher.progress("Exporting", len(formats) + 1) as advance:
        # One graph at a time, since each holds several copies of the weights.
        for planar in sorted({one.planar for one in formats}):
            with closing(InferenceGraph.build(run, values, writer.description, folded=True, planar=planar)) as graph:
                for one in (one for one in formats if one.planar == planar):
                    if one.file_name == int8.NAME:  # It is made from the ONNX file, which must be sound.
                        writer.check()
                    writer.write(one, graph)
                    advance(next(done))
        writer.check()
        advance(next(done))
    if all(one in writer.failures for one in chosen):
        raise UserError(f"{writer.failures[chosen[0]]}, so nothing was exported. Try another checkpoint or `formats`.")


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
    if data.fingerprint != run.fingerprint and _form(data.task) != _form(run.task):
        raise UserError(
            f"{data.path} has other classes or inputs than {run.folder}. Pack that run's examples to another path, "
            "and give it as `record_path`."
        )
    if data.fingerprint != run.fingerprint:
        watcher.note(f"{data.path} was packed again after training. Calibrating on its present validation split.")
    data = data.converted_to(run.task.input)
    return take_samples(data), validation_batches(data)


def _form(task: Task) -> object:
    return task.input.kind, task.heads


def _uncalibrated(run: Run, step: int, details: dict[str, Any]) -> Description:
    return Description(
        task=_without_paths(run.task),
        network=run.architecture.network,
        checkpoint=run.prefix(step).name,
        fingerprint=run.fingerprint,
        training_sketch=run.training_sketch,
        temperatures={},
        outputs=(),
        pooling=run.architecture.pooling,
        details=details,
    )


def _held_out(run: Run, values: Values, description: Description, validation: Iterator[Validation]) -> HeldOut | None:
    """The out-of-fold predictions; or else, unless it trained on them, the checkpoint's on the validation examples."""
    if run.recipe.folds:
        return run.folds()
    if not run.architecture.has_head:
        return None
    with closing(InferenceGraph.build(run, values, description, folded=False)) as graph:
        examples = validation if graph.uncalibrated else ()
        batches = [(graph.run(graph.uncalibrated, inputs), *rest) for inputs, *rest in examples if len(inputs)]
    if not batches:
        return None
    outputs, labels, groups = zip(*batches, strict=True)
    joined = {name: np.concatenate([output[name] for output in outputs]) for name in graph.uncalibrated}
    return HeldOut(joined, np.concatenate(labels), np.concatenate(groups))


def _without_paths(task: Task) -> Task:
    """A font's path would tell whoever gets the model about the user's machine."""
    if not task.origin.get("fonts"):
        return task
    return replace(task, origin={**task.origin, "fonts": [PureWindowsPath(font).name for font in task.origin["fonts"]]})
