"""What is learned: the input's form and each head's classes. It travels as JSON from the records to the export."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from slimheads.core.inputs.spec import InputSpec
from slimheads.core.registry import gathered

NONE_CLASS = "_none"
TAG_CLASSES = ("no", "yes")
MISSING = -1
SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Head:
    name: str
    classes: tuple[str, ...]


@dataclass(frozen=True)
class Task:
    """Labels are int32 `[N, heads]`: a class number within each head, or MISSING.

    `exclusive` means that an input has one class in one head, which holds for a single head too. There, a row of
    MISSING alone is a `_none` example.
    """

    input: InputSpec
    heads: tuple[Head, ...]
    exclusive: bool
    origin: dict[str, Any] = field(default_factory=dict)  # How generated images were drawn.
    objective: str = "classes"  # With the input and the good class, it tells which kinds fit.
    good_class: str | None = None  # The class that passes inspection.
    tags: tuple[str, ...] = ()  # The heads that say whether an input has the tag of their name.

    @property
    def label_width(self) -> int:
        """The length of an example's row of labels."""
        return self.input.label_width or len(self.heads)

    @property
    def is_generated(self) -> bool:
        return is_generated(self.origin)

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """Every head's classes in turn: the columns of `probabilities`."""
        return tuple(name for head in self.heads for name in head.classes)

    @property
    def sizes(self) -> dict[str, int]:
        return {head.name: len(head.classes) for head in self.heads}

    @cached_property
    def columns(self) -> list[slice]:
        """Where each head lies within `classes`."""
        spans, start = [], 0
        for head in self.heads:
            spans.append(slice(start, start + len(head.classes)))
            start += len(head.classes)
        return spans

    @cached_property
    def questions(self) -> list[tuple[Head, slice]]:
        """What gets one answer an input, with its columns: each independent head, or all exclusive heads as one."""
        if self.exclusive:
            name = self.heads[0].name if len(self.heads) == 1 else "label"
            return [(Head(name, self.classes), slice(0, len(self.classes)))]
        return list(zip(self.heads, self.columns, strict=True))

    def truths(self, labels: np.ndarray) -> np.ndarray:
        """Labels `[N, heads]` -> the right class of each question, `[N, questions]`, or MISSING."""
        if not self.exclusive:
            return labels
        starts = np.array([span.start for span in self.columns])
        return np.where(labels == MISSING, MISSING, labels + starts).max(axis=1, keepdims=True)

    def signature(self) -> bytes:
        """What a data set's fingerprint takes of it."""
        return json.dumps([self.to_json()["input"], self.classes, self.sizes, self.good_class]).encode()

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "input": self.input.to_json()}

    @staticmethod
    def from_json(value: dict[str, Any]) -> Task:
        spec = {one.kind: one for one in gathered("inputs", "INPUT")}[value["input"]["kind"]].from_json(value["input"])
        return msgspec.convert({**value, "input": spec}, Task)


def is_generated(origin: dict[str, Any]) -> bool:
    """Generated examples are upright, rightly labelled, and have no near-copies."""
    return origin.get("style") in ("captcha", "print")


def tensor_names(head_names: Iterable[str]) -> dict[str, str]:
    """For each head, a name that is legal and unique in every export format."""
    taken = {"classes", "probabilities", "image_tensor", "token_ids", "model_json"}
    names = {}
    for index, head in enumerate(head_names):
        name = re.sub("[^A-Za-z0-9_]+", "_", head).strip("_") or f"head_{index}"
        while name.lower() in taken:
            name += "_head"
        taken.add(name.lower())
        names[head] = name
    return names
