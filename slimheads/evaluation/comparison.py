"""Two models on the same examples: what was fixed, what broke, and what a deployed caller would notice."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from slimheads.core.inputs.spec import InputSpec
from slimheads.core.statistics import RISK
from slimheads.core.task import SPLITS
from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet
from slimheads.data.sources.rows import key
from slimheads.evaluation.report import Report
from slimheads.evaluation.seen import Seen
from slimheads.inference.answers import Request
from slimheads.inference.description import Description
from slimheads.inference.predictor import Predictor
from slimheads.support.errors import UserError, some

_MOST_LISTED, _MOST_SHOWN = 200, 36


class _Answer(NamedTuple):
    name: str
    digest: int
    group: int
    head: str
    truth: str
    answer: str | None  # None if the model has no such head.


def compare(report: Report, old: Predictor, data: DataSet, watcher: Watcher) -> dict[str, Any]:
    """On those of the report's examples that neither model trained on, nor on a member of their group."""
    new, split, seen = report.predictor, report.examples.split, Seen.of(old, data)
    if old.task.input.kind != data.task.input.kind:
        raise UserError(f"{old.path} takes {old.task.input.kind}s, so it cannot be compared here.")
    if seen.is_sketch and not seen.digests <= data.digests(*SPLITS):
        watcher.note(
            f"Warning: {old.path} trained on examples that {data.path} lacks. Its own records are gone, so copies of "
            "those that were saved again cannot be recognised, and would flatter it."
        )
    unseen = seen.cleared(data) & Seen.of(new, data).cleared(data)
    with watcher.progress("Comparing", 2) as advance:
        olds = [one for one in _answers(report, old, data, split) if one.digest in unseen]
        advance(1)
        news = [one for one in _answers(report, new, data, split) if one.digest in unseen]
        advance(2)
    pairs = [(before, now) for before, now in zip(olds, news, strict=True) if None not in (before.answer, now.answer)]
    fixed = [(before, now) for before, now in pairs if before.answer != now.truth == now.answer]
    broken = [(before, now) for before, now in pairs if before.answer == now.truth != now.answer]
    gains = Counter(now.group for _, now in fixed)
    gains.subtract(now.group for _, now in broken)
    p_value = sign_test(sum(gain > 0 for gain in gains.values()), sum(gain < 0 for gain in gains.values()))
    is_better = sum(np.sign(list(gains.values()))) > 0
    shown = [now for _, now in fixed[:_MOST_SHOWN] + broken[:_MOST_SHOWN]]
    contents = dict(data.contents({one.digest for one in shown})) if shown else {}
    report.compared = {one.name: contents[one.digest] for one in shown}
    count = len({now.name for _, now in pairs})
    return {
        "model": str(old.path),
        "count": count,
        "left_out": data.example_count(split) - count,
        "old_accuracy": float(np.mean([before.answer == before.truth for before, _ in pairs])) if pairs else None,
        "new_accuracy": float(np.mean([now.answer == now.truth for _, now in pairs])) if pairs else None,
        "fixed_count": len(fixed),
        "broken_count": len(broken),
        "p_value": p_value,
        "verdict": "within noise" if p_value > RISK else "better" if is_better else "worse",
        "changes": [
            *_input_changes(old.task.input, new.task.input),
            *_output_changes(old.description, new.description),
            *report.changes_from(old),
        ],
        "fixed": _listed(fixed),
        "broken": _listed(broken),
    }


def sign_test(wins: int, losses: int) -> float:
    """McNemar's exact test: the chance of so uneven a count, either way, if neither model is better."""
    return min(1.0, 2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5))) if wins + losses else 1.0


def _input_changes(before: InputSpec, now: InputSpec) -> Iterator[str]:
    if before.graph_shape != now.graph_shape:
        shapes = ("x".join(str(side or "any") for side in spec.graph_shape) for spec in (before, now))
        yield "The input size went from {} to {}.".format(*shapes)
    for name in now.preparation:
        if getattr(before, name, None) != getattr(now, name, None):
            yield f"The input's {name} changed. Ship the new model.json with the model."


def _output_changes(old: Description, new: Description) -> Iterator[str]:
    if gone := [name for name in old.outputs if name not in new.outputs]:
        yield f"These output tensors are gone: {some(gone, 10)}."
    if added := [name for name in new.outputs if name not in old.outputs]:
        yield f"These output tensors are new: {some(added, 10)}."
    if len(old.task.questions) == len(new.task.questions) == 1:
        pairs = [(old.task.questions[0][0], new.task.questions[0][0])]
    else:
        pairs = [(one, other) for one in old.task.heads for other in new.task.heads if one.name == other.name]
    for one, other in pairs:
        if gone := [name for name in one.classes if name not in other.classes]:
            yield f"'{other.name}' lost the classes {some(gone, 10)}."
        if added := [name for name in other.classes if name not in one.classes]:
            yield f"'{other.name}' gained the classes {some(added, 10)}."
        numbers = {name: number for number, name in enumerate(other.classes)}
        if moved := [name for number, name in enumerate(one.classes) if numbers.get(name, number) != number]:
            yield f"In '{other.name}', these classes have other numbers now: {some(moved, 10)}."


def _answers(report: Report, predictor: Predictor, data: DataSet, split: str) -> Iterator[_Answer]:
    """One for each label of the split, in its order. A lone question is named after whatever column it came from."""
    is_lone = len(predictor.task.questions) == len(data.task.questions) == 1
    for batch in report.batches(predictor, data, split):
        predictions = predictor.answers.of(batch.names, batch.inputs, Request())
        for row, truths in enumerate(report.truths(predictor, data.task, batch)):
            given = {key(head): answer.label for head, answer in predictions[row].answers.items()}
            for head, truth in truths.items():
                label = predictions[row].label if is_lone else given.get(key(head))
                outcome = report.outcome(predictions[row], truth, label) if is_lone else (truth, label)
                yield _Answer(batch.names[row], int(batch.digests[row]), int(batch.groups[row]), head, *outcome)


def _listed(pairs: list[tuple[_Answer, _Answer]]) -> list[dict[str, str | None]]:
    return [
        {"input": now.name, "head": now.head, "truth": now.truth, "old": before.answer, "new": now.answer}
        for before, now in pairs[:_MOST_LISTED]
    ]
