"""The report on classes of pictures: heat maps over its mistakes, and fresh captchas for a model of those."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from slimheads.core.task import MISSING, Task
from slimheads.data.shards import Batch
from slimheads.evaluation.examples import Examples, own_records
from slimheads.evaluation.report import Table
from slimheads.inference.predictor import Predictor
from slimheads.kinds.classes.report import ClassReport
from slimheads.kinds.pictures.generating import captchas
from slimheads.kinds.pictures.generating.fonts import check_glyphs
from slimheads.kinds.pictures.inputs import DEFAULT_ALPHABET
from slimheads.support.parallel import chunked, map_on_cores


class PictureReport(ClassReport):
    @staticmethod
    def fresh_examples(predictor: Predictor, count: int, seed: int) -> Examples | None:
        return fresh_captchas(predictor, count, seed, _labelled)

    def summary(self, metrics: dict[str, Any]) -> Iterator[str | Table]:
        if metrics["split"] == "fresh":
            heads, rows = list(zip(self.task.heads, self.task.columns, strict=True)), []
            for case in self.first:
                groups = [(head, case.probabilities[columns]) for head, columns in heads]
                best = [f"{head.classes[group.argmax()]}  {group.max():.4f}" for head, group in groups]
                rows.append((case.truth, *best, case.answer, "right" if case.answer == case.truth else "wrong"))
            yield "The first examples:"
            yield Table(("truth", *(f"{head.name} head" for head, _ in heads), "answer", ""), rows, None)
            yield ""
        yield from super().summary(metrics)


def fresh_captchas(
    predictor: Predictor, count: int, seed: int, labelled: Callable[[Task, Batch], Batch]
) -> Examples | None:
    """`labelled` takes a batch of captchas with their `texts`, and gives it as the model's report takes it."""
    task = predictor.task
    # The default classes at the captchas' size may have come from another script.
    is_default = task.origin == {"alphabet": DEFAULT_ALPHABET} and task.input.shape[:2] == (captchas.SIZE,) * 2
    if not (is_default or task.origin.get("style") == "captcha"):
        return None
    fonts = task.origin.get("fonts", ())
    if not all(Path(font).is_absolute() for font in fonts):  # A model holds only their names.
        fonts = own_records(predictor).task.origin.get("fonts", ())
    check_glyphs(fonts, task.origin["alphabet"])
    batches = map_on_cores(partial(_generate, task, tuple(fonts), seed, labelled), chunked(range(count), 500))
    return Examples(task, "fresh captchas", "fresh", count, batches)


def _generate(
    task: Task, fonts: tuple[str, ...], seed: int, labelled: Callable[[Task, Batch], Batch], numbers: list[int]
) -> Batch:
    alphabet, length = task.origin["alphabet"], task.origin.get("length")
    made = [captchas.draw(number, f"fresh {seed}", alphabet, fonts, length) for number in numbers]  # No training seed.
    inputs, names = (
        np.stack([task.input.load(np.asarray(image)) for image, _ in made]),
        [f"captcha {one}" for one in numbers],
    )
    batch = Batch(
        inputs, np.empty(0), names, np.array(numbers), np.array(numbers), [""] * len(made), [text for _, text in made]
    )
    return labelled(task, batch)


def _labelled(task: Task, batch: Batch) -> Batch:
    labels = [
        [head.classes.index(one) if one in head.classes else MISSING for head in task.heads]
        for one in batch.texts or ()
    ]
    return replace(batch, labels=np.array(labels, np.int32), texts=None)


REPORT = PictureReport
