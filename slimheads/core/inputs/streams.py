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
from slimheads.core.inputs.folders import image_names
from slimheads.core.inputs.spec import BadInput
from slimheads.support.errors import UserError

Picture = tuple[str, np.ndarray | BadInput]  # Its name, and its pixels or why it has none.
_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg")
_POLL_SECONDS = 0.05
_PATIENCE_SECONDS = 30  # An unreadable file that has not changed for so long is damaged, not unfinished.


def is_video(path: str | Path) -> bool:
    return os.fspath(path).lower().endswith(_VIDEO_SUFFIXES) and not os.path.isdir(path)


def pictures(paths: Iterable[str | Path]) -> Iterator[Picture]:
    """Those of files, folders and videos."""
    for path in map(str, paths):
        if is_video(path):
            yield from _frames(path)
        elif not os.path.isdir(path):
            yield path, _loaded(path)
        elif names := [os.path.join(path, name) for name in image_names(path)]:
            yield from ((name, _loaded(name)) for name in names)
        else:
            yield path, BadInput("the folder holds no images")


def watched(folders: Iterable[str | Path]) -> Iterator[Picture]:
    """Without end: each picture that is in the folders or comes into them, once it is whole."""
    watch = _Watch([os.fspath(folder) for folder in folders])
    if others := [folder for folder in watch.folders if not os.path.isdir(folder)]:
        raise UserError(f"{others[0]} is not a folder. With `watch`, give folders.")
    return iter(watch)


def _loaded(path: str) -> np.ndarray | BadInput:
    try:
        return images.load(path)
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
        # Some formats only estimate their length.
        if not count or count + 1 < 0.95 * video.get(cv2.CAP_PROP_FRAME_COUNT):
            yield path, BadInput(f"the video is damaged or cut off after {count:,} frames")
    finally:
        video.release()


@dataclass
class _File:
    state: tuple[int, int]  # Its size, and the time of its last change.
    since: float  # When that state was first seen.
    is_done: bool = False
    answered: bytes = b""  # A hash of its pixels. Copying ends by setting the time, which is no new picture.


class _Watch:
    """It polls, since change notifications are lost under load and on network drives."""

    def __init__(self, folders: list[str]) -> None:
        self.folders = folders
        self._files: dict[object, _File] = {}

    def __iter__(self) -> Iterator[Picture]:
        while True:
            started, settled = time.monotonic(), []
            with suppress(OSError):  # A folder that is away for a moment has not lost its files.
                settled = self._settled()
            pause = max(_POLL_SECONDS, time.monotonic() - started)
            for path, file in settled:
                yield from self._taken(path, file)
            time.sleep(pause)

    def _settled(self) -> list[tuple[str, _File]]:
        """The files that are as they were at the last look and have no answer yet, oldest first."""
        files, settled = dict[object, _File](), []
        names = ((folder, name) for folder in self.folders for name in image_names(folder, by_content=False))
        for path in (os.path.join(*parts) for parts in names):
            with suppress(FileNotFoundError):
                status = os.stat(path)
                # By identity where the system gives one, so that a file that is renamed is not new.
                key = (status.st_dev, status.st_ino) if status.st_ino else path
                state, known = (status.st_size, status.st_mtime_ns), self._files.get(key)
                if known and known.state == state:
                    settled += [] if known.is_done or key in files else [(path, known)]
                    files[key] = known
                else:
                    files[key] = _File(state, time.monotonic(), answered=known.answered if known else b"")
        self._files = files
        return sorted(settled, key=lambda one: one[1].state[1])

    def _taken(self, path: str, file: _File) -> Iterator[Picture]:
        pixels = _loaded(path)
        if isinstance(pixels, BadInput):
            if time.monotonic() - file.since > _PATIENCE_SECONDS:
                file.is_done = True
                yield path, pixels
            return
        earlier, file.answered = file.answered, hashlib.sha1(path.encode(errors="replace") + pixels.tobytes()).digest()
        file.is_done = True
        if file.answered != earlier:
            yield path, pixels
