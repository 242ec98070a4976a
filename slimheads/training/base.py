"""What training asks of a network: how it is planned, what it starts from, and what its batches are."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from slimheads.core.inputs.spec import InputSpec
from slimheads.core.settings import Architecture, Budget, Recipe
from slimheads.core.task import Task
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data.pool import NonExamples, Pool
from slimheads.data.records import DataSet
from slimheads.modeling import provenance
from slimheads.modeling.network import Network, Values, network_named
from slimheads.modeling.pretrained import Pretrained
from slimheads.modeling.runs import Run, find_checkpoint
from slimheads.support.errors import UserError
from slimheads.training import start
from slimheads.training.feed import Batches, Feed
from slimheads.training.options import TrainOptions

if TYPE_CHECKING:
    from slimheads.training.cluster import Cluster
    from slimheads.training.graph import TrainingGraph


@dataclass
class Training:
    """One for each run. The defaults suit a network that learns from scratch, on batches of records."""

    name: str  # Of the network.
    data: DataSet  # From `input_spec` on, in the form that the network takes.
    options: Any  # With the fields of `accepts`.
    watcher: Watcher = SILENT

    accepts: ClassVar[type[TrainOptions]] = TrainOptions  # Any other option is refused.
    own_files: ClassVar[tuple[str, ...]] = ()  # That `begin` writes into the run folder.
    is_quick: ClassVar = False  # Whether it trains sooner, on cached features, than it could be saved ten times.
    # Of one example, if `feed` runs the frozen stages itself.
    feature_shape: ClassVar[tuple[int | None, ...] | None] = None

    @cached_property
    def network(self) -> Network:
        return network_named(self.name)

    @cached_property
    def parent(self) -> Run | None:
        return find_checkpoint(self.options.init_from)[0] if self.options.init_from else None

    @staticmethod
    def example(name: str, height: int, width: int, channels: int) -> tuple[Task, Architecture]:
        """A task for which the network's layers can be printed."""
        raise UserError(f"{name} cannot be shown without data.")

    # Planning a new run.

    def check(self) -> None:
        """Raises UserError for options that do not suit the data."""

    def input_spec(self) -> InputSpec:
        return self.data.task.input

    def task(self) -> Task:
        """The data's, or one with further classes after those."""
        return self.data.task

    def pooling(self) -> str:
        return "global"

    def architecture(self, pooling: str) -> Architecture:
        return Architecture(self.name, pooling=pooling)

    def recipe(self, pooling: str) -> Recipe:
        """The default for this data. The user's options are laid over it."""
        return self.network.recipe

    def budget(self, recipe: Recipe, pooling: str) -> Budget:
        budget = self.network.budget
        return replace(budget, max_examples=budget.max_examples / self.data.task.input.relative_cost)

    # Before the first step.

    def non_examples(self, run: Run) -> NonExamples | None:
        return None

    def frozen_values(self, run: Run) -> Values:
        """Values that include those of the frozen stages."""
        if self.options.init_from:
            earlier, step = find_checkpoint(self.options.init_from)
            return earlier.values(step)
        if not (source := self.network.weights_for(run.task)):
            return {}
        loaded = self.pretrained_values(run, source)
        start.check_fit(run, loaded, self.options.weights or source.repository, source.repository)
        return loaded

    def pretrained_values(self, run: Run, source: Pretrained) -> Values:
        return {f"{self.name}/{name}": value for name, value in source.load(self.options.weights, self.watcher).items()}

    def pool(self, run: Run, features: Pool) -> Pool:
        """What is trained on, of the frozen stages' cached output."""
        return features

    def try_out(self, run: Run, pool_for: Callable[[Run], Pool]) -> Run:
        """The run with whatever a trial on cached features chooses."""
        return run

    def fit_statistics(self, run: Run, pool: Pool | None, known: Values, is_new: bool) -> tuple[Run, Values]:
        """Adds to the frozen stages' values those that follow from the data, with no training."""
        return run, known

    def starting_values(self, run: Run, fresh: Values, known: Values) -> Values:
        """Those to use in place of the random ones, `fresh`."""
        if self.options.init_from:
            return start.from_earlier_run(run, self.options.init_from, fresh, self.watcher)
        return {name: known[name] for name in fresh if name in known}

    def sources(self, run: Run) -> tuple[str, ...]:
        """For the run to store, since the files and runs that it starts from may be gone when it is exported."""
        own = provenance.sources(self.parent) if self.parent else self.network.sources(run.task, self.options.weights)
        return *own, *provenance.teachers_sources(run)

    def begin(self, run: Run, is_new: bool) -> None:
        """Called on the chief, once the run folder exists."""

    def feed(self, run: Run, usual: Callable[[], Feed], graph: "TrainingGraph", cluster: "Cluster") -> Batches:
        return usual()

    # Cross-validation.

    def afresh(self) -> Self:
        """A checkpoint, of this run or an earlier one, has trained on these very examples. No fold starts from it."""
        return replace(self, options=replace(self.options, init_from=None), watcher=self.watcher.progress_only())

    def fold_start(self, run: Run, pool: Pool, known: Values) -> Values:
        """What takes the place of `known` for every fold."""
        return self.afresh().frozen_values(run)

    def fold_values(self, run: Run, is_held_out: np.ndarray) -> Values:
        """Further values for one fold, from the rows that it trains on."""
        return {}

    def fold_steps(self, recipe: Recipe) -> int:
        return recipe.num_steps

    def advice(self, run: Run) -> str:
        """On what might give a better model."""
        return ""
