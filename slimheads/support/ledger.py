"""Which files in an output folder slimheads wrote. Only those may be replaced, and only while they are unchanged."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from slimheads.support import files
from slimheads.support.errors import UserError
from slimheads.support.stored import StoredFormat

PREFIX = ".slimheads-"
_FORMAT = StoredFormat("slimheads ledger", 1)


@dataclass(frozen=True)
class Ledger:
    """A hidden file in `folder`, with a checksum for each file that one kind of output put there."""

    folder: Path
    kind: str

    @property
    def path(self) -> Path:
        return self.folder / f"{PREFIX}{self.kind}.json"

    def own_files(self) -> set[str]:
        """The listed files that are still as they were written."""
        if not self.path.exists():
            return set()
        listed = _FORMAT.read(self.path, lambda value: msgspec.convert(value["files"], dict[str, str]))
        present = (name for name in listed if (self.folder / name).is_file())
        return {name for name in present if _checksum(self.folder / name) == listed[name]}

    def add_to(self, stage: Path) -> None:
        """Lists the files of a staging folder, to be published with them."""
        checksums = {name: _checksum(stage / name) for name in files.names_below(stage)}
        _FORMAT.write(stage / self.path.name, {"files": checksums})


def refuse_others(folder: Path, names: Iterable[str], own: Iterable[str], option: str) -> None:
    """Raises UserError if writing `names` into `folder` would replace a file that is not among `own`."""
    for name in sorted(set(names) - set(own)):
        if (folder / name).exists():
            raise UserError(
                f"{folder / name} is in the way: slimheads did not write it, or it was changed since. "
                f"Move it, or choose another `{option}`."
            )


def _checksum(path: Path) -> str:
    return files.sha256(path)[:16]
