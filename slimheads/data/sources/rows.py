"""A table's rows as text, and finding the header among them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from slimheads.core.inputs.folders import is_image_name
from slimheads.support.spreadsheet import from_text

HEADER_SEARCH = 30  # The header lies within this many rows.
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


class Row(NamedTuple):
    line: int
    cells: list[str]
    sheet: str = ""  # Set where a workbook has several.

    @property
    def place(self) -> str:
        """For messages."""
        return f"sheet '{self.sheet}', line {self.line}" if self.sheet else f"line {self.line}"


def key(title: str) -> str:
    """Equal for titles that differ only in letter case and spaces."""
    return unicodedata.normalize("NFC", " ".join(title.split())).casefold()


def unquoted(cell: str) -> str:
    """Without the quotes that a spreadsheet puts around a cell that holds a comma or a quotation mark."""
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def tidy(rows: Iterable[Row]) -> list[Row]:
    """Strips every cell, and drops blank rows."""
    stripped = (Row(row.line, [_stripped(cell) for cell in row.cells], row.sheet) for row in rows)
    return [row for row in stripped if any(row.cells)]


def named_header(rows: list[Row], known: set[str]) -> int | None:
    """The index of the first row with one of the `known` titles, unless that is a label in a table begun above."""
    top = rows[:HEADER_SEARCH]
    for index, row in enumerate(top):
        if _filled(row) > 1 and known & set(map(key, row.cells)):
            has_table_above = any(_filled(above) >= _filled(row) for above in top[:index])
            return None if has_table_above and _looks_like_data(row, rows) else index
    return None


def header_index(rows: list[Row], known: set[str]) -> int | None:
    """The named header, or else the first row that is about as full as any."""
    if (named := named_header(rows, known)) is not None:
        return named
    counts = [_filled(row) for row in rows[:HEADER_SEARCH]]
    if counts and max(counts) == 1 and known & set(map(key, rows[0].cells)):  # A single column.
        return 0
    # One title may be missing, above a column of row numbers.
    return next((index for index, count in enumerate(counts) if count >= max(2, max(counts) - 1)), None)


def _stripped(cell: str) -> str:
    stripped = from_text(cell.strip())
    return cell if stripped == cell else stripped  # An untouched cell keeps its subclass.


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _looks_like_data(row: Row, rows: list[Row]) -> bool:
    """Titles are not file names or numbers, and do not come again in their own columns."""
    if any(is_image_name(cell) or re.fullmatch(r"[\d.]+", cell) for cell in row.cells):
        return True
    others = (other.cells for other in rows[:1000] if other.cells != row.cells)
    return any(cell and cell == theirs for cells in others for cell, theirs in zip(row.cells, cells, strict=False))
