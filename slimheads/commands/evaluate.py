"""Score an exported model on a part of its records, or a captcha model on fresh captchas."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slimheads.commands import flags as types
from slimheads.task import PARTS

if TYPE_CHECKING:
    from slimheads.evaluation.scorer import Scores


def add_flags(parser: argparse.ArgumentParser) -> None:
    add, default = parser.add_argument, "training/inference_graph_pb/frozen_inference_graph.pb"
    add("--frozen_graph_path", "--model_path", type=Path, default=default, help="any exported file")
    add("--record_path", type=Path, help="default: fresh captchas for a captcha model, else the model's own records")
    add("--split", choices=PARTS, help="default: test")
    add("--report_dir", type=Path, help="gets metrics.json, predictions.csv and report.html")
    add("--min_confidence", type=types.share, help="the threshold to report on (default: 0.9)")
    add("--max_error", type=types.bounded(float, 1e-9, 0.99, "a rate such as 0.001"), help="find a threshold for it")
    add("--num_images", type=types.count, help="how many fresh captchas (default: 10,000)")
    add("--seed", type=types.whole, help="of the fresh captchas (default: 0)")


def run(flags: argparse.Namespace) -> None:
    from slimheads.commands.console import WATCHER, print_table, printable
    from slimheads.evaluation.evaluate import EvaluateOptions, evaluate

    metrics, scores = evaluate(flags.frozen_graph_path, EvaluateOptions(**types.given(flags, EvaluateOptions)), WATCHER)
    for warning in metrics["warnings"]:
        WATCHER.note(f"Warning: {warning}")
    if metrics["split"] == "fresh":
        _print_examples(scores)
    where = "fresh captchas" if metrics["split"] == "fresh" else f"{metrics['split']} examples of {metrics['data']}"
    low, high = metrics["interval"]
    mean = "" if scores.task.exclusive else ", the mean over heads,"
    print(f"Accuracy{mean} on {metrics['count']:,} {where}: {metrics['accuracy']:.2%}")
    print(f"95% interval {low:.2%} to {high:.2%}; the majority class alone scores {metrics['majority_rate']:.2%}")
    if len(metrics["heads"]) > 1:
        title, field = (
            ("with the head given", "accuracy_with_head_given")
            if scores.task.exclusive
            else ("majority", "majority_rate")
        )
        rows = [
            (name, f"{head['count']:,}", _percent(head["accuracy"]), _percent(head.get(field)))
            for name, head in metrics["heads"].items()
        ]
        print_table(("head", "examples", "accuracy", title), rows, numbers_from=1)
    if "router_accuracy" in metrics:
        print(f"The router chose the right head for {metrics['router_accuracy']:.2%}")
    if cut := metrics.get("at_min_confidence"):
        accepted, error = _percent(cut["accepted_share"]), _percent(cut["error"])
        print(f"At --min_confidence {cut['threshold']:g}: {accepted} accepted, {error} of them wrong")
    if none := metrics.get("none"):
        print(f"Of {none['count']:,} _none examples, which are counted apart, {none['declined']:,} were declined")
    for name, promise in metrics.get("max_error", {}).get("questions", {}).items():
        print(promise["summary"] if scores.task.exclusive else f"{printable(name)}: {promise['summary']}")
    if flags.report_dir:
        print(f"Report: {flags.report_dir / 'report.html'}")


def _percent(value: Any) -> str:
    return "-" if value is None else f"{value:.2%}"


def _print_examples(scores: "Scores") -> None:
    from slimheads.commands.console import print_table

    task, rows = scores.task, []
    for case in scores.first:
        groups = [(head, case.probabilities[span]) for head, span in zip(task.heads, task.columns, strict=True)]
        best = [f"{head.classes[group.argmax()]}  {group.max():.4f}" for head, group in groups]
        rows.append((case.truth, *best, case.answer, "right" if case.answer == case.truth else "wrong"))
    print("The first examples:")
    print_table(("truth", *(f"{head.name} head" for head in task.heads), "answer", ""), rows)
    print()
