"""CSV, TSV, xlsx and JSON as people save them -> a header and rows of text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from slimheads.core.inputs.folders import is_image_name
from slimheads.core.inputs.text_files import ADVICE, MAX_LINE, read_lines
from slimheads.data.sources import delimited, json_tables
from slimheads.data.sources.rows import Row, header_index, key, named_header
from slimheads.support.errors import UserError, some

WORKBOOKS, JSON_LINES, UNREADABLE = (".xlsx", ".xlsm"), (".jsonl", ".ndjson", ".json"), (".xls", ".ods", ".numbers")
NOT_PLAIN_TEXT = (*WORKBOOKS, *JSON_LINES, *UNREADABLE)
_LONGEST_JSON = 256 * 2**20  # Tools write a whole array on one line.


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[Row]
    passed_over: dict[str, str] = field(default_factory=dict)  # Why each of some sheets or rows is not used.
    classes: dict[str, tuple[str, ...]] = field(default_factory=dict)  # By column, where the form lists them.
    notes: tuple[str, ...] = ()  # How the file was understood, where that was a choice.

    def find(self, name: str) -> int | None:
        """A column's index. Letter case and surrounding spaces do not matter."""
        indices = [index for index, title in enumerate(self.header) if key(title) == key(name)]
        if len(indices) > 1:
            raise UserError(f"{self.path} has {len(indices)} columns called '{name}'. Rename or remove all but one.")
        return indices[0] if indices else None

    def column(self, name: str, option: str) -> int:
        """Like `find`, for a column that must be there. `option` is how the user names it."""
        index = self.find(name)
        if index is None:
            raise UserError(
                f"{self.path} has no column '{name}', only {some(self.header, 12)}. Add it, or set `{option}`."
            )
        return index


def read_table(path: Path, encoding: str, known_titles: Sequence[str], advice: str = ADVICE) -> Table:
    """`known_titles` are column names that mark the header row, below any title lines."""
    known = {key(title) for title in known_titles}
    suffix = path.suffix.lower()
    if suffix in UNREADABLE:
        raise UserError(f"{path}: {suffix} files cannot be read. Save it as .xlsx or .csv.")
    if suffix in WORKBOOKS:
        return _read_workbook(path, known)
    lines = list(read_lines(path, encoding, advice, _LONGEST_JSON if suffix == ".json" else MAX_LINE))
    if suffix in JSON_LINES:
        rows = json_tables.read_rows(path, lines)
        return _below_header(path, rows, 0 if rows else None)
    rows = delimited.read_rows(path, lines, known)
    return _without_header(path, rows) or _below_header(path, rows, header_index(rows, known))


def _without_header(path: Path, rows: list[Row]) -> Table | None:
    """A table whose very first row names a picture has no titles, so its columns get plain ones."""
    rows = rows[1:] if rows and rows[0].cells[0].lower().startswith("sep=") else rows  # A hint for Excel.
    indices = [index for index, cell in enumerate(rows[0].cells) if is_image_name(cell)] if rows else []
    if not indices or not all(is_image_name("".join(row.cells[indices[0] :][:1])) for row in rows[:5]):
        return None
    width = 1 + max(index for row in rows for index, cell in enumerate(row.cells) if cell)
    if width < 2:
        return None
    titles = ["label"] if width == 2 else [f"label{number}" for number in range(1, width)]
    titles.insert(indices[0], "file")
    return _below_header(path, [Row(0, titles), *rows], 0)


def _below_header(path: Path, rows: list[Row], start: int | None) -> Table:
    if start is None or all(row.cells == rows[start].cells for row in rows[start + 1 :]):
        raise UserError(f"{path} has no table in it. It needs a header row with two or more columns, and rows below.")
    header, body = rows[start].cells, []
    for row in rows[start + 1 :]:
        if any(row.cells[len(header) :]):
            raise UserError(
                f"{path}, {row.place}: more cells than the header has. Quote cells that hold the separator."
            )
        if row.cells != header:  # Joined files repeat it.
            body.append(row._replace(cells=row.cells[: len(header)] + [""] * (len(header) - len(row.cells))))
    return Table(path, header, body)


def _read_workbook(path: Path, known: set[str]) -> Table:
    """Joins every visible sheet that has the same titles as the first with a known header."""
    from slimheads.data.sources.workbooks import read_sheets

    sheets, hidden = read_sheets(path)
    if len(sheets) == 1 and (table := _without_header(path, *sheets.values())):
        return table
    starts = {name: header_index(rows, known) for name, rows in sheets.items()}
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
        indices = [tables[name].find(title) if title else None for title in titles] if name != first else None
        for row in tables[name].rows:
            cells = ["" if index is None else row.cells[index] for index in indices] if indices else row.cells
            rows.append(Row(row.line, cells, name if len(used) > 1 else ""))
    unused = {name: f"its titles differ from those of '{first}'" for name in sheets if name not in used}
    unused = dict.fromkeys(hidden, "hidden") | unused
    return Table(path, tables[first].header, rows, {f"{path}, sheet '{name}'": why for name, why in unused.items()})
