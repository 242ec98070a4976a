"""What is learned: the input's form and each head's classes. It travels as JSON from the records to the export."""

from __future__ import annotations

import re
import string
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

DEFAULT_ALPHABET = "0123456789ABCDEFGHJKLMNPQRSTUVWXYZ"
NONE_CLASS = "_none"
MISSING = -1
PARTS = ("train", "validation", "test")


@dataclass(frozen=True)
class Head:
    name: str
    classes: tuple[str, ...]


@dataclass(frozen=True)
class ImageSpec:
    height: int
    width: int
    channels: int
    bit_depth: int | None = None  # Bits in use in 16-bit files; None if the data set had no such file.

    @property
    def shape(self) -> tuple[int, ...]:
        return self.height, self.width, self.channels


@dataclass(frozen=True)
class TextSpec:
    length: int
    token_pattern: str
    vocabulary: tuple[str, ...] = field(repr=False)  # Starts with the padding and the unknown token.

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.length,)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {token: number for number, token in enumerate(self.vocabulary)}


InputSpec = ImageSpec | TextSpec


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

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """Every head's classes in turn: the columns of `probabilities`."""
        return tuple(name for head in self.heads for name in head.classes)

    @property
    def sizes(self) -> dict[str, int]:
        return {head.name: len(head.classes) for head in self.heads}

    @property
    def columns(self) -> list[slice]:
        """Where each head lies within `classes`."""
        spans, start = [], 0
        for head in self.heads:
            spans.append(slice(start, start + len(head.classes)))
            start += len(head.classes)
        return spans

    @property
    def questions(self) -> list[tuple[Head, slice]]:
        """What gets one answer an input, with its columns: each independent head, or all exclusive heads as one."""
        if self.exclusive:
            name = self.heads[0].name if len(self.heads) == 1 else "label"
            return [(Head(name, self.classes), slice(0, len(self.classes)))]
        return list(zip(self.heads, self.columns, strict=True))

    def to_json(self) -> dict[str, Any]:
        kind = "image" if isinstance(self.input, ImageSpec) else "text"
        return {**asdict(self), "input": {"kind": kind, **asdict(self.input)}}

    @staticmethod
    def from_json(value: dict[str, Any]) -> Task:
        spec = value["input"]
        return Task(
            ImageSpec(spec["height"], spec["width"], spec["channels"], spec["bit_depth"])
            if spec["kind"] == "image"
            else TextSpec(spec["length"], spec["token_pattern"], tuple(spec["vocabulary"])),
            tuple(Head(head["name"], tuple(head["classes"])) for head in value["heads"]),
            value["exclusive"],
            value["origin"],
        )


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
