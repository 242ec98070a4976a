"""Drawn pictures that teach the router "none of them", where the task has room for that answer."""

import numpy as np

from slimheads.core import scoring
from slimheads.data.records import DataSet, example_bytes
from slimheads.data.synthesis import captchas, junk
from slimheads.data.synthesis.fonts import drawing_fonts

_MOST, _BYTES = 3000, 8 * 2**20
_STRANGERS_A_JUNK = 2


def kinds_for(data: DataSet) -> list[str]:
    """The kinds of non-example that no class of the set resembles."""
    return _survey(data)[0]


def draw(data: DataSet, seed: int) -> np.ndarray | None:
    """uint8 `[N, height, width, channels]`, or None if no kind is safe to teach."""
    kinds, inputs = _survey(data)
    if not kinds:
        return None
    count = min(2 * len(inputs), int(np.clip(_BYTES // example_bytes(data.task), 48, _MOST)))
    drawn, origin = junk.draw_junk(kinds, inputs, count, np.random.default_rng(seed)), data.task.origin
    if origin.get("style") != "captcha":
        return drawn
    fonts = tuple(filter(None, drawing_fonts(origin.get("fonts", ()))))
    strangers = captchas.strangers(_STRANGERS_A_JUNK * count, seed, origin["alphabet"], fonts)
    return np.stack([*drawn, *map(data.task.input.prepare, strangers)])


def _survey(data: DataSet) -> tuple[list[str], np.ndarray]:
    task = data.task
    if not (task.exclusive and task.objective == "classes" and task.input.kind == "image"):
        return [], np.empty(0)
    inputs, labels = data.head("train", int(np.clip(_BYTES // example_bytes(task), 200, _MOST)))
    return junk.kinds_to_teach(inputs, scoring.truths(task, labels)[:, 0]), inputs
