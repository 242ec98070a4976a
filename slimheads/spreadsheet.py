"""Keeping users' text as text in a CSV file."""

import re

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"[+\-]?\d*\.?\d*")


def as_text(cell: str) -> str:
    """Puts an apostrophe before whatever a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell
