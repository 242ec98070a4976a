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

Doubts = tuple[np.ndarray, np.ndarray]  # What `scoring.doubts` gives for all of a split.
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
    content: np.ndarray | str | None = None  # For the first SHOWN at least.


def find_suspects(predictor: Predictor, data: DataSet, known: dict[str, Doubts], watcher: Watcher) -> list[Suspect]:
    """The most doubtful first. The model is run only on the splits that are not `known`."""
    found: list[Suspect] = []
    as_input = data if predictor.task.reads_lines else data.converted_to(predictor.task.input)
    done = 0
    with watcher.progress("Checking the labels", sum(map(data.given_count, SPLITS))) as advance:
        for split in SPLITS:
            start = done
            for batch in data.listings(split) if split in known else as_input.as_given(split):
                if split in known:
                    rows = slice(done - start, done - start + len(batch.names))
                    found += _of_classes(data, batch, split, *(values[rows] for values in known[split]))
                elif predictor.task.reads_lines:
                    found += _of_lines(predictor, data, batch, split)
                else:
                    probabilities = predictor.probabilities(batch.inputs)
                    found += _of_classes(data, batch, split, *scoring.doubts(data.task, probabilities, batch.labels))
                done += len(batch.names)
                advance(done)
    found.sort(key=lambda suspect: -suspect.doubt)
    return found if predictor.task.reads_lines else _with_contents(found[:SHOWN], data) + found[SHOWN:]


def out_of_fold(folds: dict[str, np.ndarray], data: DataSet) -> dict[str, Doubts]:
    """From an export's FOLDS_FILE, which has the training and then the validation examples, without near-copies."""
    twins = [twin for split in SPLITS[:2] for batch in data.listings(split) for twin in batch.near_copy_of]
    rivals, doubts = (np.zeros((len(twins), len(data.task.questions)), kind) for kind in (int, float))
    rows, count = [row for row, twin in enumerate(twins) if not twin], data.count("train")
    rivals[rows], doubts[rows] = folds["rivals"], folds["doubts"]
    return {"train": (rivals[:count], doubts[:count]), "validation": (rivals[count:], doubts[count:])}


def _of_classes(data: DataSet, batch: Batch, split: str, rivals: np.ndarray, doubts: np.ndarray) -> Iterator[Suspect]:
    truths, questions = scoring.truths(data.task, batch.labels), data.task.questions
    for row, question in np.argwhere((doubts >= _LEAST_DOUBT) & (truths != MISSING)).tolist():
        head, doubt = questions[question][0], float(doubts[row, question])
        label, answer = head.classes[truths[row, question]], head.classes[rivals[row, question]]
        yield Suspect(batch.names[row], int(batch.digests[row]), split, head.name, label, answer, doubt)


def _of_lines(predictor: Predictor, data: DataSet, batch: Batch, split: str) -> Iterator[Suspect]:
    for read, digest in zip(read_batch(predictor, data.task, batch), batch.digests.tolist(), strict=True):
        if read.answer != read.truth and read.confidence >= 0.5:
            yield Suspect(read.name, digest, split, "text", read.truth, read.answer, read.confidence, read.pixels)


def _with_contents(suspects: list[Suspect], data: DataSet) -> list[Suspect]:
    wanted, contents = [suspect.digest for suspect in suspects], {}
    for split in {suspect.split for suspect in suspects}:
        for batch in data.batches(split):
            for row in np.flatnonzero(np.isin(batch.digests, wanted)).tolist():
                contents[int(batch.digests[row])] = batch.shown(row)
    return [replace(suspect, content=contents[suspect.digest]) for suspect in suspects]
