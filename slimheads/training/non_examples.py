"""Made-up inputs that teach the router "none of them", where the task has room for that answer."""

import string
from typing import cast

import numpy as np

from slimheads.core import scoring
from slimheads.core.inputs import TextSpec
from slimheads.core.inputs.tokens import RESERVED
from slimheads.data.records import DataSet, example_bytes
from slimheads.data.synthesis import captchas, junk
from slimheads.data.synthesis.fonts import drawing_fonts
from slimheads.modeling.networks.network import Network

_MOST, _BYTES = 3000, 8 * 2**20
_STRANGERS_A_JUNK = 2
_NONSENSE = 200


def can_draw(data: DataSet, network: Network) -> bool:
    return data.task.exclusive if network.takes_characters else bool(_survey(data)[0])


def draw(data: DataSet, network: Network, seed: int) -> np.ndarray | None:
    """A batch of inputs, or None if no kind is safe to teach."""
    if network.takes_characters:
        return _nonsense(cast(TextSpec, data.task.input), np.random.default_rng(seed))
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


def _nonsense(spec: TextSpec, rng: np.random.Generator) -> np.ndarray:
    """Random strings of the texts' own characters, of letters, and of a script that they lack; and the empty text."""
    unknown = [one for one in "жщэюяθλξψωאבגדה山川田木" if one not in spec.ids]
    own = [*spec.vocabulary[len(RESERVED) :]]
    texts = []
    for number in range(_NONSENSE):
        letters = (own, own, [*string.ascii_lowercase], unknown)[number % 4] or ["?"]
        length = int(rng.uniform(0, 1) ** 2 * min(spec.length, 80)) + 6
        texts.append("".join(rng.choice([*letters, *" " * (len(letters) // 6)], length)) if number % 25 else "")
    return np.stack([spec.prepare(text) for text in texts])


def _survey(data: DataSet) -> tuple[list[str], np.ndarray]:
    """The kinds of picture that no class of the set resembles, and some of its pictures."""
    task = data.task
    if not (task.exclusive and task.objective == "classes" and task.input.kind == "image"):
        return [], np.empty(0)
    inputs, labels = data.head("train", int(np.clip(_BYTES // example_bytes(task), 200, _MOST)))
    return junk.kinds_to_teach(inputs, scoring.truths(task, labels)[:, 0]), inputs
