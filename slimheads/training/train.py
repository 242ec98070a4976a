"""The training step of the pipeline: set up a new run or resume one, and train it."""

import gc
import shutil
import zlib
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from slimheads.core.watcher import SILENT, Watcher
from slimheads.data.records import DataSet
from slimheads.data.samples import take_samples
from slimheads.data.sources.texts import read_unlabelled
from slimheads.modeling import provenance
from slimheads.modeling.objectives.objective import Measurements
from slimheads.modeling.runs import FOLDS_FILE, RUN_FILE, HeldOut, Progress, Run, find_checkpoint
from slimheads.support import speed
from slimheads.support.errors import UserError
from slimheads.support.signals import pass_on
from slimheads.support.tf import tf
from slimheads.training import start
from slimheads.training.choice import advice
from slimheads.training.claim import claim
from slimheads.training.cluster import Cluster, find_cluster
from slimheads.training.distil import TAUGHT_RECORDS, TEACHER_FOLDER, write_taught
from slimheads.training.finder_tuning import tune_finder
from slimheads.training.folds import cross_validate, fitter
from slimheads.training.graph import TrainingGraph
from slimheads.training.loop import Loop, follow_chief
from slimheads.training.options import TrainOptions
from slimheads.training.plan import plan_run
from slimheads.training.pool import Pool
from slimheads.training.setup import CACHE_FOLDER, Setup, prepare
from slimheads.training.summaries import Summaries
from slimheads.training.workers import Workers

_CHIEFS_ONLY = ("init_from", "weights", "embeddings")


@dataclass(frozen=True)
class Outcome:
    run: Run
    progress: Progress
    signal: int = 0  # Set if Ctrl+C or SIGTERM arrived, here or on another worker. The run is saved.
    advice: str = ""  # On what might give a better model.


def train(
    records: Path, logdir: Path, options: TrainOptions, watcher: Watcher = SILENT, workers: Workers | None = None
) -> Outcome:
    """Trains to the end of the budget, or until a signal arrives.

    Args:
        records: The path that packing wrote.
        logdir: The run folder. If it has checkpoints, their run goes on.
        options: What the user wants to differ from the defaults.
        watcher: Hears of progress and of what was chosen.
        workers: The cluster, if this process is one of several.
    """
    speed.keep_freed_memory()
    if options.unlabelled_path:
        return _distilled(records, logdir, options, watcher, workers)
    outcome = _train(records, logdir, options, watcher, workers)
    if outcome.progress.finished and (logdir / CACHE_FOLDER).exists():
        gc.collect()  # Windows deletes no file that is still mapped.
        shutil.rmtree(logdir / CACHE_FOLDER, ignore_errors=True)
    return outcome


def _distilled(
    records: Path, logdir: Path, options: TrainOptions, watcher: Watcher, workers: Workers | None
) -> Outcome:
    """Neither model trains on the validation split, or the student would be calibrated on what its teacher knew."""
    assert options.unlabelled_path
    if workers or options.folds or options.init_from or options.network not in (None, "auto", "minilm"):
        raise UserError("`unlabelled_path` is for `network` minilm, on one machine, without `folds` or `init_from`.")
    texts, options = read_unlabelled(options.unlabelled_path), replace(options, unlabelled_path=None, folds=0)
    teacher = train(records, logdir / TEACHER_FOLDER, replace(options, network="minilm"), watcher)
    if teacher.signal:
        return teacher
    if any(logdir.glob("model.ckpt*")) and (logdir / TAUGHT_RECORDS).exists():
        watcher.note(f"{logdir} goes on with the texts that it began with. For other ones, use another folder.")
    else:
        write_taught(DataSet.open(records), texts, logdir, watcher)
    return train(logdir / TAUGHT_RECORDS, logdir, replace(options, network="ngrams", weights=None), watcher)


def _train(records: Path, logdir: Path, options: TrainOptions, watcher: Watcher, workers: Workers | None) -> Outcome:
    data = DataSet.open(records)
    is_chief = workers is None or workers.is_chief
    if workers and options.folds:
        raise UserError("`folds` is for one machine. Leave it out, or unset TF_CONFIG.")
    own_options = replace(options, folds=0) if workers else options
    run = plan_run(
        data, logdir, own_options if is_chief else replace(own_options, init_from=None, embeddings=None), watcher
    )
    with tf.Graph().as_default() as tf_graph, speed.one_blas_thread(), ExitStack() as stack:
        cluster = stack.enter_context(
            closing(find_cluster(workers, run.recipe.batch_size, run.network.splits_batch, watcher))
        )
        if workers:
            run = _chiefs_run(cluster, run, options)
        data = data.converted_to(run.task.input)
        tf.set_random_seed(run.recipe.seed + cluster.worker)  # Each worker drops out units of its own.
        progress = stack.enter_context(claim(run)) if is_chief else Progress()
        is_done = progress.finished and Run.open(logdir).recipe == run.recipe
        progress = follow_chief(cluster, replace(progress, finished=is_done))
        if progress.finished:
            watcher.note(
                f"{logdir} is already trained. To go on, raise `num_steps`; to start anew, use another folder."
            )
            return Outcome(run, progress)

        setup = prepare(run, data, options, progress.step, cluster, stack, watcher)
        run = setup.run
        graph = TrainingGraph(run, cluster, data.class_counts["train"], setup.feature_shape)
        if not is_chief:
            graph.load({})
        elif progress.steps:
            graph.load(run.values(progress.step))
        else:
            graph.load(start.starting_values(run, data, options, graph.values(graph.model_names), setup.known, watcher))
            run = _with_sources(run, options)
        if progress.steps:
            watcher.note(f"Resuming from step {progress.step:,}.")
        summaries = None
        if is_chief:
            if not progress.steps or Run.open(logdir).recipe != run.recipe:
                (logdir / FOLDS_FILE).unlink(missing_ok=True)  # They belong to the recipe that they were made with.
            run.begin(progress, take_samples(data))
            if run.task.needs_finder and not progress.steps:
                tune_finder(run, data, options.init_from, watcher)
            summaries = stack.enter_context(closing(Summaries(run, data, progress.step, tf_graph)))
            if setup.pool and run.recipe.folds and not run.folds():
                _cross_validate(setup, setup.pool, data, options, summaries, watcher)
        loop = Loop(run, data, options, cluster, graph, setup.feed(data, graph, cluster), summaries, progress, watcher)
        signal = loop.train()
        return Outcome(run, loop.progress, signal, advice(run, data, options))


def _with_sources(run: Run, options: TrainOptions) -> Run:
    parent = find_checkpoint(options.init_from)[0] if options.init_from else None
    is_taught = run.records.match(TAUGHT_RECORDS) and run.records.with_name(RUN_FILE).exists()
    teacher = Run.open(run.records.parent) if is_taught else None
    return replace(run, sources=provenance.trace(run, options.weights, options.embeddings, parent, teacher))


def _cross_validate(
    setup: Setup, pool: Pool, data: DataSet, options: TrainOptions, summaries: Summaries, watcher: Watcher
) -> None:
    run, known = setup.run, setup.known
    # A checkpoint, of this run or an earlier one, has trained on these very examples, so no fold starts from it.
    afresh = replace(options, init_from=None)
    if run.network.probe or setup.counts:
        known = {name: value for name, value in known.items() if name.endswith(("/head/mean", "/head/scale"))}
        if not pool.holds_features:
            known |= start.frozen_values(run, 0, afresh, watcher)
    elif run.network.pretrained:
        known = start.frozen_values(run, 0, afresh, watcher)
    with fitter(
        run, data, pool, lambda fresh: start.starting_values(run, data, afresh, fresh, known, SILENT), watcher
    ) as one:
        one = replace(one, from_rows=partial(setup.counts.values, earlier={})) if setup.counts else one
        held_out, curves = cross_validate(one, watcher)
    for step, measured in curves.items():
        summaries.curves("validation", step, measured.curves)
    probabilities, is_validation = (
        run.objective.probabilities(held_out.uncalibrated),
        pool.is_validation[pool.is_original],
    )
    if probabilities is not None and is_validation.any():
        shown = Measurements(0, 0, {}, probabilities[is_validation], held_out.labels[is_validation])
        summaries.mistakes(run.recipe.num_steps, shown)
    is_new = ~pool.is_near_copy[pool.is_original]
    outputs = {name: value[is_new] for name, value in held_out.uncalibrated.items()}
    run.save_folds(HeldOut(outputs, held_out.labels[is_new], held_out.groups[is_new]))


def train_to_the_end(records: Path, logdir: Path, options: TrainOptions, watcher: Watcher = SILENT) -> Outcome:
    """`train` as one step of a longer job, which a signal must stop as well."""
    outcome = train(records, logdir, options, watcher)
    if outcome.signal:
        watcher.note(f"Stopped and saved at step {outcome.progress.step:,}. Run the same command to resume.")
        pass_on(outcome.signal)
        raise KeyboardInterrupt  # In case the program's handler returns.
    return outcome


def _chiefs_run(cluster: Cluster, own: Run, options: TrainOptions) -> Run:
    """Workers that differ would train on a mixture, or wait for each other at different steps."""
    settings = {name: value for name, value in options.given().items() if name not in _CHIEFS_ONLY}
    checksums = [zlib.crc32(repr(value).encode()) for value in (own.fingerprint, settings)]
    chiefs = cluster.agree(*checksums)
    if chiefs[0] != checksums[0]:
        raise UserError(f"{own.records} holds other records than the chief's. Copy the chief's to every worker.")
    if chiefs != checksums:
        raise UserError("This worker's options differ from the chief's. Run the same command on every worker.")
    return replace(Run.parse(cluster.share(own.to_json().encode()), own.folder), records=own.records)
