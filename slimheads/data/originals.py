"""Pictures as they were given, in a zip file beside records that hold only parts of them, or smaller forms."""

import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from slimheads.core.inputs.image_files import decode_png
from slimheads.support.errors import UserError
from slimheads.support.stored import StoredFormat

_FORMAT, _INDEX = StoredFormat("slimheads frames", 1), "frames.json"
Entry = dict[str, Any]  # What is known of a picture: its `split` and `digest`, and whatever its kind adds.


def write(path: Path, entries: Sequence[Any], pngs: Iterable[bytes]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_INDEX), _FORMAT.dumps({"frames": entries}))
        for number, png in enumerate(pngs):
            archive.writestr(zipfile.ZipInfo(f"{number}.png"), png)


def read(path: Path, split: str, with_pixels: bool = True) -> Iterator[tuple[Entry, np.ndarray]]:
    """Each picture of the split, in an order that is already random."""
    try:
        with zipfile.ZipFile(path) as archive:
            for number, entry in enumerate(_FORMAT.loads(archive.read(_INDEX), path, lambda index: index["frames"])):
                if entry["split"] == split:
                    yield entry, decode_png(archive.read(f"{number}.png")) if with_pixels else np.empty(0)
    except (zipfile.BadZipFile, FileNotFoundError, KeyError):
        raise UserError(f"{path} is missing or damaged. Run generate_tfrecord again.") from None
