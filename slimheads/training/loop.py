"""Updating, validating and saving until a run's budget is spent."""

import math
from dataclasses import dataclass, replace

import numpy as np

from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet
from slimheads.modeling.objective import Measurements
from slimheads.modeling.runs import Progress, Run
from slimheads.support.errors import UserError, counted
from slimheads.support.signals import stop_requests
from slimheads.training import plan, schedules
from slimheads.training.cluster import Cluster
from slimheads.training.feed import Batches
from slimheads.training.graph import TrainingGraph
from slimheads.training.options import TrainOptions
from slimheads.training.summaries import Summaries

_POINTS = 100  # On each training curve.


def follow_chief(cluster: Cluster, progress: Progress) -> Progress:
    step, extended, finished = cluster.agree(progress.step, progress.extended, progress.finished)
    if cluster.is_chief:
        return progress
    return Progress((step,) if step else (), extended=bool(extended), finished=bool(finished))


@dataclass
class Loop:
    run: Run
    data: DataSet
    options: TrainOptions
    cluster: Cluster
    graph: TrainingGraph
    feed: Batches
    summaries: Summaries | None  # The chief's alone.
    progress: Progress
    watcher: Watcher

    @property
    def num_steps(self) -> int:
        return self.progress.budget(self.run.recipe)

    def train(self) -> int:
        """Returns the signal that stopped it early, or 0."""
        recipe, step, detail, stop = self.run.recipe, self.progress.step, "", 0
        steps_per_epoch = self.feed.count / recipe.batch_size
        batches = self.feed.training(
            step, lambda at: schedules.augmentation_strength(recipe, at, self.num_steps, steps_per_epoch)
        )
        replicas = f", shared by {self.cluster.replica_count} replicas" if self.cluster.replica_count > 1 else ""
        examples, steps = counted(self.feed.count, "example"), counted(self.num_steps, "step")
        self.watcher.note(
            f"Training {self.run.architecture.network} on {examples}: {steps} of {recipe.batch_size} "
            f"({self.num_steps / steps_per_epoch:.1f} epochs){replicas}."
        )
        with (
            stop_requests(can_insist=True) as signals,
            self.watcher.progress("Training", self.num_steps, step) as advance,
        ):
            while not (self.progress.finished or stop):
                batch = next(batches)
                rate = schedules.learning_rate(recipe, step, self.num_steps, steps_per_epoch)
                decay = schedules.weight_decay(recipe, self.num_steps)
                step += 1
                watch = self.cluster.is_chief and step % math.ceil(self.num_steps / _POINTS) == 0
                result = self.graph.step(batch, rate, decay, signals[0] if signals else 0, watch)
                stop = result.stop
                validates = self._is_due(step, self.options.evaluate_every) or step == self._decision_step
                saves = bool(stop) or self._is_due(step, self._checkpoint_every)
                if not math.isfinite(result.loss) or ((validates or saves) and not self.graph.is_finite()):
                    raise self._diverged(step)
                if self.summaries and result.measured:
                    self.summaries.curves("train", step, {**result.measured.curves, "learning_rate": rate})
                if self.summaries and validates:
                    detail = self._validate(self.summaries, step, batch[0])
                if self.cluster.is_chief and (saves or self.progress.finished or self.progress.best_step == step):
                    keep = self.options.num_checkpoints
                    self.progress = self.run.save(self.graph.session, self.graph.saver, step, self.progress, keep)
                if validates or saves:
                    self.progress = follow_chief(self.cluster, self.progress)
                advance(step, self.num_steps, f"loss {result.loss:.3f}{detail}")
        if self.progress.finished and self.cluster.is_chief:
            self._warn_if_at_chance()
        return stop or (signals[0] if signals else 0)

    @property
    def _checkpoint_every(self) -> int | None:
        is_quick = self.run.network.training.is_quick and self.run.recipe.folds and self.graph.takes_features
        return self.options.checkpoint_every or (self.num_steps if is_quick else None)

    @property
    def _decision_step(self) -> int | None:
        """Where a task may prove hard enough for the extended budget."""
        recipe = self.run.recipe
        return 2 * math.ceil(recipe.num_steps / plan.VALIDATIONS) if recipe.extended_steps > recipe.num_steps else None

    def _is_due(self, step: int, every: int | None) -> bool:
        return step >= self.num_steps or step % (every or math.ceil(self.num_steps / plan.VALIDATIONS)) == 0

    def _validate(self, summaries: Summaries, step: int, inputs: np.ndarray) -> str:
        """Updates the progress, and returns a few words for the progress line."""
        if not self.graph.takes_features:
            summaries.samples(step, inputs)
        summaries.histograms(step, self.graph.values(self.graph.weight_names))
        detail = ""
        if self.feed.can_validate and self.run.architecture.has_head:
            measured = self.graph.validate(self.feed.validation())
            summaries.curves("validation", step, measured.curves)
            summaries.mistakes(step, measured)
            self._compare_with_best(step, measured)
            detail = f", validation {measured.accuracy:.2%}"
        gives_up = 0 < self.run.recipe.patience <= self.progress.validations_below_best
        if gives_up and step < self.num_steps:
            without = counted(self.progress.validations_below_best, "validation")
            self.watcher.note(f"Stopping early: {without} without a new best.")
        self.progress = replace(self.progress, finished=gives_up or step >= self.num_steps)
        return detail

    def _compare_with_best(self, step: int, measured: Measurements) -> None:
        progress = self.progress
        if measured.merit >= (progress.best_merit or 0):  # Of equals, the one that has trained longer.
            progress = replace(progress, best_step=step, best_accuracy=measured.accuracy, best_merit=measured.merit)
            progress = replace(progress, validations_below_best=0)
        else:
            progress = replace(progress, validations_below_best=progress.validations_below_best + 1)
        if step == self._decision_step and (progress.best_accuracy or 0) < self.run.network.budget.hard_below:
            progress = replace(progress, extended=True)
            self.watcher.note(
                f"A hard task ({measured.accuracy:.1%} so far): going on to {self.run.recipe.extended_steps:,} steps. "
                "`num_steps` sets a fixed budget."
            )
        self.progress = progress

    def _diverged(self, step: int) -> UserError:
        kept = f"{self.run.prefix(self.progress.step)} is intact" if self.progress.steps else "Nothing was saved"
        return UserError(
            f"The loss turned NaN at step {step:,}. {kept}. "
            f"Run again with a lower `learning_rate`, such as {min(self.run.recipe.learning_rate / 10, 0.01):g}."
        )

    def _warn_if_at_chance(self) -> None:
        best, count = self.progress.best_accuracy, self.data.count("validation")
        if self.run.recipe.folds or not self.run.architecture.has_head:
            return
        if best is None:
            self.watcher.note("There is no validation split, so the last checkpoint stands for the best.")
            return
        chance = self.run.objective.chance(self.data.class_counts["validation"], count)
        standard_error = math.sqrt(chance * (1 - chance) / count)
        if best <= chance + 2.5 * standard_error and best < 1:
            self.watcher.note(
                f"Validation accuracy ({best:.1%} of {counted(count, 'example')}) is not clearly better than chance: "
                f"always naming the commonest class scores {chance:.1%}. The labels may not match the examples, the "
                "detail may be lost at this input size, or there may be too few examples or steps, or too high a "
                "`learning_rate`."
            )
