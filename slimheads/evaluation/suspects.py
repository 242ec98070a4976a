"""Likely wrong labels, over a whole set: those that the model finds least likely."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from slimheads.core import scoring
from slimheads.core.task import MISSING, SPLITS
from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet
from slimheads.data.shards import Batch
from slimheads.evaluation.line_scorer import read_batch
from slimheads.inference.predictor import Predictor

SHOWN = 200
_LEAST_DOUBT = 0.3


@dataclass(frozen=True)
class Suspect:
    name: str
    digest: int
    split: str
    head: str
    label: str
    answer: str  # The likeliest other label.
    doubt: float  # From 0 to 1: how far the answer's probability lies above the label's, with 0.5 for a tie.
    content: np.ndarray | str | None = None  # For the first SHOWN.


def find_suspects(
    predictor: Predictor, data: DataSet, out_of_fold: dict[str, np.ndarray] | None, watcher: Watcher
) -> list[Suspect]:
    """The most doubtful first. `out_of_fold` is the export's FOLDS_FILE, if it was made from these records."""
    found: list[Suspect] = []
    done, folded = 0, 0
    with watcher.progress("Checking the labels", sum(map(data.count, SPLITS))) as advance:
        for split in SPLITS:
            is_folded = out_of_fold is not None and split != "test"
            for batch in data.listings(split) if is_folded else data.batches(split):
                if predictor.task.reads_lines:
                    found += _of_lines(predictor, data, batch, split)
                elif out_of_fold is not None and is_folded:
                    rows = np.flatnonzero([not twin for twin in batch.near_copy_of])
                    rivals, doubts = (out_of_fold[name][folded : folded + len(rows)] for name in ("rivals", "doubts"))
                    found += _of_classes(data, batch, split, rows, rivals, doubts)
                    folded += len(rows)
                else:
                    probabilities = predictor.probabilities(_for_the_model(predictor, data, batch))
                    rivals, doubts = scoring.doubts(data.task, probabilities, batch.labels)
                    found += _of_classes(data, batch, split, np.arange(len(doubts)), rivals, doubts)
                done += len(batch.names)
                advance(done)
    found.sort(key=lambda suspect: -suspect.doubt)
    return _with_contents(found[:SHOWN], data) + found[SHOWN:]


def _for_the_model(predictor: Predictor, data: DataSet, batch: Batch) -> np.ndarray:
    spec = predictor.task.input
    return batch.inputs if spec == data.task.input else spec.convert(batch.inputs, batch.texts)


def _of_classes(
    data: DataSet, batch: Batch, split: str, rows: np.ndarray, rivals: np.ndarray, doubts: np.ndarray
) -> Iterator[Suspect]:
    """`rivals` and `doubts` are `[rows, questions]`."""
    truths, questions = scoring.truths(data.task, batch.labels[rows]), data.task.questions
    for place, question in np.argwhere((doubts >= _LEAST_DOUBT) & (truths != MISSING)).tolist():
        head, row = questions[question][0], rows[place]
        label, answer = head.classes[truths[place, question]], head.classes[rivals[place, question]]
        yield Suspect(
            batch.names[row], int(batch.digests[row]), split, head.name, label, answer, float(doubts[place, question])
        )


def _of_lines(predictor: Predictor, data: DataSet, batch: Batch, split: str) -> Iterator[Suspect]:
    for read, digest in zip(read_batch(predictor, data.task, batch), batch.digests.tolist(), strict=True):
        if read.answer != read.truth and read.confidence >= 0.5:
            yield Suspect(read.name, digest, split, "text", read.truth, read.answer, read.confidence)


def _with_contents(suspects: list[Suspect], data: DataSet) -> list[Suspect]:
    wanted, contents = [suspect.digest for suspect in suspects], {}
    for split in {suspect.split for suspect in suspects}:
        for batch in data.batches(split):
            for row in np.flatnonzero(np.isin(batch.digests, wanted)).tolist():
                shown = batch.shown(row)
                contents[int(batch.digests[row])] = (
                    shown if isinstance(shown, str) else data.task.input.pieces(shown[None])[0][0]
                )
    return [replace(suspect, content=contents[suspect.digest]) for suspect in suspects]
