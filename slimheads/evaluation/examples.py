"""Labelled examples in the model's own terms, from records or fresh from the captcha library."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slimheads.core.task import DEFAULT_ALPHABET, MISSING, Head, Task, label_rows
from slimheads.data.records import DataSet
from slimheads.data.shards import Batch
from slimheads.data.sources.rows import key
from slimheads.data.synthesis import captchas
from slimheads.support.errors import UserError, some
from slimheads.support.parallel import chunked, map_on_cores


@dataclass(frozen=True)
class Examples:
    """`task` is the model's, with classes that only the examples have added at the end of their heads.

    For lines, which are compared as texts, it is the examples' own.
    """

    task: Task
    source: str
    split: str
    count: int
    batches: Iterator[Batch]
    near_copy_count: int = 0  # How many repeat a training example.
    sets_near_copies_apart: bool = False  # Not if that would leave nothing to score.
    shown_groups: tuple[int, ...] = ()


def _check_records(model: Task, data: DataSet, split: str) -> None:
    if not data.labelled_count(split):
        other = "validation" if split == "test" else "test"
        advice = f"Try `split` {other}." if data.count(other) else "Pack more examples."
        raise UserError(f"The {split} split of {data.path} is empty. {advice}")
    if model.input.kind != data.task.input.kind:
        raise _another_task(data, f"{data.task.input.kind}s, and the model takes {model.input.kind}s")


def from_records(model: Task, data: DataSet, split: str) -> Examples:
    _check_records(model, data, split)
    if model.reads_lines:
        return Examples(data.task, str(data.path), split, data.given_count(split), data.as_given(split))
    places = _matching_heads(model, data)
    heads, lookups = [], []
    for head, place in zip(model.heads, places, strict=True):
        theirs = data.task.heads[place].classes
        heads.append(Head(head.name, tuple(dict.fromkeys(head.classes + theirs))))
        numbers = {name: number for number, name in enumerate(heads[-1].classes)}
        lookups.append(np.array([*(numbers[name] for name in theirs), MISSING], np.int32))

    def translate(batch: Batch) -> Batch:
        labels = np.stack([lookup[batch.labels[:, place]] for lookup, place in zip(lookups, places, strict=True)], 1)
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


def is_captcha_model(task: Task) -> bool:
    """Also true of the default classes at the captchas' size, which another script may have drawn."""
    is_default = task.origin == {"alphabet": DEFAULT_ALPHABET} and task.input.shape[:2] == (captchas.SIZE,) * 2
    return is_default or task.origin.get("style") == "captcha"


def fresh_captchas(model: Task, fonts: tuple[str, ...], count: int, seed: int) -> Examples:
    captchas.check_glyphs(fonts, model.origin["alphabet"])
    batches = map_on_cores(partial(_draw, model, fonts, seed), chunked(range(count), 500))
    return Examples(model, "fresh captchas", "fresh", count, batches)


def _draw(task: Task, fonts: tuple[str, ...], seed: int, numbers: list[int]) -> Batch:
    alphabet, length = task.origin["alphabet"], task.origin.get("length")
    drawn = [captchas.draw(number, f"fresh {seed}", alphabet, fonts, length) for number in numbers]  # No training seed.
    inputs = np.stack([task.input.prepare(np.asarray(image)) for image, _ in drawn])
    if task.reads_lines:
        labels = label_rows([text for _, text in drawn], task.classes).tolist()
    else:
        labels = [
            [head.classes.index(one) if one in head.classes else MISSING for head in task.heads] for _, one in drawn
        ]
    names = [f"captcha {number}" for number in numbers]
    return Batch(
        inputs,
        np.array(labels, np.int32),
        names,
        np.full(len(numbers), MISSING),
        np.array(numbers),
        [""] * len(numbers),
    )


def _another_task(data: DataSet, difference: str) -> UserError:
    return UserError(f"{data.path} holds another task: {difference}. Give records packed like the model's.")


def _matching_heads(model: Task, data: DataSet) -> list[int]:
    """For each of the model's heads, its place in the records."""

    refuse = partial(_another_task, data)

    def heads_of(task: Task) -> str:
        return f"{'exclusive' if task.exclusive else 'independent'} heads {some(list(task.sizes), 10)}"

    theirs = [key(head.name) for head in data.task.heads]
    if len(theirs) == len(model.heads) == 1:
        places = [0]  # A single head is named after whatever column or source it came from.
    elif sorted(theirs) == sorted(map(key, model.sizes)) and model.exclusive == data.task.exclusive:
        places = [theirs.index(key(name)) for name in model.sizes]
    else:
        raise refuse(f"it has the {heads_of(data.task)}, and the model has the {heads_of(model)}")
    for head, place in zip(model.heads, places, strict=True):
        classes = data.task.heads[place].classes
        unknown = [name for name in classes if name not in head.classes]
        # A rare class that training never saw is an error to count. Many such mean another task.
        if len(unknown) >= len(classes) / 2 or (model.exclusive and set(unknown) & set(model.classes)):
            raise refuse(f"the model's '{head.name}' has no class {some(unknown)}, only {some(head.classes)}")
    return places
