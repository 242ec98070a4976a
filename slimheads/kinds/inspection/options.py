"""The options for inspection."""

from dataclasses import dataclass
from typing import ClassVar

from slimheads.core.options import ErrorRate, Text, option
from slimheads.data.options import PackOptions
from slimheads.export.options import ExportOptions


@dataclass(frozen=True)
class InspectionPackOptions(PackOptions):
    title: ClassVar = "inspection, with `good_class`"
    good_class: Text | None = option("the class that passes inspection", metavar="NAME")


@dataclass(frozen=True)
class InspectionExportOptions(ExportOptions):
    title: ClassVar = "inspection, with `good_class`"
    max_escapes: ErrorRate | None = option("the fraction of defects that may pass; sets the threshold", metavar="RATE")


OPTIONS = InspectionPackOptions, InspectionExportOptions
