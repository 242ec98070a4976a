"""Keeping users' text as text in a CSV file."""

import re
from collections.abc import Iterable

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"[+\-]?\d*\.?\d*")
# Python's csv module leaves a carriage return unquoted, where a spreadsheet starts a new row.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def as_text(cell: str) -> str:
    """Puts an apostrophe before whatever a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


def csv_line(cells: Iterable[str]) -> str:
    """One row with its line ending, in which no cell can start a formula or another cell."""
    guarded = map(as_text, cells)
    return (
        ",".join('"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell for cell in guarded) + "\n"
    )
