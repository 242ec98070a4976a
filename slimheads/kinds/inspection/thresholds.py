"""Choosing the verdict's threshold from held-out examples."""

from dataclasses import replace
from typing import Any

import numpy as np

from slimheads.core.statistics import effective_count, examples_needed
from slimheads.core.watcher import Watcher
from slimheads.kinds.inspection.answers import Inspection
from slimheads.kinds.inspection.rates import Inspected
from slimheads.support.errors import UserError

UNINFORMED = 0.5
FALSE_REJECTS = 0.02  # Of the memory of good parts, by default.
_GOALS = "max_escapes", "max_false_rejects", "threshold"
_ENOUGH_DEFECTS = 20  # Separate ones.
_COSTLY = 0.2  # Of the good parts.


def goal(options: Any, earlier: dict[str, Any]) -> Inspection:
    """What the user asks for; or else what they asked of the export that is replaced."""
    given = {name: value for name in _GOALS if (value := getattr(options, name, None))}
    if len(given) > 1:
        raise UserError("Each of `max_escapes`, `max_false_rejects` and `threshold` sets the threshold. Give one.")
    given = given or {name: earlier.get(name) for name in _GOALS if name != "threshold" or earlier.get("is_set")}
    return Inspection(**{"threshold": UNINFORMED, **given}, is_set="threshold" in given)


def has_enough_defects(inspected: Inspected | None) -> bool:
    return bool(inspected and inspected.has_both and effective_count(inspected.defect_groups) >= _ENOUGH_DEFECTS)


def for_head(wanted: Inspection, inspected: Inspected | None, has_memory: bool, watcher: Watcher) -> Inspection:
    """`inspected` holds the trained head's scores. A threshold that the user sets plays no part here."""
    if inspected is None or not inspected.has_both:
        if wanted.max_escapes:
            watcher.note("Warning: no defect was held out, so there are too few defects to promise `max_escapes`.")
        elif not has_memory:
            watcher.note(f"No good part or no defect was held out, so the verdict's threshold is {UNINFORMED}.")
        return replace(wanted, threshold=UNINFORMED)

    threshold, is_proven = inspected.balanced_threshold(), False
    if wanted.max_false_rejects:
        threshold = _above_good(inspected, wanted.max_false_rejects / (2 if has_memory else 1))
    elif has_memory and not has_enough_defects(inspected):
        # So few defects cannot say how many good parts they are worth. The head then rejects only where it is sure.
        threshold = max(UNINFORMED, _above_good(inspected, FALSE_REJECTS / 4))
    if wanted.max_escapes:
        highest, is_proven = inspected.threshold_for(wanted.max_escapes)
        threshold = min(threshold, highest)
        _warn_of_promise(wanted.max_escapes, is_proven, inspected, threshold, watcher)
    return replace(wanted, threshold=threshold, is_promised=is_proven, held_out=inspected.to_json(threshold))


def _above_good(inspected: Inspected, false_rejects: float) -> float:
    return min(float(np.quantile(inspected.good, 1 - false_rejects, method="higher")) + 1e-4, 1 - 1e-6)


def _warn_of_promise(rate: float, is_proven: bool, inspected: Inspected, threshold: float, watcher: Watcher) -> None:
    if not is_proven:
        watcher.note(
            f"Warning: there are too few defects to promise {rate:.2%} of escapes. That takes "
            f"{examples_needed(rate):,} separate defects, and {effective_count(inspected.defect_groups):,.0f} "
            "were held out. The threshold meets the rate on those alone."
        )
    if (cost := np.mean(inspected.good >= threshold)) > _COSTLY:
        watcher.note(f"Warning: holding the escapes to {rate:.2%} rejects {cost:.0%} of the good parts.")
