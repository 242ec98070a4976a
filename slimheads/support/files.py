"""Writing files so that a failure leaves nothing half-written."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from slimheads.support.errors import UserError
from slimheads.support.signals import uninterrupted

_RETRY_SECONDS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names `path` in an error such as a full disk, which comes without a file name."""
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


def move(source: Path | str, target: Path | str) -> None:
    """Renames, replacing `target`. It tries for a while, since Windows refuses as long as a scanner reads the file."""
    for pause in _RETRY_SECONDS:
        try:
            os.replace(source, target)
            return
        except PermissionError:
            time.sleep(pause)
    os.replace(source, target)


def write_whole(path: Path, content: str | bytes) -> None:
    """Replaces `path` in one step. Text is written as UTF-8."""
    draft = path.with_name(f".{path.name}.draft")  # Its remains must not block a staging folder of the same name.
    with writing(path):
        try:
            with draft.open("wb") as file:
                # A file name that is not valid Unicode may be quoted in the text.
                file.write(content.encode(errors="replace") if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            move(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def path_from(folder: Path, target: Path) -> str:
    """`target` relative to `folder` where that is possible, which it is not across Windows drives."""
    start, end = folder.resolve(), target.resolve()
    return Path(os.path.relpath(end, start) if start.anchor == end.anchor else end).as_posix()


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
    with lock:
        try:
            yield
        finally:
            # Only while it is held: afterwards the file may be the next holder's. On Windows, filelock removes it.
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


def names_below(folder: Path) -> list[str]:
    """Every file at or below `folder`, as a relative path with forward slashes."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def publish(stage: Path, index: str, outdated: Iterable[str] = ()) -> None:
    """Moves the files of `stage` into its parent and removes the `outdated` ones. A failure undoes all of it.

    `index` is the file that vouches for the others, so it leaves first and arrives last.
    """
    folder, backup = stage.parent, stage / ".replaced"
    arriving = sorted(names_below(stage), key=lambda name: name == index)
    leaving = sorted({*arriving, *outdated}, key=lambda name: name != index)
    moves = [(folder / name, backup / name) for name in leaving if (folder / name).is_file()]
    moves += [(stage / name, folder / name) for name in arriving]
    with uninterrupted():
        for done, (source, target) in enumerate(moves):
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                move(source, target)
            except OSError:
                for origin, moved in reversed(moves[:done]):
                    move(moved, origin)
                raise
