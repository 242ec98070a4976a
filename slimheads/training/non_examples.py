"""Made-up inputs that teach the router "none of them", where the task has room for that answer."""

import math
import string
from typing import cast

import numpy as np

from slimheads.core import scoring
from slimheads.core.inputs import TextSpec
from slimheads.core.inputs.tokens import RESERVED
from slimheads.core.settings import Recipe
from slimheads.core.task import Task
from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet, example_bytes
from slimheads.data.synthesis import captchas, junk
from slimheads.data.synthesis.fonts import drawing_fonts
from slimheads.modeling.networks.network import Network

_FEWEST, _MOST, _BYTES = 48, 3000, 8 * 2**20
_STRANGERS_A_JUNK = 2
_NONSENSE = 200
_SHARE, _SHARE_WITH_STRANGERS = 0.04, 0.1  # Of a batch.


def count_in_batch(task: Task, batch_size: int) -> int:
    return math.ceil((_SHARE_WITH_STRANGERS if _has_strangers(task) else _SHARE) * batch_size)


def can_draw(data: DataSet, network: Network) -> bool:
    return data.task.exclusive if network.takes_characters else bool(_survey(data)[0])


def draw(data: DataSet, network: Network, recipe: Recipe, watcher: Watcher) -> np.ndarray | None:
    """A batch of inputs, or None if no kind is safe to teach."""
    task, rng = data.task, np.random.default_rng(recipe.seed)
    if network.takes_characters:
        return _nonsense(cast(TextSpec, task.input), rng)
    kinds, inputs = _survey(data)
    if not kinds:
        return None
    count = min(2 * len(inputs), int(np.clip(_BYTES // example_bytes(task), _FEWEST, _MOST)))
    strangers_a_junk = _STRANGERS_A_JUNK * _has_strangers(task)
    if not network.frozen:  # A short run would never see the rest. Features are cached whatever the budget.
        shown = recipe.most_steps * count_in_batch(task, recipe.batch_size)
        count = min(count, max(shown // (1 + strangers_a_junk), _FEWEST))
    with watcher.progress("Drawing non-examples", count * (1 + strangers_a_junk)) as advance:
        drawn = list(junk.draw_junk(kinds, inputs, count, rng))
        advance(count)
        if strangers_a_junk:
            fonts = tuple(filter(None, drawing_fonts(task.origin.get("fonts", ()))))
            for picture in captchas.strangers(strangers_a_junk * count, recipe.seed, task.origin["alphabet"], fonts):
                drawn.append(task.input.prepare(picture))
                advance(len(drawn))
    return np.stack(drawn)


def _has_strangers(task: Task) -> bool:
    return task.origin.get("style") == "captcha"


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
