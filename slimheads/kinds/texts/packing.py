"""Packing texts."""

import os
from pathlib import Path
from typing import Any, ClassVar, cast

from slimheads.core.inputs.folders import is_image_name
from slimheads.core.options import Options
from slimheads.core.watcher import Watcher
from slimheads.data.packing.content import Content
from slimheads.data.sources.examples import Listing
from slimheads.kinds.classes import tags
from slimheads.kinds.classes.packing import ClassPacking
from slimheads.kinds.texts import content as texts
from slimheads.kinds.texts.options import TextPackOptions, TextSource
from slimheads.kinds.texts.sources import read_text_table, read_texts


class TextPacking(ClassPacking):
    source: TextSource
    options: TextPackOptions
    accepts: ClassVar[tuple[type[Options], ...]] = (TextSource, TextPackOptions)
    noun: ClassVar = "texts"

    @staticmethod
    def source_at(path: Path, labels: Any, options: dict[str, Any]) -> dict[str, Any] | None:
        return {"text_path": path}

    def claims(self) -> bool:
        return _are_texts(self.in_memory.inputs) if self.in_memory else bool(self.source.text_path)

    def main_path(self) -> Path:
        return cast(Path, self.source.text_path)

    def read(self, path: Path) -> Listing:
        return read_texts(path, self.source)

    def read_added(self, path: Path, plain: Any) -> Listing:
        return read_text_table(path, plain)

    def complete(self, listing: Listing) -> None:
        for example in listing.examples:
            if not isinstance(example.content, str):
                example.content = ""
        tags.expand(listing, self.source.tag_separator, has_cells=not self.in_memory and self.main_path().is_file())

    def read_content(self, listing: Listing, scratch: Path, watcher: Watcher) -> Content:
        return texts.read(listing, self.options, scratch, watcher)


def _are_texts(items: list[Any]) -> bool:
    """Strings are paths if most name pictures. Among texts, None and NaN are gaps."""
    strings = [item for item in items if isinstance(item, str)]
    if not strings or not all(item is None or isinstance(item, str | float) for item in items):
        return False
    first = strings[:20]
    return 2 * sum(is_image_name(item) or os.path.isfile(item) for item in first) <= len(first)


PACKINGS = (TextPacking,)
