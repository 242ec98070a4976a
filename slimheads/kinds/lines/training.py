"""How a reader is tuned on a user's lines."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np

from slimheads.core.settings import Architecture, Recipe
from slimheads.core.task import Head, Task
from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet
from slimheads.kinds.lines import base_reader, finder_tuning
from slimheads.kinds.lines.distil import distil
from slimheads.kinds.lines.feed import LineFeed
from slimheads.kinds.lines.inputs import UNREADABLE, FrameSpec, LineSpec
from slimheads.kinds.lines.networks import reader
from slimheads.kinds.lines.objective import PROBABILITIES, LineArchitecture, Sequence, named_axes
from slimheads.kinds.lines.options import LineTrainOptions
from slimheads.kinds.pictures.inputs import DEFAULT_ALPHABET
from slimheads.modeling.network import Values
from slimheads.modeling.runs import TAUGHT_RECORDS, Run
from slimheads.support.errors import UserError
from slimheads.training import start
from slimheads.training.base import Training
from slimheads.training.cluster import Cluster
from slimheads.training.feed import Batches, Feed
from slimheads.training.graph import TrainingGraph
from slimheads.training.options import TrainOptions

OBJECTIVE, train_in_stages = Sequence, distil
_POOR = 0.9  # A validation accuracy under which the recogniser is worth a try.
_BASE_SCOPE = "reader/"


def default_network(data: DataSet, options: TrainOptions, watcher: Watcher) -> str:
    return "reader"


class LineTraining(Training):
    accepts: ClassVar = LineTrainOptions

    @staticmethod
    def example(name: str, height: int, width: int, channels: int) -> tuple[Task, Architecture]:
        spec, heads = LineSpec(max(height, 32), max(width, 32), 1), (Head("text", tuple(DEFAULT_ALPHABET)),)
        return Task(spec, heads, exclusive=False, objective="sequence"), LineArchitecture(
            name, revision=reader.REVISION
        )

    def check(self) -> None:
        if self.options.folds:
            raise UserError("`folds` does not apply to lines of print. Leave it out.")
        if self.options.pattern:
            raise UserError("In training, `pattern` is for `unlabelled_path`. Give it to read_strings.")

    def architecture(self, pooling: str) -> Architecture:
        revision = self.parent.architecture.revision if self.parent else reader.REVISION
        others = sorted(set(base_reader.ALPHABET) - set(self.data.task.classes))
        return LineArchitecture(self.name, revision=revision, others="".join(others))

    def character_counts(self) -> dict[str, int]:
        """Of those in the training split."""
        counts = zip(self.data.task.classes, self.data.class_counts["train"][0], strict=True)
        return {character: count for character, count in counts if count}

    def recipe(self, pooling: str) -> Recipe:
        """A high rate on a few hundred lines makes the base reader forget. Many lines, or a new script, need one."""
        counts = self.character_counts()
        new = sum(count for character, count in counts.items() if character not in base_reader.ALPHABET)
        least = 4 if new > 0.02 * sum(counts.values()) else 1
        factor = round(float(np.clip(math.sqrt(self.data.count("train") / 400), least, 5)), 1)
        return replace(self.network.recipe, learning_rate=self.network.recipe.learning_rate * factor)

    def starting_values(self, run: Run, fresh: Values, known: Values) -> Values:
        if self.options.init_from:
            return super().starting_values(run, fresh, known)
        base = {name.replace(_BASE_SCOPE, f"{self.name}/"): value for name, value in base_reader.weights().items()}
        added = len(set(run.task.classes) - set(base_reader.ALPHABET))
        self.watcher.note(
            f"Starting from the base reader; {added:,} of {len(run.task.classes):,} characters are new to it."
        )
        return start.taken_over(run, fresh, base, named_axes((*base_reader.ALPHABET, UNREADABLE)), base_reader.MODEL)

    def begin(self, run: Run, is_new: bool) -> None:
        if is_new and isinstance(run.task.input, FrameSpec):
            finder_tuning.tune_finder(run, self.data, self.parent, self.watcher)

    def feed(self, run: Run, usual: Callable[[], Feed], graph: TrainingGraph, cluster: Cluster) -> Batches:
        def read(line: np.ndarray) -> np.ndarray:
            return graph.uncalibrated([line[None]])[PROBABILITIES][0]

        return LineFeed(self.data, run, read, cluster.worker, cluster.worker_count)

    def advice(self, run: Run) -> str:
        accuracy = run.progress().best_accuracy
        if accuracy is None or accuracy >= _POOR or run.records.match(TAUGHT_RECORDS):
            return ""
        return "This print is hard for the small reader. `network` ppocr is slower, but may read it better."
