"""The options of training that every kind has."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, ClassVar

from slimheads.core import options as rules
from slimheads.core.options import Count, FilePath, Options, Positive, Text, Whole, option
from slimheads.core.settings import OPTIMIZERS, POOLINGS, SCHEDULES
from slimheads.support.errors import UserError

Rate = Annotated[float, rules.number(float, 0, 0.9, "a fraction from 0 to 0.9")]


@dataclass(frozen=True)
class TrainOptions(Options):
    """Whatever is left at None follows from the network and the data, or, on resuming, from the run."""

    title: ClassVar = "training (the defaults depend on the network and the data)"
    network: Text | None = option(
        "auto (default), compact, wide, vgg6, lenet, shallow, efficientnet, dinov2, resnet18, resnet50, reader, "
        "ppocr, ngrams, minilm, textcnn. ImageNet's terms may apply to efficientnet and the resnets"
    )
    pooling: Annotated[str, rules.one_of(*POOLINGS)] | None = option("how locations become one answer")
    init_from: FilePath | None = option("start from this run folder or checkpoint; classes may differ")
    weights: FilePath | None = option(
        "a pretrained network's model.safetensors or inference.onnx, instead of downloading it"
    )
    num_steps: Count | None = option("a budget that is run to its end")
    epochs: Positive | None = option("the same, in passes over the training split")
    folds: Annotated[int, rules.one_of(0, *range(2, 21))] | None = option(
        "cross-validate, then train on the validation split too; 0 for not", metavar="K"
    )
    batch_size: Count | None = option("across replicas, the total")
    learning_rate: Positive | None = option("the schedule's peak")
    optimizer: Annotated[str, rules.one_of(*OPTIMIZERS)] | None = option("how the weights are updated")
    schedule: Annotated[str, rules.one_of(*SCHEDULES)] | None = option("how the learning rate falls")
    patience: Whole | None = option("stop after this many validations below the best; 0 for never")
    seed: Whole | None = option("default: 0")
    evaluate_every: Count | None = option("steps (default: a tenth of the budget)")
    checkpoint_every: Count | None = option("steps (default: a tenth of the budget)")
    num_checkpoints: Count = option("latest ones kept, beside the best", 5)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.num_steps and self.epochs:
            raise UserError("Give `num_steps` or `epochs`, not both.")

    def settings(self) -> dict[str, Any]:
        """What was given, under the names that a run's settings have."""
        return {name: value for name, value in self.given().items() if (name, value) != ("network", "auto")}

    def given_for(self, dataclass_type: type) -> dict[str, Any]:
        """Those settings that are its fields."""
        settings = self.settings()
        return {one.name: settings[one.name] for one in fields(dataclass_type) if one.name in settings}


@dataclass(frozen=True)
class TeachingOptions(TrainOptions):
    title: ClassVar = "texts and lines of print"
    unlabelled_path: FilePath | None = option("more texts or pictures, on which a large model teaches the small one")
