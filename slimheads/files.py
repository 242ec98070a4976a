"""Writing files so that a failure leaves nothing half-written, and reading the versioned ones back."""

import json
import math
import os
import shutil
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from slimheads.errors import UserError

_ECHO_SECONDS = 3  # A terminal and a parent process may each pass on the same signal.


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names `path` in an error such as a full disk, which comes without a file name."""
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_whole(path: Path, content: str) -> None:
    """Replaces `path` in one step."""
    partial = path.with_name(f".{path.name}.draft")  # Its remains must not block a staging folder of the same name.
    with writing(path):
        try:
            with partial.open("w", encoding="utf-8", newline="\n") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    write_whole(path, json.dumps(value, ensure_ascii=False, indent=1) + "\n")


def parse_versioned(content: str | bytes, source: Path, kind: str, version: int) -> dict[str, Any]:
    """Parses a stored description, whose `format` must be `kind` and no newer than `version`."""
    try:
        value = json.loads(content)
    except ValueError as error:
        raise UserError(f"{source} is damaged ({error}). Run the step that wrote it again.") from error
    if not isinstance(value, dict) or value.get("format") != kind:
        raise UserError(f"{source} is not a {kind} file. Check the path.")
    if value["format_version"] > version:
        raise UserError(f"{source} comes from a newer slimheads (format {value['format_version']}). Upgrade slimheads.")
    return value


@contextmanager
def locked(path: Path, busy: str) -> Iterator[None]:
    """Keeps other processes out, or refuses with the message `busy`. The lock ends with its process."""
    import filelock

    with writing(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(path).acquire(blocking=False)
        except filelock.Timeout:
            raise UserError(busy) from None
    try:
        with lock:
            yield
    finally:
        with suppress(OSError):
            path.unlink()


@contextmanager
def staging(folder: Path, name: str) -> Iterator[Path]:
    """A hidden scratch folder inside `folder`. Its name is fixed, so the next run clears what `kill -9` left."""
    stage, is_new = folder / f".{name}.partial", not folder.exists()
    busy = f"Another command is writing the same files in {folder}. Wait for it, or choose another output path."
    try:
        with locked(folder / f".{name}.lock", busy), writing(folder):
            shutil.rmtree(stage, ignore_errors=True)
            try:
                stage.mkdir()
                yield stage
            finally:
                shutil.rmtree(stage, ignore_errors=True)
    finally:
        if is_new and folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()


@contextmanager
def stop_requests(can_insist: bool = False) -> Iterator[list[int]]:
    """Collects Ctrl+C and SIGTERM in a list instead of acting on them. With `can_insist`, a later one interrupts."""
    received: list[int] = []
    first = math.inf

    def collect(number: int, _: object) -> None:
        nonlocal first
        received.append(number)
        first = min(first, time.monotonic())
        if can_insist and time.monotonic() - first > _ECHO_SECONDS:
            raise KeyboardInterrupt

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, collect) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def publish(stage: Path, index: str, outdated: Iterable[str] = ()) -> None:
    """Moves all of `stage` into its parent, in place of the `outdated` entries; on failure, puts those back.

    `index` is the file that vouches for the others, so it leaves first and arrives last.
    """
    folder, attic = stage.parent, stage / ".replaced"
    arriving = sorted((entry.name for entry in stage.iterdir()), key=lambda name: name == index)
    leaving = sorted({*arriving, *outdated}, key=lambda name: name != index)
    moves = [(folder / name, attic / name) for name in leaving if (folder / name).exists()]
    moves += [(stage / name, folder / name) for name in arriving]
    attic.mkdir()
    with stop_requests():
        for done, (source, target) in enumerate(moves):
            try:
                source.replace(target)
            except OSError:
                for origin, moved in reversed(moves[:done]):
                    moved.replace(origin)
                raise
