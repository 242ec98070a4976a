"""The training step of the pipeline: set up or resume, then update, validate and save until the budget is spent."""

import math
import zlib
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from slimheads import files
from slimheads.errors import UserError
from slimheads.networks import network_named
from slimheads.records import DataSet
from slimheads.runs import Progress, Run
from slimheads.tf import tf
from slimheads.training import start
from slimheads.training.claim import claim
from slimheads.training.cluster import Cluster, find_cluster
from slimheads.training.feed import Feed, non_examples
from slimheads.training.graph import TrainingGraph
from slimheads.training.plan import VALIDATIONS, TrainOptions, learning_rate, loss_weights, plan_run
from slimheads.training.summaries import Summaries
from slimheads.training.workers import Workers
from slimheads.watcher import SILENT, Watcher

_SCALARS = 100  # Points on each training curve.


@dataclass(frozen=True)
class Outcome:
    run: Run
    progress: Progress
    signal: int = 0  # Set if Ctrl+C or SIGTERM stopped it, here or on another worker.


def train(
    records: Path, logdir: Path, options: TrainOptions, watcher: Watcher = SILENT, workers: Workers | None = None
) -> Outcome:
    data = DataSet.open(records)
    if options.embeddings:
        options = replace(options, text={"embedding_dim": start.vector_width(options.embeddings), **options.text})
    drawn = non_examples(data, options.recipe.get("seed", 0)) if options.router else None
    run = plan_run(data, logdir, options, teaches_junk=drawn is not None)
    splits_batch = network_named(run.architecture.network).splits_batch
    with tf.Graph().as_default() as tf_graph, ExitStack() as stack:
        cluster = stack.enter_context(closing(find_cluster(workers, run.recipe.batch_size, splits_batch, watcher)))
        _check_workers(cluster, run, options)
        tf.set_random_seed(run.recipe.seed + cluster.worker)  # Each worker drops out units of its own.
        progress = stack.enter_context(claim(run)) if cluster.is_chief else Progress()
        is_done = progress.finished and Run.open(logdir).recipe == run.recipe
        progress = _follow_chief(cluster, replace(progress, finished=is_done))
        if progress.finished:
            watcher.note(
                f"{logdir} is already trained. To go on, raise --num_steps; to start anew, use another folder."
            )
            return Outcome(run, progress)
        feed = Feed(data, run.recipe, drawn, cluster.worker, cluster.worker_count)
        graph = TrainingGraph(run, cluster, loss_weights(run, data), feed.can_cache)
        if not cluster.is_chief:
            graph.load({})
        elif progress.steps:
            graph.load(run.values(progress.step))
        else:
            graph.load(start.starting_values(run, data, options, graph.values(graph.model_names), watcher))
        if progress.steps:
            watcher.note(f"Resuming from step {progress.step:,}.")
        if graph.caches:
            feed.cache(graph.frozen_features, watcher)
        summaries = None
        if cluster.is_chief:
            run.write()
            summaries = stack.enter_context(closing(Summaries(run, data, progress.step, tf_graph)))
        return _Loop(run, data, options, cluster, graph, feed, summaries, progress, watcher).run()


def _check_workers(cluster: Cluster, run: Run, options: TrainOptions) -> None:
    """Workers that differ would train on a mixture, or wait for each other at different steps."""
    settings = run.architecture, run.recipe, options.evaluate_every, options.checkpoint_every
    own = [zlib.crc32(repr(value).encode()) for value in (run.fingerprint, settings)]
    chiefs = cluster.agree(*own)
    if chiefs[0] != own[0]:
        raise UserError(f"{run.records} holds other records than the chief's. Copy the chief's to every worker.")
    if chiefs != own:
        raise UserError("This worker's flags differ from the chief's. Run the same command on every worker.")


def _follow_chief(cluster: Cluster, progress: Progress) -> Progress:
    step, extended, finished = cluster.agree(progress.step, progress.extended, progress.finished)
    if cluster.is_chief:
        return progress
    return Progress((step,) if step else (), extended=bool(extended), finished=bool(finished))


@dataclass
class _Loop:
    plan: Run
    data: DataSet
    options: TrainOptions
    cluster: Cluster
    graph: TrainingGraph
    feed: Feed
    summaries: Summaries | None  # The chief's alone.
    progress: Progress
    watcher: Watcher

    @property
    def num_steps(self) -> int:
        return self.progress.budget(self.plan.recipe)

    def run(self) -> Outcome:
        recipe, step, detail, stop = self.plan.recipe, self.progress.step, "", 0
        steps_per_epoch = self.data.count("train") / recipe.batch_size
        batches = self.feed.training(step, self._augmentation_strength)
        replicas = f", shared by {self.cluster.replica_count} replicas" if self.cluster.replica_count > 1 else ""
        self.watcher.note(
            f"Training {self.plan.architecture.network} on {self.data.count('train'):,} examples: {self.num_steps:,} "
            f"steps of {recipe.batch_size} ({self.num_steps / steps_per_epoch:.1f} epochs){replicas}."
        )
        with (
            files.stop_requests(can_insist=True) as signals,
            self.watcher.progress("Training", self.num_steps, step) as advance,
        ):
            while not (self.progress.finished or stop):
                batch = next(batches)
                rate = learning_rate(recipe, step, self.num_steps, steps_per_epoch)
                # A longer run forgets its early steps without as much help.
                decay = recipe.weight_decay * float(np.clip(math.sqrt(1400 / self.num_steps), 0.5, 1))
                step += 1
                watch = self.cluster.is_chief and step % math.ceil(self.num_steps / _SCALARS) == 0
                result = self.graph.step(batch, rate, decay, signals[0] if signals else 0, watch)
                stop = result.stop
                validates = self._is_due(step, self.options.evaluate_every) or step == self._probe_step
                saves = bool(stop) or self._is_due(step, self.options.checkpoint_every)
                if not math.isfinite(result.loss) or ((validates or saves) and not self.graph.is_finite()):
                    raise self._diverged(step)
                if self.summaries and result.scores:
                    self.summaries.scores("train", step, result.scores, learning_rate=rate)
                if self.summaries and validates:
                    detail = self._validate(self.summaries, step, batch[0])
                if self.cluster.is_chief and (saves or self.progress.finished or self.progress.best_step == step):
                    keep = self.options.num_checkpoints
                    self.progress = self.plan.save(self.graph.session, self.graph.saver, step, self.progress, keep)
                if validates or saves:
                    self.progress = _follow_chief(self.cluster, self.progress)
                advance(step, self.num_steps, f"loss {result.loss:.3f}{detail}")
        if self.progress.finished and self.cluster.is_chief:
            self._warn_if_at_chance()
        return Outcome(self.plan, self.progress, 0 if self.progress.finished else stop)

    @property
    def _probe_step(self) -> int | None:
        recipe = self.plan.recipe
        return 2 * math.ceil(recipe.num_steps / VALIDATIONS) if recipe.extended_steps > recipe.num_steps else None

    def _is_due(self, step: int, every: int | None) -> bool:
        return step >= self.num_steps or step % (every or math.ceil(self.num_steps / VALIDATIONS)) == 0

    def _augmentation_strength(self, step: int) -> float:
        """Only what is seen many times needs varying. The last steps see the pictures as they are."""
        epochs = self.num_steps * self.plan.recipe.batch_size / self.data.count("train")
        wanted = 1 if self.options.augmentation.keys() - {"flip"} else min(1, epochs / 20)
        return wanted * float(np.clip((1 - step / self.num_steps) / 0.2 - 0.25, 0, 1))

    def _validate(self, summaries: Summaries, step: int, inputs: np.ndarray) -> str:
        """Updates the progress, and returns a few words for the progress line."""
        if not self.graph.caches:
            summaries.samples(step, inputs)
        summaries.histograms(step, self.graph.values(self.graph.weight_names))
        progress, detail = self.progress, ""
        if sum(map(sum, self.data.class_counts["validation"])):
            scores = self.graph.validate(self.feed.validation())
            summaries.scores("validation", step, scores)
            summaries.mistakes(step, scores)
            accuracy = scores.tally.accuracy_with_nones
            detail = f", validation {accuracy:.2%}"
            if accuracy >= (progress.best_accuracy or 0):  # Of equals, the one that has trained longer.
                progress = replace(progress, best_step=step, best_accuracy=accuracy, validations_below_best=0)
            else:
                progress = replace(progress, validations_below_best=progress.validations_below_best + 1)
            hard_below = network_named(self.plan.architecture.network).budget.hard_below
            if step == self._probe_step and (progress.best_accuracy or 0) < hard_below:
                progress = replace(progress, extended=True)
                self.watcher.note(
                    f"A hard task ({accuracy:.1%} so far): going on to {self.plan.recipe.extended_steps:,} steps."
                )
        self.progress = progress
        gives_up = 0 < self.plan.recipe.patience <= progress.validations_below_best
        if gives_up and step < self.num_steps:
            self.watcher.note(f"Stopping early: {progress.validations_below_best} validations without a new best.")
        self.progress = replace(progress, finished=gives_up or step >= self.num_steps)
        return detail

    def _diverged(self, step: int) -> UserError:
        kept = f"{self.plan.prefix(self.progress.step)} is intact" if self.progress.steps else "Nothing was saved"
        return UserError(
            f"The loss turned NaN at step {step:,}. {kept}. "
            f"Run again with a lower --learning_rate, such as {min(self.plan.recipe.learning_rate / 10, 0.01):g}."
        )

    def _warn_if_at_chance(self) -> None:
        if self.progress.best_accuracy is None:
            self.watcher.note("There is no validation part, so the last checkpoint stands for the best.")
            return
        rows = self.data.class_counts["validation"]
        questions = [sum(rows, [self.data.none_count("validation")])] if self.plan.task.exclusive else rows
        chance = float(np.mean([max(row) / sum(row) for row in questions if sum(row)]))
        margin = 2.5 * math.sqrt(chance * (1 - chance) / self.data.count("validation"))
        if self.progress.best_accuracy <= chance + margin and self.progress.best_accuracy < 1:
            self.watcher.note(
                f"Validation accuracy ({self.progress.best_accuracy:.1%} of {self.data.count('validation'):,} "
                f"examples) is not clearly better than chance: always naming the commonest class scores {chance:.1%}. "
                "The labels may not match the examples, the detail may be lost at this input size, or there may be "
                "too few examples or steps, or too high a --learning_rate."
            )
