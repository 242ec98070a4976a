"""Pictures whose text is known: from a table, from a text file for each, or from a folder of generated lines."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from slimheads.core.inputs import folders, text_files
from slimheads.core.settings import MOST_CHARACTERS
from slimheads.data import generated
from slimheads.data.sources import labelled_rows, regions
from slimheads.data.sources.cell_formats import Unshown
from slimheads.data.sources.examples import Example, Listing, split_named
from slimheads.data.sources.rows import Row
from slimheads.data.sources.tables import Table
from slimheads.kinds.lines.inputs import UNREADABLE
from slimheads.kinds.lines.options import LineSource
from slimheads.kinds.lines.reading.reader import plain_text
from slimheads.kinds.pictures.sources.image_finder import ImageFinder
from slimheads.kinds.pictures.sources.label_tables import file_table, find_picture, pictured_rows
from slimheads.support.errors import UserError, some

_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d")  # What Excel saves for a long number.
_SIDECAR = ".gt.txt"  # Of a sidecar, in which Tesseract and Kraken keep a picture's text.


def read_string_table(path: Path, finder: ImageFinder, options: LineSource) -> Listing:
    table, file_index, text_index = _string_table(path, options)
    listing, options = Listing(), replace(options, label_columns=(table.header[text_index],))
    for row, example in pictured_rows(table, file_index, finder, options, listing):
        _add(listing, example, plain_text(row.cells[text_index]) if example.labels[0] else None)
    listing.columns = ("text",)
    return listing


def read_generated_lines(folder: Path, origin: dict[str, Any]) -> Listing:
    listing = Listing(columns=("text",), origin=origin)
    for name in folders.image_names(folder):
        path = os.path.join(folder, name)
        _add(listing, Example(path, path, ()), plain_text(generated.text_of(name)))
    return listing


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


def has_sidecars(folder: Path) -> bool:
    """Whether most pictures have one. A plain `.txt` may as well hold boxes or a caption, so it must be asked for."""
    count = sum(1 for _ in folder.rglob(f"*{_SIDECAR}"))
    return count > 0 and 2 * count > sum(1 for _ in folders.image_names(folder))


def _sidecar_table(folder: Path, encoding: str) -> Table:
    others: list[Path] = []
    for _ in folders.image_names(folder, lambda path, reason: others.append(Path(path))):
        pass
    suffix = _SIDECAR if any(path.name.lower().endswith(_SIDECAR) for path in others) else ".txt"
    rows = []
    for line, path in enumerate((path for path in others if path.name.lower().endswith(suffix)), 1):
        name = path.relative_to(folder).as_posix()[: -len(suffix)]
        split = next(filter(None, map(split_named, name.split("/")[:-1])), "")
        rows.append(Row(line, [name, "".join(text_files.read_lines(path, encoding)).strip(), split]))
    if not rows:
        raise UserError(f"{folder} holds no .txt file. Give a table, or a folder with a text file for each picture.")
    if any(row.cells[2] for row in rows):
        return Table(folder, ["file", "text", "split"], rows)
    return Table(folder, ["file", "text"], [row._replace(cells=row.cells[:2]) for row in rows])


def _string_table(path: Path, options: LineSource) -> tuple[Table, int, int]:
    """With the indices of its file column and its text column."""
    title = options.text_column or "text"
    if path.is_dir():
        table, file_index = _sidecar_table(path, options.encoding), 0
    else:
        table, file_index = file_table(path, options.encoding, options.file_column, (title,))
    others = [
        index
        for index in range(len(table.header))
        if index != file_index
        and not labelled_rows.has_bookkeeping_title(table, index)
        and any(regions.text_of(row.cells[index], ()) for row in table.rows)
    ]
    text_index = table.find(title)
    if text_index is None and len(others) == 1 and not options.text_column:
        text_index = others[0]
    if text_index is None:
        if not others:
            raise UserError(f"{path} holds no texts. Give each picture's text in a column called '{title}'.")
        titles = some([table.header[index] for index in others])
        raise UserError(f"{path} has no column '{title}', only {titles}. Name that of the texts with `text_column`.")
    for row in table.rows:
        text = row.cells[text_index] = regions.text_of(row.cells[text_index], row.cells)
        if isinstance(text, Unshown) or text in labelled_rows.SPREADSHEET_ERRORS or _ROUNDED.fullmatch(text):
            raise UserError(
                f"{path}, {row.place}: the cell holds the value {text}, which may not be what is printed. "
                "Format the column as text, and type it again."
            )
    return table, file_index, text_index


def labelled_paths(path: Path, encoding: str, inputs: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """The inputs that the table lists, with their texts. A row with no frame in the given folders is an error."""
    finders = [
        ImageFinder(given if given.is_dir() else given.parent, None if given.is_dir() else [given.name])
        for given in inputs
    ]
    count = 0
    table, file_index, text_index = _string_table(path, LineSource(encoding=encoding))
    for row in table.rows:
        found, cause = [], None
        for finder in finders:
            try:
                found.append(find_picture(table, row, row.cells[file_index], finder))
            except LookupError as error:
                cause = error
        if not found and all(given.is_dir() for given in inputs):
            raise UserError(f"{path}, {row.place}: {cause}. Mend the row, or give that frame's folder too.")
        found = list(dict.fromkeys(found))
        count += len(found)
        yield from ((frame, plain_text(row.cells[text_index])) for frame in found)
    if not count:
        raise UserError(f"{path} lists none of the given frames. Check its file column.")
