"""Tables whose rows name pictures."""

import os
import re
from pathlib import Path

from slimheads.core.inputs.folders import is_image_name
from slimheads.data.options import SourceOptions
from slimheads.data.sources import label_studio, labelled_rows, long_tables, reviewed
from slimheads.data.sources.examples import Example, Listing
from slimheads.data.sources.rows import Row, key
from slimheads.data.sources.tables import Table, read_table
from slimheads.kinds.pictures.options import PictureSource
from slimheads.kinds.pictures.sources import cvat, one_hot, path_lists
from slimheads.kinds.pictures.sources.image_finder import ImageFinder
from slimheads.support.errors import UserError

_PATH_TITLES = ("file", "filename", "file_name", "file name", "image", "image_name", "image_path", "path")
FILE_TITLES = (*_PATH_TITLES, "image_id", "id")
_ID = re.compile("f[0-9a-f]{20}")


class WherePathsPoint(ImageFinder):
    """These pictures lie outside the source's folder, in which another may have the same name."""

    def __init__(self, table: Path) -> None:
        self.folder = table.parent

    def knows(self, cell: str) -> bool:
        return False

    def find(self, cell: str) -> str:
        path = os.path.join(self.folder, cell.replace("\\", "/"))
        if not os.path.isfile(path):
            raise LookupError(f"no file '{cell}'; give its whole path, or the one from the table's folder")
        return path


def file_table(path: Path, encoding: str, file_column: str | None, titles: tuple[str, ...] = ()) -> tuple[Table, int]:
    """A table whose rows name pictures, and the index of the column that does so. `titles` help to find its header."""
    if path.suffix.lower() == ".xml":
        return cvat.read(path), 0
    known = (file_column,) if file_column else FILE_TITLES + titles
    table = path_lists.read(path, encoding) or read_table(path, encoding, known)
    table = one_hot.as_tags(long_tables.widened(label_studio.one_row_a_task(table)))
    if file_column:
        return table, table.column(file_column, "file_column")
    if any(map(is_image_name, table.header)):
        raise _no_header(path)
    for index, cell in enumerate(table.rows[0].cells):
        if is_image_name(cell) or is_image_name(cell.partition("?")[0]):
            return table, index
    for title in FILE_TITLES:
        if (found := table.find(title)) is not None:
            return table, found
    return table, next(index for index, title in enumerate(table.header) if title)


def names_pictures(path: Path, encoding: str) -> bool:
    """Whether a file is a table of pictures' labels, and not one of texts."""
    try:
        table, index = file_table(path, encoding, None, ("text",))
    except UserError:
        return False
    has_file_title = key(table.header[index]) in FILE_TITLES and table.find("text") is None
    return has_file_title or is_image_name(table.rows[0].cells[index])


def read_image_table(path: Path, finder: ImageFinder, options: PictureSource) -> Listing:
    table, index = file_table(path, options.encoding, options.file_column, options.label_columns)
    if key(table.header[index]) not in FILE_TITLES and not options.file_column and finder.knows(table.header[index]):
        raise _no_header(path)
    listing = Listing()
    listing.examples = [example for _, example in pictured_rows(table, index, finder, options, listing)]
    return listing


def pictured_rows(
    table: Table, column: int, finder: ImageFinder, options: SourceOptions, listing: Listing
) -> list[tuple[Row, Example]]:
    """The rows whose picture is found. The others become the listing's problems."""
    found = []
    for row, example in labelled_rows.row_examples(table, column, options, listing):
        try:
            example.name = example.content = find_picture(table, row, example.content, finder)
            found.append((row, example))
        except LookupError as error:
            listing.problems.append(f"{table.path}, {row.place}: {error}")
    if listing.problems and not found:
        raise UserError(f"{listing.problems[0]}, and no other row is usable. Check `images_path` and `file_column`.")
    return found


def find_picture(table: Table, row: Row, cell: str, finder: ImageFinder) -> str:
    """The path of the picture that the row was written for. Raises LookupError with the cause."""
    cells = {title.lower(): value for title, value in zip(table.header, row.cells, strict=True)}
    wanted, copy = (cells.get(title, "") for title in reviewed.TITLES)
    if not _ID.fullmatch(wanted):
        return finder.find(cell)
    try:
        path = finder.find(cell)
        if not _holds(path, wanted):
            raise LookupError(f"{path} is no longer the picture that was labelled, and the review's copy is gone")
    except LookupError:
        # The review folder may have moved since, with the table in it.
        for path in (copy, str(table.path.parent / reviewed.kept_name(wanted, copy.replace("\\", "/").split("/")[-1]))):
            if _holds(path, wanted):
                return path
        raise
    return path


def _holds(path: str, wanted: str) -> bool:
    return Path(path).is_file() and reviewed.file_id(Path(path).read_bytes()) == wanted


def _no_header(path: Path) -> UserError:
    return UserError(f"{path} has no header row. Add one that names the columns, such as: file,label")
