"""The training step of the pipeline: set up a new run or resume one, and train it."""

import gc
import shutil
import zlib
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from slimheads.core.registry import provided
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data.pool import Pool
from slimheads.data.records import DataSet
from slimheads.modeling.network import Values
from slimheads.modeling.objective import HeldOut, Measurements
from slimheads.modeling.runs import FOLDS_FILE, Progress, Run
from slimheads.modeling.samples import take_samples
from slimheads.support import speed
from slimheads.support.errors import UserError
from slimheads.support.signals import pass_on
from slimheads.support.tf import tf
from slimheads.training.base import Training
from slimheads.training.claim import claim
from slimheads.training.cluster import Cluster, find_cluster
from slimheads.training.folds import cross_validate, fitter
from slimheads.training.graph import TrainingGraph
from slimheads.training.loop import Loop, follow_chief
from slimheads.training.options import TrainOptions
from slimheads.training.plan import plan_run
from slimheads.training.setup import CACHE_FOLDER, Setup, prepare
from slimheads.training.summaries import Summaries
from slimheads.training.workers import Workers

_CHIEFS_ONLY = ("init_from", "weights", "embeddings")  # Files that only the chief reads.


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
    data = DataSet.open(records)
    in_stages = provided(data.task, "training", "train_in_stages")  # For a kind that may train several models in turn.
    outcome = in_stages and in_stages(data, logdir, options, watcher, workers)
    outcome = outcome or _train(data, logdir, options, watcher, workers)
    if outcome.progress.finished and (logdir / CACHE_FOLDER).exists():
        gc.collect()  # Windows deletes no file that is still mapped.
        shutil.rmtree(logdir / CACHE_FOLDER, ignore_errors=True)
    return outcome


def _train(data: DataSet, logdir: Path, options: TrainOptions, watcher: Watcher, workers: Workers | None) -> Outcome:
    if workers and options.folds:
        raise UserError("`folds` is for one machine. Leave it out, or unset TF_CONFIG.")
    own_options = replace(options, folds=0) if workers else options
    if workers and not workers.is_chief:
        own_options = own_options.pick(own_options.given() | dict.fromkeys(_CHIEFS_ONLY))
    run, training = plan_run(data, logdir, own_options, watcher)
    with tf.Graph().as_default(), speed.one_blas_thread(), ExitStack() as stack:
        cluster = stack.enter_context(
            closing(find_cluster(workers, run.recipe.batch_size, run.network.splits_batch, watcher))
        )
        if workers:
            run = _chiefs_run(cluster, run, options)
            training = run.network.training(
                run.architecture.network, data.converted_to(run.task.input), own_options, watcher
            )
        tf.set_random_seed(run.recipe.seed + cluster.worker)  # Each worker drops out units of its own.
        progress = stack.enter_context(claim(run)) if cluster.is_chief else Progress()
        is_done = progress.finished and Run.open(logdir).recipe == run.recipe
        progress = follow_chief(cluster, replace(progress, finished=is_done))
        if progress.finished:
            watcher.note(
                f"{logdir} is already trained. To go on, raise `num_steps`; to start anew, use another folder."
            )
            return Outcome(run, progress)
        if progress.steps:
            watcher.note(f"Resuming from step {progress.step:,}.")

        setup = prepare(run, training, progress.step, cluster, stack)
        run, data, summaries = setup.run, training.data, None
        graph = TrainingGraph(run, cluster, data.class_counts["train"], setup.feature_shape)
        if not cluster.is_chief:
            graph.load({})
        else:
            run = _begin(setup, training, graph, progress)
            summaries = stack.enter_context(closing(Summaries(run, data, progress.step, graph.session.graph)))
            if setup.pool and run.recipe.folds and not run.folds():
                _cross_validate(run, training, setup.pool, setup.known, summaries)
        feed = training.feed(run, partial(setup.feed, data, cluster), graph, cluster)
        loop = Loop(run, data, options, cluster, graph, feed, summaries, progress, watcher)
        signal = loop.train()
        return Outcome(run, loop.progress, signal, training.advice(run))


def _begin(setup: Setup, training: Training, graph: TrainingGraph, progress: Progress) -> Run:
    """Gives the graph its values, and writes the run folder's descriptions."""
    run, is_new = setup.run, not progress.steps
    if is_new:
        graph.load(training.starting_values(run, graph.values(graph.model_names), setup.known))
        run = replace(run, sources=tuple(dict.fromkeys(training.sources(run))))
    else:
        graph.load(run.values(progress.step))
    if is_new or Run.open(run.folder).recipe != run.recipe:
        (run.folder / FOLDS_FILE).unlink(missing_ok=True)  # They belong to the recipe that they were made with.
    run.begin(progress, take_samples(training.data))
    training.begin(run, is_new)
    if is_new:
        run.objective.fit(run, training.data, setup.known, training.watcher)
    return run


def _cross_validate(run: Run, training: Training, pool: Pool, known: Values, summaries: Summaries) -> None:
    start = partial(training.afresh().starting_values, run, known=training.fold_start(run, pool, known))
    with fitter(run, training, pool, start) as one:
        held_out, curves, models = cross_validate(one, training.watcher)

    # TensorBoard gets the first fold's curves, and the mistakes on the validation split.
    for step, measured in curves.items():
        summaries.curves("validation", step, measured.curves)
    probabilities = run.objective.probabilities(held_out.uncalibrated)
    is_validation = pool.is_validation[pool.is_original]
    if probabilities is not None and is_validation.any():
        shown = Measurements(0, 0, {}, probabilities[is_validation], held_out.labels[is_validation])
        summaries.mistakes(run.recipe.num_steps, shown)

    is_new = ~pool.is_near_copy[pool.is_original]  # Near-copies would make the calibration too hopeful.
    outputs = {name: value[is_new] for name, value in held_out.uncalibrated.items()}
    run.save_folds(HeldOut(outputs, held_out.labels[is_new], held_out.groups[is_new]), models)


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
    return replace(Run.parse(cluster.broadcast(own.to_json().encode()), own.folder), records=own.records)
