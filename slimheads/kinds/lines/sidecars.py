"""A text file for each picture, as Tesseract and Kraken keep them: `line.png` and `line.gt.txt`."""

from pathlib import Path

from slimheads.core.inputs.folders import image_names
from slimheads.core.inputs.text_files import read_lines
from slimheads.data.sources.examples import split_named
from slimheads.data.sources.rows import Row
from slimheads.data.sources.tables import Table
from slimheads.support.errors import UserError

_SUFFIX = ".gt.txt"


def are_in(folder: Path) -> bool:
    """Whether most pictures have one. A plain `.txt` may as well hold boxes or a caption, so it must be asked for."""
    count = sum(1 for _ in folder.rglob(f"*{_SUFFIX}"))
    return count > 0 and 2 * count > sum(1 for _ in image_names(folder))


def read(folder: Path, encoding: str) -> Table:
    others: list[Path] = []
    for _ in image_names(folder, lambda path, reason: others.append(Path(path))):
        pass
    suffix = _SUFFIX if any(path.name.lower().endswith(_SUFFIX) for path in others) else ".txt"
    rows = []
    for line, path in enumerate((path for path in others if path.name.lower().endswith(suffix)), 1):
        name = path.relative_to(folder).as_posix()[: -len(suffix)]
        split = next(filter(None, map(split_named, name.split("/")[:-1])), "")
        rows.append(Row(line, [name, "".join(read_lines(path, encoding)).strip(), split]))
    if not rows:
        raise UserError(f"{folder} holds no .txt file. Give a table, or a folder with a text file for each picture.")
    if any(row.cells[2] for row in rows):
        return Table(folder, ["file", "text", "split"], rows)
    return Table(folder, ["file", "text"], [row._replace(cells=row.cells[:2]) for row in rows])
