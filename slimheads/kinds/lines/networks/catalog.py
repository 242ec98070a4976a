"""The networks for lines of print."""

from pathlib import Path

from slimheads.core.settings import Budget, Recipe
from slimheads.core.task import Task
from slimheads.kinds.lines import base_reader
from slimheads.kinds.lines.networks import reader
from slimheads.kinds.lines.training import LineTraining
from slimheads.modeling.network import Network


class _ReaderNetwork(Network):
    def sources(self, task: Task, weights: Path | None) -> tuple[str, ...]:
        return (" ".join(base_reader.NOTICE.read_text("utf-8").split()),)


NETWORKS = {
    "reader": _ReaderNetwork(
        input_kind="line",
        training=LineTraining,
        preprocess=reader.preprocess,
        trunk=reader.trunk,
        pool=lambda net, *_: net,
        recipe=Recipe(optimizer="muon", learning_rate=5e-4, batch_size=48, weight_decay=0.04, always_augments=True),
        budget=Budget(epochs=80, min_steps=400, max_examples=90_000),
        splits_batch=True,
    ),
}
