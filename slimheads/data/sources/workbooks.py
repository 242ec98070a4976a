"""The visible sheets of an xlsx workbook, as the user sees them."""

import zipfile
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import python_calamine as calamine

from slimheads.data.sources.cell_formats import cell_formats, shown
from slimheads.data.sources.rows import Row, tidy
from slimheads.support.errors import UserError

MAX_UNPACKED_BYTES = 256 * 2**20


def read_sheets(path: Path) -> tuple[dict[str, list[Row]], list[str]]:
    """The rows of each visible sheet that has any, and the names of the hidden sheets."""
    sheets, hidden = {}, []
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, archive)
            with calamine.CalamineWorkbook.from_path(path) as book:
                for about in book.sheets_metadata:
                    if about.visible != calamine.SheetVisibleEnum.Visible:
                        hidden.append(about.name)
                    elif about.typ == calamine.SheetTypeEnum.WorkSheet:
                        formats = cell_formats(path, archive, about.name)  # This also refuses a sheet that is too wide.
                        sheets[about.name] = _rows(book.get_sheet_by_name(about.name, load_merged_cells=True), formats)
    except (zipfile.BadZipFile, calamine.CalamineError, ExpatError, LookupError, ValueError, EOFError):
        raise UserError(
            f"{path} is damaged, protected by a password, or not an xlsx workbook. Save it again."
        ) from None
    return {name: rows for name, rows in sheets.items() if rows}, hidden


def _check_size(path: Path, archive: zipfile.ZipFile) -> None:
    parts = [part for part in archive.infolist() if "/media/" not in part.filename]  # Pictures are never unpacked.
    if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
        raise UserError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB. Save the table as .csv.")
    for part in parts:  # Python stops at the stated size, and then fails its checksum if that was wrong.
        with archive.open(part) as file:
            while file.read(2**20):
                pass


def _rows(sheet: Any, formats: dict[tuple[int, int], str]) -> list[Row]:
    cells = [
        [shown(value, formats.get((row, column))) for column, value in enumerate(values)]
        for row, values in enumerate(sheet.to_python(skip_empty_area=False, preserve_errors=True))
    ]
    # A label merged downwards covers its rows. One merged across is a title, and stays one cell.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in cells[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = cells[top][left]
    return tidy(Row(line, row) for line, row in enumerate(cells, 1))
