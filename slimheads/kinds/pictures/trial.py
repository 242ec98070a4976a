"""Choosing a frozen network's pooling by trying each on a third of the training and validation examples."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from slimheads.data.pool import Pool
from slimheads.kinds.pictures.networks import probe
from slimheads.modeling.runs import Run
from slimheads.training.base import Training
from slimheads.training.folds import assign_folds, fitter
from slimheads.training.plan import with_pooling

_MOST_STEPS = 400
_FEWEST_GROUPS = 15
_ONE_CAMERA = 0.45  # Of `_sameness`. Everyday photos lie near 0.3, and one camera's parts near 0.7.
_CLEARLY_BETTER = 0.75  # What is left of the other's shortfall.
_REASONS = {
    "global": "the picture as a whole decides",
    "grid": "where things lie decides",
    "local": "small marks decide",
}


def choose_pooling(run: Run, training: Training, pool_for: Callable[[Run], Pool]) -> Run:
    """Global pooling, unless another is clearly better. Local leads under one camera, if there is a background."""
    pool = pool_for(run)
    candidates = ["global", "grid"]
    if "local" in run.network.poolings and len(run.task.heads) == 1 and _sameness(pool.inputs) > _ONE_CAMERA:
        candidates.insert(2 if run.architecture.background is None else 0, "local")
    chosen, scores = candidates[0], {}
    if len(np.unique(pool.groups)) >= _FEWEST_GROUPS:
        for name in candidates:
            scores[name] = _merit(with_pooling(training, run, name), training, pool_for)
            if 1 - scores[name] < min(_CLEARLY_BETTER * (1 - scores[chosen]), 0.99 - scores[chosen]):
                chosen = name
            if scores[chosen] >= 0.99:
                break
    result = with_pooling(training, run, chosen)
    size = "x".join(map(str, result.architecture.working_size or ()))
    tried = ", ".join(f"{name} {score:.1%}" for name, score in scores.items()) or "too few examples for one"
    training.watcher.note(f"Chose {chosen} pooling at {size}: {_REASONS[chosen]} (a trial: {tried}).")
    return result


def _sameness(features: np.ndarray) -> float:
    """For the median feature, the fraction of its energy that all pictures have in common."""
    rows = features[:2000].reshape(-1, features.shape[3]).astype(np.float32)
    return float(np.median(np.square(rows.mean(axis=0)) / (np.square(rows).mean(axis=0) + 1e-9)))


def _merit(run: Run, training: Training, pool_for: Callable[[Run], Pool]) -> float:
    pool, steps = pool_for(run), min(run.recipe.num_steps, _MOST_STEPS)
    run = replace(run, recipe=replace(run.recipe, num_steps=steps))
    known = probe.standardisation(run.architecture.network, pool.inputs[:256])
    with (
        fitter(run, training, pool, lambda _: known) as one,
        training.watcher.progress(f"Trying {run.architecture.pooling} pooling", steps) as advance,
    ):
        feed = one.fit(assign_folds(run, pool, 3) == 0, lambda step, _: advance(step))
        return one.graph.validate(feed.validation()).merit if feed.can_validate else 0.0
