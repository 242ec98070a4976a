"""Examples from a table with label columns: rows that name a picture, or rows that hold a text."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from slimheads.errors import UserError, some
from slimheads.inputs.folders import image_names, is_image_name
from slimheads.sources.examples import Example, Listing, SourceOptions
from slimheads.sources.tables import Table, key, read_table

FILE_TITLES = ("file", "filename", "file_name", "file name", "image", "image_path", "path", "image_id", "id")


class ImageFinder:
    """Resolves a table's file cell, which may lack its folder or extension, or come from Windows."""

    def __init__(self, folder: Path, only: list[str] | None = None) -> None:
        self.folder, self._is_limited = folder, only is not None
        self._folder_name = folder.resolve().name
        self._index: dict[str, list[str]] = defaultdict(list)
        for name in only or image_names(folder):
            base = name.rpartition("/")[2]
            for form in {name, name.rpartition(".")[0], base, base.rpartition(".")[0]}:
                self._index[key(form)].append(name)

    def find(self, cell: str) -> str:
        cell = cell.replace("\\", "/").removeprefix("./")
        # A path may start with the folder's own name, or with wherever the folder once lay.
        inner = f"/{cell}".rpartition(f"/{self._folder_name}/")[2]
        names = self._index.get(key(cell)) or self._index.get(key(inner), [])
        exact = [name for name in names if cell in (name, name.rpartition(".")[0])]
        names = exact or names
        if len(names) > 1:
            raise LookupError(f"'{cell}' could be {some(names, 3)}; give the whole name")
        if names:
            return f"{self.folder}/{names[0]}"
        if cell and not self._is_limited and (self.folder / cell).is_file():
            return str(self.folder / cell)
        raise LookupError(f"no file '{cell}' in {self.folder}" if cell else "the file cell is empty")


def file_table(path: Path, encoding: str, file_column: str | None, titles: tuple[str, ...] = ()) -> tuple[Table, int]:
    """A table whose rows name pictures, and the place of the column that does so."""
    table = read_table(path, encoding, (file_column,) if file_column else FILE_TITLES + titles)
    if file_column:
        return table, table.column(file_column, "--file_column")
    if any(map(is_image_name, table.header)):
        raise UserError(f"{path} has no header row. Add one that names the columns, such as: file,label")
    with_extension = (place for place, cell in enumerate(table.rows[0][1]) if is_image_name(cell))
    titled = (place for title in FILE_TITLES if (place := table.find(title)) is not None)
    first_named = next(place for place, title in enumerate(table.header) if title)
    return table, next(with_extension, next(titled, first_named))


def read_image_table(path: Path, folder: Path, options: SourceOptions) -> Listing:
    table, place = file_table(path, options.encoding, options.file_column, options.label_columns)
    finder = ImageFinder(folder)
    listing = Listing([], _label_titles(table, place, options))
    for line, cell, labels, group in _rows(table, place, listing.columns, options):
        try:
            file = finder.find(cell)
            listing.examples.append(Example(file, file, labels, group=group))
        except LookupError as error:
            listing.problems.append(f"{path}, line {line}: {error}")
    if not listing.examples:
        raise UserError(f"{listing.problems[0]}, nor for any other row. Check --images_path and --file_column.")
    return listing


def read_text_table(path: Path, options: SourceOptions) -> Listing:
    title = options.text_column or "text"
    table = read_table(path, options.encoding, (title,))
    place = table.column(title, "--text_column")
    columns = _label_titles(table, place, options)
    rows = _rows(table, place, columns, options)
    return Listing(
        [Example(f"{path}:{line}", text, labels, group=group) for line, text, labels, group in rows], columns
    )


def clean_label(cell: str, options: SourceOptions) -> str | None:
    label = unicodedata.normalize("NFC", " ".join(cell.split()))
    return None if not label or label in options.missing else label


def _label_titles(table: Table, content: int, options: SourceOptions) -> tuple[str, ...]:
    taken = {key(table.header[content]), key(options.group_column or ""), ""}
    titles = options.label_columns or tuple(title for title in table.header if key(title) not in taken)
    if not titles:
        raise UserError(f"{table.path} has no label column. Add one beside '{table.header[content]}'.")
    return titles


def _rows(
    table: Table, content: int, titles: tuple[str, ...], options: SourceOptions
) -> Iterator[tuple[int, str, tuple[str | None, ...], str | None]]:
    places = [table.column(title, "--label_columns") for title in titles]
    group = table.column(options.group_column, "--group_column") if options.group_column else None
    for line, cells in table.rows:
        labels = tuple(clean_label(cells[place], options) for place in places)
        yield line, cells[content], labels, None if group is None else cells[group] or None
