"""Training the finder: its step, and tuning the base finder on the lines that packing placed in a user's frames."""

import itertools
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from random import Random

import cv2
import numpy as np

from slimheads.core.settings import Recipe
from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet
from slimheads.kinds.lines import augment, base_reader, finder_files
from slimheads.kinds.lines.generating.frames import draw_frame
from slimheads.kinds.lines.generating.pens import Script
from slimheads.kinds.lines.geometry import Line, core_map
from slimheads.kinds.lines.networks import finder
from slimheads.kinds.lines.reading.finder import pyramid
from slimheads.kinds.pictures.generating.fonts import drawing_fonts
from slimheads.modeling.network import Values
from slimheads.modeling.runs import Run
from slimheads.modeling.variables import assign, variables_by_name
from slimheads.support import files, parallel, stored
from slimheads.support.tf import tf
from slimheads.training import schedules
from slimheads.training.optimizers import Optimizers

_ROWS, _COLUMNS = 96, 176
_REAL, _GENERATED = 10, 6  # Tiles in a batch. Generated ones keep the angles and sizes that the frames lack.
_RECIPE = Recipe(optimizer="muon", learning_rate=6e-4, batch_size=_REAL + _GENERATED)
_MOST_BYTES = 2**30
_SCRIPT = Script(base_reader.ALPHABET, drawing_fonts(()))

_Placed = tuple[list[np.ndarray], tuple[Line, ...]]  # A frame's pyramid, and its lines.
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


def tune_finder(run: Run, data: DataSet, parent: Run | None, watcher: Watcher) -> None:
    frames = list(_placed_frames(data))
    steps = min(run.recipe.num_steps, int(np.clip(len(frames), 200, 600)))
    recipe = replace(_RECIPE, num_steps=steps, seed=run.recipe.seed)
    values = finder_files.finder_values(parent or run)
    batches = parallel.ahead(lambda step: _batch(frames, Random(f"{recipe.seed} {step}")), itertools.count())
    with closing(FinderGraph(recipe, values)) as graph, watcher.progress("Tuning the finder", steps) as advance:
        for step in range(steps):
            advance(step + 1, steps, f"loss {graph.step(next(batches), step):.3f}")
        files.write_whole(run.folder / finder_files.TUNED_FILE, stored.npz_bytes(graph.values()))


def _placed_frames(data: DataSet) -> Iterator[_Placed]:
    """As many as fit in memory, without the levels in which their print is far too large to be looked for."""
    size = 0
    for entry, pixels in data.originals("train"):
        if size >= _MOST_BYTES:
            return
        if lines := [Line(**line) for line in entry["lines"]]:
            levels = pyramid(pixels[..., 0])
            first = min(max(int(math.log2(min(line.height for line in lines) / 24)), 0), len(levels) - 1)
            size += levels[first].size
            yield levels[first:], tuple(line.scaled(2**-first) for line in lines)


def _batch(frames: list[_Placed], random: Random) -> tuple[np.ndarray, np.ndarray]:
    generated = [draw_frame(_ROWS, _COLUMNS, [_SCRIPT], random) for _ in range(_GENERATED)]
    return batch_of(generated + [_tile(*random.choice(frames), random) for _ in range(_REAL)])


def _tile(levels: list[np.ndarray], lines: tuple[Line, ...], random: Random) -> Tile:
    """A part of the frame: mostly around a line, and at a scale at which the finder should see that line."""
    chosen = random.choice(lines)
    # The search begins with far smaller copies, in which nothing else may look like print.
    zoom = 9 * 4 ** (random.random() if random.random() < 0.8 else -random.random()) / chosen.height
    number = min(max(round(-math.log2(zoom)), 0), len(levels) - 1)
    if random.random() < 0.75:
        along = chosen.length * random.uniform(-0.5, 0.5)
        middle = chosen.axes @ (along, 0) + (chosen.x, chosen.y) + np.array([random.gauss(0, 16 / zoom) for _ in "xy"])
    else:
        middle = np.array([random.uniform(0, side) for side in levels[0].shape[::-1]])
    angle = random.gauss(0, 0.08) + random.choice((0, math.pi))
    turn = Line(0, 0, 0, 0, angle).axes * zoom
    shift = (_COLUMNS / 2, _ROWS / 2) - turn @ middle
    view = np.column_stack([turn * 2**number, shift + turn @ (0.5, 0.5) * 2**number - 0.5])
    paper = float(levels[-1].mean())
    pixels = cv2.warpAffine(levels[number], view, (_COLUMNS, _ROWS), borderValue=paper)
    moved = []
    for line in (line for line in lines if line.height * zoom >= 6):
        x, y = turn @ (line.x, line.y) + shift
        moved.append(replace(line.scaled(zoom), x=x, y=y, angle=line.angle + angle))
    return augment.degraded(pixels.astype(np.float32), 0.3, random) if random.random() < 0.5 else pixels, moved
