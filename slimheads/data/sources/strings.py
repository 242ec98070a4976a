"""Frames whose text is known, from a table with the columns `file,text`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from slimheads.data.sources.cell_formats import Unshown
from slimheads.data.sources.image_finder import ImageFinder
from slimheads.data.sources.labelled_rows import SPREADSHEET_ERRORS, file_table
from slimheads.inference.reading.reader import plain_text
from slimheads.support.errors import UserError


def read_labels(path: Path, encoding: str) -> list[tuple[str, str, str]]:
    """Each row's place in the table, its file cell and its text."""
    table, file_place = file_table(path, encoding, None, ("text",))
    if (text_place := table.find("text")) is None:
        raise UserError(f"{path} has no column 'text'. Its header should be: file,text")
    for row in table.rows:
        text = row.cells[text_place]
        if isinstance(text, Unshown) or text in SPREADSHEET_ERRORS:
            raise UserError(
                f"{path}, {row.place}: the cell holds the value {text}, which may not be what is printed. "
                "Format the column as text, and type it again."
            )
    return [(row.place, row.cells[file_place], plain_text(row.cells[text_place])) for row in table.rows]


def labelled_paths(path: Path, encoding: str, inputs: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """The inputs that the table lists, with their texts. A row with no frame in the given folders is an error."""
    finders = [
        ImageFinder(given if given.is_dir() else given.parent, None if given.is_dir() else [given.name])
        for given in inputs
    ]
    count = 0
    for place, cell, text in read_labels(path, encoding):
        found, cause = [], None
        for finder in finders:
            try:
                found.append(finder.find(cell))
            except LookupError as error:
                cause = error
        if not found and all(given.is_dir() for given in inputs):
            raise UserError(f"{path}, {place}: {cause}. Mend the row, or give that frame's folder too.")
        count += len(found)
        yield from ((frame, text) for frame in found)
    if not count:
        raise UserError(f"{path} lists none of the given frames. Check its file column.")
