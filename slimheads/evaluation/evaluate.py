"""The evaluation step: choose the examples, score them, and write the report folder."""

import codecs
import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from slimheads import files
from slimheads.errors import UserError, some
from slimheads.evaluation import examples as sources
from slimheads.evaluation.metrics import examples_needed
from slimheads.evaluation.report import render
from slimheads.evaluation.scorer import Scores, score
from slimheads.predictor import Predictor
from slimheads.records import DataSet
from slimheads.task import ImageSpec
from slimheads.watcher import SILENT, Watcher


@dataclass(frozen=True)
class EvaluateOptions:
    record_path: Path | None = None
    split: str | None = None
    report_dir: Path | None = None
    min_confidence: float = 0.9
    max_error: float | None = None
    num_images: int = 10_000  # This and the seed are for fresh captchas.
    seed: int = 0


def evaluate(model: Path, options: EvaluateOptions, watcher: Watcher = SILENT) -> tuple[dict[str, Any], Scores]:
    """Returns what `metrics.json` holds, and the scores behind it."""
    predictor = Predictor(model)
    is_fresh = not (options.record_path or options.split) and sources.is_captcha_model(predictor.task)
    if is_fresh:
        examples, warnings = sources.fresh_captchas(predictor.task, options.num_images, options.seed), []
    else:
        data = DataSet.open(options.record_path) if options.record_path else _own_records(predictor)
        examples = sources.from_records(predictor.task, data, options.split or "test")
        warnings = _differences(predictor, data, examples)
        if options.max_error and not data.count("validation"):
            raise UserError(f"{data.path} has no validation part, so too few examples to promise --max_error.")

    with ExitStack() as stack:
        stage = options.report_dir and stack.enter_context(files.staging(options.report_dir, "report"))
        table = stage and stack.enter_context((stage / "predictions.csv").open("w", encoding="utf-8", newline=""))
        scores = score(predictor, examples, table or None, watcher)
        if scores.trained_on:
            share = scores.trained_on / scores.comparable
            warnings.append(f"The model was trained on about {share:.0%} of these examples, so this score is too high.")
        description = predictor.description
        metrics = {
            "model": str(model),
            "network": description.network,
            "checkpoint": description.checkpoint,
            "data": examples.source,
            "split": examples.part,
            "warnings": warnings,
            **scores.to_json(options.min_confidence),
        }
        if options.max_error:
            if is_fresh:
                validation = sources.fresh_captchas(predictor.task, options.num_images, options.seed + 1)
            else:
                validation = sources.from_records(predictor.task, data, "validation")
            metrics["max_error"] = _promise(options.max_error, score(predictor, validation, None, watcher), scores)
        if stage and table:
            table.close()
            _mark_if_not_ascii(stage / "predictions.csv")
            files.write_whole(stage / "report.html", render(metrics, scores))
            files.write_json(stage / "metrics.json", metrics)
            files.publish(stage, "metrics.json")
    return metrics, scores


def _own_records(predictor: Predictor) -> DataSet:
    path = predictor.path.parent if predictor.path.name == "saved_model.pb" else predictor.path
    folder = path if (path / "model.json").exists() else path.parent
    records = (folder.resolve() / predictor.description.records).resolve()
    if not records.exists():
        raise UserError(f"The records of {predictor.path} are not where they were. Give them with --record_path.")
    return DataSet.open(records)


def _differences(predictor: Predictor, data: DataSet, examples: sources.Examples) -> list[str]:
    warnings = []
    if examples.part == "validation" and data.fingerprint == predictor.description.fingerprint:
        warnings.append("The validation part chose the checkpoint and the calibration, so this score is a little high.")
    if unknown := [name for name in examples.task.classes if name not in predictor.task.classes]:
        warnings.append(f"The model has no class {some(unknown)}. Those examples count as errors.")
    if isinstance(data.task.input, ImageSpec) and data.task.input.shape != predictor.spec.shape:
        warnings.append(
            f"The records hold {data.task.input.shape} pictures and the model takes {predictor.spec.shape}, so they "
            "were resized twice. Pack them with the model's --image_size for its exact answers."
        )
    return warnings


def _promise(max_error: float, validation: Scores, scores: Scores) -> dict[str, Any]:
    """For each question, a threshold chosen on `validation` and what it gives on `scores`."""
    questions: dict[str, Any] = {}
    for (head, _), chosen_on, scored in zip(scores.task.questions, validation.questions, scores.questions, strict=True):
        cut = chosen_on.threshold_for(max_error)
        if cut and scored.count:
            result = scored.cut(cut.threshold)
            error = f"{result.wrong / result.accepted:.3%}" if result.accepted else "none"
            summary = (
                f"--min_confidence {cut.threshold:g} keeps the error under {max_error:.3%} on the validation part. "
                f"Here it accepts {result.accepted / result.count:.2%}, of which {result.wrong:,} are wrong ({error})."
            )
            questions[head.name] = {"threshold": cut.threshold, "validation": cut.to_json(), "result": result.to_json()}
        else:
            needed = examples_needed(max_error)
            summary = (
                f"There are too few examples to promise an error of {max_error:.3%}: that takes {needed:,} confident "
                f"answers without a mistake, and more with any. The validation part has {chosen_on.count:,} examples"
                + (", with too many confident mistakes." if chosen_on.count >= needed else ".")
            )
            questions[head.name] = {"threshold": None}
        questions[head.name]["summary"] = summary
    return {"rate": max_error, "questions": questions}


def _mark_if_not_ascii(path: Path) -> None:
    """Excel needs a byte order mark to show Chinese. Plain files go without, since it trips simple readers."""
    marked = path.with_suffix(".marked")
    with path.open("rb") as plain:
        if all(line.isascii() for line in plain):
            return
        plain.seek(0)
        with marked.open("wb") as file:
            file.write(codecs.BOM_UTF8)
            shutil.copyfileobj(plain, file)
    marked.replace(path)
