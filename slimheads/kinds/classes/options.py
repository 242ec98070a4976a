"""The options for classes, of pictures or of texts."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from slimheads.core import options as rules
from slimheads.core.options import Switch, option
from slimheads.data.options import PackOptions
from slimheads.training.options import Rate, TrainOptions

Weights = Annotated[tuple[tuple[str, float], ...], rules.named(rules.NON_NEGATIVE, "NAME=WEIGHT for each name")]
_TITLE = "classes, of pictures or texts"


@dataclass(frozen=True)
class ClassPackOptions(PackOptions):
    title: ClassVar = _TITLE
    heads: Annotated[tuple[tuple[str, str], ...], rules.named(rules.PATTERN, "NAME=REGEX for each head")] = option(
        "exclusive heads", (), "NAME=REGEX"
    )


@dataclass(frozen=True)
class ClassTrainOptions(TrainOptions):
    title: ClassVar = _TITLE
    norouter: Switch = option("train the masked loss alone, and export raw logits", False)
    label_smoothing: Rate | None = option("the probability that the loss leaves to the other classes")
    class_weights: Weights = option("how much each class counts in the loss", (), "CLASS=WEIGHT")
    balance_classes: Switch = option("weight each class by its rarity", False)
    head_weights: Weights = option("how much each head counts in the loss", (), "HEAD=WEIGHT")

    def settings(self) -> dict[str, Any]:
        return super().settings() | ({"router": False} if self.norouter else {})
