"""Finding the picture that a table's cell names."""

from collections import defaultdict
from pathlib import Path

from slimheads.core.inputs.folders import image_names
from slimheads.data.sources.rows import key
from slimheads.support.errors import some


class ImageFinder:
    """Resolves a file cell, which may lack its folder or extension, or come from Windows.

    With `only`, no other file in `folder` counts.
    """

    def __init__(self, folder: Path, only: list[str] | None = None) -> None:
        self.folder = folder
        self._is_limited = only is not None
        self._folder_name = folder.resolve().name
        self._names = only or list(image_names(folder))
        self._found: set[str] = set()
        self._index: dict[str, list[str]] = defaultdict(list)
        for name in self._names:
            base = name.rpartition("/")[2]
            for form in {name, name.rpartition(".")[0], base, base.rpartition(".")[0]} - {""}:
                self._index[key(form)].append(name)

    def knows(self, cell: str) -> bool:
        return bool(self._matches(_with_slashes(cell)))

    def find(self, cell: str) -> str:
        """The picture's path. Raises LookupError with the cause."""
        cell = _with_slashes(cell)
        names = self._matches(cell)
        if len(names) > 1:
            raise LookupError(f"'{cell}' could be {some(names, 3)}; give the whole name")
        if names:
            self._found.add(names[0])
            return f"{self.folder}/{names[0]}"
        if cell and not self._is_limited and (self.folder / cell).is_file():
            return str(self.folder / cell)
        raise LookupError(f"no file '{cell}' in {self.folder}" if cell else "the file cell is empty")

    def never_found(self) -> list[str]:
        return [f"{self.folder}/{name}" for name in self._names if name not in self._found]

    def _matches(self, cell: str) -> list[str]:
        # A path may start with the folder's own name, or with wherever the folder once lay.
        inner = f"/{cell}".rpartition(f"/{self._folder_name}/")[2]
        names = self._index.get(key(cell)) or self._index.get(key(inner), [])
        return [name for name in names if cell in (name, name.rpartition(".")[0])] or names


def _with_slashes(cell: str) -> str:
    return cell.replace("\\", "/").removeprefix("./")
