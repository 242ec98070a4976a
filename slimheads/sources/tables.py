"""CSV, TSV, xlsx and JSON Lines as people save them -> a header and rows of text."""

import csv
import datetime
import json
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from slimheads.errors import UserError, some
from slimheads.inputs.text_files import read_lines

Row = tuple[int, list[str]]  # The line number and the cells.
_HEADER_SEARCH = 30


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[Row]

    def find(self, name: str) -> int | None:
        """A column's place. Letter case and surrounding spaces do not matter."""
        places = [place for place, title in enumerate(self.header) if key(title) == key(name)]
        if len(places) > 1:
            raise UserError(f"{self.path} has {len(places)} columns called '{name}'. Rename or remove all but one.")
        return places[0] if places else None

    def column(self, name: str, flag: str) -> int:
        place = self.find(name)
        if place is None:
            raise UserError(f"{self.path} has no column '{name}', only {some(self.header, 12)}. Set {flag}.")
        return place


def key(title: str) -> str:
    return unicodedata.normalize("NFC", " ".join(title.split())).casefold()


def read_table(path: Path, encoding: str, known_titles: Sequence[str]) -> Table:
    """`known_titles` are column names that mark the header row, below any title lines."""
    known = {key(title) for title in known_titles}
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise UserError(f"{path}: {suffix} files cannot be read. Save it as .xlsx or .csv.")
    if suffix in (".xlsx", ".xlsm"):
        rows = _sheet_rows(path, known)
    else:
        lines = list(read_lines(path, encoding))
        rows = _json_rows(path, lines) if suffix in (".jsonl", ".ndjson", ".json") else _csv_rows(path, lines, known)
    start = _header_place(rows, known)
    if start is None or start == len(rows) - 1:
        raise UserError(f"{path} has no table in it. It needs a header row with two or more columns, and rows below.")
    header = rows[start][1]
    body = []
    for line, cells in rows[start + 1 :]:
        if any(cells[len(header) :]):
            raise UserError(
                f"{path}, line {line}: more cells than the header has. Quote cells that hold the separator."
            )
        if cells != header:  # Joined files repeat it.
            body.append((line, cells + [""] * (len(header) - len(cells))))
    return Table(path, header, body)


def _tidy(rows: Iterable[Row]) -> list[Row]:
    """Strips every cell, and drops blank rows."""
    stripped = ((line, [cell.strip() for cell in cells]) for line, cells in rows)
    return [(line, cells) for line, cells in stripped if any(cells)]


def _filled(row: Row) -> int:
    return sum(map(bool, row[1]))


def _named_header(rows: list[Row], known: set[str]) -> int | None:
    top = enumerate(rows[:_HEADER_SEARCH])
    return next((place for place, row in top if _filled(row) > 1 and known & set(map(key, row[1]))), None)


def _header_place(rows: list[Row], known: set[str]) -> int | None:
    if (named := _named_header(rows, known)) is not None:
        return named
    counts = [_filled(row) for row in rows[:_HEADER_SEARCH]]
    # One title may be missing, above a column of row numbers.
    return next((place for place, count in enumerate(counts) if count >= max(2, max(counts) - 1)), None)


def _csv_rows(path: Path, lines: list[str], known: set[str]) -> list[Row]:
    def merit(delimiter: str) -> tuple[bool, int]:
        top = _tidy((0, cells) for cells in islice(csv.reader(lines[:200], delimiter=delimiter), _HEADER_SEARCH))
        place = _header_place(top, known)
        agreeing = 0 if place is None else sum(len(cells) == len(top[place][1]) for _, cells in top)
        return _named_header(top, known) is not None, agreeing

    def parse(delimiter: str, quoting: Any) -> Iterator[Row]:
        reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise UserError(f'{path}, line {line}: broken quoting ({error}). Write a " inside a cell as "".') from None

    csv.field_size_limit(2**31 - 1)
    delimiter = max("\t,;|", key=merit)
    try:
        return _tidy(parse(delimiter, csv.QUOTE_MINIMAL))
    except UserError:
        if delimiter == "\t":
            return _tidy(parse(delimiter, csv.QUOTE_NONE))  # Scripts write TSV without quoting.
        lines = [re.sub(f'" +(?=[{delimiter}]|$)', '"', line) for line in lines]  # Spaces after a closing quote.
        return _tidy(parse(delimiter, csv.QUOTE_MINIMAL))


def _json_rows(path: Path, lines: list[str]) -> list[Row]:
    titles: dict[str, str] = {}
    objects = []
    for line, text in enumerate(lines, 1):
        if not text.strip():
            continue
        try:
            value = json.loads(text)
        except ValueError:
            value = None
        if not isinstance(value, dict):
            raise UserError(f"{path}, line {line}: not a JSON object. JSON Lines has one whole object on each line.")
        for title in value:
            titles.setdefault(key(title), title)
        objects.append((line, {key(title): _cell_text(cell) for title, cell in value.items()}))
    return _tidy([(0, list(titles.values())), *((line, [row.get(k, "") for k in titles]) for line, row in objects)])


def _sheet_rows(path: Path, known: set[str]) -> list[Row]:
    """The first sheet with a known header, or else the first with anything in it."""
    import openpyxl

    sheets = []
    try:
        with path.open("rb") as file:
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # Some writers state a wrong size, which would cut rows off.
                cells = ([_cell_text(cell.value, cell.number_format) for cell in row] for row in sheet.iter_rows())
                sheets.append(_tidy(enumerate(cells, 1)))
    except (zipfile.BadZipFile, KeyError, SyntaxError):
        raise UserError(f"{path} is damaged or not an xlsx workbook. Save it again.") from None
    return max(sheets, key=lambda rows: (_named_header(rows, known) is not None, bool(rows)))


def _cell_text(value: Any, number_format: str | None = None) -> str:
    """A typed cell as the user sees it."""
    if value is None or value != value:  # pandas writes a gap as NaN.
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and re.fullmatch("0+", number_format or ""):
        return str(value).zfill(len(number_format or ""))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value)
