"""A folder of generated images: the alphabet beside them, and a ledger of the files that are ours to replace."""

import json
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from slimheads.core.inputs.folders import image_names
from slimheads.core.registry import gathered
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data.options import GenerateOptions
from slimheads.support import files, parallel, signals
from slimheads.support.errors import UserError, some
from slimheads.support.stored import StoredFormat

DESCRIPTION = "alphabet.json"
_LEDGER = ".generated"
_FORMAT = StoredFormat("slimheads images", 1)


def line_name(stem: str, text: str) -> str:
    """`image7_03%2F2028.png`: a line's file carries its text, in characters that every file system takes."""
    return f"{stem}_{''.join(quote(one, safe='') if one.isascii() else one for one in text).replace('_', '%5F')}.png"


def text_of(name: str) -> str:
    """The inverse of `line_name`."""
    return unquote(Path(name).stem.rpartition("_")[2])


def character_of(folder: str) -> str:
    """A class folder may spell a character that file systems cannot: `U+002F` -> `/`."""
    return chr(int(folder[2:], 16)) if re.fullmatch(r"U\+[0-9A-F]{4,5}", folder) else folder


def generate(folder: Path, options: GenerateOptions, watcher: Watcher = SILENT) -> None:
    """Fills `folder` with labelled pictures, in place of those that an earlier call generated there."""
    styles = {name: style for own in gathered("generating", "STYLES") for name, style in own.items()}
    styles[options.style](folder, options, watcher)


def read_description(folder: Path) -> dict[str, Any] | None:
    """The alphabet and style of a generated folder; None for any other folder."""
    path = folder / DESCRIPTION
    if not path.exists():
        return None
    is_complete, origin = _FORMAT.read(path, itemgetter("complete", "origin"))
    if not is_complete:
        raise UserError(f"{folder} was left unfinished by generate_train_data. Run that command again.")
    return origin


def save(folder: Path, name: str, content: bytes) -> str:
    """Writes an image into a staging folder, from any process. Returns its line of the ledger."""
    if "/" in name:
        (folder / name).parent.mkdir(exist_ok=True)
    with open(f"{folder}/{name}", "wb") as file:
        file.write(content)
    return _ledger_line(name, content)


def fill(
    folder: Path,
    origin: dict[str, Any],
    count: int,
    make: Callable[[int], tuple[str, bytes]],
    watcher: Watcher,
    workers: int | None = None,
) -> None:
    """Replaces an earlier run's images with `count` new ones. `make` takes a number, and gives a name and a file."""
    with replacing(folder, origin) as (stage, ledger), watcher.progress("Generating", count) as advance:
        for line in parallel.map_in_chunks(lambda number: save(stage, *make(number)), range(count), 250, workers):
            ledger.append(line)
            advance(len(ledger))


@contextmanager
def replacing(folder: Path, origin: dict[str, Any]) -> Iterator[tuple[Path, list[str]]]:
    """Yields a staging folder and a list for `save`'s lines; then swaps the new images for an earlier run's."""
    earlier = _earlier_images(folder)
    lines: list[str] = []
    with files.staging(folder, "images") as stage:
        yield stage, lines
        with signals.uninterrupted():
            _FORMAT.write(folder / DESCRIPTION, {"origin": origin, "complete": False})
            for name in earlier:
                (folder / name).unlink()
            for parent in {name.rpartition("/")[0] for name in earlier} - {""}:
                if not any((folder / parent).iterdir()):
                    (folder / parent).rmdir()
            files.write_whole(folder / _LEDGER, "\n".join(lines))
            for name in image_names(stage):
                if "/" in name:
                    (folder / name).parent.mkdir(exist_ok=True)
                files.move(f"{stage}/{name}", f"{folder}/{name}")
            _FORMAT.write(folder / DESCRIPTION, {"origin": origin, "complete": True})


def _ledger_line(name: str, content: bytes) -> str:
    return f"{zlib.crc32(content):08x} {json.dumps(name)}"


def _earlier_images(folder: Path) -> list[str]:
    if not folder.exists():
        return []
    ledger = folder / _LEDGER
    ours = set(ledger.read_text("utf-8").split("\n")) if ledger.exists() else set()
    names = list(image_names(folder))
    foreign = [name for name in names if not ours or _ledger_line(name, (folder / name).read_bytes()) not in ours]
    if foreign:
        raise UserError(
            f"{folder} holds images that this command did not write ({some(foreign, 3)}). "
            "Move them away, or choose another `output_dir`."
        )
    if (folder / DESCRIPTION).exists():
        _FORMAT.read(folder / DESCRIPTION, dict)  # Refuses another program's file of that name.
    return names
