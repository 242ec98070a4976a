"""What is learned on top of a trunk: the further layers, their loss, their outputs, and how those are scored."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from slimheads.core.options import Options
from slimheads.core.registry import provided
from slimheads.core.settings import Architecture, Recipe
from slimheads.core.task import Task
from slimheads.core.watcher import Watcher
from slimheads.inference.description import Description
from slimheads.modeling.network import NamedAxes, Values
from slimheads.modeling.trunk import Trunk
from slimheads.support.tf import Tensor

if TYPE_CHECKING:
    from slimheads.data.records import DataSet
    from slimheads.data.shards import Batch
    from slimheads.modeling.runs import Run

Tensors = dict[str, Tensor]
ClassCounts = list[list[int]]  # A split's labels, by head and class.


@dataclass(frozen=True)
class Measurements:
    """How a model does on some examples, during training."""

    accuracy: float
    merit: float  # What chooses the best checkpoint.
    curves: dict[str, float]  # For TensorBoard, by tag.
    # Of the first examples, for pictures of the mistakes: `[N, classes]` and `[N, heads]`.
    probabilities: np.ndarray | None = None
    labels: np.ndarray | None = None


@dataclass(frozen=True)
class HeldOut:
    """What models made of examples that they had not trained on."""

    uncalibrated: Values  # As the objective gives them.
    labels: np.ndarray
    groups: np.ndarray


@dataclass(frozen=True)
class Objective(ABC):
    """Labels are int32 `[N, task.label_width]`. A prediction is whatever tensors `predict` gives, each `[N, ...]`."""

    task: Task
    architecture: Architecture
    temperatures: Mapping[str, float] = field(default_factory=dict)  # From `calibrate`, for `outputs` to apply.

    export_options: ClassVar[tuple[type[Options], ...]] = ()  # Those that its kind adds.
    keeps_fold_models: ClassVar = False  # Whether `infer` may build the models of the cross-validation.
    int8_tolerance: ClassVar = math.inf  # The `disagreement` past which an int8 file is left out.

    @staticmethod
    def background(task: Task) -> int | None:
        """The class, counted over all heads, that stands for finding nothing, if the task has one."""
        return None

    @abstractmethod
    def predict(self, frozen_features: Tensor, is_training: bool, folded: bool = False) -> Tensors:
        """Builds the trunk on what `Trunk.frozen_features` gives, and the layers after it."""

    def fit(self, run: "Run", data: "DataSet", known: Values, watcher: Watcher) -> None:
        """Before a new run's first step, writes into its folder whatever is learned without steps."""
        return

    def infer(self, run: "Run", inputs: Tensor, folded: bool) -> Tensors:
        """The prediction that is exported, from raw inputs."""
        trunk = Trunk(self.architecture, is_training=False, folded=folded)
        return self.predict(trunk.frozen_features(trunk.preprocess(inputs)), False, folded)

    @abstractmethod
    def loss(self, prediction: Tensors, labels: Tensor, recipe: Recipe, counts: ClassCounts) -> Tensor:
        """A scalar. `counts` are the training split's."""

    @abstractmethod
    def outputs(self, prediction: Tensors) -> Tensors:
        """The exported tensors, by name."""

    @abstractmethod
    def measures(self, prediction: Tensors, labels: Tensor) -> dict[str, Any]:
        """The tensors that `score` needs of a batch."""

    @abstractmethod
    def score(self, batches: Iterable[dict[str, Any]], recipe: Recipe, counts: ClassCounts) -> Measurements:
        """From the values of `measures` for each batch."""

    def uncalibrated(self, prediction: Tensors) -> Tensors:
        """The tensors that `calibrate` needs; none if there is nothing to calibrate."""
        return {}

    def calibrate(self, uncalibrated: Values, labels: np.ndarray) -> dict[str, float]:
        """Temperatures, from held-out examples."""
        return {}

    def probabilities(self, uncalibrated: Values) -> np.ndarray | None:
        """`[N, classes]` under `temperatures`, if the objective has classes."""
        return None

    def disagreement(self, expected: Values, got: Values) -> float:
        """The largest difference that a caller would see between two runs of `outputs`."""
        return float(np.max([np.abs(got[name] - value).max() for name, value in expected.items()]))

    def named_axes(self) -> NamedAxes:
        """The variables after the trunk that a later run may take over, slice by slice."""
        return {}

    def chance(self, counts: ClassCounts, total: int) -> float:
        """The accuracy of always giving the commonest answer, on `total` examples."""
        return 0.0

    def summaries(self, measured: Measurements, examples: "Batch") -> list[Any]:
        """What TensorBoard shows of a validation, beside its curves. `examples` are the first that were measured."""
        return []

    def settle(
        self, run: "Run", description: Description, held_out: HeldOut | None, options: Any, watcher: Watcher
    ) -> tuple[Description, dict[str, bytes]]:
        """An export's description with what follows from held-out examples, and by name any files to go beside it.

        `description.details` comes in as that of the export that is replaced, if there is one.
        """
        temperatures = self.calibrate(held_out.uncalibrated, held_out.labels) if held_out else {}
        return replace(description, temperatures=temperatures, details={}), {}

    def remarks(self, description: Description) -> list[str]:
        """What to tell the user of an export."""
        return []

    def mend_onnx(self, model: Any) -> None:
        """Changes the converter's graph where a runtime could not run it."""
        return


def objective_for(task: Task, architecture: Architecture, temperatures: Mapping[str, float] | None = None) -> Objective:
    return objective_type(task)(task, architecture, temperatures or {})


def objective_type(task: Task) -> type[Objective]:
    return provided(task, "training", "OBJECTIVE")
