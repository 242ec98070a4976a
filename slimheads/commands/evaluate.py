"""Score an exported model on a split of its records, or a captcha model on fresh captchas."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slimheads.commands.console import WATCHER, print_table, say
from slimheads.evaluation.options import EvaluateOptions
from slimheads.support.errors import counted

if TYPE_CHECKING:
    from slimheads.evaluation.evaluate import Evaluation
    from slimheads.evaluation.scorer import Results


def add_flags(parser: argparse.ArgumentParser) -> None:
    add, default = parser.add_argument, "training/inference_graph_pb/frozen_inference_graph.pb"
    add("--frozen_graph_path", "--model_path", type=Path, default=default, help="any exported file")
    add("--record_path", help="default: fresh captchas for a captcha model, else the model's own records")
    add("--split", help="train, validation or test (default: test)")
    add("--report_dir", help="gets metrics.json, predictions.csv, suspects.csv and report.html")
    add("--compare_to", metavar="MODEL", help="an earlier export, to score on the same examples")
    add("--min_confidence", help="the threshold to report on (default: 0.9)")
    add("--max_error", help="find a threshold that keeps the error under this rate")
    add("--num_images", help="how many fresh captchas (default: 10,000)")
    add("--seed", help="of the fresh captchas (default: 0)")


def run(flags: argparse.Namespace) -> None:
    options = EvaluateOptions.pick(vars(flags))
    from slimheads.evaluation.evaluate import evaluate

    show(evaluate(flags.frozen_graph_path, options, WATCHER))


def show(evaluation: "Evaluation") -> None:
    from slimheads.evaluation.scorer import Results

    metrics, results = evaluation.metrics, evaluation.results
    for warning in metrics["warnings"]:
        WATCHER.note(f"Warning: {warning}")
    if metrics["split"] == "fresh":
        where = counted(metrics["count"], "fresh captcha")
    else:
        where = f"{counted(metrics['count'], metrics['split'] + ' example')} of {metrics['data']}"
    groups = f", counting {counted(metrics['groups'], 'group')}" if metrics["groups"] < metrics["count"] else ""
    if isinstance(results, Results):
        _print_classes(metrics, results, where, groups)
    else:
        say(f"Whole strings right on {where}: {metrics['accuracy']:.2%}")
        say(f"{_span(metrics['interval'])}{groups}; the character error rate is {metrics['character_error_rate']:.2%}")
    if cut := metrics.get("at_min_confidence"):
        accepted, error = _percent(cut["accepted_share"]), _percent(cut["error"])
        wrong = f", {error} of them wrong" if cut["accepted_share"] else ""
        say(f"At --min_confidence {cut['threshold']:g}: {accepted} accepted{wrong}")
    if none := metrics.get("none"):
        say(f"Of {none['count']:,} _none examples, which are counted apart, {none['declined']:,} were declined")
    for name, promise in metrics.get("max_error", {}).get("questions", {}).items():
        say(promise["summary"] if len(results.questions) == 1 else f"{name}: {promise['summary']}")
    if comparison := metrics.get("comparison"):
        _print_comparison(comparison)
    if evaluation.report_path:
        say(f"Report: {evaluation.report_path}")


def _print_classes(metrics: dict[str, Any], results: "Results", where: str, groups: str) -> None:
    if inspection := metrics.get("inspection"):
        _print_inspection(inspection)
    if metrics["split"] == "fresh":
        _print_examples(results)
    mean = "" if results.task.exclusive else ", the mean over heads,"
    say(f"Accuracy{mean} on {where}: {metrics['accuracy']:.2%}")
    say(f"{_span(metrics['interval'])}{groups}; the majority class alone scores {metrics['majority_rate']:.2%}")
    say(f"Balanced accuracy, in which every class counts alike: {metrics['balanced_accuracy']:.2%}")
    if folds := metrics.get("cross_validation"):
        figure = f"{folds['accuracy']:.2%} ({_span(folds['interval'])})"
        say(f"Cross-validation on the other {folds['count']:,} examples: {figure}")
    if copies := metrics.get("near_copies"):
        say(f"Left out: {copies['count']:,} near-copies of training examples, which score {copies['accuracy']:.2%}")
    if tags := metrics.get("tags"):
        rates = [
            (name, f"{tag['count']:,}", _percent(tag["precision"]), _percent(tag["recall"]))
            for name, tag in tags.items()
        ]
        print_table(("tag", "examples", "precision", "recall"), rates, numbers_from=1)
    if len(metrics["heads"]) > max(len(results.task.tags), 1):
        title, field = (
            ("with the head given", "accuracy_with_head_given")
            if results.task.exclusive
            else ("majority", "majority_rate")
        )
        rows = [
            (name, f"{head['count']:,}", _percent(head["accuracy"]), _percent(head.get(field)))
            for name, head in metrics["heads"].items()
        ]
        print_table(("head", "examples", "accuracy", title), rows, numbers_from=1)
    if "router_accuracy" in metrics:
        say(f"The router chose the right head for {metrics['router_accuracy']:.2%}")


def _print_comparison(comparison: dict[str, Any]) -> None:
    left_out = f" ({comparison['left_out']:,} are left out)" if comparison["left_out"] else ""
    say(f"Against {comparison['model']}, on the {comparison['count']:,} examples that neither trained on{left_out}:")
    accuracies = f"{_percent(comparison['old_accuracy'])} before, {_percent(comparison['new_accuracy'])} now"
    say(f"  {accuracies}; {comparison['fixed_count']:,} fixed, {comparison['broken_count']:,} broken")
    say(f"  This model is {comparison['verdict']} (paired test, p = {comparison['p_value']:.2g})")
    for change in comparison["changes"] or ["Its input, classes and tensors are the same."]:
        say(f"  {change}")


def _print_inspection(inspection: dict[str, Any]) -> None:
    for title, name, among, outcome in (
        ("Escapes", "escapes", "defects", "defects passed"),
        ("False rejects", "false_rejects", "good", "good parts were rejected"),
    ):
        counts = f"{inspection[f'{name}_count']:,} of {inspection[among]:,} {outcome}"
        interval = f"; {_span(inspection[f'{name}_interval'])}" if inspection[among] else ""
        say(f"{title}: {_percent(inspection[name])} ({counts}{interval})")
    auroc = "" if inspection["auroc"] is None else f"AUROC {inspection['auroc']:.3f}. "
    say(f"{auroc}The verdict rejects from a score of {inspection['threshold']:.4g}")


def _span(interval: list[float]) -> str:
    return f"95% interval {interval[0]:.2%} to {interval[1]:.2%}"


def _percent(value: Any) -> str:
    return "-" if value is None else f"{value:.2%}"


def _print_examples(results: "Results") -> None:
    task, rows = results.task, []
    for case in results.first:
        groups = [(head, case.probabilities[span]) for head, span in zip(task.heads, task.columns, strict=True)]
        best = [f"{head.classes[group.argmax()]}  {group.max():.4f}" for head, group in groups]
        rows.append((case.truth, *best, case.answer, "right" if case.answer == case.truth else "wrong"))
    say("The first examples:")
    print_table(("truth", *(f"{head.name} head" for head in task.heads), "answer", ""), rows)
    say()
