"""More labelled examples beside any source: the table that a review page downloads."""

import os
from pathlib import Path

from slimheads.data.options import SourceOptions
from slimheads.data.sources.examples import Example, Listing
from slimheads.data.sources.image_finder import ImageFinder
from slimheads.data.sources.labelled_rows import read_image_table, read_text_table
from slimheads.data.sources.reviewed import file_id
from slimheads.data.sources.strings import read_string_table


class _WherePathsPoint(ImageFinder):
    """These pictures lie outside the source's folder, in which another may have the same name."""

    def __init__(self, table: Path) -> None:
        self.folder = table.parent

    def knows(self, cell: str) -> bool:
        return False

    def find(self, cell: str) -> str:
        path = os.path.join(self.folder, cell.replace("\\", "/"))
        if not os.path.isfile(path):
            raise LookupError(f"no file '{cell}'; give its whole path, or the one from the table's folder")
        return path


def read_added(path: Path, kind: str, options: SourceOptions) -> Listing:
    plain = SourceOptions(missing=options.missing, group_column=options.group_column)
    if kind == "text":
        return read_text_table(path, plain)
    return (read_string_table if kind == "line" else read_image_table)(path, _WherePathsPoint(path), plain)


def keep_latest(listing: Listing, first_added: int) -> None:
    """An input that was labelled in several tables counts once, with its latest labels."""
    latest: dict[str, Example] = {}
    for example in listing.examples[first_added:]:
        identity = example.content if listing.kind == "text" else file_id(Path(example.content).read_bytes())
        if earlier := latest.get(identity):
            example.labels = tuple(new or old for new, old in zip(example.labels, earlier.labels, strict=True))
        latest[identity] = example
    listing.examples[first_added:] = latest.values()
