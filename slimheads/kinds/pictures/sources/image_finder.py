"""Finding the picture that a table's cell names."""

import os
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from slimheads.core.inputs.folders import image_names
from slimheads.data.sources.examples import Listing
from slimheads.data.sources.rows import key
from slimheads.support.errors import some

_BINARISED = re.compile(r"\.(bin|nrm)\.png$")  # The text of Kraken's NAME.bin.png is in NAME.gt.txt.
_UPLOAD = re.compile("(?:^|/)[0-9a-f]{8}-([^/]+)$")  # Label Studio puts a prefix before a file's name.


class ImageFinder:
    """Resolves a file cell, which may lack its folder or extension, come from another machine, or be a URL.

    With `only`, no other file in `folder` counts.
    """

    def __init__(self, folder: Path, only: list[str] | None = None) -> None:
        self.folder = folder
        self._is_limited = only is not None
        self._folder_name = folder.resolve().name
        self._names = only or list(image_names(folder))
        self._found: dict[str, tuple[str, bool]] = {}  # By name: the cell, and whether only its tail matched.
        self._folders = {key(part) for name in self._names for part in name.split("/")[:-1]}
        self._index: dict[str, list[str]] = defaultdict(list)
        for name in self._names:
            forms = {name, name.rpartition(".")[0], _BINARISED.sub("", name)}
            for form in {tail for whole in forms for tail in _tails(whole)} - {""}:
                self._index[key(form)].append(name)

    def knows(self, cell: str) -> bool:
        return bool(self._matches(_with_slashes(cell)))

    def find(self, cell: str) -> str:
        """The picture's path. Raises LookupError with the cause."""
        cell = _with_slashes(cell)
        names, by_tail = self._matches(cell), False
        if not names and cell and not self._is_limited and os.path.isfile(self.folder / cell):
            return str(self.folder / cell)
        if not names:
            names, by_tail = self._tail_matches(cell), True
        if not names:
            raise LookupError(f"no file '{cell}' in {self.folder}" if cell else "the file cell is empty")
        if len(names) > 1:
            raise LookupError(f"'{cell}' could be {some(names, 3)}; give the whole name")
        other, other_by_tail = self._found.setdefault(names[0], (cell, by_tail))
        if (by_tail or other_by_tail) and _parent(other) != _parent(cell) and "/" in other and "/" in cell:
            raise LookupError(f"both '{cell}' and '{other}' could be {names[0]}; keep their folders apart")
        return f"{self.folder}/{names[0]}"

    def account_in(self, listing: Listing, reason: str = "not listed in the table") -> None:
        """Passes over the pictures that no cell named."""
        for name in self._names:
            if name not in self._found:
                listing.pass_over(f"{self.folder}/{name}", reason)

    def _matches(self, cell: str) -> list[str]:
        # A path may start with the folder's own name, or with wherever the folder once lay.
        inner = f"/{cell}".rpartition(f"/{self._folder_name}/")[2]
        names = self._index.get(key(cell)) or self._index.get(key(inner), [])
        return [name for name in names if cell in (name, name.rpartition(".")[0])] or names

    def _tail_matches(self, cell: str) -> list[str]:
        """The files that end in the longest tail of the path."""
        # Label Studio serves local files as /data/local-files/?d=PATH, and a signed URL has its key after the ?.
        decoded = _with_slashes(unquote(cell.replace("?d=", "/").partition("?")[0]))
        for path in (cell, decoded):
            for tail in _tails(path):
                if names := self._index.get(key(tail)):
                    # dogs/1.png is missing, and not the same as cats/1.png, where both folders are here.
                    above = path.removesuffix(tail).removesuffix("/").rpartition("/")[2]
                    return [] if key(above) in self._folders else names
        upload = _UPLOAD.search(decoded)
        return self._by_upload_name.get(_upload_name(upload[1]), []) if upload else []

    @cached_property
    def _by_upload_name(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in self._names:
            names[_upload_name(name.rpartition("/")[2])].append(name)
        return names


def _upload_name(name: str) -> str:
    """Label Studio stores `part (1).png` as `part_1.png`."""
    return re.sub(r"[^-\w.]", "", key(name.replace(" ", "_")))


def _tails(path: str) -> list[str]:
    """`a/b/c`, `b/c` and `c`."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _parent(path: str) -> str:
    return key(path.rpartition("/")[0])


def _with_slashes(cell: str) -> str:
    return cell.replace("\\", "/").removeprefix("./")
