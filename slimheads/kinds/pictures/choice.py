"""Choosing a network from the data, where the user names none."""

from typing import cast

import cv2
import numpy as np

from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet
from slimheads.kinds.pictures.inputs import ImageSpec
from slimheads.modeling.network import network_named
from slimheads.modeling.objective import objective_type
from slimheads.modeling.pretrained import WEIGHTS_FILE
from slimheads.support.errors import UserError
from slimheads.training.options import TrainOptions

SCRATCH, PRETRAINED = "compact", "efficientnet"
_TINY_SIDE, _SMALL_SIDE = 32, 64
_MANY = 30_000  # So many small pictures teach a network from scratch sooner than their features could be taken.
_TWO_TONE = 0.8  # The fraction of a picture's variance that two grey levels explain. Photos lie near 0.7.


def choose_network(data: DataSet, options: TrainOptions, watcher: Watcher) -> str:
    if objective_type(data.task).background(data.task) is not None:
        watcher.note(f"Chose the network {PRETRAINED}, which is pretrained: it can learn what good parts look like.")
        return PRETRAINED
    reason = None if options.weights else _reason_for_scratch(data, cast(ImageSpec, data.task.input))
    source = network_named(PRETRAINED).pretrained
    if reason is None and source and not options.weights:
        try:
            source.download(WEIGHTS_FILE, watcher)
        except UserError as error:
            watcher.note(f"These look like photos, for which {PRETRAINED} is far better. {error}")
            reason = "its weights are out of reach"
    if reason:
        watcher.note(f"Chose the network {SCRATCH}, trained from scratch: {reason}.")
        return SCRATCH
    watcher.note(f"Chose the network {PRETRAINED}, which is pretrained: these look like photos.")
    return PRETRAINED


def _reason_for_scratch(data: DataSet, spec: ImageSpec) -> str | None:
    side = min(spec.height, spec.width)
    if data.task.origin.get("alphabet"):
        return "the pictures are characters"
    if side < _TINY_SIDE:
        return "the pictures are tiny"
    if side <= _SMALL_SIDE and data.count("train") >= _MANY:
        return "there are many small pictures"
    has_character_names = all(len(name) == 1 for name in data.task.classes)
    # With a few classes called 0 and 1, or A and B, a large picture could be anything.
    may_be_print = side <= 2 * _SMALL_SIDE or len(data.task.classes) >= 10
    if (has_character_names and may_be_print) or (spec.channels == 1 and side <= _SMALL_SIDE):
        pictures, _ = data.head("train", 100)
        if np.median([_two_tone_fraction(picture) for picture in pictures]) >= _TWO_TONE:
            return "the pictures look like print"
    return None


def _two_tone_fraction(picture: np.ndarray) -> float:
    """Otsu's measure."""
    grey = picture.mean(axis=2).astype(np.uint8)
    is_light = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1] > 0
    if is_light.all() or not is_light.any():
        return 1.0
    return is_light.var() * (grey[is_light].mean() - grey[~is_light].mean()) ** 2 / grey.var()
