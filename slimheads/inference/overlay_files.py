"""Saving a picture that shows what a model found."""

from pathlib import Path

import numpy as np

from slimheads.core.inputs.image_files import encode_png
from slimheads.support import files


def save_overlay(folder: Path, number: int, source: str, picture: np.ndarray) -> None:
    """Numbered, since inputs from different folders may share a name. Its ending keeps it from being read as data."""
    path = folder / f"{number:04d}_{Path(source).stem}.overlay.png"
    with files.writing(path):
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_png(picture))
