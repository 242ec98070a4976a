"""The networks for lines of print."""

from pathlib import Path

from slimheads.core.settings import Budget, Recipe
from slimheads.core.task import Task
from slimheads.kinds.lines import base_reader
from slimheads.kinds.lines.networks import ppocr, reader
from slimheads.kinds.lines.objective import LineArchitecture
from slimheads.kinds.lines.ppocr_training import PpocrTraining
from slimheads.kinds.lines.reading import recogniser
from slimheads.kinds.lines.training import LineTraining
from slimheads.modeling.network import Network


class _ReaderNetwork(Network):
    def sources(self, task: Task, weights: Path | None) -> tuple[str, ...]:
        return (base_reader.notice(),)


NETWORKS = {
    "reader": _ReaderNetwork(
        input_kind="line",
        training=LineTraining,
        architecture=LineArchitecture,
        preprocess=reader.preprocess,
        trunk=reader.trunk,
        pool=lambda net, *_: net,
        recipe=Recipe(optimizer="muon", learning_rate=5e-4, batch_size=48, weight_decay=0.04, always_augments=True),
        budget=Budget(epochs=80, min_steps=400, max_examples=90_000),
        splits_batch=True,
    ),
    "ppocr": Network(
        input_kind="line",
        training=PpocrTraining,
        architecture=LineArchitecture,
        pretrained=recogniser.SOURCE,
        preprocess=ppocr.preprocess,
        frozen=ppocr.frozen,
        trunk=ppocr.trunk,
        pool=lambda net, *_: net,
        # The recogniser's matrix stays, so that it keeps the characters that the user's texts lack.
        parameter_groups={"fixed": ("heads/",)},
        recipe=Recipe(optimizer="muon", learning_rate=2e-3, batch_size=32, weight_decay=0.04),
        budget=Budget(epochs=100, min_steps=800, max_examples=80_000),
    ),
}
