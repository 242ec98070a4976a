"""What the rest of the package needs to know about a trunk."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from slimheads.core.settings import Architecture, Budget, Recipe
from slimheads.core.task import Task
from slimheads.core.watcher import SILENT, Watcher
from slimheads.modeling import downloads
from slimheads.support import files
from slimheads.support.errors import UserError
from slimheads.support.terminal import printable
from slimheads.support.tf import Tensor

WEIGHTS_FILE, TOKENIZER_FILE = "model.safetensors", "tokenizer.json"
APACHE_2 = "Apache-2.0 (https://www.apache.org/licenses/LICENSE-2.0)"
Values = dict[str, np.ndarray]  # Variables' values, by name.
Layers = Callable[[Tensor, bool, Architecture], Tensor]  # Takes inputs, `is_training` and the settings.
# For variables whose slices stand for tokens or classes: by axis, what each slice stands for.
NamedAxes = dict[str, dict[int, Sequence[Hashable]]]


@dataclass(frozen=True, kw_only=True)
class Pretrained:
    repository: str  # On huggingface.co.
    revision: str
    sha256: Mapping[str, str]  # By file name.
    licence: str
    caveat: str = ""  # Other terms that may apply.
    input_side: int = 0  # In pixels, as it was trained.
    rename: Callable[[Values], Values]  # The file's tensors -> values by variable name within the trunk.

    def load(self, file: Path | None = None, watcher: Watcher = SILENT) -> Values:
        """From a `model.safetensors`, which is downloaded unless it is given."""
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        path = file or self.download(WEIGHTS_FILE, watcher)
        try:
            return self.rename(load_file(path))
        except (SafetensorError, OSError) as error:
            raise UserError(f"{path} is not a readable safetensors file ({error}). Check `weights`.") from None

    def download(self, name: str, watcher: Watcher) -> Path:
        return downloads.download(self.repository, self.revision, name, self.sha256[name], watcher)

    def notice(self, file: Path | None) -> str:
        """The source and the licence of what `load(file)` gives."""
        text = f"https://huggingface.co/{self.repository} at revision {self.revision}, under {self.licence}."
        if file and (sha256 := files.sha256(file)) != self.sha256[WEIGHTS_FILE]:
            text = (
                f"The file {printable(file.name)} (SHA-256 {sha256}), whose licence slimheads does not know. "
                f"It took the place of, and may derive from, {text}"
            )
        return f"{text} {self.caveat}".rstrip()


@dataclass(frozen=True, kw_only=True)
class LinearPath:
    """A second model straight from the inputs to the logits, trained beside the trunk under a loss of its own."""

    scope: str
    # Takes the inputs or their frozen features, the number of columns, and whether the graph is to be exported.
    logits: Callable[[Tensor, int, Architecture, bool], Tensor]
    is_used: Callable[[Architecture], bool]
    output_variable: Callable[[Architecture], str]  # The one whose last axis is those columns.
    trunk_share: float  # The weight of the trunk's logits when the two are added. At 0, no trunk is built.
    fits_share: bool = False  # Whether calibration changes that weight, since which path is better depends on the data.


@dataclass(frozen=True, kw_only=True)
class Probe:
    """For a network that is frozen whole. Its small head trains in seconds, so it can be cross-validated."""

    working_sides: Mapping[str, int]  # By pooling: the side of the square whose area a picture is resized to.
    side_step: int  # The working size's sides are multiples of this.


@dataclass(frozen=True, kw_only=True)
class Network:
    input_kind: str  # A key of INPUT_KINDS.
    preprocess: Callable[[Tensor], Tensor]
    trunk: Layers  # -> a feature map [N, height, width, channels]
    pool: Layers  # That map -> [N, features], for objectives that judge the whole input.
    recipe: Recipe
    budget: Budget
    # The scopes of variables that are not updated in the plain way, by their roles in `Optimizers`.
    parameter_groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # That map -> [N, height, width, features], to which the heads can be applied at each location.
    locate: Layers | None = None
    frozen: Callable[[Tensor, Architecture], Tensor] | None = None  # Stages before the trunk that are never trained.
    feature_type: type[np.floating] = np.float16  # In which their output is kept.
    frozen_batch: int = 1  # How many inputs a core runs through them at once.
    takes_characters: bool = False  # Whether a text's tokens are its characters, of which `frozen` makes n-grams.
    pretrained: Pretrained | None = None
    linear_path: LinearPath | None = None
    named_axes: Callable[[Task, Architecture], NamedAxes] = lambda *_: {}
    probe: Probe | None = None
    poolings: tuple[str, ...] = ("global",)
    max_side: int = 128  # Pictures are scaled down to the area of this square, unless the user sets their size.
    adapts_batch: bool = False  # Whether a small set gets smaller batches.
    splits_batch: bool = False  # Whether its layers are so small that each core should take examples of its own.
