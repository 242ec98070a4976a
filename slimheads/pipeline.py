"""Every step in turn, in one process: draw, pack, train, export and evaluate."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from slimheads.core.inputs import ImageSpec
from slimheads.core.options import Options, spelled
from slimheads.core.settings import Architecture
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data.options import DrawOptions, PackOptions, SourceOptions
from slimheads.data.packing.earlier import same_examples
from slimheads.data.packing.pack import pack
from slimheads.data.records import DataSet, index_path
from slimheads.data.sources.examples import Listing
from slimheads.data.synthesis.draw import draw
from slimheads.evaluation.evaluate import Evaluation, evaluate
from slimheads.evaluation.options import EvaluateOptions
from slimheads.export.exporter import Export, export
from slimheads.export.options import ExportOptions
from slimheads.inference.description import DEFAULT_FOLDER
from slimheads.modeling.networks import network_named
from slimheads.modeling.runs import PIPELINE_RUN, Run, find_checkpoint
from slimheads.support import files
from slimheads.support.errors import UserError
from slimheads.training.options import TrainOptions
from slimheads.training.train import train_to_the_end
from slimheads.training.workers import Workers

_IMAGES, _RECORDS = "datasets/images", "datasets/train.record"


@dataclass(frozen=True)
class PipelineOptions:
    draw: DrawOptions
    source: SourceOptions
    pack: PackOptions
    train: TrainOptions
    export: ExportOptions

    @staticmethod
    def pick(values: Mapping[str, Any]) -> "PipelineOptions":
        """Shares out options by their names. `seed` goes to every step that has one."""
        steps = (DrawOptions, SourceOptions, PackOptions, TrainOptions, ExportOptions)
        known = {name for step in steps for name in step.rules()}
        if unknown := sorted(values.keys() - known):
            raise UserError(f"There is no option '{unknown[0]}'. Options have the names of run_pipeline's flags.")
        return PipelineOptions(*(step.pick(values) for step in steps))  # type: ignore[arg-type]


def run_pipeline(
    work_dir: Path, options: PipelineOptions, listing: Listing | None = None, watcher: Watcher = SILENT
) -> tuple[Export, Evaluation | None]:
    """Called again, it resumes. Other data needs another folder.

    Args:
        work_dir: Gets `datasets/` and `training/`.
        options: Each step's. With no source and no `listing`, characters are drawn.
        listing: Examples in memory, in place of a source.
        watcher: Also hears as each step begins and ends.

    Returns:
        The export, and its evaluation unless no example was held out.
    """
    if Workers.from_environment():
        raise UserError("TF_CONFIG lists several workers. Unset it; or pack once, and run train on each worker.")
    if options.export.max_escapes and not options.pack.good_class:
        raise UserError("`max_escapes` needs to know which class passes. Name it with `good_class`.")
    records, logdir = work_dir / _RECORDS, work_dir / PIPELINE_RUN
    exported = logdir / DEFAULT_FOLDER
    with _without_tensorflows_notices():
        options = replace(options, pack=_packing_for_the_network(options))
        if records.exists() and any(logdir.glob("model.ckpt*")):
            _check_same_data(work_dir, options, listing, watcher)
        else:
            _make_records(work_dir, options, listing, watcher)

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


def _make_records(work_dir: Path, options: PipelineOptions, listing: Listing | None, watcher: Watcher) -> DataSet:
    source, records = options.source, work_dir / _RECORDS
    paths = source.images_path, source.text_path, source.labels_path, source.strings_path, source.records_path
    if not (listing or any(paths)):
        _begin(watcher, "generate_train_data", options.draw, output_dir=work_dir / _IMAGES)
        draw(work_dir / _IMAGES, options.draw, watcher)
        source = replace(source, images_path=work_dir / _IMAGES)
    elif for_drawing := sorted(options.draw.given().keys() - {"seed"}):
        raise UserError(f"`{for_drawing[0]}` is for drawn images. Leave it out, or the source.")
    _begin(watcher, "generate_tfrecord", source, options.pack, output_path=records)
    data = pack(listing or source, records, options.pack, watcher)
    watcher.end_step("generate_tfrecord", data)
    return data


def _check_same_data(work_dir: Path, options: PipelineOptions, listing: Listing | None, watcher: Watcher) -> None:
    """A run needs its records to resume, so new ones are packed aside and only compared."""
    earlier, logdir = DataSet.open(work_dir / _RECORDS), work_dir / PIPELINE_RUN
    watcher.note(f"{logdir} holds a run. Checking that the data is still the same.")
    options = replace(options, pack=replace(options.pack, keep_split_of=earlier.path))
    with files.staging(work_dir, "check") as scratch:
        if not same_examples(earlier, _make_records(scratch, options, listing, watcher.progress_only())):
            raise UserError(
                f"{logdir} was trained on other data, or on the same packed with other options. "
                f"Choose another `work_dir`, or delete {logdir}."
            )


def _packing_for_the_network(options: PipelineOptions) -> PackOptions:
    """Packs at the size that will be trained on. A run that starts from another holds out nothing that one saw."""
    packing = options.pack
    if not options.train.init_from:
        named = options.train.given_for(Architecture).get("network")
        is_small = named and network_named(named).input_kind == "image" and network_named(named).max_side < 256
        if named and is_small and not (packing.image_size or packing.max_side):
            return replace(packing, max_side=network_named(named).max_side)
        return packing
    parent: Run = find_checkpoint(options.train.init_from)[0]
    spec = parent.task.input
    if isinstance(spec, ImageSpec) and not parent.task.reads_lines:
        if packing.image_size not in (None, (spec.height, spec.width)):
            raise UserError(f"{parent.folder} takes {spec.height}x{spec.width} pictures. Leave out `image_size`.")
        packing = replace(packing, image_size=(spec.height, spec.width))
    if index_path(parent.records).exists() and not packing.keep_split_of:
        settings = DataSet.open(parent.records).split_settings or {}
        packing = PackOptions.pick({**settings, **packing.given(), "keep_split_of": parent.records})
    return packing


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
