"""The training step of the pipeline: set up or resume, then update, validate and save until the budget is spent."""

import math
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
from slimheads.training.feed import Feed, junk_kinds
from slimheads.training.graph import TrainingGraph
from slimheads.training.plan import VALIDATIONS, TrainOptions, learning_rate, loss_weights, plan_run
from slimheads.training.summaries import Summaries
from slimheads.watcher import SILENT, Watcher

_SCALARS = 100  # Points on each training curve.


@dataclass(frozen=True)
class Outcome:
    run: Run
    progress: Progress
    signal: int | None = None  # Set if Ctrl+C or SIGTERM stopped it.


def train(records: Path, logdir: Path, options: TrainOptions, watcher: Watcher = SILENT) -> Outcome:
    data = DataSet.open(records)
    if options.embeddings:
        options = replace(options, text={"embedding_dim": start.vector_width(options.embeddings), **options.text})
    kinds = junk_kinds(data) if options.router else []
    run = plan_run(data, logdir, options, teaches_junk=bool(kinds))
    with tf.Graph().as_default(), ExitStack() as stack:
        tf.set_random_seed(run.recipe.seed)
        progress = stack.enter_context(claim(run))
        if progress.finished and Run.open(logdir).recipe == run.recipe:
            watcher.note(f"{logdir} is already trained. To go on, raise --num_steps; to start anew, change --logdir.")
            return Outcome(run, progress)
        feed = Feed(data, run.recipe, kinds)
        graph = TrainingGraph(run, feed, loss_weights(run, data))
        stack.enter_context(closing(graph.session))
        if progress.steps:
            graph.load(run.values(progress.step))
            watcher.note(f"Resuming from step {progress.step:,}.")
        else:
            graph.load(start.starting_values(run, data, options, graph.values(graph.model_names), watcher))
        if graph.caches:
            feed.cache(graph.frozen_features, watcher)
        run.write()
        summaries = stack.enter_context(closing(Summaries(run, data, progress.step, tf.get_default_graph())))
        return _Loop(run, data, options, graph, feed, summaries, replace(progress, finished=False), watcher).run()


@dataclass
class _Loop:
    plan: Run
    data: DataSet
    options: TrainOptions
    graph: TrainingGraph
    feed: Feed
    summaries: Summaries
    progress: Progress
    watcher: Watcher

    @property
    def num_steps(self) -> int:
        return self.progress.budget(self.plan.recipe)

    def run(self) -> Outcome:
        recipe, step, detail = self.plan.recipe, self.progress.step, ""
        steps_per_epoch = self.data.count("train") / recipe.batch_size
        batches = self.feed.training(step, self._augmentation_strength)
        self.watcher.note(
            f"Training {self.plan.architecture.network} on {self.data.count('train'):,} examples: {self.num_steps:,} "
            f"steps of {recipe.batch_size} ({self.num_steps / steps_per_epoch:.1f} epochs)."
        )
        with files.stop_requests() as signals, self.watcher.progress("Training", self.num_steps, step) as advance:
            stopped = False
            while not (self.progress.finished or stopped):
                batch = next(batches)
                rate = learning_rate(recipe, step, self.num_steps, steps_per_epoch)
                # A longer run forgets its early steps without as much help.
                decay = recipe.weight_decay * float(np.clip(math.sqrt(1400 / self.num_steps), 0.5, 1))
                step += 1
                watch = step % math.ceil(self.num_steps / _SCALARS) == 0
                loss, scores = self.graph.step(batch, rate, decay, watch)
                stopped = bool(signals)
                if not math.isfinite(loss):
                    raise self._diverged(step)
                if scores:
                    self.summaries.scores("train", step, scores, learning_rate=rate)
                validates = self._is_due(step, self.options.evaluate_every) or step == self._probe_step
                saves = stopped or self._is_due(step, self.options.checkpoint_every)
                if (validates or saves) and not self.graph.is_finite():
                    raise self._diverged(step)
                if validates:
                    detail = self._validate(step, batch[0])
                if saves or self.progress.finished or self.progress.best_step == step:
                    keep = self.options.num_checkpoints
                    self.progress = self.plan.save(self.graph.session, self.graph.saver, step, self.progress, keep)
                advance(step, self.num_steps, f"loss {loss:.3f}{detail}")
        if self.progress.finished:
            self._warn_if_at_chance()
            return Outcome(self.plan, self.progress)
        return Outcome(self.plan, self.progress, signals[0])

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

    def _validate(self, step: int, inputs: np.ndarray) -> str:
        """Updates the progress, and returns a few words for the progress line."""
        if not self.graph.caches:
            self.summaries.samples(step, inputs)
        self.summaries.histograms(step, self.graph.values(self.graph.weight_names))
        progress, detail = self.progress, ""
        if sum(map(sum, self.data.class_counts["validation"])):
            scores = self.graph.validate(self.feed.validation())
            self.summaries.scores("validation", step, scores)
            self.summaries.mistakes(step, scores)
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
                f"Validation accuracy ({self.progress.best_accuracy:.1%}) is no better than chance: always naming "
                f"the commonest class scores {chance:.1%}. The labels may not match the examples, the detail may be "
                "lost at this input size, or there may be too few examples or steps, or too high a --learning_rate."
            )
