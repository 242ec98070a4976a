"""The evaluation step: choose the examples, score them, and write the report folder."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from slimheads.core.statistics import effective_count, examples_needed
from slimheads.core.task import MISSING
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data.records import DataSet
from slimheads.evaluation import examples as sources
from slimheads.evaluation.comparison import Model, compare
from slimheads.evaluation.line_scorer import LineResults, score_lines
from slimheads.evaluation.metrics import Metrics
from slimheads.evaluation.options import EvaluateOptions
from slimheads.evaluation.report_folder import report_folder
from slimheads.evaluation.scorer import Results, score
from slimheads.evaluation.seen import Seen
from slimheads.evaluation.suspects import Doubts, Suspect, find_suspects, out_of_fold
from slimheads.inference.description import FOLDS_FILE, RECORDS_POINTER
from slimheads.inference.predictor import Predictor
from slimheads.inference.runtimes import export_folder
from slimheads.support.errors import UserError, some
from slimheads.support.stored import npz_values

_FEWEST_TO_JUDGE = 3


@dataclass(frozen=True)
class Evaluation:
    metrics: dict[str, Any]  # What `metrics.json` holds.
    results: Results | LineResults
    report_path: Path | None


def evaluate(model: Path, options: EvaluateOptions, watcher: Watcher = SILENT) -> Evaluation:
    """Scores an exported file, or an export folder, on records or on fresh captchas."""
    predictor = Predictor(model)
    cross_validation = predictor.description.cross_validation
    validation: Callable[[], sources.Examples]
    data, rival = None, Predictor(options.compare_to) if options.compare_to else None
    if not (options.record_path or options.split or rival) and sources.is_captcha_model(predictor.task):
        draw = partial(sources.fresh_captchas, predictor.task, _fonts(predictor), options.num_images)
        examples, validation, warnings = draw(options.seed), partial(draw, options.seed + 1), []
    else:
        data = DataSet.open(options.record_path) if options.record_path else _own_records(predictor)
        examples = sources.from_records(predictor.task, data, options.split or "test")
        validation = partial(sources.from_records, predictor.task, data, "validation")
        warnings = _differences(predictor, data, examples)
        if options.max_error and not (cross_validation or data.count("validation")):
            raise UserError(f"{data.path} has no validation split, so too few examples to promise `max_error`.")

    with ExitStack() as stack:
        report = stack.enter_context(report_folder(options.report_dir)) if options.report_dir else None
        results = _scorer(predictor)(predictor, examples, report.table if report else None, watcher)
        metrics = {
            "model": str(model),
            "network": predictor.description.network,
            "checkpoint": predictor.description.checkpoint,
            "data": examples.source,
            "split": examples.split,
            "warnings": warnings,
            **results.to_json(options.min_confidence),
        }
        if cross_validation:
            metrics["cross_validation"] = cross_validation
        if isinstance(results, Results):
            if inspection := predictor.description.inspection:
                metrics["inspection"] = results.inspected.to_json(inspection.threshold)
            warnings += _missed_classes(results)
            if report:
                results.add_heat_maps(predictor)
        if options.max_error:
            held_out = _out_of_fold(predictor) if cross_validation else _scored(predictor, validation(), watcher)
            metrics["max_error"] = _promise(options.max_error, held_out, results)
        if rival and data:
            metrics["comparison"] = compare(
                _with_records(predictor), _with_records(rival), data, examples.split, watcher
            )
        suspects = _suspects(predictor, data, examples.split, results, watcher) if report and data else None
        return Evaluation(metrics, results, report.publish(metrics, results, suspects) if report else None)


def _scorer(predictor: Predictor) -> Callable[..., Results | LineResults]:
    return score_lines if predictor.task.reads_lines else score


def _suspects(
    predictor: Predictor, data: DataSet, split: str, results: Results | LineResults, watcher: Watcher
) -> list[Suspect] | None:
    """None for drawn examples, whose labels are right, and for records with other classes than the model's."""
    is_alike = predictor.task.reads_lines or data.task.heads == predictor.task.heads
    if not is_alike or data.task.is_drawn:
        return None
    known: dict[str, Doubts] = {}
    if isinstance(results, Results):
        rivals, doubts = map(np.concatenate, zip(*results.doubts, strict=True))
        known[split] = rivals, doubts
    path = export_folder(predictor.path) / FOLDS_FILE
    is_own = data.fingerprint == predictor.description.fingerprint and predictor.description.cross_validation
    if is_own and path.exists() and "doubts" in (folds := npz_values(path.read_bytes())):
        known |= out_of_fold(folds, data)
    return find_suspects(predictor, data, known, watcher)


def _with_records(predictor: Predictor) -> Model:
    with suppress(UserError):
        if (data := _own_records(predictor)).fingerprint == predictor.description.fingerprint:
            return Model(predictor, data)
    return Model(predictor, None)


def _scored(predictor: Predictor, examples: sources.Examples, watcher: Watcher) -> list[tuple[Metrics, float]]:
    """For each question, its metrics and how many independent examples they are worth."""
    results = _scorer(predictor)(predictor, examples, None, watcher)
    return [(metrics, results.evidence(place)) for place, metrics in enumerate(results.questions)]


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


def _missed_classes(results: Results) -> list[str]:
    missed: list[str] = []
    for (head, _), metrics in zip(results.task.questions, results.questions, strict=True):
        prefix = "" if results.task.exclusive else f"{head.name}: "
        rows = sorted(metrics.by_class().items(), key=lambda pair: -pair[1]["count"])
        missed += [
            f"{prefix}{head.classes[number]} ({round(row['recall'] * row['count']):,} of {row['count']:,} found)"
            for number, row in rows
            if row["count"] >= _FEWEST_TO_JUDGE and row["recall"] < 0.5
        ]
    verdict = " A defect under the wrong name can still be rejected." if results.task.good_class else ""
    return [f"These classes are mostly missed: {some(missed)}.{verdict}"] if missed else []


def _own_records(predictor: Predictor) -> DataSet:
    folder = export_folder(predictor.path)
    pointer = folder / RECORDS_POINTER
    relative = pointer.read_text("utf-8") if pointer.exists() else predictor.description.records
    records = (folder.resolve() / relative).resolve()
    if not records.is_file():
        raise UserError(f"The records of {predictor.path} are not where they were. Give them with `record_path`.")
    return DataSet.open(records)


def _fonts(predictor: Predictor) -> tuple[str, ...]:
    """A model holds only the names of its captchas' fonts. Its records have their paths."""
    fonts = predictor.task.origin.get("fonts", ())
    if not all(Path(font).is_absolute() for font in fonts):
        fonts = _own_records(predictor).task.origin.get("fonts", ())
    return tuple(fonts)


def _differences(predictor: Predictor, data: DataSet, examples: sources.Examples) -> list[str]:
    warnings = predictor.spec.differences(data.task.input)
    if examples.split == "validation" and data.fingerprint == predictor.description.fingerprint:
        warnings.append(
            "The validation split chose the checkpoint and the calibration, so this score is a little high."
        )
    if unknown := [name for name in examples.task.classes if name not in predictor.task.classes]:
        warnings.append(f"The model has no class {some(unknown)}. Those examples count as errors.")
    if examples.near_copy_count and not examples.sets_near_copies_apart:
        warnings.append("Every one of these examples has a near-copy in training, so this score is too high.")
    seen = Seen.of(predictor.description, _with_records(predictor).records, data)
    if fraction := seen.fraction_of(data.digests(examples.split)):
        warnings.append(f"The model was trained on about {fraction:.0%} of these examples, so this score is too high.")
    return warnings


def _promise(max_error: float, held_out: list[tuple[Metrics, float]], results: Results | LineResults) -> dict[str, Any]:
    """For each question, a threshold chosen on `held_out` and what it gives on `results`."""
    questions: dict[str, Any] = {}
    for place, (head, _) in enumerate(results.task.questions):
        (chosen_on, evidence), scored = held_out[place], results.questions[place]
        cut = chosen_on.threshold_for(max_error, evidence)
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
                f"answers without a mistake, and more with any. What was held out is worth {evidence:,.0f} independent "
                "examples" + (", with too many confident mistakes." if evidence >= needed else ".")
            )
            questions[head.name] = {"threshold": None}
        questions[head.name]["summary"] = summary
    return {"rate": max_error, "questions": questions}
