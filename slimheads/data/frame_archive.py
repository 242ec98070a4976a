"""The whole frames of a data set, in a zip file beside the records of their lines."""

import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from slimheads.core.inputs.image_files import decode_png
from slimheads.core.lines import Line
from slimheads.support.errors import UserError
from slimheads.support.stored import StoredFormat

_FORMAT, _INDEX = StoredFormat("slimheads frames", 1), "frames.json"


@dataclass(frozen=True)
class Frame:
    name: str
    text: str  # Its lines are joined by a newline.
    split: str
    digest: int
    group: int
    lines: tuple[Line, ...]  # Empty if its print could not be placed.


def write(path: Path, frames: list[Frame], pngs: Iterable[bytes]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_INDEX), _FORMAT.dumps({"frames": frames}))
        for number, png in enumerate(pngs):
            archive.writestr(zipfile.ZipInfo(f"{number}.png"), png)


def read(path: Path, split: str) -> Iterator[tuple[Frame, np.ndarray]]:
    """Each frame of the split with its grey pixels `[height, width, 1]`, in an order that is already random."""
    try:
        with zipfile.ZipFile(path) as archive:
            frames = _FORMAT.loads(
                archive.read(_INDEX), path, lambda index: msgspec.convert(index["frames"], list[Frame])
            )
            for number, frame in enumerate(frames):
                if frame.split == split:
                    yield frame, decode_png(archive.read(f"{number}.png"))
    except (zipfile.BadZipFile, FileNotFoundError, KeyError):
        raise UserError(f"{path} is missing or damaged. Run generate_tfrecord again.") from None
