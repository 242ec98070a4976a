"""Telling masks from the pictures that they belong to. A name alone cannot: `mask` is also a class of faces."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from slimheads.core.inputs.image_files import FORMATS
from slimheads.support.errors import UserError

_NAMED = re.compile(
    r"(mask(s|en)?|ground.?truths?|(?<![a-z])gts?)(?![a-z])|掩码|掩膜"
    r"|(^|/)(labels?|annotations?|seg|segmentations?)/|[_.-](label|seg)\.\w+$",
    re.IGNORECASE,
)
_SAMPLE = 5
_MOST_LEVELS = 8  # One for each kind of region.
_LEAST_EXTREME_FRACTION = 0.8  # Of the pixels of a mask that was blurred, or saved as JPEG.


def masks_among(folder: Path, names: list[str]) -> set[str]:
    """The pictures that are named as masks and look like masks. Raises UserError for likely ones of another name."""
    batches = defaultdict(list)  # Files that are alike, so that a few speak for all.
    for name in names:
        batches[name.rpartition("/")[0], name.rpartition(".")[2], bool(_NAMED.search(name))].append(name)
    masks: set[str] = set()
    flat, photos = [], []
    for (_, _, is_named), batch in batches.items():
        sample = (_pixels(folder / name) for name in batch[:: -(-len(batch) // _SAMPLE)])
        if is_named and all(_is_flat(pixels) or _is_extreme(pixels) for pixels in sample):
            masks.update(batch)
        elif not is_named and all(map(_is_flat, sample)):
            flat.append(batch)
        else:
            photos += batch
    partners = {PurePosixPath(name).stem: name for name in photos} if flat else {}
    for batch in flat:
        stems = [PurePosixPath(name).stem for name in batch]
        if all(stem in partners for stem in stems) and any(_pixels(folder / name).any() for name in batch[:_SAMPLE]):
            raise UserError(
                f"{folder / batch[0]} looks like a mask of {partners[stems[0]]}. Move masks to a folder called "
                "'masks'; or, if they are a class, give the labels as a table with `labels_path`."
            )
    return set() if all(is_named for _, _, is_named in batches) else masks


def _pixels(path: Path) -> np.ndarray:
    """A grey thumbnail. An unreadable file gives plain grey, and is reported when it is packed."""
    try:
        with Image.open(path, formats=FORMATS) as image:
            image.thumbnail((128, 128), Image.Resampling.NEAREST)
            if image.mode[0] not in "IF":
                return np.asarray(image.convert("L"))
            deep = np.asarray(image).clip(0)  # Pillow's conversion would clip these at 255.
            return (deep / max(deep.max(), 1) * 255).astype(np.uint8)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return np.array([128])


def _is_flat(pixels: np.ndarray) -> bool:
    """A few levels on black."""
    counts = np.bincount(pixels.ravel())
    return bool(counts[0] > 0 and np.count_nonzero(counts) <= _MOST_LEVELS)


def _is_extreme(pixels: np.ndarray) -> bool:
    return bool(np.mean((pixels < 8) | (pixels > 247)) >= _LEAST_EXTREME_FRACTION)
