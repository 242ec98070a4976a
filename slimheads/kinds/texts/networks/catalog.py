"""The networks for texts."""

from typing import Any, cast

import numpy as np

from slimheads.core.settings import Budget, Recipe
from slimheads.core.task import Task
from slimheads.kinds.texts.inputs import TextSpec
from slimheads.kinds.texts.networks import minilm, ngrams, textcnn
from slimheads.kinds.texts.settings import TextArchitecture
from slimheads.kinds.texts.training import EncoderTraining, NgramTraining, TextCnnTraining
from slimheads.modeling.layers import flatten
from slimheads.modeling.network import Network
from slimheads.modeling.pretrained import Pretrained


class _EncoderNetwork(Network):
    def weights_for(self, task: Task) -> Pretrained | None:
        pieces = cast(TextSpec, task.input).encoder
        return minilm.ENCODERS[pieces.name] if pieces else self.pretrained


_ON_NGRAMS: dict[str, Any] = {
    "input_kind": "text",
    "architecture": TextArchitecture,
    "preprocess": textcnn.preprocess,
    "feature_type": np.float32,
    "trunk": lambda net, *_: net,
    "named_axes": ngrams.named_axes,
    "recipe": Recipe(optimizer="adam", learning_rate=0.01, batch_size=64, label_smoothing=0.1),
    "budget": Budget(epochs=8, min_steps=120, max_examples=2_000_000),
    "parameter_groups": {"ngrams": (ngrams.TABLE,)},
}

NETWORKS = {
    "ngrams": Network(
        training=NgramTraining,
        frozen=ngrams.buckets,
        frozen_batch=128,
        pool=lambda net, *_: flatten(net),
        linear_path=ngrams.path(trunk_weight=0),
        **_ON_NGRAMS,
    ),
    "minilm": _EncoderNetwork(
        training=EncoderTraining,
        frozen=minilm.features,
        frozen_batch=16,
        pool=minilm.pool,
        linear_path=ngrams.path(trunk_weight=1.2),
        pretrained=minilm.ENCODERS["english"],
        **_ON_NGRAMS,
    ),
    "textcnn": Network(
        input_kind="text",
        training=TextCnnTraining,
        architecture=TextArchitecture,
        preprocess=textcnn.preprocess,
        trunk=textcnn.textcnn,
        pool=textcnn.pool,
        linear_path=textcnn.NGRAM_PATH,
        named_axes=textcnn.named_axes,
        recipe=Recipe(optimizer="adam", learning_rate=3e-3, batch_size=64, label_smoothing=0.1),
        budget=Budget(epochs=10, min_steps=300, max_examples=1_000_000),
        parameter_groups={"sparse": (textcnn.TABLE,)},
    ),
}
