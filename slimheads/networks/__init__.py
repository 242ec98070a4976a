"""Every trunk, with its input normalisation and its default recipe. A new network is one function and one entry."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from slimheads.errors import UserError
from slimheads.networks import classic, compact, resnet, textcnn
from slimheads.settings import Augmentation, Budget, Recipe
from slimheads.tf import Tensor


@dataclass(frozen=True)
class Network:
    preprocess: Callable[[Tensor], Tensor]
    trunk: Callable[..., Tensor]  # (inputs, is_training) -> [N, features]; for text also the TextSettings.
    recipe: Recipe
    budget: Budget
    takes_text: bool = False
    adapts_batch: bool = False  # Whether a small set gets smaller batches.
    splits_batch: bool = False  # Whether its layers are so small that each core should take examples of its own.
    frozen: Callable[[Tensor], Tensor] | None = None  # Stages before the trunk that are never trained.
    weights: str | None = None  # A Hugging Face repository.


_MILD = Augmentation(shift=0.06, scale=0.08, rotation=6, contrast=0.15)
_TUNED = Recipe("muon", 0.02, 128, weight_decay=0.1, label_smoothing=0.05, augmentation=_MILD)
_FINE_TUNING = Recipe("adam", 2e-3, 32, label_smoothing=0.05)


def _resnet(depth: int, epochs: int) -> Network:
    return Network(
        resnet.preprocess,
        partial(resnet.last_stage, depth),
        _FINE_TUNING,
        Budget(epochs, min_steps=100, max_examples=1_000_000),
        frozen=partial(resnet.early_stages, depth),
        weights=f"timm/resnet{depth}.a1_in1k",
    )


NETWORKS = {
    "compact": Network(
        compact.preprocess,
        compact.compact,
        _TUNED,
        Budget(60, 400, 480_000, 3, 0.9),
        adapts_batch=True,
        splits_batch=True,
    ),
    "wide": Network(
        compact.preprocess,
        compact.wide,
        _TUNED,
        Budget(60, 400, 650_000, 1.7, 0.93),
        adapts_batch=True,
        splits_batch=True,
    ),
    "vgg6": Network(classic.centre, classic.vgg6, Recipe("momentum", 0.01, 64, "constant"), Budget(30, 500, 337_000)),
    "lenet": Network(classic.to_unit, classic.lenet, Recipe("adam", 1e-4, 50, "constant"), Budget(30, 1000, 500_000)),
    "shallow": Network(classic.to_unit, classic.shallow, Recipe("adam", 1e-3, 100, "step"), Budget(8, 400, 800_000)),
    "resnet18": _resnet(18, epochs=8),
    "resnet50": _resnet(50, epochs=5),
    "textcnn": Network(
        textcnn.preprocess,
        textcnn.textcnn,
        Recipe("adam", 3e-3, 64, label_smoothing=0.1),
        Budget(10, 300, 1_000_000),
        takes_text=True,
    ),
}


def network_named(name: str) -> Network:
    if name not in NETWORKS:
        raise UserError(f"There is no network '{name}'. Choose from: {', '.join(NETWORKS)}.")
    return NETWORKS[name]
