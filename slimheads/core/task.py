"""What is learned: the input's form and each head's classes. It travels as JSON from the records to the export."""

from __future__ import annotations

import re
import string
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from slimheads.core.inputs import INPUT_KINDS, InputKind, LineSpec
from slimheads.core.settings import MOST_CHARACTERS

DEFAULT_ALPHABET = "0123456789ABCDEFGHJKLMNPQRSTUVWXYZ"
NONE_CLASS = "_none"
TAG_CLASSES = ("no", "yes")
MISSING = -1
UNREADABLE = "\ufffd"  # Stands for a smeared character in the text of a drawn line.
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

    input: InputKind
    heads: tuple[Head, ...]
    exclusive: bool
    origin: dict[str, Any] = field(default_factory=dict)  # How generated images were drawn.
    objective: str = "classes"  # A key of OBJECTIVES.
    good_class: str | None = None  # The class that passes inspection.
    tags: tuple[str, ...] = ()  # The heads that say whether an input has the tag of their name.

    @property
    def label_width(self) -> int:
        """The length of an example's row of labels."""
        return MOST_CHARACTERS if self.reads_lines else len(self.heads)

    @property
    def reads_lines(self) -> bool:
        """If so, the one head's classes are the alphabet, and labels are a line's characters, padded with MISSING."""
        return self.objective == "sequence"

    @property
    def is_drawn(self) -> bool:
        return is_drawn_style(self.origin)

    @property
    def needs_finder(self) -> bool:
        return isinstance(self.input, LineSpec) and self.input.needs_finder

    def spelled(self, labels: Iterable[int]) -> str:
        """A line's row of labels as text."""
        return "".join(self.classes[label] for label in labels if label != MISSING)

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

    @property
    def good_place(self) -> tuple[int, int]:
        """The question that has the good class, and that class's number within it."""
        for question, (head, _) in enumerate(self.questions):
            if self.good_class in head.classes:
                return question, head.classes.index(self.good_class)
        raise LookupError("the task has no good class")

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "input": {"kind": self.input.kind, **msgspec.to_builtins(self.input)}}

    @staticmethod
    def from_json(value: dict[str, Any]) -> Task:
        spec = msgspec.convert(value["input"], INPUT_KINDS[value["input"]["kind"]])
        return msgspec.convert({**value, "input": spec}, Task)


def is_drawn_style(origin: dict[str, Any]) -> bool:
    """Drawn examples are upright, rightly labelled, and have no near-copies."""
    return origin.get("style") in ("captcha", "print")


def label_rows(texts: Sequence[str], alphabet: Iterable[str]) -> np.ndarray:
    """Lines' texts -> int32 `[N, MOST_CHARACTERS]`: the inverse of `Task.spelled`."""
    numbers = {character: number for number, character in enumerate(alphabet)}
    labels = np.full((len(texts), MOST_CHARACTERS), MISSING, np.int32)
    for row, text in zip(labels, texts, strict=True):
        row[: len(text)] = [numbers[character] for character in text]
    return labels


def tensor_names(head_names: Iterable[str]) -> dict[str, str]:
    """For each head, a name that is legal and unique in every export format."""
    taken = {"classes", "probabilities", "image_tensor", "token_ids", "model_json"}
    names = {}
    for place, head in enumerate(head_names):
        name = re.sub("[^A-Za-z0-9_]+", "_", head).strip("_") or f"head_{place}"
        while name.lower() in taken:
            name += "_head"
        taken.add(name.lower())
        names[head] = name
    return names


def character_heads(alphabet: Iterable[str]) -> tuple[Head, ...]:
    """Sorts characters into `digits`, `letters` and `symbols`, leaving out a head that would be empty."""
    groups: dict[str, list[str]] = {"digits": [], "letters": [], "symbols": []}
    for character in alphabet:
        kind = "digits" if character in string.digits else "letters" if character.isalpha() else "symbols"
        groups[kind].append(character)
    return tuple(Head(name, tuple(classes)) for name, classes in groups.items() if classes)
