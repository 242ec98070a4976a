"""Pictures that come one after another: the frames of a video, and the files that appear in folders."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from slimheads.core.inputs import images
from slimheads.core.inputs.folders import files_at, named_pictures
from slimheads.core.inputs.spec import BadInput
from slimheads.support.errors import UserError

Picture = tuple[str, np.ndarray | BadInput]  # Its name, and its pixels or why it has none.
_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg")
_COUNTED_SUFFIXES = _VIDEO_SUFFIXES[:4]  # The others only estimate their length.
_POLL_SECONDS = 0.05
_LOOKS_TO_FORGET = 3  # A file that moves during one look may be missed by it.
_ZEROS_SECONDS = 3  # Some writers fill a file with zeros first, and it then decodes as a picture with a black part.
_PATIENCE_SECONDS = 30  # An unreadable file that has not changed for so long is damaged, not unfinished.


def is_video(path: str | Path) -> bool:
    return os.fspath(path).lower().endswith(_VIDEO_SUFFIXES) and not os.path.isdir(path)


def pictures(paths: Iterable[str | Path]) -> Iterator[Picture]:
    """Those of files, folders and videos."""
    for path in map(str, paths):
        if is_video(path):
            yield from _frames(path)
        else:
            yield from ((name, _loaded(file)) for name, file in files_at(path))


def watched(folders: Iterable[str | Path]) -> Iterator[Picture]:
    """Without end: each picture that is in the folders or comes into them, once it is whole."""
    paths = list(map(str, folders))
    if others := [path for path in paths if not os.path.isdir(path)]:
        raise UserError(f"{others[0]} is not a folder. With `watch`, give folders.")
    return iter(_Watch(paths))


def _loaded(file: str | BadInput) -> np.ndarray | BadInput:
    try:
        return file if isinstance(file, BadInput) else images.load(file)
    except BadInput as error:
        return error


def _frames(path: str) -> Iterator[Picture]:
    """Each is named like `line.mp4#0`."""
    if not os.path.isfile(path):  # OpenCV would take it for an address.
        yield path, BadInput("No such file or directory")
        return
    video, count = cv2.VideoCapture(os.path.abspath(path), cv2.CAP_FFMPEG), 0
    try:
        while (frame := video.read()[1]) is not None:
            yield f"{path}#{count}", cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
            count += 1
        expected = video.get(cv2.CAP_PROP_FRAME_COUNT) * (1 if path.lower().endswith(_COUNTED_SUFFIXES) else 0.95)
        if not count or count + 1 < expected:
            yield path, BadInput(f"the video is damaged or cut off after {count:,} frames")
    finally:
        video.release()


@dataclass
class _File:
    state: tuple[int, int]  # Its size, and the time of its last change.
    folder: str  # The watched one that holds it.
    look: int  # The latest that found it.
    since: float  # When that state was first seen.
    answered: bytes = b""  # A hash of its path and pixels. Copying ends by setting the time, which is no new picture.
    is_done: bool = False
    missed: int = 0  # Looks in a row that did not find it.


class _Watch:
    """It polls, since change notifications are lost under load and on network drives."""

    def __init__(self, folders: list[str]) -> None:
        self._folders, self._look = folders, 0
        self._files: dict[object, _File] = {}

    def __iter__(self) -> Iterator[Picture]:
        while True:
            started, present = time.monotonic(), list(filter(os.path.isdir, self._folders))
            self._look += 1
            self._files = {key: file for key, file in self._files.items() if file.missed < _LOOKS_TO_FORGET}
            for file in self._files.values():
                if file.folder in present:  # A network drive that is away for a moment has not lost its files.
                    file.missed += 1
            settled = [one for folder in present for one in self._settled(folder)]
            pause = max(_POLL_SECONDS, time.monotonic() - started)
            for path, file in sorted(settled, key=lambda one: (one[1].state[1], one[0])):
                yield from _taken(path, file)
            time.sleep(pause)

    def _settled(self, folder: str) -> Iterator[tuple[str, _File]]:
        """The files that are as they were at the last look, and have no answer yet."""
        for path in named_pictures(folder):
            with suppress(OSError):
                status = os.stat(path)
                # By identity where the system gives one, so that a file that is renamed is not new.
                key = (status.st_dev, status.st_ino) if status.st_ino else path
                state, known = (status.st_size, status.st_mtime_ns), self._files.get(key)
                if not known or known.state != state:
                    self._files[key] = _File(
                        state, folder, self._look, time.monotonic(), known.answered if known else b""
                    )
                elif known.look < self._look:
                    known.missed, known.folder, known.look = 0, folder, self._look
                    if not known.is_done:
                        yield path, known


def _taken(path: str, file: _File) -> Iterator[Picture]:
    """Nothing while the file may be unfinished."""
    quiet = time.monotonic() - file.since
    with suppress(OSError), open(path, "rb") as content:
        content.seek(max(file.state[0] - 64, 0))
        if quiet < _ZEROS_SECONDS and not any(content.read(64)):
            return
    pixels = _loaded(path)
    if isinstance(pixels, BadInput):
        if quiet > _PATIENCE_SECONDS:
            file.is_done = True
            yield path, pixels
        return
    earlier, file.answered = file.answered, hashlib.sha1(os.fsencode(path) + pixels.tobytes()).digest()
    file.is_done = True
    if file.answered != earlier:
        yield path, pixels
