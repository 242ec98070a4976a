"""The options of exporting. docs/export.md describes each."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from slimheads.core import options as rules
from slimheads.core.options import Options, Switch, option

FORMAT_NAMES = ("pb", "saved_model", "onnx", "tflite")
Formats = Annotated[tuple[str, ...], rules.listed(rules.one_of(*FORMAT_NAMES), f"any of {','.join(FORMAT_NAMES)}")]


@dataclass(frozen=True)
class ExportOptions(Options):
    title: ClassVar = "exporting"
    formats: Formats = option(f"any of {','.join(FORMAT_NAMES)} (default: all)", ())
    quantize: Switch = option("add model.int8.onnx, calibrated on training examples", False)
