"""Numbers and dates as a workbook shows them. Calamine gives a cell's value, but not its format."""

import datetime
import decimal
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.parsers import expat

from slimheads.support.errors import UserError

MAX_CELLS = 30_000_000  # Within the rectangle that a sheet's cells span, which is held in memory whole.
_PLAIN = ("general", "@")
# Excel's numbered formats. The others depend on the reader's locale, and count as unknown.
_BUILT_IN = {"0": "General", "1": "0", "2": "0.00", "9": "0%", "10": "0.00%", "49": "@"}
_NUMBER = re.compile(r"(0+)(?:\.(0+))?(%?)")
_DATE = re.compile(r"(?:yyyy|yy|mm?(?!m)|dd?(?!d)|[-/. 年月日])+")


class Unshown(str):
    """A cell's plain value, where the workbook shows it in a format that cannot be reproduced."""


def shown(value: Any, code: str | None = None) -> str:
    """A typed cell as text, under the format `code`."""
    if value is None or value != value:  # pandas writes a gap as NaN.
        return ""
    if isinstance(value, str):
        return value.replace("\r\n", "\n")
    if hasattr(value, "value"):  # An error, such as #REF!
        return str(value.value)
    plain = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    if code is None or isinstance(value, bool):
        return plain
    code = re.sub(r'[\\"]|;@$', "", code).lower()
    if isinstance(value, int | float) and (number := _NUMBER.fullmatch(code)):
        decimals, percent = len(number[2] or ""), number[3]
        # Excel keeps 15 digits and rounds a half away from zero, where Python rounds the binary value to even.
        exact = decimal.Decimal(f"{abs(value):.15g}") * (100 if percent else 1)
        with decimal.localcontext(rounding=decimal.ROUND_HALF_UP):
            digits = f"{exact:0{len(code) - len(percent)}.{decimals}f}"
        return f"{'-' if value < 0 and float(digits) else ''}{digits}{percent}"
    if isinstance(value, datetime.date) and _DATE.fullmatch(code):
        parts = {"y": value.year, "m": value.month, "d": value.day}
        return re.sub("y+|m+|d+", lambda token: _date_part(parts[token[0][0]], token[0]), code)
    return Unshown(plain)


def cell_formats(path: Path, archive: zipfile.ZipFile, sheet: str) -> dict[tuple[int, int], str]:
    """The format codes of the sheet's cells that have one, by row and column from 0."""
    codes = _style_codes(archive)
    formats: dict[tuple[int, int], str] = {}
    row = column = -1
    code, width = "General", 0

    def visit(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, code, width
        if tag == "row":
            row, column = int(attributes.get("r", row + 2)) - 1, -1
        elif tag == "c":
            column = _column(attributes["r"]) if "r" in attributes else column + 1
            code = codes.get(attributes.get("s", "0"), "General")
        elif tag in ("v", "is"):
            width = max(width, column + 1)
            if (row + 1) * width > MAX_CELLS:
                raise UserError(
                    f"{path}: the sheet '{sheet}' spans more than {MAX_CELLS:,} cells. Clear stray cells far from the "
                    "table, or save it as .csv."
                )
            if code.lower() not in _PLAIN:
                formats[row, column] = code

    _each_element(archive, _sheet_file(archive, sheet), visit)
    return formats


def _date_part(number: int, token: str) -> str:
    return f"{number % 100 if token == 'yy' else number:0{len(token)}}"


def _column(reference: str) -> int:
    """`AB12` -> 27."""
    number = 0
    for letter in reference.rstrip("0123456789").upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def _style_codes(archive: zipfile.ZipFile) -> dict[str, str]:
    """By the style number that cells carry."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    by_id, styles, section = dict(_BUILT_IN), [], ""
    for tag, attributes in _elements(archive, "xl/styles.xml"):
        if tag in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
            section = tag
        elif (section, tag) == ("numFmts", "numFmt"):
            by_id[attributes["numFmtId"]] = attributes["formatCode"]
        elif (section, tag) == ("cellXfs", "xf"):
            styles.append(by_id.get(attributes.get("numFmtId", "0"), "unknown"))
    return {str(number): code for number, code in enumerate(styles)}


def _sheet_file(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets = {found["name"]: found for tag, found in _elements(archive, "xl/workbook.xml") if tag == "sheet"}
    link = next(value for name, value in sheets[sheet].items() if name.endswith(":id"))
    links = _elements(archive, "xl/_rels/workbook.xml.rels")
    target = {found.get("Id"): found.get("Target", "") for _, found in links}[link]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _elements(archive: zipfile.ZipFile, name: str) -> list[tuple[str, dict[str, str]]]:
    found: list[tuple[str, dict[str, str]]] = []
    _each_element(archive, name, lambda tag, attributes: found.append((tag, attributes)))
    return found


def _each_element(archive: zipfile.ZipFile, name: str, visit: Callable[[str, dict[str, str]], None]) -> None:
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: visit(tag.rpartition(":")[2], attributes)
    with archive.open(name) as file:
        parser.ParseFile(file)
