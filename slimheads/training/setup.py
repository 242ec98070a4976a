"""What a run needs before its first step: its frozen features, its pooling, and its batches."""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from slimheads.data.pool import NonExamples, Pool
from slimheads.data.records import DataSet, example_bytes
from slimheads.modeling.network import Values
from slimheads.modeling.runs import Run
from slimheads.support.errors import UserError
from slimheads.support.stored import npz_bytes, npz_values
from slimheads.training.base import Training
from slimheads.training.cluster import Cluster
from slimheads.training.features import FeatureCache, can_cache
from slimheads.training.feed import Feed

CACHE_FOLDER = ".slimheads-features"
_MOST_BYTES_TO_FOLD = 2 * 2**30


@dataclass(frozen=True)
class Setup:
    run: Run
    non_examples: NonExamples | None
    known: Values  # Pretrained values, and those that follow from the data.
    pool: Pool | None

    @property
    def feature_shape(self) -> tuple[int | None, ...] | None:
        has_features = self.pool and self.pool.holds_features
        return self.pool.inputs.shape[1:] if self.pool and has_features else self.run.network.training.feature_shape

    def feed(self, data: DataSet, cluster: Cluster) -> Feed:
        is_held_out = self.pool.is_validation & (not self.run.recipe.folds) if self.pool else None
        return Feed(
            data, self.run.recipe, self.non_examples, cluster.worker, cluster.worker_count, self.pool, is_held_out
        )


def prepare(run: Run, training: Training, step: int, cluster: Cluster, stack: ExitStack) -> Setup:
    """`step` is the run's latest checkpoint, or 0. `stack` gets what must be cleared away afterwards."""
    data, options, watcher = training.data, training.options, training.watcher
    if not run.architecture.has_head:
        run = replace(run, recipe=replace(run.recipe, folds=0))
    extra, known, pool = training.non_examples(run), {}, None
    if run.network.frozen and cluster.is_chief:
        known = run.values(step) if step else training.frozen_values(run)
    if can_cache(run) and not training.feature_shape:
        if cluster.worker_count > 1:
            known = npz_values(cluster.broadcast(npz_bytes(known)))
        folder = run.folder if cluster.is_chief else Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cache = FeatureCache(folder / CACHE_FOLDER, data, extra, known, watcher)
        if not (step or options.pooling or options.init_from or cluster.worker_count > 1):
            run = training.try_out(run, lambda one: training.pool(one, cache.pool_for(one)))
        pool = training.pool(run, cache.pool_for(run))
    elif run.recipe.folds:
        if (data.count("train") + data.count("validation")) * example_bytes(data.task) > _MOST_BYTES_TO_FOLD:
            raise UserError(f"{data.path} is too large to cross-validate in memory. Leave out `folds`.")
        pool = Pool.of(data, extra)
    if pool and len(np.unique(pool.groups)) < 2 * run.recipe.folds:
        watcher.note(
            f"There are too few separate examples for {run.recipe.folds} folds, so there is no cross-validation."
        )
        run = replace(run, recipe=replace(run.recipe, folds=0))
    if known:
        run, known = training.fit_statistics(run, pool, known, is_new=not step)
    return Setup(run, extra, known, pool)
