"""The options of evaluating. docs/evaluation.md describes each."""

from dataclasses import dataclass
from typing import Annotated

from slimheads.core import options as rules
from slimheads.core.options import Count, ErrorRate, FilePath, Fraction, Options, Whole, option


@dataclass(frozen=True)
class EvaluateOptions(Options):
    record_path: FilePath | None = option("default: fresh captchas for a captcha model, else the model's own records")
    split: Annotated[str, rules.one_of("train", "validation", "test")] | None = option("default: test")
    report_dir: FilePath | None = option("gets metrics.json, predictions.csv, suspects.csv and report.html")
    compare_to: FilePath | None = option("an earlier export, to score on the same examples")
    min_confidence: Fraction = option("the threshold to report on", 0.9)
    max_error: ErrorRate | None = option("find a threshold that keeps the error under this rate")
    num_images: Count = option("how many fresh captchas", 10_000)
    seed: Whole = option("of the fresh captchas", 0)
