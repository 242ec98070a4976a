"""Finding the pictures in a folder, past the litter of operating systems and slimheads' own output."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from PIL import Image

from slimheads.core.inputs.image_files import FORMATS
from slimheads.core.inputs.spec import BadInput
from slimheads.support import ledger

_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".avif", ".jp2")
_PNM_SUFFIXES = (".pgm", ".ppm", ".pbm", ".pnm")
# Pictures that cannot be decoded. They are listed so that they are reported as unusable.
_UNSUPPORTED = (".heic", ".heif", ".jxl")
# Cameras' raw files pass for TIFFs, of which only a small preview could be read.
_NEVER_OPENED = (".dng", ".nef", ".cr2", ".arw", ".txt", ".xml", ".json", ".csv")
_LITTER = {"thumbs.db", "desktop.ini", ".ds_store", "__macosx", "@eadir", ".git"}
_OWN_FILE = re.compile(r"alphabet\.json|\.generated|.*\.(task\.json|overlay\.png)|\..*\.(partial|lock|draft)")
# Names that start with a dot without being meant to hide, such as `.22 cal` and `.NET`.
_NOT_HIDDEN = re.compile(r"\.(\d|[A-Z]+\b)")

PassOver = Callable[[str, str], None]  # Takes a path and the reason why it is not used.


def is_image_name(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES + _PNM_SUFFIXES + _UNSUPPORTED)


def natural_order(name: str) -> tuple[str, str]:
    """A sort key under which `2` comes before `10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name), name


def entries(folder: Path, pass_over: PassOver | None = None) -> list[Path]:
    """What the user put directly in `folder`."""
    names = sorted(os.listdir(folder), key=natural_order)
    return [folder / name for name in names if _is_data(os.fspath(folder), name, pass_over)]


def is_own_record(file: Path) -> bool:
    """Such as `x.record` or `x.test.record`, beside `x.task.json`."""
    stems = file.stem, file.stem.rpartition(".")[0]
    return file.suffix == ".record" and any(file.with_name(f"{stem}.task.json").is_file() for stem in stems)


def image_names(folder: str | os.PathLike[str], pass_over: PassOver | None = None) -> Iterator[str]:
    """Every picture at or below `folder`, as a relative path with forward slashes, in a fixed order.

    A file with an unusual ending is recognised by its content. `pass_over` hears of everything else but litter.
    """
    return _walk(os.fspath(folder), "", pass_over, ancestors=())


def files_at(path: str) -> Iterator[tuple[str, str | BadInput]]:
    """A file, or a folder's pictures: each one's name, and its path. An empty folder gives an error in their place."""
    if not os.path.isdir(path):
        yield path, path
        return
    file = None
    for name in image_names(path):
        file = os.path.join(path, name)
        yield file, file
    if file is None:
        yield path, BadInput("the folder holds no images")


def named_pictures(folder: str) -> Iterator[str]:
    """The paths of a changing folder's pictures. It opens no file, and passes over what it cannot list."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if _is_data(parent, name, None))
        yield from (
            os.path.join(parent, name) for name in names if is_image_name(name) and _is_data(parent, name, None)
        )


def _walk(folder: str, prefix: str, pass_over: PassOver | None, ancestors: tuple[str, ...]) -> Iterator[str]:
    real_path = os.path.realpath(folder)
    if real_path in ancestors:  # A link that leads back up.
        return
    with os.scandir(folder) as listing:
        is_folder = {entry.name: entry.is_dir() for entry in listing}
    if ancestors and _is_own_output(is_folder):
        if pass_over:
            pass_over(folder, "written by slimheads")
        return
    for name in sorted(is_folder):
        if not _is_data(folder, name, pass_over):
            continue
        if is_folder[name]:
            yield from _walk(os.path.join(folder, name), f"{prefix}{name}/", pass_over, (*ancestors, real_path))
        elif is_image_name(name) or _has_image_content(os.path.join(folder, name)):
            yield prefix + name
        elif pass_over:
            pass_over(os.path.join(folder, name), "not a picture")


def _is_data(folder: str, name: str, pass_over: PassOver | None) -> bool:
    if name.lower() in _LITTER or name.startswith(("._", "~$", ledger.PREFIX)) or _OWN_FILE.fullmatch(name):
        return False
    if name.endswith(".record") and is_own_record(Path(folder, name)):
        return False
    is_hidden = name.startswith(".") and not _NOT_HIDDEN.match(name)
    if is_hidden and pass_over:
        pass_over(os.path.join(folder, name), "hidden")
    return not is_hidden


def _is_own_output(names: Collection[str]) -> bool:
    """Whether a folder with these entries is a run or an export."""
    return ("run.json" in names and "checkpoint" in names) or (
        "model.json" in names and "sample_expected.json" in names
    )


def _has_image_content(path: str) -> bool:
    if path.lower().endswith(_NEVER_OPENED) or not os.path.isfile(path):
        return False
    try:
        with Image.open(path, formats=FORMATS):
            return True
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        return False
