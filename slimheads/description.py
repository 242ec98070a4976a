"""What an exported model says about itself: `model.json`, and the same text inside each model file."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slimheads import files
from slimheads.inputs.images import RESIZE_RULE
from slimheads.task import ImageSpec, Task, tensor_names

FILE_NAME, NODE_NAME = "model.json", "model_json"
_FORMAT, _VERSION = "slimheads model", 1
_TOKEN_RULE = "NFKC, lower case, all matches of token_pattern; ids are places in vocabulary, 1 if absent; pad with 0"


@dataclass(frozen=True)
class Description:
    task: Task
    network: str
    checkpoint: str
    temperatures: dict[str, float]
    records: str  # Relative to the export folder.
    fingerprint: str
    training_sketch: list[int]

    @property
    def input_name(self) -> str:
        return "image_tensor" if isinstance(self.task.input, ImageSpec) else "token_ids"

    @property
    def head_tensors(self) -> dict[str, str]:
        return tensor_names(self.task.sizes)

    @property
    def output_names(self) -> list[str]:
        return [*self.head_tensors.values(), *(("probabilities", "classes") if self.task.exclusive else ())]

    def to_json(self) -> str:
        task = self.task.to_json()
        rule = {"resize_rule": RESIZE_RULE} if isinstance(self.task.input, ImageSpec) else {"token_rule": _TOKEN_RULE}
        value: dict[str, Any] = {
            "format": _FORMAT,
            "format_version": _VERSION,
            "network": self.network,
            "checkpoint": self.checkpoint,
            **task,
            "input": {"tensor": self.input_name, **rule, **task["input"]},
            "heads": [{"tensor": self.head_tensors[head["name"]], **head} for head in task["heads"]],
            **({"classes": self.task.classes} if self.task.exclusive else {}),
            "temperatures": self.temperatures,
            "records": self.records,
            "fingerprint": self.fingerprint,
            # As text, because JavaScript's numbers cannot hold 63 bits.
            "training_sketch": "".join(f"{digest:016x}" for digest in self.training_sketch),
        }
        return json.dumps(value, ensure_ascii=False, indent=1) + "\n"

    @staticmethod
    def parse(content: str | bytes, source: Path) -> Description:
        value = files.parse_versioned(content, source, _FORMAT, _VERSION)
        sketch = value["training_sketch"]
        return Description(
            Task.from_json(value),
            **{name: value[name] for name in ("network", "checkpoint", "temperatures", "records", "fingerprint")},
            training_sketch=[int(sketch[start : start + 16], 16) for start in range(0, len(sketch), 16)],
        )
