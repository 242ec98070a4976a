"""What the rest of the package needs to know about a trunk."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from slimheads.core.registry import gathered
from slimheads.core.settings import Architecture, Budget, Recipe
from slimheads.core.task import Task
from slimheads.modeling.pretrained import Pretrained
from slimheads.support.errors import UserError
from slimheads.support.tf import Tensor

if TYPE_CHECKING:
    from slimheads.training.base import Training

Values = dict[str, np.ndarray]  # Variables' values, by name.
Layers = Callable[[Tensor, bool, Any], Tensor]  # Takes inputs, `is_training` and the network's Architecture.
# For variables whose slices stand for tokens or classes: by axis, what each slice stands for.
NamedAxes = dict[str, dict[int, Sequence[Hashable]]]


@dataclass(frozen=True, kw_only=True)
class LinearPath:
    """A second model straight from the inputs to the logits, trained beside the trunk under a loss of its own."""

    scope: str
    # Takes the inputs or their frozen features, the number of columns, and whether the graph is to be exported.
    logits: Callable[[Tensor, int, Any, bool], Tensor]
    is_used: Callable[[Any], bool]
    output_variable: Callable[[Any], str]  # The one whose last axis is those columns.
    trunk_weight: float  # The weight of the trunk's logits when the two are added. At 0, no trunk is built.
    fits_weight: bool = (
        False  # Whether calibration changes that weight, since which path is better depends on the data.
    )


@dataclass(frozen=True, kw_only=True)
class Network:
    input_kind: str  # The `kind` of the InputSpec that it takes.
    training: type["Training"]  # How it is planned, started and fed.
    architecture: type[Architecture] = Architecture
    preprocess: Callable[[Tensor], Tensor]
    trunk: Layers  # -> a feature map [N, height, width, channels]
    pool: Layers  # That map -> [N, features], for objectives that judge the whole input.
    recipe: Recipe
    budget: Budget
    # The scopes of variables that are not updated in the plain way, by their roles in `Optimizers`.
    parameter_groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # That map -> [N, height, width, features], to which the heads can be applied at each location.
    locate: Layers | None = None
    frozen: Callable[[Tensor, Any], Tensor] | None = None  # Stages before the trunk that are never trained.
    feature_type: type[np.floating] = np.float16  # In which their output is kept.
    frozen_batch: int = 1  # How many inputs a core runs through them at once.
    pretrained: Pretrained | None = None
    linear_path: LinearPath | None = None
    named_axes: Callable[[Task, Any], NamedAxes] = lambda *_: {}
    poolings: tuple[str, ...] = ("global",)
    max_side: int = 128  # Pictures are scaled down to the area of this square, unless the user sets their size.
    int8_layers: str = ""  # A regular expression for the names of the layers that bear int8, if not all do.
    splits_batch: bool = False  # Whether its layers are so small that each core should take examples of its own.

    def weights_for(self, task: Task) -> Pretrained | None:
        return self.pretrained

    def sources(self, task: Task, weights: Path | None) -> tuple[str, ...]:
        """For an export's NOTICE: where the values that it starts from came from, and their licences."""
        pretrained = self.weights_for(task)
        return (pretrained.notice(weights),) if pretrained else ()


def networks() -> dict[str, Network]:
    return {name: network for own in gathered("networks.catalog", "NETWORKS") for name, network in own.items()}


def network_named(name: str) -> Network:
    if not (network := networks().get(name)):
        raise UserError(f"There is no network '{name}'. Choose from: {', '.join(networks())}.")
    return network
