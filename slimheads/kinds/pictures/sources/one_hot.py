"""Roboflow's `_classes.csv`: a column of 0 and 1 for each class."""

import os
from dataclasses import replace
from pathlib import Path

from slimheads.data.sources.examples import Tags
from slimheads.data.sources.tables import Table
from slimheads.support.errors import UserError

NAME = "_classes.csv"


def tables_in(folder: Path) -> list[Path]:
    """An export has one in each split's folder."""
    with os.scandir(folder) as listing:
        subfolders = sorted(entry.name for entry in listing if entry.is_dir())
    candidates = [folder, *(folder / name for name in subfolders)]
    return [candidate / NAME for candidate in candidates if (candidate / NAME).is_file()]


def as_tags(table: Table) -> Table:
    """With one label column, of lists. A table of any other name stays as it is: its columns are heads."""
    if "_classes" not in table.path.stem.lower() or (file := table.find("filename")) is None:
        return table
    rows = []
    for row in table.rows:
        marks = {title: row.cells[index] for index, title in enumerate(table.header) if title and index != file}
        if odd := [mark for mark in marks.values() if mark not in ("0", "1", "0.0", "1.0")]:
            raise UserError(f"{table.path}, {row.place}: '{odd[0]}' is neither 0 nor 1. Mend the row.")
        names = [title for title, mark in marks.items() if float(mark)]
        rows.append(row._replace(cells=[row.cells[file], "" if names == ["Unlabeled"] else Tags.of(names)]))
    return replace(table, header=["filename", "label"], rows=rows)
