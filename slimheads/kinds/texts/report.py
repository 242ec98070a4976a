"""The report on classes of texts."""

from slimheads.kinds.classes.report import ClassReport

REPORT = ClassReport
