"""Finding the pictures in a folder, past the litter that operating systems leave."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".pgm", ".ppm", ".pbm")
# Pictures that cannot be decoded. They are listed so that they are reported rather than lost.
_UNSUPPORTED = (".heic", ".heif", ".avif", ".jp2", ".jxl")
_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir"}


def is_litter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _LITTER


def is_image_name(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES + _UNSUPPORTED)


def natural_order(name: str) -> tuple[str, str]:
    """A sort key under which `2` comes before `10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name), name


def entries(folder: Path) -> list[Path]:
    return [folder / name for name in sorted(os.listdir(folder), key=natural_order) if not is_litter(name)]


def image_names(folder: str | Path, prefix: str = "") -> Iterator[str]:
    """Every picture at or below `folder`, as a relative path with forward slashes, in a fixed order."""
    with os.scandir(folder) as listing:
        found = {entry.name: entry.is_dir() for entry in listing if not is_litter(entry.name)}
    for name in sorted(found):
        if found[name]:
            yield from image_names(os.path.join(folder, name), f"{prefix}{name}/")
        elif is_image_name(name):
            yield prefix + name
