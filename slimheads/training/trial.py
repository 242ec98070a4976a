"""Choosing a frozen network's pooling by trying each on a third of the training and validation examples."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet
from slimheads.modeling.networks import probe
from slimheads.modeling.runs import Run
from slimheads.training.folds import assign_folds, fitter
from slimheads.training.options import TrainOptions
from slimheads.training.plan import with_pooling
from slimheads.training.pool import Pool

_MOST_STEPS = 400
_FEWEST_GROUPS = 15
_ONE_CAMERA = 0.45  # Of `_sameness`. Everyday photos lie near 0.3, and one camera's parts near 0.7.
_CLEARLY_BETTER = 0.75  # What is left of the other's shortfall.
_REASONS = {
    "global": "the picture as a whole decides",
    "grid": "where things lie decides",
    "local": "small marks decide",
}


def choose_pooling(
    run: Run, data: DataSet, options: TrainOptions, pool_for: Callable[[Run], Pool], watcher: Watcher
) -> Run:
    """Global pooling, unless another is clearly better. For inspection under one camera, local pooling leads."""
    pool = pool_for(run)
    candidates = ["global", "grid"]
    if "local" in run.network.poolings and len(run.task.heads) == 1 and _sameness(pool.inputs) > _ONE_CAMERA:
        candidates.insert(0 if run.task.good_class else 2, "local")
    chosen, scores = candidates[0], {}
    if len(np.unique(pool.groups)) >= _FEWEST_GROUPS:
        for name in candidates:
            scores[name] = _merit(with_pooling(run, data, options, name), data, pool_for, watcher)
            if 1 - scores[name] < min(_CLEARLY_BETTER * (1 - scores[chosen]), 0.99 - scores[chosen]):
                chosen = name
            if scores[chosen] >= 0.99:
                break
    result = with_pooling(run, data, options, chosen)
    size = "x".join(map(str, result.architecture.working_size or ()))
    tried = ", ".join(f"{name} {score:.1%}" for name, score in scores.items()) or "too few examples for one"
    watcher.note(f"Chose {chosen} pooling at {size}: {_REASONS[chosen]} (a trial: {tried}).")
    return result


def _sameness(features: np.ndarray) -> float:
    """For the median feature, the share of its energy that all pictures have in common."""
    rows = features[:2000].reshape(-1, features.shape[3]).astype(np.float32)
    return float(np.median(np.square(rows.mean(axis=0)) / (np.square(rows).mean(axis=0) + 1e-9)))


def _merit(run: Run, data: DataSet, pool_for: Callable[[Run], Pool], watcher: Watcher) -> float:
    pool, steps = pool_for(run), min(run.recipe.num_steps, _MOST_STEPS)
    run = replace(run, recipe=replace(run.recipe, num_steps=steps))
    known = probe.standardisation(run.architecture.network, pool.inputs[:256])
    with (
        fitter(run, data, pool, lambda _: known, watcher) as one,
        watcher.progress(f"Trying {run.architecture.pooling} pooling", steps) as advance,
    ):
        feed = one.fit(assign_folds(run, pool, 3) == 0, lambda step, _: advance(step))
        return one.graph.validate(feed.validation()).merit if feed.can_validate else 0.0
