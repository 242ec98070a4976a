"""The finder's training step, for the base finder and for one that is tuned on a user's frames."""

import numpy as np

from slimheads.core.settings import Recipe
from slimheads.kinds.lines.geometry import Line, core_map
from slimheads.kinds.lines.networks import finder
from slimheads.modeling.network import Values
from slimheads.modeling.variables import assign, variables_by_name
from slimheads.support.tf import tf
from slimheads.training import schedules
from slimheads.training.optimizers import Optimizers

Tile = tuple[np.ndarray, list[Line]]  # Grey pixels, and the lines in them.


def batch_of(tiles: list[Tile]) -> tuple[np.ndarray, np.ndarray]:
    """Frames and their maps of cores."""
    cores = [core_map(lines, *pixels.shape) for pixels, lines in tiles]
    return np.stack([pixels for pixels, _ in tiles])[..., None], np.stack(cores)[..., None]


class FinderGraph:
    """Starts from `values`, or at random if there are none."""

    def __init__(self, recipe: Recipe, values: Values) -> None:
        self._recipe = recipe
        with tf.Graph().as_default():
            tf.set_random_seed(recipe.seed)
            self._frames = tf.placeholder(tf.uint8, [None, None, None, 1])
            self._cores = tf.placeholder(tf.float32, [None, None, None, 1])
            self._rate = tf.placeholder(tf.float32, [])
            self._loss = finder.loss(finder.logits(self._frames), self._cores)
            self._variables = variables_by_name()
            self._update = Optimizers({}, recipe, self._rate, recipe.weight_decay).minimise(self._loss)
            self._session = tf.Session()
            self._session.run(tf.global_variables_initializer())
        assign(self._session, {name: self._variables[name] for name in values}, values)

    def step(self, batch: tuple[np.ndarray, np.ndarray], number: int) -> float:
        """The update that follows `number` finished ones. Returns the loss."""
        rate = schedules.learning_rate(self._recipe, number, self._recipe.num_steps, 1)
        feed = {self._frames: batch[0], self._cores: batch[1], self._rate: rate}
        return float(self._session.run([self._loss, self._update], feed)[0])

    def values(self) -> Values:
        return self._session.run(self._variables)

    def close(self) -> None:
        self._session.close()
