"""What an exported model says about itself: `model.json`, and the same text inside each model file."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import msgspec

from slimheads.core.registry import provided
from slimheads.core.task import Task, tensor_names
from slimheads.support.stored import StoredFormat

FILE_NAME, NODE_NAME = "model.json", "model_json"
DEFAULT_FOLDER = "inference_graph_pb"  # Of an export, within its run folder.
# In an export folder: where its records are. It stays out of the model files, which users ship.
RECORDS_POINTER = ".slimheads-records.txt"
FOLDS_FILE = ".slimheads-folds.npz"  # Out-of-fold answers, from which `evaluate` finds thresholds.
_FORMAT = StoredFormat("slimheads model", 1)
_DIGITS = 16  # Of a digest in hexadecimal.


@dataclass(frozen=True)
class Description:
    task: Task
    network: str
    checkpoint: str
    fingerprint: str
    training_sketch: list[int]
    temperatures: dict[str, float]
    outputs: tuple[str, ...]  # The exported tensors' names.
    pooling: str = "global"
    cross_validation: dict[str, Any] | None = None  # If set, the model was trained on the validation split too.
    records: str = ""  # Exports without a RECORDS_POINTER hold its path here.
    details: dict[str, Any] = field(default_factory=dict)  # The keys that its kind adds.

    @property
    def input_name(self) -> str:
        return self.task.input.tensor

    @property
    def head_tensors(self) -> dict[str, str]:
        return tensor_names(self.task.sizes)

    @property
    def has_heat_map(self) -> bool:
        return "heat_map" in self.outputs and "heat_map" not in self.head_tensors.values()

    def to_json(self) -> str:
        task, tensors = self.task.to_json(), self.head_tensors
        return _FORMAT.dumps(
            {
                "network": self.network,
                "checkpoint": self.checkpoint,
                **task,
                "input": {"tensor": self.input_name, **self.task.input.rule, **task["input"]},
                "heads": [{"tensor": tensors[head["name"]], **head} for head in task["heads"]],
                **({"classes": self.task.classes} if self.task.exclusive else {}),
                **provided(self.task, "answers", "ANSWERS").describe(self.task),
                "outputs": self.outputs,
                "pooling": self.pooling,
                **self.details,
                "cross_validation": self.cross_validation,
                "temperatures": self.temperatures,
                "records": self.records,
                "fingerprint": self.fingerprint,
                # As text, because JavaScript's numbers cannot hold 63 bits.
                "training_sketch": "".join(f"{digest:0{_DIGITS}x}" for digest in self.training_sketch),
            }
        )

    @staticmethod
    def parse(content: str | bytes, source: Path) -> Description:
        def build(value: dict[str, Any]) -> Description:
            task, digits = Task.from_json(value), value["training_sketch"]
            sketch = [int(digits[start : start + _DIGITS], 16) for start in range(0, len(digits), _DIGITS)]
            usual = [*tensor_names(task.sizes).values(), *(("probabilities", "classes") if task.exclusive else ())]
            own = {"format", "format_version", *(one.name for owner in (Description, Task) for one in fields(owner))}
            parts = {
                "task": task,
                "training_sketch": sketch,
                "details": {name: value[name] for name in value.keys() - own},
            }
            return msgspec.convert({"outputs": usual, **value, **parts}, Description)

        return _FORMAT.loads(content, source, build)
