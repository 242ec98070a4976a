"""MNIST's file format: pairs of image and label arrays, gzipped or not."""

import gzip
import math
import os
import re
import struct
import zlib
from pathlib import Path

import numpy as np

from slimheads.core.inputs.folders import entries
from slimheads.data.sources.examples import Example, Listing
from slimheads.support.errors import UserError

_IMAGES = re.compile(r"(.*)images[-._]idx3[-._]ubyte(\.gz)?")


def image_files(folder: Path) -> dict[str, Path]:
    """By name prefix, so that a file unpacked beside its archive counts once."""
    matches = (_IMAGES.fullmatch(name) for name in sorted(os.listdir(folder)) if not name.startswith("."))
    return {match[1]: folder / match[0] for match in matches if match and (folder / match[0]).is_file()}


def read_idx(folder: Path) -> Listing:
    examples = []
    for prefix, path in image_files(folder).items():
        label_files = [file for file in entries(folder) if file.name.startswith(f"{prefix}labels") and file.is_file()]
        if not label_files:
            raise UserError(f"{path} has no {prefix}labels-idx1-ubyte beside it. Add that file.")
        images, labels = _read_array(path, 3), _read_array(label_files[0], 1)
        if len(images) != len(labels):
            raise UserError(f"{path} has {len(images):,} images, but {label_files[0]} has {len(labels):,} labels.")
        split = "test" if re.search("t10k|test", prefix) else "validation" if re.search("val|dev", prefix) else "train"
        examples += [
            Example(f"{path.name}#{number}", image, (str(label),), split)
            for number, (image, label) in enumerate(zip(images, labels, strict=True))
        ]
    return Listing(examples)


def _read_array(path: Path, rank: int) -> np.ndarray:
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        magic, *shape = struct.unpack_from(f">{rank + 1}I", content)
    except (gzip.BadGzipFile, EOFError, zlib.error, struct.error) as error:
        raise UserError(f"{path} is cut off or damaged ({error}). Fetch it again.") from None
    start = 4 * (rank + 1)
    if magic != 0x800 + rank or len(content) != start + math.prod(shape):
        raise UserError(f"{path} is cut off, or is not an IDX file of bytes. Fetch it again.")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)
