"""Labelled texts: a table, `text<TAB>label` lines, or a folder with a file a class."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from slimheads.errors import UserError
from slimheads.inputs.folders import entries
from slimheads.inputs.text_files import read_lines
from slimheads.sources.examples import PART_NAMES, Example, Listing, SourceOptions
from slimheads.sources.labelled_rows import clean_label, read_text_table
from slimheads.sources.tables import key

_LABEL_TITLES = ("label", "labels", "class", "category", "target", "标签", "类别")
_TABLES = (".csv", ".xlsx", ".xlsm", ".xls", ".ods", ".jsonl", ".ndjson", ".json")


def read_texts(path: Path, options: SourceOptions) -> Listing:
    if path.is_dir():
        return _read_class_files(path, options)
    if path.suffix.lower() in _TABLES or options.text_column or _has_header(path, options):
        return read_text_table(path, options)
    examples: list[Example] = []
    for number, line in _lines(path, options):
        if "\t" not in line:
            raise UserError(f"{path}, line {number}: no tab. Write text<TAB>label, or a table with a 'text' column.")
        # Trailing tabs are dropped, unless the only tab marks a missing label.
        text, _, label = (line.rstrip() if "\t" in line.rstrip() else line).rpartition("\t")
        if not examples and key(label) in _LABEL_TITLES:
            raise UserError(
                f"{path}, line {number}: this looks like a header. Name the texts' column with --text_column."
            )
        examples.append(Example(f"{path}:{number}", text.strip(), (clean_label(label, options),)))
    if examples and all("\t" in example.content for example in examples):
        raise UserError(f"{path} has more than two columns. Give it a header row, with 'text' above the texts.")
    return Listing(examples)


def _lines(path: Path, options: SourceOptions) -> Iterator[tuple[int, str]]:
    lines = enumerate(read_lines(path, options.encoding), 1)
    return ((number, line.removesuffix("\n")) for number, line in lines if line.strip())


def _has_header(path: Path, options: SourceOptions) -> bool:
    """Whether the first lines name a `text` column. Below one-cell titles only: further down it is a text or label."""
    for _, line in islice(_lines(path, options), 30):
        cells = [key(cell).strip('"') for cell in re.split("\t" if "\t" in line else "[,;|]", line) if cell.strip()]
        if len(cells) > 1 and ("text" in cells or "\t" in line):
            return "text" in cells
    return False


def _read_class_files(folder: Path, options: SourceOptions) -> Listing:
    paths = [path for path in entries(folder) if path.is_file() and path.stem.lower() not in ("readme", "license")]
    if len(paths) < 2:
        raise UserError(f"{folder} needs a text file for each class, two at least. Or point --text_path at a table.")
    if parts := [path for path in paths if path.stem.lower() in PART_NAMES or path.suffix.lower() in _TABLES]:
        raise UserError(f"{parts[0]} looks like a table or a part, not a class. Point --text_path at one file.")
    # Files such as reviews.pos and reviews.neg differ in their extension only.
    by_suffix = len({path.stem for path in paths}) == 1
    examples = []
    for path in paths:
        labels = (clean_label(path.suffix[1:] if by_suffix else path.stem, options),)
        lines = enumerate(read_lines(path, options.encoding), 1)
        examples += [Example(f"{path}:{number}", line.strip(), labels) for number, line in lines]
    return Listing(examples)
