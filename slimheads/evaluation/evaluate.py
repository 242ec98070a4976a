"""The evaluation step: choose the examples, score them, and write the report folder."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

from slimheads.core.registry import provided
from slimheads.core.statistics import effective_count, examples_needed
from slimheads.core.task import MISSING
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data.records import DataSet
from slimheads.evaluation.comparison import compare
from slimheads.evaluation.examples import Examples, check_records, own_records
from slimheads.evaluation.metrics import Metrics
from slimheads.evaluation.options import EvaluateOptions
from slimheads.evaluation.report import Report
from slimheads.evaluation.report_folder import report_folder
from slimheads.evaluation.seen import Seen
from slimheads.inference.description import FOLDS_FILE
from slimheads.inference.predictor import Predictor
from slimheads.inference.runtimes import export_folder
from slimheads.support.errors import UserError
from slimheads.support.spreadsheet import csv_line
from slimheads.support.stored import npz_values


@dataclass(frozen=True)
class Evaluation:
    metrics: dict[str, Any]  # What `metrics.json` holds.
    report: Report
    report_path: Path | None


def evaluate(model: Path, options: EvaluateOptions, watcher: Watcher = SILENT) -> Evaluation:
    """Scores an exported file, or an export folder, on records or on fresh captchas."""
    predictor = Predictor(model)
    report_type: type[Report] = provided(predictor.task, "report", "REPORT")
    rival, data, examples = Predictor(options.compare_to) if options.compare_to else None, None, None
    if not (options.record_path or options.split or rival):
        examples = report_type.fresh_examples(predictor, options.num_images, options.seed)
    if examples is None:
        data = DataSet.open(options.record_path) if options.record_path else own_records(predictor)
        check_records(predictor.task, data, options.split or "test")
        examples = report_type.from_records(predictor, data, options.split or "test")
    report = report_type(predictor, examples)
    held_out = _held_out(report, data, options, watcher) if options.max_error else []

    with ExitStack() as stack:
        folder = stack.enter_context(report_folder(options.report_dir)) if options.report_dir else None
        _score(report, folder.table if folder else None, watcher)
        metrics = {
            "model": str(model),
            "network": predictor.description.network,
            "checkpoint": predictor.description.checkpoint,
            "data": examples.source,
            "split": examples.split,
            "warnings": (_differences(predictor, data, examples) if data else []) + report.warnings(),
            **report.metrics(options.min_confidence),
        }
        if predictor.description.cross_validation:
            metrics["cross_validation"] = predictor.description.cross_validation
        if options.max_error:
            metrics["max_error"] = _promise(options.max_error, held_out, report)
        if rival and data:
            metrics["comparison"] = compare(report, rival, data, watcher)
        if not folder:
            return Evaluation(metrics, report, None)
        suspects = report.suspects(data, watcher) if data and not data.task.is_generated else None
        return Evaluation(metrics, report, folder.publish(metrics, report, suspects))


def _score(report: Report, table: IO[str] | None, watcher: Watcher) -> None:
    """`table` gets the lines of predictions.csv."""
    done, has_titles = 0, False
    with watcher.progress("Scoring", report.examples.count) as advance:
        for batch in report.examples.batches:
            rows = report.add(batch)
            if table:
                for row in rows:
                    table.write(("" if has_titles else csv_line(row.keys())) + csv_line(row.values()))
                    has_titles = True
            done += len(batch.names)
            advance(done)


def _held_out(
    report: Report, data: DataSet | None, options: EvaluateOptions, watcher: Watcher
) -> list[tuple[Metrics, float]]:
    """For each question, its metrics on other examples than the report's, and their effective count."""
    predictor = report.predictor
    if predictor.description.cross_validation:
        return _out_of_fold(predictor)
    if data and not data.labelled_count("validation"):
        raise UserError(f"{data.path} has no validation split, so too few examples to promise `max_error`.")
    if data:
        examples = report.from_records(predictor, data, "validation")
    else:
        examples = cast(Examples, report.fresh_examples(predictor, options.num_images, options.seed + 1))
    other = type(report)(predictor, examples)
    _score(other, None, watcher)
    return [(metrics, effective_count(other.groups(question))) for question, metrics in enumerate(other.questions)]


def _out_of_fold(predictor: Predictor) -> list[tuple[Metrics, float]]:
    """The same from cross-validation, since such a model has trained on the validation split."""
    path = export_folder(predictor.path) / FOLDS_FILE
    if not path.exists():
        raise UserError(f"`max_error` needs {path}, which export wrote. Give the model in its export folder.")
    stored, questions = npz_values(path.read_bytes()), []
    for truths, answers, confidences in zip(
        *(stored[name].T for name in ("truths", "answers", "confidences")), strict=True
    ):
        known, metrics = truths != MISSING, Metrics()
        metrics.add(truths[known], answers[known], confidences[known])
        questions.append((metrics, effective_count(stored["groups"][known])))
    return questions


def _differences(predictor: Predictor, data: DataSet, examples: Examples) -> list[str]:
    warnings = predictor.spec.differences(data.task.input)
    if examples.split == "validation" and data.fingerprint == predictor.description.fingerprint:
        warnings.append(
            "The validation split chose the checkpoint and the calibration, so this score is a little high."
        )
    if examples.near_copy_count and not examples.sets_near_copies_apart:
        warnings.append("Every one of these examples has a near-copy in training, so this score is too high.")
    seen = Seen.of(predictor, data)
    if fraction := seen.fraction_of(data.digests(examples.split)):
        warnings.append(f"The model was trained on about {fraction:.0%} of these examples, so this score is too high.")
    return warnings


def _promise(max_error: float, held_out: list[tuple[Metrics, float]], report: Report) -> dict[str, Any]:
    """For each question, a threshold chosen on `held_out` and what it gives on the report's examples."""
    questions: dict[str, Any] = {}
    for index, (head, _) in enumerate(report.task.questions):
        (chosen_on, effective), scored = held_out[index], report.questions[index]
        cut = chosen_on.threshold_for(max_error, effective)
        if cut and scored.count:
            result = scored.cut(cut.threshold)
            error = f"{result.wrong / result.accepted:.3%}" if result.accepted else "none"
            summary = (
                f"A minimum confidence of {cut.threshold:g} keeps the error under {max_error:.3%} on held-out "
                f"examples. Here it accepts {result.accepted / result.count:.2%}, of which {result.wrong:,} are wrong "
                f"({error})."
            )
            questions[head.name] = {"threshold": cut.threshold, "validation": cut.to_json(), "result": result.to_json()}
        else:
            needed = examples_needed(max_error)
            summary = (
                f"There are too few examples to promise an error of {max_error:.3%}: that takes {needed:,} confident "
                f"answers without a mistake, and more with any. What was held out counts as {effective:,.0f} "
                "independent examples" + (", with too many confident mistakes." if effective >= needed else ".")
            )
            questions[head.name] = {"threshold": None}
        questions[head.name]["summary"] = summary
    return {"rate": max_error, "questions": questions}
