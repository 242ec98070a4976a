"""The values that a new run starts from, where they are not random."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path

import numpy as np

from slimheads.core.watcher import Watcher
from slimheads.modeling.network import NamedAxes, Values
from slimheads.modeling.runs import Run, find_checkpoint
from slimheads.modeling.trunk import Trunk
from slimheads.modeling.variables import variables_by_name
from slimheads.support.errors import UserError
from slimheads.support.tf import tf


def check_fit(run: Run, loaded: Values, origin: object, repository: str) -> None:
    """Raises UserError unless pretrained values have all of the trunk's variables, each in its shape."""
    spec = run.task.input
    with tf.Graph().as_default():
        trunk = Trunk(run.architecture, is_training=False)
        trunk.feature_map(trunk.frozen_features(trunk.preprocess(tf.placeholder(spec.dtype, [1, *spec.shape]))))
        shapes = {name: tuple(variable.shape) for name, variable in variables_by_name().items()}
    for name, shape in shapes.items():
        if name not in loaded or loaded[name].shape != shape:
            raise UserError(f"{origin} is not laid out as {repository}: nothing fits {name}.")


def from_earlier_run(run: Run, path: Path, fresh: Values, watcher: Watcher) -> Values:
    earlier, step = find_checkpoint(path)
    values = taken_over(run, fresh, earlier.values(step), _named_axes(earlier), path)
    old_classes = {head.name: head.classes for head in earlier.task.heads}
    added = sum(name not in old_classes.get(head.name, ()) for head in run.task.heads for name in head.classes)
    kept = "" if run.task.input.keeps_size else f", whose input shape {run.task.input.shape} is kept"
    watcher.note(f"Starting from {earlier.prefix(step)}{kept}; {added} of {len(run.task.classes)} classes are new.")
    return values


def taken_over(run: Run, fresh: Values, old: Values, old_axes: NamedAxes, path: Path) -> Values:
    """The trunk is taken whole. Classes, routes and tokens are matched by name, wherever they now lie."""
    axes, values = _named_axes(run), {}
    for name, value in fresh.items():
        is_trunk = name.startswith(f"{run.architecture.network}/")
        if name in axes or is_trunk:
            copied = _matched(value, axes.get(name, {}), old[name], old_axes.get(name, {})) if name in old else None
            if copied is not None:
                values[name] = copied
            elif is_trunk:
                raise UserError(f"{path} was built with other layers ({name} differs). Leave out the options for them.")
    return values


def _named_axes(run: Run) -> NamedAxes:
    rows, columns = run.network.named_axes(run.task, run.architecture), run.objective.named_axes()
    return {name: rows.get(name, {}) | columns.get(name, {}) for name in rows | columns}


def _matched(
    fresh: np.ndarray,
    axes: Mapping[int, Sequence[Hashable]],
    old: np.ndarray,
    old_axes: Mapping[int, Sequence[Hashable]],
) -> np.ndarray | None:
    """`fresh`, with the slices of `old` that have the same names. None if the other axes differ."""
    if fresh.ndim != old.ndim or axes.keys() != old_axes.keys():
        return None
    targets, sources = [np.arange(size) for size in fresh.shape], [np.arange(size) for size in old.shape]
    for axis, keys in axes.items():
        old_indices = {key: index for index, key in enumerate(old_axes[axis])}
        targets[axis] = np.array([index for index, key in enumerate(keys) if key in old_indices], int)
        sources[axis] = np.array([old_indices[key] for key in keys if key in old_indices], int)
    if list(map(len, targets)) != list(map(len, sources)):
        return None
    result = fresh.copy()
    result[np.ix_(*targets)] = old[np.ix_(*sources)]
    return result
