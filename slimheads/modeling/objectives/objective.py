"""What is learned on top of a trunk: the further layers, their loss, their outputs, and how those are scored."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from slimheads.core.settings import Architecture, Recipe
from slimheads.core.task import Task
from slimheads.modeling.networks.network import NamedAxes, Values
from slimheads.support.tf import Tensor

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
class Objective(ABC):
    """Labels are int32 `[N, task.label_width]`. A prediction is whatever tensors `predict` gives, each `[N, ...]`."""

    task: Task
    architecture: Architecture
    temperatures: Mapping[str, float] = field(default_factory=dict)  # From `calibrate`, for `outputs` to apply.

    @abstractmethod
    def predict(self, frozen_features: Tensor, is_training: bool, folded: bool = False) -> Tensors:
        """Builds the trunk on what `Trunk.frozen_features` gives, and the layers after it."""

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
