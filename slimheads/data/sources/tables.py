"""CSV, TSV, xlsx and JSON Lines as people save them -> a header and rows of text."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from slimheads.core.inputs.text_files import read_lines
from slimheads.data.sources import delimited
from slimheads.data.sources.cell_formats import shown
from slimheads.data.sources.rows import Row, header_place, key, named_header, tidy
from slimheads.support.errors import UserError, some

WORKBOOKS, JSON_LINES, UNREADABLE = (".xlsx", ".xlsm"), (".jsonl", ".ndjson", ".json"), (".xls", ".ods", ".numbers")
_HALF_EMOJI = re.compile("[\ud800-\udfff]")  # Left where a text was cut to a number of UTF-16 units.


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[Row]
    passed_over: dict[str, str] = field(default_factory=dict)  # Why each of some sheets is not used.

    def find(self, name: str) -> int | None:
        """A column's place. Letter case and surrounding spaces do not matter."""
        places = [place for place, title in enumerate(self.header) if key(title) == key(name)]
        if len(places) > 1:
            raise UserError(f"{self.path} has {len(places)} columns called '{name}'. Rename or remove all but one.")
        return places[0] if places else None

    def column(self, name: str, option: str) -> int:
        """Like `find`, for a column that must be there. `option` is how the user names it."""
        place = self.find(name)
        if place is None:
            raise UserError(f"{self.path} has no column '{name}', only {some(self.header, 12)}. Set `{option}`.")
        return place


def read_table(path: Path, encoding: str, known_titles: Sequence[str]) -> Table:
    """`known_titles` are column names that mark the header row, below any title lines."""
    known = {key(title) for title in known_titles}
    suffix = path.suffix.lower()
    if suffix in UNREADABLE:
        raise UserError(f"{path}: {suffix} files cannot be read. Save it as .xlsx or .csv.")
    if suffix in WORKBOOKS:
        return _read_workbook(path, known)
    lines = list(read_lines(path, encoding))
    rows = _json_rows(path, lines) if suffix in JSON_LINES else delimited.read_rows(path, lines, known)
    return _below_header(path, rows, 0 if suffix in JSON_LINES and rows else header_place(rows, known))


def _below_header(path: Path, rows: list[Row], start: int | None) -> Table:
    if start is None or start == len(rows) - 1:
        raise UserError(f"{path} has no table in it. It needs a header row with two or more columns, and rows below.")
    header, body = rows[start].cells, []
    for row in rows[start + 1 :]:
        if any(row.cells[len(header) :]):
            raise UserError(
                f"{path}, {row.place}: more cells than the header has. Quote cells that hold the separator."
            )
        if row.cells != header:  # Joined files repeat it.
            body.append(row._replace(cells=row.cells + [""] * (len(header) - len(row.cells))))
    return Table(path, header, body)


def _read_workbook(path: Path, known: set[str]) -> Table:
    """Joins every visible sheet that has the same titles as the first with a known header."""
    from slimheads.data.sources.workbooks import read_sheets

    sheets, hidden = read_sheets(path)
    starts = {name: header_place(rows, known) for name, rows in sheets.items()}
    tables = {
        name: _below_header(path, sheets[name], start)
        for name, start in starts.items()
        if start is not None and start < len(sheets[name]) - 1
    }
    if not tables:
        return _below_header(path, [], None)
    first = max(tables, key=lambda name: named_header(sheets[name], known) is not None)
    titles = [key(title) for title in tables[first].header]
    used = [name for name, table in tables.items() if set(map(key, table.header)) - {""} == set(titles) - {""}]
    rows = []
    for name in used:
        places = [tables[name].find(title) if title else None for title in titles] if name != first else None
        for row in tables[name].rows:
            cells = ["" if place is None else row.cells[place] for place in places] if places else row.cells
            rows.append(Row(row.line, cells, name if len(used) > 1 else ""))
    unused = {name: f"its titles differ from those of '{first}'" for name in sheets if name not in used}
    return Table(path, tables[first].header, rows, {**dict.fromkeys(hidden, "hidden"), **unused})


def _json_rows(path: Path, lines: list[str]) -> list[Row]:
    titles: dict[str, str] = {}
    objects = {}
    for line, text in enumerate(lines, 1):
        if not text.strip():
            continue
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise UserError(f"{path}, line {line}: not a JSON object. JSON Lines has one whole object on each line.")
        for title in value:
            titles.setdefault(key(title), title)
        objects[line] = {key(title): _HALF_EMOJI.sub("\ufffd", shown(cell)) for title, cell in value.items()}
    body = (Row(line, [cells.get(title, "") for title in titles]) for line, cells in objects.items())
    return tidy([Row(0, list(titles.values())), *body])
