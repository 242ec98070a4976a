"""Pictures that have no labels and no model yet: how alike they look."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from slimheads.core.inputs.folders import is_image_name
from slimheads.core.settings import Architecture
from slimheads.core.task import Head, Task
from slimheads.core.watcher import Watcher
from slimheads.data.sketches import sketches
from slimheads.evaluation.review import Item, Review
from slimheads.kinds.pictures.inputs import ImageSpec
from slimheads.support.errors import UserError
from slimheads.support.parallel import chunked

# In its order, photos of one class form runs that are twice as long as in that of efficientnet.
_NETWORK, _SPEC = "dinov2", ImageSpec(168, 168, 3)


def review_of(inputs: list[str], folder: Path, options: Any) -> Review | None:
    """None if the inputs are not pictures."""
    if not any(os.path.isdir(name) or is_image_name(name) for name in inputs):
        return None
    review = Review(folder, _SPEC.with_bit_depth(options.bit_depth).shown, features=_features)
    for name, source in _SPEC.enumerate(inputs):
        if isinstance(source, UserError):
            raise UserError(f"{name}: {source}.")
        review.add(Item(name))
    return review


def _features(pictures: list[np.ndarray], watcher: Watcher) -> np.ndarray:
    from slimheads.modeling.network import network_named
    from slimheads.modeling.runs import Run
    from slimheads.training.features import Extractor

    network, task = network_named(_NETWORK), Task(_SPEC, (Head("label", ("", " ")),), exclusive=True)
    assert network.pretrained
    try:
        values = {f"{_NETWORK}/{name}": value for name, value in network.pretrained.load(None, watcher).items()}
    except UserError as error:
        watcher.note(f"The pictures are ordered by their rough shapes alone. {error}")
        return sketches(pictures)
    extract, rows = Extractor(Run(Path(), task, Architecture(_NETWORK), network.recipe, Path(), "", []), values), []
    with watcher.progress("Comparing the pictures", len(pictures)) as advance:
        for some in chunked(pictures, 64):
            rows += list(extract(np.stack([_SPEC.fit(pixels) for pixels in some])).mean(axis=(1, 2), dtype=np.float32))
            advance(len(rows))
    return np.array(rows)
