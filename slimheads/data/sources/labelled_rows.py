"""Examples from a table with label columns: rows that name a picture, or rows that hold a text."""

from collections.abc import Iterator
from pathlib import Path

from slimheads.core.inputs.folders import is_image_name
from slimheads.data.options import SourceOptions
from slimheads.data.sources import cvat, label_studio, long_tables, one_hot, path_lists, regions, reviewed
from slimheads.data.sources.bookkeeping import has_bookkeeping_title, is_bookkeeping
from slimheads.data.sources.examples import SPLIT_NAMES, Example, Listing, Tags, class_name
from slimheads.data.sources.image_finder import ImageFinder
from slimheads.data.sources.image_folders import split_named
from slimheads.data.sources.json_tables import list_in
from slimheads.data.sources.rows import Row, key
from slimheads.data.sources.tables import Table, read_table
from slimheads.support.errors import UserError

FILE_TITLES = (
    "file",
    "filename",
    "file_name",
    "file name",
    "image",
    "image_name",
    "image_path",
    "path",
    "image_id",
    "id",
)
SPREADSHEET_ERRORS = {"#REF!", "#N/A", "#VALUE!", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#SPILL!", "#CALC!"}
_SPLIT_TITLES = ("split", "set", "subset", "partition", "dataset")


def file_table(path: Path, encoding: str, file_column: str | None, titles: tuple[str, ...] = ()) -> tuple[Table, int]:
    """A table whose rows name pictures, and the place of the column that does so. `titles` help to find its header."""
    if path.suffix.lower() == ".xml":
        return cvat.read(path), 0
    table = path_lists.read(path, encoding) or read_table(
        path, encoding, (file_column,) if file_column else FILE_TITLES + titles
    )
    table = one_hot.as_tags(long_tables.widened(label_studio.one_row_a_task(table)))
    if file_column:
        return table, table.column(file_column, "file_column")
    if any(map(is_image_name, table.header)):
        raise _no_header(path)
    for place, cell in enumerate(table.rows[0].cells):
        if is_image_name(cell) or is_image_name(cell.partition("?")[0]):
            return table, place
    for title in FILE_TITLES:
        if (found := table.find(title)) is not None:
            return table, found
    return table, next(place for place, title in enumerate(table.header) if title)


def names_pictures(path: Path, encoding: str) -> bool:
    """Whether a file is a table of pictures' labels, and not one of texts."""
    try:
        table, place = file_table(path, encoding, None, ("text",))
    except UserError:
        return False
    has_file_title = key(table.header[place]) in FILE_TITLES and table.find("text") is None
    return has_file_title or is_image_name(table.rows[0].cells[place])


def read_image_table(path: Path, finder: ImageFinder, options: SourceOptions) -> Listing:
    table, place = file_table(path, options.encoding, options.file_column, options.label_columns)
    if key(table.header[place]) not in FILE_TITLES and not options.file_column and finder.knows(table.header[place]):
        raise _no_header(path)
    listing = Listing("image")
    for row, example in row_examples(table, place, options, listing):
        try:
            example.name = example.content = reviewed.find_picture(table, row, example.content, finder)
            listing.examples.append(example)
        except LookupError as error:
            listing.problems.append(f"{path}, {row.place}: {error}")
    if listing.problems and not listing.examples:
        raise UserError(f"{listing.problems[0]}, and no other row is usable. Check `images_path` and `file_column`.")
    return listing


def read_text_table(path: Path, options: SourceOptions) -> Listing:
    title = options.text_column or "text"
    table = long_tables.widened(label_studio.one_row_a_task(read_table(path, options.encoding, (title,))))
    listing = Listing("text")
    listing.examples = [
        example for _, example in row_examples(table, table.column(title, "text_column"), options, listing)
    ]
    return listing


def clean_label(cell: str, options: SourceOptions) -> str | None:
    if (items := list_in(cell)) is not None:
        return Tags.of(filter(None, (clean_label(item, options) for item in items)))
    if options.tag_separator not in (None, "none") and not cell:
        return Tags.of(())  # In a column of tags this says that none applies, and in any other it is a gap.
    label = class_name(" ".join(cell.split()))
    return None if not label or label in options.missing or label in SPREADSHEET_ERRORS else label


def _no_header(path: Path) -> UserError:
    return UserError(f"{path} has no header row. Add one that names the columns, such as: file,label")


def row_examples(table: Table, content: int, options: SourceOptions, listing: Listing) -> Iterator[tuple[Row, Example]]:
    """One for each row, whose content is the cell at `content`. Sets the listing's columns, and its account."""
    group = table.column(options.group_column, "group_column") if options.group_column else None
    split = _split_column(table, content, options)
    others = [place for place in range(len(table.header)) if place not in (content, group, split)]
    listing.columns = options.label_columns or _label_titles(table, others, listing)
    listing.classes = table.classes.copy()
    if not listing.columns:
        raise UserError(f"{table.path} has no label column. Add one beside '{table.header[content]}'.")
    places = [table.column(title, "label_columns") for title in listing.columns]

    listing.notes += table.notes
    for name, reason in table.passed_over.items():
        listing.pass_over(name, reason)
    for place in others:
        if not table.header[place] and any(row.cells[place] for row in table.rows):
            listing.pass_over(f"{table.path}, column {place + 1}", "no title")
    if split is not None:
        listing.notes.append(f"The column '{table.header[split]}' of {table.path} gives each row's split.")

    for row in table.rows:
        name = ":".join(filter(None, (str(table.path), row.sheet, str(row.line))))
        for place in (content, *places):
            if row.cells[place] in SPREADSHEET_ERRORS and row.cells[place] not in options.missing:
                listing.pass_over(f"{name} {row.cells[place]}", "a spreadsheet error in place of a value")
        if row.cells[content] in SPREADSHEET_ERRORS:
            continue
        example = Example(name, row.cells[content], tuple(clean_label(row.cells[place], options) for place in places))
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


def _label_titles(table: Table, places: list[int], listing: Listing) -> tuple[str, ...]:
    titled = [place for place in places if table.header[place]]
    kept = [place for place in titled if not is_bookkeeping(table, place)]
    kept = kept or [place for place in titled if not has_bookkeeping_title(table, place)]
    for index, title in enumerate(table.header):
        if index in titled and index not in kept and not label_studio.is_own_column(table.header, index):
            listing.pass_over(f"the column '{title}'", "an id, a time or boxes; `label_columns` can ask for it")
    return tuple(table.header[place] for place in kept)


def _split_column(table: Table, content: int, options: SourceOptions) -> int | None:
    """The column that the user names, or else one that holds names of splits."""
    if options.split_column:
        return table.column(options.split_column, "split_column")
    chosen = {key(title) for title in options.label_columns}
    for place, title in enumerate(map(key, table.header)):
        if place == content or title in chosen:
            continue
        values = {row.cells[place].lower() for row in table.rows} - {""}
        splits = {SPLIT_NAMES[value] for value in values if value in SPLIT_NAMES}
        if (splits and title in _SPLIT_TITLES) or (len(splits) > 1 and values <= set(SPLIT_NAMES)):
            return place
    return None


def _split_of(table: Table, row: Row, place: int) -> str:
    cell = row.cells[place]
    if split := SPLIT_NAMES.get(cell.lower()) or split_named(cell or "train"):
        return split
    raise UserError(
        f"{table.path}, {row.place}: '{cell}' in the column '{table.header[place]}' is not train, validation or test. "
        "Mend it; or, if that column holds labels, list it in `label_columns`."
    )
