"""The values that a new run starts from, where they are not random."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path

import numpy as np

from slimheads.core.inputs import TextSpec
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data.records import DataSet
from slimheads.inference import base_reader
from slimheads.modeling.networks import ngrams
from slimheads.modeling.networks.network import NamedAxes, Values
from slimheads.modeling.objectives import sequence
from slimheads.modeling.runs import Run, find_checkpoint
from slimheads.modeling.trunk import Trunk
from slimheads.modeling.variables import variables_by_name
from slimheads.support.errors import UserError
from slimheads.support.stored import npz_values
from slimheads.support.tf import tf
from slimheads.training import ngram_setup, text_forms, text_setup
from slimheads.training.options import TrainOptions


def frozen_values(run: Run, step: int, options: TrainOptions, watcher: Watcher = SILENT) -> Values:
    """Values that include those of the frozen stages. `step` is the run's latest checkpoint, or 0."""
    if step:
        return run.values(step)
    own = ngram_setup.letters(run) if run.network.takes_characters else {}
    if options.init_from:
        earlier, earlier_step = find_checkpoint(options.init_from)
        return earlier.values(earlier_step) | own
    source, network, spec = run.pretrained, run.architecture.network, run.task.input
    if not source:
        return own
    if isinstance(spec, TextSpec) and spec.encoder:
        loaded = text_forms.encoder_values(spec.encoder, options.weights, watcher) | own
    else:
        loaded = {f"{network}/{name}": value for name, value in source.load(options.weights, watcher).items()}
    with tf.Graph().as_default():
        trunk = Trunk(run.architecture, is_training=False)
        trunk.feature_map(trunk.frozen_features(trunk.preprocess(tf.placeholder(spec.dtype, [1, *spec.shape]))))
        shapes = {name: tuple(variable.shape) for name, variable in variables_by_name().items()}
    for name, shape in shapes.items():
        if name not in loaded or loaded[name].shape != shape:
            origin = options.weights or source.repository
            raise UserError(f"{origin} is not laid out as {source.repository}: nothing fits {name}.")
    return loaded


def starting_values(
    run: Run, data: DataSet, options: TrainOptions, fresh: Values, known: Values, watcher: Watcher
) -> Values:
    """The values to use in place of the random ones, `fresh`. `known` has the pretrained ones, and a probe's."""
    if options.init_from:
        values = _from_earlier_run(run, options.init_from, fresh, watcher)
        if run.network.takes_characters:  # These have grown by the new texts.
            values |= {name: known[name] for name in (ngrams.ROWS, ngrams.WEIGHTS, *ngram_setup.letters(run))}
    elif run.task.reads_lines:
        values = _from_base_reader(run, fresh, watcher)
    else:
        values = {name: known[name] for name in fresh if name in known}
    return values | text_setup.starting_values(run, data, options.embeddings, fresh | values, watcher)


def _from_base_reader(run: Run, fresh: Values, watcher: Watcher) -> Values:
    base = {name: value.astype(np.float32) for name, value in npz_values(base_reader.WEIGHTS.read_bytes()).items()}
    added = len(set(run.task.classes) - set(base_reader.ALPHABET))
    watcher.note(f"Starting from the base reader; {added:,} of {len(run.task.classes):,} characters are new to it.")
    return _taken_over(run, fresh, base, sequence.named_axes(base_reader.ALPHABET), base_reader.WEIGHTS)


def _from_earlier_run(run: Run, path: Path, fresh: Values, watcher: Watcher) -> Values:
    earlier, step = find_checkpoint(path)
    values = _taken_over(run, fresh, earlier.values(step), _named_axes(earlier), path)
    old_classes = {head.name: head.classes for head in earlier.task.heads}
    added = sum(name not in old_classes.get(head.name, ()) for head in run.task.heads for name in head.classes)
    kept = "" if run.task.reads_lines else f", whose input shape {run.task.input.shape} is kept"
    watcher.note(f"Starting from {earlier.prefix(step)}{kept}; {added} of {len(run.task.classes)} classes are new.")
    return values


def _taken_over(run: Run, fresh: Values, old: Values, old_axes: NamedAxes, path: Path) -> Values:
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
        old_places = {key: place for place, key in enumerate(old_axes[axis])}
        targets[axis] = np.array([place for place, key in enumerate(keys) if key in old_places], int)
        sources[axis] = np.array([old_places[key] for key in keys if key in old_places], int)
    if list(map(len, targets)) != list(map(len, sources)):
        return None
    result = fresh.copy()
    result[np.ix_(*targets)] = old[np.ix_(*sources)]
    return result
