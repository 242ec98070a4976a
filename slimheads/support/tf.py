"""TensorFlow's graph-mode API, imported without its screen of notices."""

import os
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from slimheads.support import speed
from slimheads.support.errors import UserError


@contextmanager
def muted() -> Iterator[None]:
    """Holds back what native code writes to standard error, and shows it only if the block fails."""
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile() as held:
        os.dup2(held.fileno(), 2)
        try:
            yield
        except Exception:
            held.seek(0)
            os.write(original, held.read())
            raise
        finally:
            sys.stderr.flush()
            os.dup2(original, 2)
            os.close(original)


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
