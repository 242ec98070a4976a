"""Records' labels in the numbers of a model that may have other classes."""

from dataclasses import replace
from functools import partial

import numpy as np

from slimheads.core.task import MISSING, Head, Task
from slimheads.data.records import DataSet
from slimheads.data.shards import Batch
from slimheads.data.sources.rows import key
from slimheads.evaluation.examples import Examples, another_task
from slimheads.support.errors import some


def from_records(model: Task, data: DataSet, split: str) -> Examples:
    """The task is the model's, with the classes that only the examples have added at the end of their heads."""
    indices = _matching_heads(model, data)
    heads, lookups = [], []
    for head, index in zip(model.heads, indices, strict=True):
        theirs = data.task.heads[index].classes
        heads.append(Head(head.name, tuple(dict.fromkeys(head.classes + theirs))))
        numbers = {name: number for number, name in enumerate(heads[-1].classes)}
        lookups.append(np.array([*(numbers[name] for name in theirs), MISSING], np.int32))

    def translate(batch: Batch) -> Batch:
        labels = np.stack([lookup[batch.labels[:, index]] for lookup, index in zip(lookups, indices, strict=True)], 1)
        return replace(batch, labels=labels)

    near_copies, others = 0, 0
    for batch in data.listings(split) if split != "train" else ():
        is_copy = np.array([bool(twin) for twin in batch.near_copy_of])[(batch.labels != MISSING).any(axis=1)]
        near_copies, others = near_copies + int(is_copy.sum()), others + int((~is_copy).sum())
    return Examples(
        task=replace(model, heads=tuple(heads)),
        source=str(data.path),
        split=split,
        count=data.count(split),
        batches=map(translate, data.converted_to(model.input).batches(split)),
        near_copy_count=near_copies,
        sets_near_copies_apart=others > 0,
        shown_groups=data.grouping.shown,
    )


def _matching_heads(model: Task, data: DataSet) -> list[int]:
    """For each of the model's heads, its index in the records."""

    refuse = partial(another_task, data)

    def heads_of(task: Task) -> str:
        return f"{'exclusive' if task.exclusive else 'independent'} heads {some(list(task.sizes), 10)}"

    theirs = [key(head.name) for head in data.task.heads]
    if len(theirs) == len(model.heads) == 1:
        indices = [0]  # A single head is named after whatever column or source it came from.
    elif sorted(theirs) == sorted(map(key, model.sizes)) and model.exclusive == data.task.exclusive:
        indices = [theirs.index(key(name)) for name in model.sizes]
    else:
        raise refuse(f"it has the {heads_of(data.task)}, and the model has the {heads_of(model)}")
    for head, index in zip(model.heads, indices, strict=True):
        classes = data.task.heads[index].classes
        unknown = [name for name in classes if name not in head.classes]
        # A rare class that training never saw is an error to count. Many such mean another task.
        is_foreign = len(unknown) >= len(classes) / 2 and model.good_class not in classes  # New defects are welcome.
        if is_foreign or (model.exclusive and set(unknown) & set(model.classes)):
            raise refuse(f"the model's '{head.name}' has no class {some(unknown)}, only {some(head.classes)}")
    return indices
