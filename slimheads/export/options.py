"""The options of exporting. docs/export.md describes each."""

from dataclasses import dataclass
from typing import Annotated

from slimheads.core import options as rules
from slimheads.core.options import Options, Switch

FORMAT_NAMES = ("pb", "saved_model", "onnx", "tflite")
Formats = Annotated[tuple[str, ...], rules.listed(rules.one_of(*FORMAT_NAMES), f"any of {','.join(FORMAT_NAMES)}")]


@dataclass(frozen=True)
class ExportOptions(Options):
    formats: Formats = ()  # All of them, if empty.
    quantize: Switch = False
    max_escapes: Annotated[float, rules.number(float, 1e-9, 0.99, "a rate such as 0.01")] | None = None
