"""What an export takes from examples that the model did not train on: its figures, and its verdict's threshold."""

from dataclasses import replace

import numpy as np

from slimheads.core import scoring
from slimheads.core.inspection import Inspected
from slimheads.core.statistics import effective_count, examples_needed, interval
from slimheads.core.watcher import Watcher
from slimheads.inference.description import Description, Inspection
from slimheads.modeling.objectives import objective_for
from slimheads.modeling.runs import HeldOut, Run
from slimheads.support.errors import UserError
from slimheads.support.stored import npz_bytes

_UNINFORMED_THRESHOLD = 0.5


def settle(
    run: Run, description: Description, held_out: HeldOut | None, max_escapes: float | None, watcher: Watcher
) -> tuple[Description, bytes | None]:
    """Returns the calibrated description, and for a cross-validated run the content of its FOLDS_FILE."""
    task, probabilities, folds_file = run.task, None, None
    if max_escapes and not task.good_class:
        raise UserError(f"`max_escapes` needs a good class, and {run.folder} has none. Pack with `good_class`.")
    if held_out:
        temperatures = run.objective.calibrate(held_out.uncalibrated, held_out.labels)
        probabilities = objective_for(task, run.architecture, temperatures).probabilities(held_out.uncalibrated)
        description = replace(description, temperatures=temperatures)
    inspected = None
    if held_out and probabilities is not None:
        if run.recipe.folds:
            description = replace(description, cross_validation=_figures(run, probabilities, held_out))
            answers, confidences = scoring.answers(task, probabilities)
            truths = scoring.truths(task, held_out.labels)
            rivals, doubts = scoring.doubts(task, probabilities, held_out.labels)
            arrays = {"truths": truths, "answers": answers, "confidences": confidences, "groups": held_out.groups}
            folds_file = npz_bytes({**arrays, "rivals": rivals, "doubts": doubts})
        if task.good_class:
            inspected = Inspected.of(task, scoring.reject_scores(task, probabilities), held_out.labels, held_out.groups)
    if task.good_class:
        description = replace(description, inspection=_inspection(inspected, max_escapes, watcher))
    return description, folds_file


def _figures(run: Run, probabilities: np.ndarray, held_out: HeldOut) -> dict[str, object]:
    tally = scoring.Tally.of(run.task, probabilities, held_out.labels)
    return {
        "folds": run.recipe.folds,
        "count": len(held_out.labels),
        "accuracy": tally.accuracy,
        "interval": interval(tally.accuracy, effective_count(held_out.groups)),
        "balanced_accuracy": tally.balanced_accuracy,
    }


def _inspection(inspected: Inspected | None, max_escapes: float | None, watcher: Watcher) -> Inspection:
    if inspected is None or not inspected.has_both:
        promise = " There are too few defects to promise `max_escapes`." if max_escapes else ""
        watcher.note(
            f"No good part or no defect was held out, so the verdict's threshold is {_UNINFORMED_THRESHOLD}.{promise}"
        )
        return Inspection(_UNINFORMED_THRESHOLD, max_escapes)
    threshold, is_proven = (
        inspected.threshold_for(max_escapes) if max_escapes else (inspected.balanced_threshold(), False)
    )
    if max_escapes and not is_proven:
        watcher.note(
            f"Warning: there are too few defects to promise {max_escapes:.2%} of escapes. That takes "
            f"{examples_needed(max_escapes):,} separate defects, and {effective_count(inspected.defect_groups):,.0f} "
            "were held out. The threshold meets the rate on those alone."
        )
    return Inspection(threshold, max_escapes, is_proven, inspected.to_json(threshold))
