"""Every step in turn, in one process: generate, pack, train, export and evaluate."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from slimheads.core.options import Options, spelled
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data.generated import generate
from slimheads.data.options import GenerateOptions, PackOptions, SourceOptions
from slimheads.data.packing.base import Packing, packing_for
from slimheads.data.packing.earlier import same_examples
from slimheads.data.packing.pack import pack
from slimheads.data.records import DataSet, index_path
from slimheads.data.sources.in_memory import InMemory
from slimheads.evaluation.evaluate import Evaluation, evaluate
from slimheads.evaluation.options import EvaluateOptions
from slimheads.export.exporter import Export, check_options, export
from slimheads.export.options import ExportOptions
from slimheads.inference.description import DEFAULT_FOLDER
from slimheads.modeling.network import network_named
from slimheads.modeling.runs import PIPELINE_RUN, find_checkpoint
from slimheads.support import files
from slimheads.support.errors import UserError
from slimheads.training.options import TrainOptions
from slimheads.training.train import train_to_the_end
from slimheads.training.workers import Workers

_IMAGES, _RECORDS = "datasets/images", "datasets/train.record"


@dataclass(frozen=True)
class PipelineOptions:
    generate: GenerateOptions
    source: SourceOptions
    pack: PackOptions
    train: TrainOptions
    export: ExportOptions

    @staticmethod
    def pick(values: Mapping[str, Any]) -> "PipelineOptions":
        """Shares out options by their names. `seed` goes to every step that has one."""
        steps = (GenerateOptions, SourceOptions, PackOptions, TrainOptions, ExportOptions)
        known = {name for step in steps for name in step.with_kinds().rules()}
        if unknown := sorted(values.keys() - known):
            raise UserError(f"There is no option '{unknown[0]}'. Options have the names of run_pipeline's flags.")
        return PipelineOptions(*(step.pick(values) for step in steps))  # type: ignore[arg-type]


def run_pipeline(
    work_dir: Path, options: PipelineOptions, in_memory: InMemory | None = None, watcher: Watcher = SILENT
) -> tuple[Export, Evaluation | None]:
    """Called again, it resumes. Other data needs another folder.

    Args:
        work_dir: Gets `datasets/` and `training/`.
        options: Each step's. With no source and nothing in memory, characters are generated.
        in_memory: Examples, in place of a source.
        watcher: Also hears as each step begins and ends.

    Returns:
        The export, and its evaluation unless no example was held out.
    """
    if Workers.from_environment():
        raise UserError("TF_CONFIG lists several workers. Unset it; or pack once, and run train on each worker.")
    records, logdir = work_dir / _RECORDS, work_dir / PIPELINE_RUN
    exported = logdir / DEFAULT_FOLDER
    with _without_tensorflows_notices():
        options = replace(options, pack=_with_parents_split(options))
        if records.exists() and any(logdir.glob("model.ckpt*")):
            _check_same_data(work_dir, options, in_memory, watcher)
        else:
            _make_records(work_dir, options, in_memory, watcher)

        check_options(DataSet.open(records).task, options.export)

        _begin(watcher, "train", options.train, record_path=records, logdir=logdir)
        outcome = train_to_the_end(records, logdir, options.train, watcher)
        watcher.end_step("train", outcome)

        step = "export_inference_graph"
        _begin(watcher, step, options.export, trained_checkpoint_prefix=logdir, output_directory=exported)
        result = export(logdir, exported, options.export, watcher=watcher)
        watcher.end_step(step, result)
        evaluation = _evaluate(result, DataSet.open(records), logdir / "report", watcher)
        if outcome.advice:
            watcher.note(outcome.advice)
        return result, evaluation


def _make_records(work_dir: Path, options: PipelineOptions, in_memory: InMemory | None, watcher: Watcher) -> DataSet:
    source, records = options.source, work_dir / _RECORDS
    for_generating = options.generate.given().keys() - {"seed"}
    if not (packing := packing_for(source, options.pack, in_memory)):
        _begin(watcher, "generate_train_data", options.generate, output_dir=work_dir / _IMAGES)
        generate(work_dir / _IMAGES, options.generate, watcher)
        source = source.pick(source.given() | {"images_path": work_dir / _IMAGES})
        # The generated folder says how it was made.
        own = {name: value for name, value in options.pack.given().items() if name not in for_generating}
        packing = cast(Packing, packing_for(source, options.pack.pick(own)))
    elif others := sorted(for_generating - options.pack.given().keys()):
        raise UserError(f"`{others[0]}` is for generated pictures. Leave it out, or the source.")
    named, init_from = options.train.settings().get("network"), options.train.init_from
    parent_input = find_checkpoint(init_from)[0].task.input if init_from else None
    packing.options = packing.options_for(network_named(named).max_side if named else None, parent_input)
    _begin(watcher, "generate_tfrecord", source, packing.options, output_path=records)
    data = pack(packing, records, watcher)
    watcher.end_step("generate_tfrecord", data)
    return data


def _check_same_data(work_dir: Path, options: PipelineOptions, in_memory: InMemory | None, watcher: Watcher) -> None:
    """A run needs its records to resume, so new ones are packed aside and only compared."""
    earlier, logdir = DataSet.open(work_dir / _RECORDS), work_dir / PIPELINE_RUN
    watcher.note(f"{logdir} holds a run. Checking that the data is still the same.")
    options = replace(options, pack=replace(options.pack, keep_split_of=earlier.path))
    with files.staging(work_dir, "check") as scratch:
        if not same_examples(earlier, _make_records(scratch, options, in_memory, watcher.progress_only())):
            raise UserError(
                f"{logdir} was trained on other data, or on the same packed with other options. "
                f"Choose another `work_dir`, or delete {logdir}."
            )


def _with_parents_split(options: PipelineOptions) -> PackOptions:
    """A run that starts from another holds out nothing that one saw."""
    if not options.train.init_from or options.pack.keep_split_of:
        return options.pack
    records = find_checkpoint(options.train.init_from)[0].records
    if not index_path(records).exists():
        return options.pack
    return PackOptions.pick(
        {**(DataSet.open(records).split_settings or {}), **options.pack.given(), "keep_split_of": records}
    )


def _evaluate(exported: Export, data: DataSet, report_dir: Path, watcher: Watcher) -> Evaluation | None:
    split = next((split for split in ("test", "validation") if data.labelled_count(split)), None)
    if split is None:
        watcher.note("No example was held out, so there is no score and no report.")
        return None
    if split != "test" and (folds := exported.description.cross_validation):
        watcher.note(f"The test split is empty, so there is no report. Cross-validation gave {folds['accuracy']:.2%}.")
        return None
    if split != "test":
        watcher.note("The test split is empty, so this report is on the validation split.")
    model = exported.folder / exported.files[0].name
    options = EvaluateOptions(record_path=data.path, split=split, report_dir=report_dir)
    _begin(watcher, "evaluate", options, frozen_graph_path=model)
    evaluation = evaluate(model, options, watcher)
    watcher.end_step("evaluate", evaluation)
    return evaluation


def _begin(watcher: Watcher, step: str, *options: Options, **paths: Path) -> None:
    words = {name: [str(path)] for name, path in paths.items()}
    for some_options in options:
        words |= spelled(some_options)
    watcher.begin_step(step, words)


@contextmanager
def _without_tensorflows_notices() -> Iterator[None]:
    """They are about calls that slimheads makes, which its users cannot change."""
    loggers = [logging.getLogger(name) for name in ("tensorflow", "absl", "tf2onnx")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
