"""Likely wrong labels, over a whole set: those that the model finds least likely."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from slimheads.core.task import MISSING, SPLITS
from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet
from slimheads.data.shards import Batch
from slimheads.evaluation.report import SHOWN_SUSPECTS, Suspect
from slimheads.inference.description import FOLDS_FILE
from slimheads.inference.runtimes import export_folder
from slimheads.kinds.classes import scoring
from slimheads.kinds.classes.answers import ClassAnswers
from slimheads.support.stored import npz_values

Doubts = tuple[np.ndarray, np.ndarray]  # What `scoring.doubts` gives for all of a split.
_LEAST_DOUBT = 0.3


def find_suspects(answers: ClassAnswers, data: DataSet, known: dict[str, Doubts], watcher: Watcher) -> list[Suspect]:
    """The model is run only on the splits that are not `known`, and for which it has no out-of-fold answers."""
    description, path = answers.predictor.description, export_folder(answers.predictor.path) / FOLDS_FILE
    is_own = data.fingerprint == description.fingerprint and description.cross_validation
    if is_own and path.exists() and "doubts" in (folds := npz_values(path.read_bytes())):
        known = known | _out_of_fold(folds, data)
    found: list[Suspect] = []
    done = 0
    with watcher.progress("Checking the labels", sum(map(data.count, SPLITS))) as advance:
        for split in SPLITS:
            start = done
            for batch in (
                data.listings(split) if split in known else data.converted_to(answers.task.input).batches(split)
            ):
                if split in known:
                    rivals, doubts = (values[done - start :][: len(batch.names)] for values in known[split])
                else:
                    rivals, doubts = scoring.doubts(data.task, answers.probabilities(batch.inputs), batch.labels)
                found += _of_classes(data, batch, split, rivals, doubts)
                done += len(batch.names)
                advance(done)
    found.sort(key=lambda suspect: -suspect.doubt)
    contents = dict(data.contents({suspect.digest for suspect in found[:SHOWN_SUSPECTS]})) if found else {}
    return [replace(suspect, content=contents.get(suspect.digest)) for suspect in found]


def _out_of_fold(folds: dict[str, np.ndarray], data: DataSet) -> dict[str, Doubts]:
    """From an export's FOLDS_FILE, which has the training and then the validation examples, without near-copies."""
    twins = [twin for split in SPLITS[:2] for batch in data.listings(split) for twin in batch.near_copy_of]
    rivals, doubts = (np.zeros((len(twins), len(data.task.questions)), kind) for kind in (int, float))
    rows, count = [row for row, twin in enumerate(twins) if not twin], data.count("train")
    rivals[rows], doubts[rows] = folds["rivals"], folds["doubts"]
    return {"train": (rivals[:count], doubts[:count]), "validation": (rivals[count:], doubts[count:])}


def _of_classes(data: DataSet, batch: Batch, split: str, rivals: np.ndarray, doubts: np.ndarray) -> Iterator[Suspect]:
    truths, questions = data.task.truths(batch.labels), data.task.questions
    for row, question in np.argwhere((doubts >= _LEAST_DOUBT) & (truths != MISSING)).tolist():
        head, doubt = questions[question][0], float(doubts[row, question])
        label, answer = head.classes[truths[row, question]], head.classes[rivals[row, question]]
        yield Suspect(batch.names[row], int(batch.digests[row]), split, head.name, label, answer, doubt)
