"""What every source produces, and the options that say how to read one."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

PART_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "val", "valid", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(frozen=True)
class SourceOptions:
    images_path: Path | None = None
    labels_path: Path | None = None
    text_path: Path | None = None
    validation_path: Path | None = None
    test_path: Path | None = None
    synthetic_path: Path | None = None
    label_pattern: str | None = None
    file_column: str | None = None
    text_column: str | None = None
    label_columns: tuple[str, ...] = ()
    group_pattern: str | None = None
    group_column: str | None = None
    missing: tuple[str, ...] = ()
    encoding: str = "utf-8"


@dataclass(slots=True)
class Example:
    name: str  # How messages and reports refer to it.
    content: Any  # An image's path or pixels, or a text.
    labels: tuple[str | None, ...]  # One for each of the listing's columns.
    part: str = "train"  # Where the user put it. Held-out parts that the user did not give are cut from "train".
    group: str | None = None
    synthetic: bool = False


@dataclass
class Listing:
    examples: list[Example]
    columns: tuple[str, ...] = ("label",)
    origin: dict[str, Any] = field(default_factory=dict)  # Has an `alphabet` where the classes are characters.
    problems: list[str] = field(default_factory=list)  # Files that are missing or have no usable label.
