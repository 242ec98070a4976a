"""A large model labels further examples, so that a small one can learn what it knows."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from slimheads.core.task import SPLITS, Task
from slimheads.core.watcher import Watcher
from slimheads.data import records
from slimheads.data.packing.splits import TRAIN
from slimheads.data.records import DataSet
from slimheads.data.shards import Batch, Rows
from slimheads.modeling.runs import TAUGHT_RECORDS
from slimheads.support import files
from slimheads.support.errors import UserError
from slimheads.training.options import TeachingOptions
from slimheads.training.train import Outcome, train
from slimheads.training.workers import Workers


@dataclass(frozen=True)
class Taught:
    """What a teacher labelled."""

    task: Task  # The data set's, or one with further classes after its own.
    contents: list[Any]  # What the input's `to_features` takes.
    labels: np.ndarray
    digests: list[int]
    contents_of: Callable[[Batch], Sequence[Any]]  # The same of the data set's own examples.


def teach(
    data: DataSet,
    logdir: Path,
    options: TeachingOptions,
    watcher: Watcher,
    workers: Workers | None,
    networks: tuple[str, str],
    label: Callable[[Path], Taught],
) -> Outcome:
    """Trains the teacher, which is the first of `networks`, has `label` use its run, and trains the second.

    Neither trains on the validation split, or the student would be calibrated on what its teacher knew.
    """
    if workers or options.folds or options.init_from or options.network not in (None, "auto", *networks):
        raise UserError(
            f"With `unlabelled_path`, {networks[0]} teaches {networks[1]}, on one machine. "
            "Leave out `network`, `folds` and `init_from`."
        )
    watcher.note(f"{networks[0]} trains first, as the teacher. {networks[1]} learns from it, and is the result.")
    options, path = replace(options, unlabelled_path=None, folds=0), logdir / TAUGHT_RECORDS
    teacher = train(data.path, path.parent, replace(options, network=networks[0]), watcher)
    if teacher.signal:
        return teacher
    if any(logdir.glob("model.ckpt*")) and path.exists():
        watcher.note(f"{logdir} goes on with the examples that it began with. For other ones, use another folder.")
    else:
        _write(path, data, label(path.parent), watcher)
    return train(path, logdir, replace(options, network=networks[1], weights=None), watcher)


def _write(path: Path, data: DataSet, taught: Taught, watcher: Watcher) -> None:
    """`data`, with the teacher's examples added to its training split."""
    listed = [(split, batch) for split in SPLITS for batch in data.batches(split)]
    batches, count, new = [batch for _, batch in listed], len(taught.digests), np.array(taught.digests, np.int64)
    names = [name for batch in batches for name in batch.names] + ["labelled by the teacher"] * count
    contents = [content for batch in batches for content in taught.contents_of(batch)] + taught.contents
    twins = [twin for batch in batches for twin in batch.near_copy_of] + [""] * count
    splits = np.array([SPLITS.index(split) for split, batch in listed for _ in batch.names] + [TRAIN] * count)
    labels = np.concatenate([*(batch.labels for batch in batches), taught.labels])
    groups = np.concatenate([*(batch.groups for batch in batches), new])
    digests = np.concatenate([*(batch.digests for batch in batches), new])

    def rows_at(rows: np.ndarray) -> Rows:
        own_names, own_contents, own_twins = ([column[row] for row in rows] for column in (names, contents, twins))
        return Rows(own_names, own_contents, labels[rows], digests[rows], groups[rows], own_twins)

    details: dict[str, Any] = {"split_settings": data.split_settings, "grouping": asdict(data.grouping)}
    with files.staging(path.parent, path.name) as stage:
        if data.has_originals:
            originals = records.originals_path(stage / path.name)
            shutil.copyfile(records.originals_path(data.path), originals)
            details["other_files"] = [originals.name]
        records.write(stage / path.name, taught.task, splits, digests, rows_at, details, watcher)
        files.publish(stage, records.index_path(path).name)
