"""TensorFlow's graph-mode API, imported without its screen of notices."""

import os
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from slimheads.support import speed
from slimheads.support.errors import UserError


class _Muting:
    """Standard error belongs to the whole process, so blocks that overlap share one redirection."""

    def __init__(self) -> None:
        self._lock, self._blocks = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._blocks:
                sys.stderr.flush()
                self._held, self._original, self._has_failed = tempfile.TemporaryFile(), os.dup(2), False  # noqa: SIM115
                os.dup2(self._held.fileno(), 2)
            self._blocks += 1

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with self._lock:
            self._blocks -= 1
            self._has_failed |= isinstance(error, Exception)
            if self._blocks:
                return
            with self._held:
                sys.stderr.flush()
                os.dup2(self._original, 2)
                os.close(self._original)
                if self._has_failed:
                    self._held.seek(0)
                    os.write(2, self._held.read())


_MUTING = _Muting()


def muted() -> _Muting:
    """Holds back what native code writes to standard error, and shows it only if the block fails."""
    return _MUTING


speed.configure_tensorflow()
with muted():
    import tensorflow as tf2
    import tensorflow.compat.v1 as tf
    import tf_slim as slim

# Raised for every slim layer, about a call that slim makes and its users cannot change.
warnings.filterwarnings("ignore", "`layer.apply` is deprecated")

Tensor = Any


@contextmanager
def tf_writing(path: Path) -> Iterator[None]:
    """`files.writing` for TensorFlow's own writers, which raise their own errors."""
    try:
        yield
    except tf.errors.OpError as error:
        cause = error.message.splitlines()[0].rpartition("; ")[2]
        raise UserError(f"Cannot write {path}: {cause}.") from error


__all__ = ["Tensor", "muted", "slim", "tf", "tf2", "tf_writing"]
