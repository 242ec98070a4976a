"""The options of training. docs/training.md and docs/texts.md describe each."""

from dataclasses import dataclass, fields
from typing import Annotated, Any

from slimheads.core import options as rules
from slimheads.core.options import Count, FilePath, NonNegative, Options, Positive, Share, Switch, Text, Whole
from slimheads.core.settings import OPTIMIZERS, POOLINGS, SCHEDULES, TextSettings
from slimheads.support.errors import UserError

Rate = Annotated[float, rules.number(float, 0, 0.9, "a share from 0 to 0.9")]
Weights = Annotated[tuple[tuple[str, float], ...], rules.named(rules.NON_NEGATIVE, "NAME=WEIGHT for each name")]


@dataclass(frozen=True)
class TrainOptions(Options):
    """Whatever is left at None follows from the network and the data, or, on resuming, from the run."""

    network: Text | None = None
    pooling: Annotated[str, rules.one_of(*POOLINGS)] | None = None
    norouter: Switch = False
    init_from: FilePath | None = None
    weights: FilePath | None = None
    unlabelled_path: FilePath | None = None

    num_steps: Count | None = None
    epochs: Positive | None = None
    batch_size: Count | None = None
    learning_rate: Positive | None = None
    optimizer: Annotated[str, rules.one_of(*OPTIMIZERS)] | None = None
    schedule: Annotated[str, rules.one_of(*SCHEDULES)] | None = None
    label_smoothing: Rate | None = None
    patience: Whole | None = None
    class_weights: Weights = ()
    balance_classes: Switch = False
    head_weights: Weights = ()
    seed: Whole | None = None
    folds: Annotated[int, rules.one_of(0, *range(2, 21))] | None = None

    evaluate_every: Count | None = None
    checkpoint_every: Count | None = None
    num_checkpoints: Count = 5

    shift: Share | None = None
    scale: Rate | None = None
    rotation: Annotated[float, rules.number(float, 0, 180, "from 0 to 180")] | None = None
    contrast: Share | None = None
    flip: Switch = False

    embedding_dim: Count | None = None
    filter_sizes: Annotated[tuple[int, ...], rules.listed(rules.COUNT, "whole numbers from 1")] | None = None
    num_filters: Count | None = None
    dropout_keep_prob: Annotated[float, rules.number(float, 0.01, 1, "a share from 0.01 to 1")] | None = None
    token_dropout: Rate | None = None
    l2_reg_lambda: NonNegative | None = None
    nongrams: Switch = False
    embeddings: FilePath | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.num_steps and self.epochs:
            raise UserError("Give `num_steps` or `epochs`, not both.")

    @property
    def are_for_textcnn(self) -> bool:
        return bool(self.given_for(TextSettings) or self.embeddings)

    def given_for(self, settings: type) -> dict[str, Any]:
        """The options that were given and that are fields of the dataclass `settings`."""
        given = self.given()
        if self.network == "auto":
            del given["network"]
        if self.nongrams:
            given["ngrams"] = False
        return {field.name: given[field.name] for field in fields(settings) if field.name in given}
