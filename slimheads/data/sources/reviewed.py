"""Pictures that were labelled on a review page. A camera may since have saved others under the same names."""

import hashlib
import re
from pathlib import Path

from slimheads.data.sources.image_finder import ImageFinder
from slimheads.data.sources.rows import Row
from slimheads.data.sources.tables import Table

TITLES = "id", "kept_copy"  # The hash of the file that was shown, and where the review folder keeps that file.
_ID = re.compile("f[0-9a-f]{20}")


def file_id(content: bytes) -> str:
    """The letter keeps Excel from taking it for a number."""
    return f"f{hashlib.blake2b(content, digest_size=10).hexdigest()}"


def find_picture(table: Table, row: Row, cell: str, finder: ImageFinder) -> str:
    """The path of the picture that the row was written for. Raises LookupError with the cause."""
    cells = {title.lower(): value for title, value in zip(table.header, row.cells, strict=True)}
    wanted, copy = (cells.get(title, "") for title in TITLES)
    if not _ID.fullmatch(wanted):
        return finder.find(cell)
    try:
        path = finder.find(cell)
        if not _holds(path, wanted):
            raise LookupError(f"{path} is no longer the picture that was labelled, and the review's copy is gone")
    except LookupError:
        if not _holds(copy, wanted):
            raise
        return copy
    return path


def _holds(path: str, wanted: str) -> bool:
    return Path(path).is_file() and file_id(Path(path).read_bytes()) == wanted
