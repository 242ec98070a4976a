"""The networks for pictures, each with its normalisation and its recipe. A new one is one module and one entry."""

from collections.abc import Callable
from functools import partial
from typing import Any

from slimheads.core.settings import Architecture, Augmentation, Budget, Recipe
from slimheads.kinds.pictures.networks import classic, compact, dinov2, efficientnet, imagenet, probe, resnet
from slimheads.kinds.pictures.training import PictureTraining, ProbedNetwork, ProbeTraining, SmallBatchTraining
from slimheads.modeling.network import Layers, Network
from slimheads.modeling.pretrained import APACHE_2, WEIGHTS_FILE, Pretrained
from slimheads.support.tf import Tensor

_IMAGENET_TERMS = (
    "timm's weights were trained on ImageNet, which is for non-commercial research only, and its terms may apply to "
    "them: see https://github.com/huggingface/pytorch-image-models#licenses."
)


def _as_it_is(feature_map: Tensor, is_training: bool, _: Architecture) -> Tensor:
    return feature_map


def _probed(
    name: str,
    frozen: Callable[[Tensor, Architecture], Tensor],
    pretrained: Pretrained,
    sides: dict[str, int],
    **fields: Any,
) -> Network:
    return ProbedNetwork(
        input_kind="image",
        training=ProbeTraining,
        preprocess=imagenet.preprocess,
        frozen=frozen,
        trunk=probe.trunk,
        pool=probe.pool,
        locate=probe.locate,
        recipe=Recipe(optimizer="adam", learning_rate=1e-3, batch_size=64, weight_decay=3, label_smoothing=0.1),
        budget=Budget(epochs=24, min_steps=200),
        parameter_groups={"decayed": (f"{name}/head/weights",)},
        pretrained=pretrained,
        working_sides=sides,
        poolings=tuple(sides),
        **fields,
    )


def _tuned(trunk: Layers, budget: Budget) -> Network:
    mild = Augmentation(shift=0.06, scale=0.08, rotation=6, contrast=0.15)
    return Network(
        input_kind="image",
        training=SmallBatchTraining,
        preprocess=compact.preprocess,
        trunk=trunk,
        pool=compact.pool,
        locate=_as_it_is,
        poolings=("global", "grid"),
        recipe=Recipe(
            optimizer="muon",
            learning_rate=0.02,
            batch_size=128,
            weight_decay=0.1,
            label_smoothing=0.05,
            augmentation=mild,
        ),
        budget=budget,
        splits_batch=True,
    )


def _resnet(depth: int, epochs: int, revision: str, sha256: str) -> Network:
    return Network(
        input_kind="image",
        training=PictureTraining,
        preprocess=imagenet.preprocess,
        frozen=partial(resnet.early_stages, depth),
        trunk=partial(resnet.last_stage, depth),
        pool=resnet.pool,
        locate=_as_it_is,
        recipe=Recipe(optimizer="adam", learning_rate=2e-3, batch_size=32, label_smoothing=0.05),
        budget=Budget(epochs=epochs, min_steps=100, max_examples=1_000_000),
        parameter_groups={"pretrained": (f"resnet{depth}/",)},
        pretrained=Pretrained(
            repository=f"timm/resnet{depth}.a1_in1k",
            revision=revision,
            sha256={WEIGHTS_FILE: sha256},
            licence=APACHE_2,
            caveat=_IMAGENET_TERMS,
            input_side=224,
            rename=resnet.rename_weights,
        ),
    )


_classic = partial(Network, input_kind="image", training=PictureTraining)

NETWORKS = {
    "compact": _tuned(
        compact.compact, Budget(epochs=60, min_steps=400, max_examples=480_000, extension=3, hard_below=0.9)
    ),
    "wide": _tuned(
        compact.wide, Budget(epochs=60, min_steps=400, max_examples=650_000, extension=1.7, hard_below=0.93)
    ),
    "vgg6": _classic(
        preprocess=classic.centre,
        trunk=classic.vgg6,
        pool=classic.vgg6_dense,
        recipe=Recipe(optimizer="momentum", learning_rate=0.01, batch_size=64, schedule="constant"),
        budget=Budget(epochs=30, min_steps=500, max_examples=337_000),
    ),
    "lenet": _classic(
        preprocess=classic.to_unit,
        trunk=classic.lenet,
        pool=classic.lenet_dense,
        recipe=Recipe(optimizer="adam", learning_rate=1e-4, batch_size=50, schedule="constant"),
        budget=Budget(epochs=30, min_steps=1000, max_examples=500_000),
    ),
    "shallow": _classic(
        preprocess=classic.to_unit,
        trunk=classic.shallow,
        pool=classic.shallow_dense,
        recipe=Recipe(optimizer="adam", learning_rate=1e-3, batch_size=100, schedule="step"),
        budget=Budget(epochs=8, min_steps=400, max_examples=800_000),
    ),
    "resnet18": _resnet(
        18,
        epochs=8,
        revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
        sha256="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
    "resnet50": _resnet(
        50,
        epochs=5,
        revision="767268603ca0cb0bfe326fa87277f19c419566ef",
        sha256="773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
    "efficientnet": _probed(
        "efficientnet",
        efficientnet.features,
        Pretrained(
            repository="timm/efficientnet_b0.ra_in1k",
            revision="1b5383e5f79cc0f7fc067e372f8f26a5fa73f26a",
            sha256={WEIGHTS_FILE: "d569899762ea9b1384ee07f4af64805cf8caa1c55f9253ebb1080dc40e87a2cd"},
            licence=APACHE_2,
            caveat=_IMAGENET_TERMS,
            input_side=224,
            rename=efficientnet.rename_weights,
        ),
        {"global": 280, "grid": 280, "local": 448},
        with_patches=efficientnet.with_patches,
        patch_side=448,
        side_step=64,
        int8_layers=r"blocks/[3-6]/\d/conv|conv_head",
        max_side=448,
    ),
    "dinov2": _probed(
        "dinov2",
        dinov2.features,
        Pretrained(
            repository="facebook/dinov2-small",
            revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
            sha256={WEIGHTS_FILE: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"},
            licence=APACHE_2,
            input_side=518,
            rename=dinov2.rename_weights,
        ),
        {"global": 196, "grid": 196},
        with_patches=dinov2.with_patches,
        patch_side=392,
        patch_power=32,
        side_step=2 * dinov2.PATCH,
        max_side=392,
    ),
}
