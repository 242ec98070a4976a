"""Checkpoint files, by way of TensorFlow's file system in memory, so that only Python touches the disk.

TensorFlow takes a path with brackets for a pattern, and its directory calls fail on Windows outside ASCII.
"""

import glob
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from slimheads.support import files
from slimheads.support.tf import tf


@contextmanager
def memory_folder() -> Iterator[str]:
    """A folder that only TensorFlow can see, removed after the block."""
    folder = f"ram://{uuid.uuid4().hex}"
    tf.io.gfile.makedirs(folder)
    try:
        yield folder
    finally:
        tf.io.gfile.rmtree(folder)


def put(path: str, content: bytes) -> None:
    """Writes a file within a `memory_folder`."""
    with tf.io.gfile.GFile(path, "wb") as file:
        file.write(content)


def save(session: Any, saver: Any, prefix: Path) -> None:
    """Writes `PREFIX.data-00000-of-00001`, and then `PREFIX.index`, which marks the checkpoint as whole."""
    with memory_folder() as folder:
        saver.save(session, f"{folder}/{prefix.name}", write_meta_graph=False, write_state=False)
        for name in sorted(tf.io.gfile.listdir(folder)):
            with tf.io.gfile.GFile(f"{folder}/{name}", "rb") as file:
                files.write_whole(prefix.with_name(name), file.read())


@contextmanager
def readable(prefix: Path) -> Iterator[str]:
    """Yields a prefix under which TensorFlow can read the checkpoint."""
    with memory_folder() as folder:
        for path in prefix.parent.glob(f"{glob.escape(prefix.name)}.*"):
            put(f"{folder}/model{path.name.removeprefix(prefix.name)}", path.read_bytes())
        yield f"{folder}/model"


def values(prefix: Path) -> dict[str, np.ndarray]:
    """A checkpoint's variables by name."""
    with readable(prefix) as copy:
        reader = tf.train.NewCheckpointReader(copy)
        return {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}
