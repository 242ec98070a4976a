"""The options of evaluating. docs/evaluation.md describes each."""

from dataclasses import dataclass
from typing import Annotated

from slimheads.core import options as rules
from slimheads.core.options import Count, FilePath, Options, Share, Whole


@dataclass(frozen=True)
class EvaluateOptions(Options):
    record_path: FilePath | None = None
    split: Annotated[str, rules.one_of("train", "validation", "test")] | None = None
    report_dir: FilePath | None = None
    compare_to: FilePath | None = None
    min_confidence: Share = 0.9
    max_error: Annotated[float, rules.number(float, 1e-9, 0.99, "a rate such as 0.001")] | None = None
    num_images: Count = 10_000  # This and the seed are for fresh captchas.
    seed: Whole = 0
