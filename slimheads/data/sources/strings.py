"""Pictures whose text is known: from a table, from a text file for each, or from a folder of generated lines."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from slimheads.core.inputs.folders import image_names
from slimheads.core.settings import MOST_CHARACTERS
from slimheads.core.task import UNREADABLE
from slimheads.data import generated
from slimheads.data.options import SourceOptions
from slimheads.data.sources import regions, reviewed, sidecars
from slimheads.data.sources.bookkeeping import has_bookkeeping_title
from slimheads.data.sources.cell_formats import Unshown
from slimheads.data.sources.examples import Example, Listing
from slimheads.data.sources.image_finder import ImageFinder
from slimheads.data.sources.labelled_rows import SPREADSHEET_ERRORS, file_table, row_examples
from slimheads.data.sources.tables import Table
from slimheads.inference.reading.reader import plain_text
from slimheads.support.errors import UserError, some

_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d")  # What Excel saves for a long number.


def read_labels(path: Path, encoding: str) -> list[tuple[str, Callable[[ImageFinder], str], str]]:
    """Each row's place in the table, a function that finds its picture, and its text."""
    table, file_place, text_place = _string_table(path, SourceOptions(encoding=encoding))
    return [
        (
            row.place,
            partial(reviewed.find_picture, table, row, row.cells[file_place]),
            plain_text(row.cells[text_place]),
        )
        for row in table.rows
    ]


def read_string_table(path: Path, finder: ImageFinder, options: SourceOptions) -> Listing:
    table, file_place, text_place = _string_table(path, options)
    listing = Listing("line", objective="sequence")
    for row, example in row_examples(
        table, file_place, replace(options, label_columns=(table.header[text_place],)), listing
    ):
        text = plain_text(row.cells[text_place]) if example.labels[0] else None
        try:
            example.name = example.content = reviewed.find_picture(table, row, example.content, finder)
            _add(listing, example, text)
        except LookupError as error:
            listing.problems.append(f"{path}, {row.place}: {error}")
    if listing.problems and not listing.examples:
        raise UserError(f"{listing.problems[0]}, and no other row is usable. Check `images_path` and `file_column`.")
    listing.columns = ("text",)
    return listing


def read_generated_lines(folder: Path, origin: dict[str, Any]) -> Listing:
    listing = Listing("line", columns=("text",), objective="sequence", origin=origin)
    for name in image_names(folder):
        path = os.path.join(folder, name)
        _add(listing, Example(path, path, ()), plain_text(generated.text_of(name)))
    return listing


def group_equal_texts(listing: Listing) -> None:
    """A model can learn a text by heart. Splits that the user gave stand, and are scored whole."""
    for example in listing.examples:
        if not example.synthetic:
            example.groups += (f"{example.split} text {example.labels[0]}",)


def text_fault(text: str) -> str | None:
    if max(map(len, text.split("\n"))) > MOST_CHARACTERS:
        return f"a line is longer than the limit of {MOST_CHARACTERS} characters"
    return "its text holds U+FFFD, the mark of a character lost in saving" if UNREADABLE in text else None


def _add(listing: Listing, example: Example, text: str | None) -> None:
    if fault := text_fault(text or ""):
        listing.problems.append(f"{example.name}: {fault}")
    else:
        example.labels = (text,)
        listing.examples.append(example)


def _string_table(path: Path, options: SourceOptions) -> tuple[Table, int, int]:
    """With the places of its file column and its text column."""
    title = options.text_column or "text"
    if path.is_dir():
        table, file_place = sidecars.read(path, options.encoding), 0
    else:
        table, file_place = file_table(path, options.encoding, options.file_column, (title,))
    others = [
        place
        for place in range(len(table.header))
        if place != file_place
        and not has_bookkeeping_title(table, place)
        and any(regions.text_of(row.cells[place], ()) for row in table.rows)
    ]
    text_place = table.find(title)
    if text_place is None and len(others) == 1 and not options.text_column:
        text_place = others[0]
    if text_place is None:
        if not others:
            raise UserError(f"{path} holds no texts. Give each picture's text in a column called '{title}'.")
        titles = some([table.header[place] for place in others])
        raise UserError(f"{path} has no column '{title}', only {titles}. Name that of the texts with `text_column`.")
    for row in table.rows:
        text = row.cells[text_place] = regions.text_of(row.cells[text_place], row.cells)
        if isinstance(text, Unshown) or text in SPREADSHEET_ERRORS or _ROUNDED.fullmatch(text):
            raise UserError(
                f"{path}, {row.place}: the cell holds the value {text}, which may not be what is printed. "
                "Format the column as text, and type it again."
            )
    return table, file_place, text_place


def labelled_paths(path: Path, encoding: str, inputs: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """The inputs that the table lists, with their texts. A row with no frame in the given folders is an error."""
    finders = [
        ImageFinder(given if given.is_dir() else given.parent, None if given.is_dir() else [given.name])
        for given in inputs
    ]
    count = 0
    for place, find, text in read_labels(path, encoding):
        found, cause = [], None
        for finder in finders:
            try:
                found.append(find(finder))
            except LookupError as error:
                cause = error
        if not found and all(given.is_dir() for given in inputs):
            raise UserError(f"{path}, {place}: {cause}. Mend the row, or give that frame's folder too.")
        found = list(dict.fromkeys(found))
        count += len(found)
        yield from ((frame, text) for frame in found)
    if not count:
        raise UserError(f"{path} lists none of the given frames. Check its file column.")
