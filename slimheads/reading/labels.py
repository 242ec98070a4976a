"""Frames whose text is known: the table that says so, and scoring readings against it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from slimheads.errors import UserError
from slimheads.reading.reader import Reading, plain_text
from slimheads.sources.labelled_rows import ImageFinder, file_table


def read_labels(path: Path, encoding: str) -> list[tuple[int, str, str]]:
    """Each row's line number, file cell and text."""
    table, place = file_table(path, encoding, None, ("text",))
    if (text := table.find("text")) is None:
        raise UserError(f"{path} has no column 'text'. Its header should be: file,text")
    return [(line, cells[place], plain_text(cells[text])) for line, cells in table.rows]


def labelled_paths(path: Path, encoding: str, inputs: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """The inputs that the table lists, with their texts. A row with no frame in the given folders is an error."""
    finders = [
        ImageFinder(given if given.is_dir() else given.parent, None if given.is_dir() else [given.name])
        for given in inputs
    ]
    count = 0
    for line, cell, text in read_labels(path, encoding):
        found, cause = [], None
        for finder in finders:
            try:
                found.append(finder.find(cell))
            except LookupError as error:
                cause = error
        if not found and all(given.is_dir() for given in inputs):
            raise UserError(f"{path}, line {line}: {cause}. Mend the row, or give that frame's folder too.")
        count += len(found)
        yield from ((frame, text) for frame in found)
    if not count:
        raise UserError(f"{path} lists none of the given frames. Check its file column.")


@dataclass
class StringScore:
    frames: int = 0
    right: int = 0
    ok: int = 0
    ok_but_wrong: int = 0
    characters: int = 0
    character_errors: int = 0

    def add(self, reading: Reading, truth: str) -> None:
        self.frames += 1
        self.right += reading.text == truth
        self.ok += reading.status == "ok"
        self.ok_but_wrong += reading.status == "ok" and reading.text != truth
        wanted = truth.replace("\n", "")
        self.characters += len(wanted)
        self.character_errors += edit_distance(reading.text.replace("\n", ""), wanted)


def edit_distance(one: str, other: str) -> int:
    row = list(range(len(other) + 1))
    for first in one:
        above, row = row, [row[0] + 1]
        for place, second in enumerate(other):
            row.append(min(above[place] + (first != second), above[place + 1] + 1, row[place] + 1))
    return row[-1]
