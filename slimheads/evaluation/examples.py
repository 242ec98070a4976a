"""Labelled examples in the model's own terms, from records or fresh from the captcha library."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slimheads.errors import UserError, some
from slimheads.inputs import images, tokens
from slimheads.parallel import chunked, map_on_cores
from slimheads.records import Batch, DataSet
from slimheads.sources.tables import key
from slimheads.synthesis import captchas
from slimheads.task import DEFAULT_ALPHABET, MISSING, Head, ImageSpec, Task


@dataclass(frozen=True)
class Examples:
    """`task` is the model's, with classes that only the examples have added at the end of their heads."""

    task: Task
    source: str
    part: str
    count: int
    batches: Iterator[Batch]


def from_records(model: Task, data: DataSet, part: str) -> Examples:
    if not sum(map(sum, data.class_counts[part])):
        other = "validation" if part == "test" else "test"
        advice = f"Try --split {other}." if data.count(other) else "Pack more examples."
        raise UserError(f"The {part} part of {data.path} is empty. {advice}")
    places = _matching_heads(model, data)
    heads, lookups = [], []
    for head, place in zip(model.heads, places, strict=True):
        theirs = data.task.heads[place].classes
        heads.append(Head(head.name, tuple(dict.fromkeys(head.classes + theirs))))
        numbers = {name: number for number, name in enumerate(heads[-1].classes)}
        lookups.append(np.array([*(numbers[name] for name in theirs), MISSING], np.int32))

    def translate(batch: Batch) -> Batch:
        labels = np.stack([lookup[batch.labels[:, place]] for lookup, place in zip(lookups, places, strict=True)], 1)
        inputs, spec = batch.inputs, model.input
        if spec != data.task.input and isinstance(spec, ImageSpec):
            inputs = np.stack([images.fit(image, spec) for image in inputs])
        elif spec != data.task.input and not isinstance(spec, ImageSpec):
            inputs = np.stack([tokens.encode(text, spec) for text in batch.texts or ()])
        return replace(batch, inputs=inputs, labels=labels)

    task = replace(model, heads=tuple(heads))
    return Examples(task, str(data.path), part, data.count(part), map(translate, data.batches(part)))


def is_captcha_model(task: Task) -> bool:
    """Also true of the default classes at the captchas' size, which another script may have drawn."""
    is_default = task.origin == {"alphabet": DEFAULT_ALPHABET} and task.input.shape[:2] == (captchas.SIZE,) * 2
    return is_default or task.origin.get("style") == "captcha"


def fresh_captchas(model: Task, count: int, seed: int) -> Examples:
    captchas.check_glyphs(model.origin.get("fonts", ()), model.origin["alphabet"])
    batches = map_on_cores(partial(_draw, model, seed), chunked(range(count), 500))
    return Examples(model, "fresh captchas", "fresh", count, batches)


def _draw(task: Task, seed: int, numbers: list[int]) -> Batch:
    assert isinstance(task.input, ImageSpec)
    alphabet, fonts = task.origin["alphabet"], tuple(task.origin.get("fonts", ()))
    drawn = list(captchas.draw(numbers, f"fresh {seed}", alphabet, fonts))  # No seed of a training set reads so.
    inputs = np.stack([images.prepare(np.asarray(image), task.input) for image, _ in drawn])
    characters = [alphabet[label] for _, label in drawn]
    labels = [
        [head.classes.index(one) if one in head.classes else MISSING for head in task.heads] for one in characters
    ]
    names = [f"captcha {number}" for number in numbers]
    return Batch(inputs, np.array(labels, np.int32), names, np.full(len(numbers), MISSING))


def _matching_heads(model: Task, data: DataSet) -> list[int]:
    """For each of the model's heads, its place in the records."""

    def refuse(difference: str) -> UserError:
        return UserError(f"{data.path} holds another task: {difference}. Give records packed like the model's.")

    def heads_of(task: Task) -> str:
        return f"{'exclusive' if task.exclusive else 'independent'} heads {some(list(task.sizes), 10)}"

    if type(model.input) is not type(data.task.input):
        raise refuse("texts, and the model takes images" if isinstance(model.input, ImageSpec) else "images, not texts")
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
