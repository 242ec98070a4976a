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
    max_false_rejects: ErrorRate | None = option(
        "the fraction of good parts that may be rejected; sets the threshold", metavar="RATE"
    )
    threshold: ErrorRate | None = option("the reject score from which a part is rejected", metavar="SCORE")


OPTIONS = InspectionPackOptions, InspectionExportOptions
