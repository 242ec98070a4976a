"""Examples from a table with label columns, and telling those from its other columns."""

import re
from collections.abc import Iterator

from slimheads.data.options import SourceOptions
from slimheads.data.sources import json_tables, label_studio, regions
from slimheads.data.sources.examples import SPLIT_NAMES, Example, Listing, Tags, class_name, split_named
from slimheads.data.sources.rows import Row, key
from slimheads.data.sources.tables import Table
from slimheads.support.errors import UserError

SPREADSHEET_ERRORS = {"#REF!", "#N/A", "#VALUE!", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#SPILL!", "#CALC!"}
_SPLIT_TITLES = ("split", "set", "subset", "partition", "dataset")
_ALWAYS = re.compile(r"id|kept_copy|uuid|guid|unnamed:_\d+|timestamp|(created|updated|modified)[ _]?(at|on)")
_ID = re.compile(r"(.*[ _.-])?(id|index|idx|no\.?|number|serial)|序号|编号")
_CAMEL_ID = re.compile(r".*[a-z](Id|ID)")
_SERIAL = re.compile(r"[\d.]+|[\da-f-]{16,}")
_DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2})([T ]+\d\d?:\d\d.*)?")
_LEAST_TO_JUDGE = 20


def clean_label(cell: str, options: SourceOptions) -> str | None:
    if (items := json_tables.list_in(cell)) is not None:
        return Tags.of(filter(None, (clean_label(item, options) for item in items)))
    if options.tag_separator not in (None, "none") and not cell:
        return Tags.of(())  # In a column of tags this says that none applies, and in any other it is a gap.
    label = class_name(" ".join(cell.split()))
    return None if not label or label in options.missing or label in SPREADSHEET_ERRORS else label


def row_examples(table: Table, content: int, options: SourceOptions, listing: Listing) -> Iterator[tuple[Row, Example]]:
    """One for each row, whose content is the cell at `content`. Sets the listing's columns, and its account."""
    group = table.column(options.group_column, "group_column") if options.group_column else None
    split = _split_column(table, content, options)
    others = [index for index in range(len(table.header)) if index not in (content, group, split)]
    listing.columns = options.label_columns or _label_titles(table, others, listing)
    listing.classes = table.classes.copy()
    if not listing.columns:
        raise UserError(f"{table.path} has no label column. Add one beside '{table.header[content]}'.")
    indices = [table.column(title, "label_columns") for title in listing.columns]

    _account_for(table, others, split, listing)
    for row in table.rows:
        name = ":".join(filter(None, (str(table.path), row.sheet, str(row.line))))
        for index in (content, *indices):
            if row.cells[index] in SPREADSHEET_ERRORS and row.cells[index] not in options.missing:
                listing.pass_over(f"{name} {row.cells[index]}", "a spreadsheet error in place of a value")
        if row.cells[content] in SPREADSHEET_ERRORS:
            continue
        example = Example(name, row.cells[content], tuple(clean_label(row.cells[index], options) for index in indices))
        if nested := next((label for label in example.labels if label and regions.is_nested(label)), None):
            raise UserError(
                f"{table.path}, {row.place}: {nested[:40]}... holds boxes or other nested data, not a label. "
                "Label each example as a whole; or, for the texts of boxes, give the file as `strings_path`."
            )
        if group is not None and row.cells[group]:
            example.groups = (row.cells[group],)
        if split is not None:
            example.split = _split_of(table, row, split)
        elif row.sheet:
            example.split = split_named(row.sheet) or "train"
        yield row, example


def _account_for(table: Table, others: list[int], split: int | None, listing: Listing) -> None:
    listing.notes += table.notes
    for name, reason in table.passed_over.items():
        listing.pass_over(name, reason)
    for index in others:
        if not table.header[index] and any(row.cells[index] for row in table.rows):
            listing.pass_over(f"{table.path}, column {index + 1}", "no title")
    if split is not None:
        listing.notes.append(f"The column '{table.header[split]}' of {table.path} gives each row's split.")


def _label_titles(table: Table, indices: list[int], listing: Listing) -> tuple[str, ...]:
    titled = [index for index in indices if table.header[index]]
    kept = [index for index in titled if not _is_bookkeeping(table, index)]
    kept = kept or [index for index in titled if not has_bookkeeping_title(table, index)]
    for index, title in enumerate(table.header):
        if index in titled and index not in kept and not label_studio.is_own_column(table.header, index):
            listing.pass_over(f"the column '{title}'", "an id, a time or boxes; `label_columns` can ask for it")
    return tuple(table.header[index] for index in kept)


def has_bookkeeping_title(table: Table, index: int) -> bool:
    title = key(table.header[index]).replace(" ", "_")
    return bool(_ALWAYS.fullmatch(title)) or label_studio.is_own_column(table.header, index)


def _is_bookkeeping(table: Table, index: int) -> bool:
    """Whether a column is no label, but holds ids, times, boxes, or who labelled a row."""
    title, cells = key(table.header[index]), [row.cells[index] for row in table.rows if row.cells[index]]
    if has_bookkeeping_title(table, index) or (cells and all(map(_DATE.fullmatch, cells))):
        return True
    if any(regions.is_nested(cell) and json_tables.list_in(cell) is None for cell in cells):
        return True
    distinct = len(set(cells))
    # `category_id` is a label, and repeats like one.
    if (_ID.fullmatch(title) or _CAMEL_ID.fullmatch(table.header[index])) and 2 * distinct > len(cells):
        return True
    return distinct == len(cells) >= _LEAST_TO_JUDGE and all(map(_SERIAL.fullmatch, cells))


def _split_column(table: Table, content: int, options: SourceOptions) -> int | None:
    """The column that the user names, or else one that holds names of splits."""
    if options.split_column:
        return table.column(options.split_column, "split_column")
    chosen = {key(title) for title in options.label_columns}
    for index, title in enumerate(map(key, table.header)):
        if index == content or title in chosen:
            continue
        values = {row.cells[index].lower() for row in table.rows} - {""}
        splits = {SPLIT_NAMES[value] for value in values if value in SPLIT_NAMES}
        if (splits and title in _SPLIT_TITLES) or (len(splits) > 1 and values <= set(SPLIT_NAMES)):
            return index
    return None


def _split_of(table: Table, row: Row, index: int) -> str:
    cell = row.cells[index]
    if split := SPLIT_NAMES.get(cell.lower()) or split_named(cell or "train"):
        return split
    raise UserError(
        f"{table.path}, {row.place}: '{cell}' in the column '{table.header[index]}' is not train, validation or test. "
        "Mend it; or, if that column holds labels, list it in `label_columns`."
    )
