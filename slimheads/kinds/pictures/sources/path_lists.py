"""Lists with no header, as Caffe and PaddleOCR use them: a picture's path, then a space or a tab, then its label."""

import re
from pathlib import Path

from slimheads.core.inputs.folders import is_image_name
from slimheads.core.inputs.text_files import read_lines
from slimheads.data.sources.rows import Row, tidy, unquoted
from slimheads.data.sources.tables import NOT_PLAIN_TEXT, Table
from slimheads.support.errors import UserError


def read(path: Path, encoding: str) -> Table | None:
    """None for a file of any other form."""
    if path.suffix.lower() in NOT_PLAIN_TEXT:
        return None
    rows: list[Row] = []
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        if line.strip().count("\t") > 1:
            return None  # A table of several labels.
        cells = _cells(line.strip())
        if cells is None and not rows:
            return None
        if cells is None:
            raise UserError(f"{path}, line {number}: it does not start with a picture's path, as the lines above do.")
        rows.append(Row(number, cells))
    # One text may start with a comma. Where all do, it is a table with spaces before its separators.
    if all(re.match("[,;|]|$", row.cells[1]) for row in rows):
        return None
    return Table(path, ["file", "label"], tidy(rows))


def _cells(line: str) -> list[str] | None:
    """A path may hold spaces, so it ends at the first picture ending that white space follows."""
    line = unquoted(line)
    for gap in re.finditer(r"[ \t]+|$", line):
        name, label = unquoted(line[: gap.start()]), line[gap.end() :]
        if is_image_name(name) and "\t" not in name:
            return [name, unquoted(label) if '""' in label or "," in label or line.startswith('"') else label]
    return None
