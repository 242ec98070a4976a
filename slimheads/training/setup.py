"""What a run needs before its first step: its frozen features, its pooling, and its batches."""

import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet, example_bytes
from slimheads.modeling.networks import minilm, probe
from slimheads.modeling.networks.network import Values
from slimheads.modeling.objectives.sequence import SHARES
from slimheads.modeling.runs import Run
from slimheads.support.errors import UserError
from slimheads.support.stored import npz_bytes, npz_values
from slimheads.training import non_examples, start
from slimheads.training.cluster import Cluster
from slimheads.training.features import Extractor, FeatureCache, can_cache
from slimheads.training.feed import Feed
from slimheads.training.graph import TrainingGraph
from slimheads.training.line_feed import LineFeed
from slimheads.training.ngram_setup import Counts
from slimheads.training.options import TrainOptions
from slimheads.training.pool import Pool
from slimheads.training.trial import choose_pooling

CACHE_FOLDER = ".slimheads-features"
_MOST_BYTES_TO_FOLD = 2 * 2**30


@dataclass(frozen=True)
class Setup:
    run: Run
    non_examples: np.ndarray | None
    known: Values  # Pretrained values, and those that follow from the data.
    pool: Pool | None
    counts: Counts | None = None  # For a model of n-grams.

    @property
    def feature_shape(self) -> tuple[int, ...] | None:
        return self.pool.inputs.shape[1:] if self.pool and self.pool.holds_features else None

    def feed(self, data: DataSet, graph: TrainingGraph, cluster: Cluster) -> Feed | LineFeed:
        recipe, share = self.run.recipe, (cluster.worker, cluster.worker_count)
        if self.run.task.reads_lines:
            return LineFeed(data, recipe, lambda line: graph.uncalibrated([line[None]])[SHARES][0], *share)
        is_held_out = self.pool.is_validation & (not recipe.folds) if self.pool else None
        return Feed(data, recipe, self.non_examples, *share, self.pool, is_held_out)


def prepare(
    run: Run, data: DataSet, options: TrainOptions, step: int, cluster: Cluster, stack: ExitStack, watcher: Watcher
) -> Setup:
    """`step` is the run's latest checkpoint, or 0. `stack` gets what must be cleared away afterwards."""
    drawn = non_examples.draw(data, run.network, run.recipe, watcher) if run.architecture.none else None
    known = start.frozen_values(run, step, options, watcher) if run.network.frozen and cluster.is_chief else {}
    pool, cache = None, None
    if can_cache(run):
        if cluster.worker_count > 1:
            known = npz_values(cluster.share(npz_bytes(known)))
        folder = run.folder if cluster.is_chief else Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cache = FeatureCache(folder / CACHE_FOLDER, data, drawn, known, watcher)
        is_settled = step or options.pooling or options.init_from or cluster.worker_count > 1
        if run.network.probe and not is_settled:
            run = choose_pooling(run, data, options, cache.pool_for, watcher)
        pool = cache.pool_for(run)
    elif run.recipe.folds:
        if (data.count("train") + data.count("validation")) * example_bytes(data.task) > _MOST_BYTES_TO_FOLD:
            raise UserError(f"{data.path} is too large to cross-validate in memory. Leave out `folds`.")
        pool = Pool.of(data, drawn)

    if run.network.probe and cluster.is_chief:
        sample = pool.inputs[:256] if pool and cache else Extractor(run, known)(data.head("train", 128)[0])
        known = known | probe.standardisation(run.architecture.network, sample)
    if pool and len(np.unique(pool.groups)) < 2 * run.recipe.folds:
        watcher.note(
            f"There are too few separate examples for {run.recipe.folds} folds, so there is no cross-validation."
        )
        run = replace(run, recipe=replace(run.recipe, folds=0))
    if not (pool and run.network.takes_characters):
        return Setup(run, drawn, known, pool)
    counts = Counts.of(run, pool)
    if not step:
        is_held_out = pool.is_validation & (not run.recipe.folds)
        counts = counts.sized(is_held_out, known)
        known = known | counts.values(is_held_out, known)
    if run.network.pretrained and minilm.MEAN not in known:
        known = known | minilm.standardisation(pool.inputs[:2000], run.architecture)
    return Setup(counts.run, drawn, known, pool, counts)
