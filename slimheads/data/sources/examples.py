"""What every source produces."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training", "训练", "训练集"), "train"),
    **dict.fromkeys(("validation", "val", "valid", "validate", "dev", "验证", "验证集"), "validation"),
    **dict.fromkeys(("test", "testing", "holdout", "测试", "测试集"), "test"),
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[^\W\dA-Za-z_]+")
_SET_SUFFIX = re.compile("(dataset|data|set|images)$")


def split_named(name: str) -> str | None:
    """The split that a name such as `test`, `train_set`, `seg_val` or `TrainingData` stands for."""
    words = (_SET_SUFFIX.sub("", word.lower()) for word in _WORD.findall(name))
    splits = {SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES}
    return splits.pop() if len(splits) == 1 else None


class Tags(str):
    """A label cell that is a list, as its JSON."""

    items: tuple[str, ...]

    @staticmethod
    def of(items: Iterable[str]) -> "Tags":
        distinct = tuple(dict.fromkeys(items))
        tags = Tags(json.dumps(distinct, ensure_ascii=False))
        tags.items = distinct
        return tags


@dataclass(slots=True)
class Example:
    name: str  # How messages and reports refer to it.
    content: Any  # An image's path, file content or pixels, or a text.
    labels: tuple[str | None, ...]  # One for each of the listing's columns.
    split: str = "train"  # Where the user put it. Held-out splits that the user did not give are cut from "train".
    groups: tuple[str, ...] = ()  # Examples that share one of these names stay in one split.
    synthetic: bool = False


@dataclass
class Listing:
    """A source's examples, and an account of everything else in it."""

    examples: list[Example] = field(default_factory=list)
    columns: tuple[str, ...] = ("label",)
    classes: dict[str, tuple[str, ...]] = field(default_factory=dict)  # By column, where the source lists them.
    tags: tuple[str, ...] = ()  # The columns that say no or yes to a tag.
    origin: dict[str, Any] = field(default_factory=dict)  # Has an `alphabet` where the classes are characters.
    problems: list[str] = field(default_factory=list)  # Files that are missing or unusable, which stop the packing.
    passed_over: dict[str, list[str]] = field(default_factory=dict)  # Names of what is not used, by the reason.
    notes: list[str] = field(default_factory=list)  # How the source was understood, where that was a choice.

    def pass_over(self, name: str, reason: str) -> None:
        self.passed_over.setdefault(reason, []).append(name)

    def leave_out(self, unwanted: Sequence[bool], reason: str) -> None:
        """Passes over the examples that `unwanted` marks."""
        kept = []
        for example, is_unwanted in zip(self.examples, unwanted, strict=True):
            if is_unwanted:
                self.pass_over(example.name, reason)
            else:
                kept.append(example)
        self.examples = kept


@cache
def class_name(label: str) -> str:
    """One spelling for a name that macOS stores decomposed, and valid Unicode for one that is not."""
    return unicodedata.normalize("NFC", label).encode(errors="backslashreplace").decode()
