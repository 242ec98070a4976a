"""Cross-validation by group: every training and validation example is predicted by a model that never saw it."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import numpy as np

from slimheads.core.watcher import Watcher
from slimheads.data.pool import Pool
from slimheads.modeling.network import Values
from slimheads.modeling.objective import HeldOut, Measurements
from slimheads.modeling.runs import FOLD_SCOPE, Run
from slimheads.support.errors import UserError
from slimheads.support.tf import tf
from slimheads.training import schedules
from slimheads.training.base import Training
from slimheads.training.cluster import find_cluster
from slimheads.training.feed import Feed
from slimheads.training.graph import TrainingGraph
from slimheads.training.plan import VALIDATIONS

Start = Callable[[Values], Values]  # A model's random values -> those to start from instead.


def assign_folds(run: Run, pool: Pool, count: int) -> np.ndarray:
    """Each row's fold. The groups are dealt out class by class, so that a rare class reaches every fold."""
    _, first, groups = np.unique(pool.groups, return_index=True, return_inverse=True)
    classes = run.task.truths(pool.labels[first])[:, 0]
    shuffled = np.random.default_rng(run.recipe.seed).permutation(len(first))
    folds = np.empty(len(first), int)
    folds[shuffled[np.argsort(classes[shuffled], kind="stable")]] = np.arange(len(first)) % count
    return folds[groups]


@dataclass(frozen=True)
class Fitter:
    """Trains one model after another from the same start, and saves none."""

    run: Run
    training: Training
    pool: Pool
    graph: TrainingGraph
    start: Values

    def fit(self, is_held_out: np.ndarray, on_step: Callable[[int, Feed], None]) -> Feed:
        """Trains on the pool's other rows. Returns the feed, whose validation batches are the held-out ones."""
        recipe, steps = self.run.recipe, self.training.fold_steps(self.run.recipe)
        feed = Feed(self.training.data, recipe, None, pool=self.pool, is_held_out=is_held_out)
        steps_per_epoch = feed.count / recipe.batch_size
        batches = feed.training(0, lambda step: schedules.augmentation_strength(recipe, step, steps, steps_per_epoch))
        self.graph.reset(self.start | self.training.fold_values(self.run, is_held_out))
        for step in range(steps):
            rate = schedules.learning_rate(recipe, step, steps, steps_per_epoch)
            if not math.isfinite(self.graph.step(next(batches), rate, schedules.weight_decay(recipe, steps)).loss):
                raise UserError("The loss turned NaN in cross-validation. Run again with a lower `learning_rate`.")
            on_step(step + 1, feed)
        return feed


@contextmanager
def fitter(run: Run, training: Training, pool: Pool, start: Start) -> Iterator[Fitter]:
    with (
        tf.Graph().as_default(),
        closing(find_cluster(None, run.recipe.batch_size, run.network.splits_batch, training.watcher)) as cluster,
    ):
        tf.set_random_seed(run.recipe.seed)
        shape = pool.inputs.shape[1:] if pool.holds_features else None
        graph = TrainingGraph(run, cluster, training.data.class_counts["train"], shape, is_saved=False)
        yield Fitter(run, training, pool, graph, start(graph.values(graph.model_names)))


def cross_validate(fitter: Fitter, watcher: Watcher) -> tuple[HeldOut, dict[int, Measurements], Values]:
    """Returns the out-of-fold predictions in the pool's order, how the first fold did at some steps, and the
    folds' variables under their FOLD_SCOPE, if the objective keeps them.
    """
    run, pool, graph = fitter.run, fitter.pool, fitter.graph
    count, steps = run.recipe.folds, fitter.training.fold_steps(run.recipe)
    folds, curves, predictions, rows = assign_folds(run, pool, count), {}, [], []
    models: Values = {}
    with watcher.progress(f"Cross-validating in {count} folds", count * steps) as advance:
        for fold in range(count):

            def on_step(step: int, feed: Feed, fold: int = fold) -> None:
                if fold == 0 and feed.can_validate and (step == steps or step % math.ceil(steps / VALIDATIONS) == 0):
                    curves[step] = graph.validate(feed.validation())
                advance(fold * steps + step)

            held_out = fitter.fit(folds == fold, on_step).validation()
            predictions.append(graph.uncalibrated(inputs for inputs, _ in held_out))
            kept = graph.values(graph.model_names) if run.objective.keeps_fold_models else {}
            models |= {f"{FOLD_SCOPE.format(fold)}/{name}": value for name, value in kept.items()}
            rows.append(np.flatnonzero((folds == fold) & pool.is_original))
    order = np.argsort(np.concatenate(rows))
    outputs = {name: np.concatenate([one[name] for one in predictions])[order] for name in predictions[0]}
    return HeldOut(outputs, pool.labels[pool.is_original], pool.groups[pool.is_original]), curves, models
