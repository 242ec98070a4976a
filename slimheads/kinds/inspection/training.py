"""The reject score, and the threshold at which it rejects."""

from dataclasses import asdict, replace
from typing import Any, ClassVar

import numpy as np

from slimheads.core.statistics import effective_count, examples_needed
from slimheads.core.task import Task
from slimheads.core.watcher import Watcher
from slimheads.inference.description import Description
from slimheads.kinds.classes.objective import Classes
from slimheads.kinds.inspection.answers import REJECT_SCORE, Inspection
from slimheads.kinds.inspection.options import InspectionExportOptions
from slimheads.kinds.inspection.rates import GoodClass, Inspected
from slimheads.modeling.objective import HeldOut, Tensors
from slimheads.modeling.runs import Run
from slimheads.support.tf import tf

_UNINFORMED_THRESHOLD = 0.5


class Inspecting(Classes):
    export_options: ClassVar = (InspectionExportOptions,)

    @staticmethod
    def background(task: Task) -> int:
        return GoodClass.of(task).column

    def outputs(self, prediction: Tensors) -> Tensors:
        outputs, model = super().outputs(prediction), self.model()
        with tf.name_scope("answer"):
            is_good = np.arange(len(self.task.classes)) == self.background(self.task)
            probabilities = model.probabilities(model.postprocess(prediction))
            minus_good = tf.matmul(probabilities, -is_good[:, None].astype(np.float32))
            outputs.setdefault(REJECT_SCORE, tf.reshape(tf.nn.relu(minus_good + 1), [-1]))
        return outputs

    def settle(
        self, run: Run, description: Description, held_out: HeldOut | None, options: Any, watcher: Watcher
    ) -> tuple[Description, dict[str, bytes]]:
        # Exporting again must not let more defects pass than the export that it replaces.
        max_escapes = options.max_escapes or (description.details.get("inspection") or {}).get("max_escapes")
        description, files = super().settle(run, description, held_out, options, watcher)
        inspected = None
        if held_out:
            probabilities = replace(self, temperatures=description.temperatures).probabilities(held_out.uncalibrated)
            scores = (1 - probabilities[:, self.background(self.task)]).clip(0, 1)
            inspected = Inspected.of(self.task, scores, held_out.labels, held_out.groups)
        inspection = asdict(_inspection(inspected, max_escapes, watcher))
        return replace(description, details=description.details | {"inspection": inspection}), files

    def remarks(self, description: Description) -> list[str]:
        inspection = Inspection(**description.details["inspection"])
        if not (rates := inspection.held_out):
            return []
        promise = (
            f" Escapes stay under {inspection.max_escapes:.2%} with 95% confidence." if inspection.is_promised else ""
        )
        return [
            f"The verdict rejects from a score of {inspection.threshold:.4g}. On held-out examples, that gives "
            f"{rates['escapes']:.1%} escapes and {rates['false_rejects']:.1%} false rejects.{promise}"
        ]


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


OBJECTIVE = Inspecting
