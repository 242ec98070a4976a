"""CSV and TSV files, with whichever separator and quoting they were saved."""

import csv
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

from slimheads.core.inputs.text_files import MAX_LINE
from slimheads.data.sources.rows import HEADER_SEARCH, Row, header_index, named_header, tidy
from slimheads.support.errors import UserError

_QUOTING_ADVICE = 'Write a " inside a cell as "", and put the cell in quotes.'


def read_rows(path: Path, lines: list[str], known: set[str]) -> list[Row]:
    """`known` holds titles that mark the header."""
    csv.field_size_limit(max(csv.field_size_limit(), 200 * MAX_LINE))
    delimiter = max("\t,;|", key=lambda candidate: _merit(lines, candidate, known))
    try:
        rows = _parse(path, lines, delimiter, csv.QUOTE_MINIMAL)
    except UserError:
        if delimiter == "\t":
            return _parse(path, lines, delimiter, csv.QUOTE_NONE)  # Scripts write TSV without quoting.
        lines = [re.sub(f'" +(?=[{delimiter}]|$)', '"', line) for line in lines]  # Spaces after a closing quote.
        rows = _parse(path, lines, delimiter, csv.QUOTE_MINIMAL)
    if swallowing := _swallowing_row(rows, lines, delimiter):
        if delimiter == "\t":
            return _parse(path, lines, delimiter, csv.QUOTE_NONE)
        raise UserError(f"{path}, {swallowing.place}: a quotation mark joins it to the rows below. {_QUOTING_ADVICE}")
    return rows


def _merit(lines: list[str], delimiter: str, known: set[str]) -> tuple[bool, int]:
    """Whether the delimiter gives a known header, and how many rows then have the header's width."""
    top = tidy(Row(0, cells) for cells in islice(csv.reader(lines[:200], delimiter=delimiter), HEADER_SEARCH))
    index = header_index(top, known)
    agreeing = 0 if index is None else sum(len(row.cells) == len(top[index].cells) for row in top)
    return named_header(top, known) is not None, agreeing


def _parse(path: Path, lines: list[str], delimiter: str, quoting: Any) -> list[Row]:
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}, line {line}: broken quoting ({error}). {_QUOTING_ADVICE}") from None
    return tidy(rows)


def _swallowing_row(rows: list[Row], lines: list[str], delimiter: str) -> Row | None:
    """A row that starts with a stray quotation mark, and runs on over other rows up to the next such mark.

    Unlike a cell with real line breaks, each of its lines is a whole row, with labels that other rows have too.
    """

    def split(line: str) -> list[str]:
        return [cell.strip() for cell in line.split(delimiter)]

    seen: Counter[tuple[int, str]] = Counter()
    for row in rows:
        breaks = sum(cell.count("\n") for cell in row.cells)
        if not breaks:
            continue
        spanned = [split(line) for line in lines[row.line - 1 : row.line + breaks] if line.strip()]
        if any(len(cells) != len(row.cells) for cells in spanned):
            continue
        seen = seen or Counter(pair for line in lines for pair in enumerate(split(line)))
        label_indices = [index for index, cell in enumerate(row.cells) if cell and "\n" not in cell]
        has_labels = (all(cells[at] and seen[at, cells[at]] > 1 for cells in spanned) for at in label_indices)
        if delimiter == "\t" or any(has_labels):
            return row
    return None
