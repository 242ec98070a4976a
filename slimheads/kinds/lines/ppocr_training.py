"""How a head is tuned on the pretrained recogniser: each line is varied a few times, and its features are kept."""

import itertools
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, cast

import numpy as np

from slimheads.core.inputs.spec import InputSpec
from slimheads.core.settings import Architecture, Recipe
from slimheads.core.task import Head, Task
from slimheads.core.watcher import Watcher
from slimheads.kinds.lines import base_reader
from slimheads.kinds.lines.feed import LineFeed
from slimheads.kinds.lines.inputs import LEAST_HEIGHT, PRINT_HEIGHT, UNREADABLE, LineSpec
from slimheads.kinds.lines.networks import ppocr, ppocr_weights
from slimheads.kinds.lines.objective import PROBABILITIES, LineArchitecture, Sequence, named_axes
from slimheads.kinds.lines.reading import recogniser
from slimheads.kinds.lines.reading.strips import MARGIN
from slimheads.kinds.lines.training import LineTraining
from slimheads.modeling.network import Values
from slimheads.modeling.runs import Run
from slimheads.support.errors import UserError, some
from slimheads.training import start
from slimheads.training.cluster import Cluster
from slimheads.training.features import Extractor
from slimheads.training.feed import Arrays, Batches, Feed
from slimheads.training.graph import TrainingGraph

_LINES_A_STEP = 4  # Lines whose features are kept, for each step of the budget.
_COLUMNS_A_STEP = 800  # The same in pixels of their width, which is what takes the time.
_PITCH = 27  # Pixels of width for a character.
_NEVER = -30.0  # The logit of a character that the recogniser lacks.


class PpocrTraining(LineTraining):
    feature_shape: ClassVar = (1, None, ppocr.FEATURES)

    @staticmethod
    def example(name: str, height: int, width: int, channels: int) -> tuple[Task, Architecture]:
        task, architecture = LineTraining.example(name, height, width, channels)
        return replace(task, input=_resampled(cast(LineSpec, task.input), 1)), architecture

    @cached_property
    def _recogniser(self) -> recogniser.Recogniser:
        return recogniser.Recogniser(self.options.weights, self.watcher)

    def input_spec(self) -> InputSpec:
        """Lines are stretched or squeezed, so that the usual character gets the steps that suit the recogniser."""
        spec = cast(LineSpec, self.data.task.input)
        width = spec.mean_width - (2 * MARGIN * spec.print_height if spec.needs_finder else 0)
        pitch = max(width, 1) * self.data.count("train") / sum(self.character_counts().values())
        widening = float(np.clip(_PITCH / (pitch * recogniser.SPEC.height / spec.height), 0.6, 2))
        return _resampled(spec, round(widening, 2))

    def task(self) -> Task:
        """Unless the alphabet was narrowed, the model gets the whole of each script in the texts."""
        task = self.data.task
        if not set(base_reader.ALPHABET) <= set(task.classes):
            return task
        return replace(task, heads=(Head("text", (*task.classes, *self._rest_of_scripts())),))

    def architecture(self, pooling: str) -> Architecture:
        others = {*base_reader.ALPHABET, *self._rest_of_scripts()} - set(self.task().classes)
        return LineArchitecture(self.name, others="".join(sorted(others)))

    def recipe(self, pooling: str) -> Recipe:
        return self.network.recipe

    def frozen_values(self, run: Run) -> Values:
        if lacking := [one for one in self.character_counts() if one not in self._recogniser.alphabet]:
            raise UserError(f"ppocr has no character for {some(lacking)}. Leave out `network`: the reader learns any.")
        return ppocr_weights.values(self._recogniser.path, self.name)

    def starting_values(self, run: Run, fresh: Values, known: Values) -> Values:
        """An earlier run gives only its head, since the recogniser's own matrix also has any new characters."""
        earlier = start.from_earlier_run(run, self.options.init_from, fresh, self.watcher) if self.parent else {}
        fresh["heads/text/biases"][:] = _NEVER
        axes = named_axes((*self._recogniser.alphabet, UNREADABLE))
        return earlier | start.taken_over(
            run, {name: fresh[name] for name in known}, known, axes, self._recogniser.path
        )

    def sources(self, run: Run) -> tuple[str, ...]:
        own = recogniser.SOURCE.notice(self._recogniser.path), base_reader.notice()
        return *own, *(super().sources(run) if self.parent else ())

    def feed(self, run: Run, usual: Callable[[], Feed], graph: TrainingGraph, cluster: Cluster) -> Batches:
        extract = Extractor(run, graph.values(graph.model_names))

        def read(line: np.ndarray) -> np.ndarray:
            return graph.uncalibrated([extract(line[None])])[PROBABILITIES][0]

        if not (self.parent or run.progress().steps):
            recogniser.check(read, cast(Sequence, run.objective).columns, "The recogniser, as it was converted,")
        lines = LineFeed(self.data, run, read, cluster.worker, cluster.worker_count, most_generated=0.3)
        return _FeatureFeed(lines, extract, run.recipe, cluster.worker_count, self.watcher)

    def advice(self, run: Run) -> str:
        return ""

    def _rest_of_scripts(self) -> list[str]:
        classes = set(self.data.task.classes)
        scripts = {_script(one) for one in classes - set(base_reader.ALPHABET) if one.isalpha()}
        return [one for one in self._recogniser.alphabet if one not in classes and _script(one) in scripts]


def _resampled(spec: LineSpec, widening: float) -> LineSpec:
    own = recogniser.SPEC
    zoom = own.height / spec.height
    return replace(
        spec,
        height=own.height,
        width=own.allowed_width(spec.width * zoom * widening),
        mean_width=round(spec.mean_width * zoom * widening),
        step=own.step,
        stretch=spec.stretch * widening,
        print_height=PRINT_HEIGHT * (zoom if spec.needs_finder else own.height / LEAST_HEIGHT),
    )


def _script(character: str) -> str:
    return unicodedata.name(character, "").partition(" ")[0]


class _FeatureFeed:
    """The features of a LineFeed's first batches, dealt out again and again among lines of one width."""

    def __init__(self, lines: LineFeed, extract: Extractor, recipe: Recipe, workers: int, watcher: Watcher) -> None:
        self._lines, self._extract, self._recipe, self._watcher = lines, extract, recipe, watcher
        self._size = max(recipe.batch_size // workers, 2)
        self.count, self.can_validate = lines.count, lines.can_validate
        self._validation = [(extract(inputs), labels) for inputs, labels in lines.validation()]

    def validation(self) -> Iterator[Arrays]:
        return iter(self._validation)

    def training(self, first_step: int, strength_at: Callable[[int], float]) -> Iterator[Arrays]:
        return self._dealt(self._kept(strength_at), first_step)

    def _kept(self, strength_at: Callable[[int], float]) -> list[Arrays]:
        by_width, done, steps = defaultdict(list), 0.0, min(self._recipe.num_steps, 10_000)
        with self._watcher.progress("Running the pretrained network", steps) as advance:
            batches = self._lines.training(0, strength_at)
            while done < steps:
                inputs, labels = next(batches)
                by_width[inputs.shape[2]].append((self._extract(inputs), labels))
                done += len(inputs) * max(1 / _LINES_A_STEP, inputs.shape[2] / _COLUMNS_A_STEP)
                advance(min(round(done), steps))
        return [cast(Arrays, tuple(map(np.concatenate, zip(*pairs, strict=True)))) for pairs in by_width.values()]

    def _dealt(self, groups: list[Arrays], first_step: int) -> Iterator[Arrays]:
        counts = np.array([len(labels) for _, labels in groups])
        for step in itertools.count(first_step):
            rng = np.random.default_rng([self._recipe.seed, step])
            features, labels = groups[rng.choice(len(groups), p=counts / counts.sum())]
            rows = rng.choice(len(labels), self._size)
            yield features[rows], labels[rows]
