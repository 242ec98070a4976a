"""Score an exported model on a split of its records, or a captcha model on fresh captchas."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slimheads.commands.console import WATCHER, print_table, say
from slimheads.commands.flags import add_options
from slimheads.evaluation.options import EvaluateOptions
from slimheads.support.errors import counted
from slimheads.support.terminal import percent

if TYPE_CHECKING:
    from slimheads.evaluation.evaluate import Evaluation


def add_flags(parser: argparse.ArgumentParser) -> None:
    add, default = parser.add_argument, "training/inference_graph_pb/frozen_inference_graph.pb"
    add("--frozen_graph_path", "--model_path", type=Path, default=default, help="any exported file")
    add_options(parser, EvaluateOptions)


def run(flags: argparse.Namespace) -> None:
    options = EvaluateOptions.pick(vars(flags))
    from slimheads.evaluation.evaluate import evaluate

    show(evaluate(flags.frozen_graph_path, options, WATCHER))


def show(evaluation: "Evaluation") -> None:
    metrics = evaluation.metrics
    for warning in metrics["warnings"]:
        WATCHER.note(f"Warning: {warning}")
    for part in evaluation.report.summary(metrics):
        if isinstance(part, str):
            say(part)
        else:
            print_table(*part)
    if cut := metrics.get("at_min_confidence"):
        accepted, error = percent(cut["accepted_share"]), percent(cut["error"])
        wrong = f", {error} of them wrong" if cut["accepted_share"] else ""
        say(f"At --min_confidence {cut['threshold']:g}: {accepted} accepted{wrong}")
    for name, promise in metrics.get("max_error", {}).get("questions", {}).items():
        say(promise["summary"] if len(evaluation.report.questions) == 1 else f"{name}: {promise['summary']}")
    if comparison := metrics.get("comparison"):
        _print_comparison(comparison)
    if evaluation.report_path:
        say(f"Report: {evaluation.report_path}")


def _print_comparison(comparison: dict[str, Any]) -> None:
    left_out = f" ({comparison['left_out']:,} left out)" if comparison["left_out"] else ""
    examples = counted(comparison["count"], "example")
    say(f"Against {comparison['model']}, on the {examples} that neither trained on{left_out}:")
    accuracies = f"{percent(comparison['old_accuracy'])} before, {percent(comparison['new_accuracy'])} now"
    say(f"  {accuracies}; {comparison['fixed_count']:,} fixed, {comparison['broken_count']:,} broken")
    say(f"  This model is {comparison['verdict']} (paired test, p = {comparison['p_value']:.2g})")
    for change in comparison["changes"] or ["Its input, classes and tensors are the same."]:
        say(f"  {change}")
