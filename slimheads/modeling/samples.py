"""The few examples of a data set on which a model is calibrated and its exported files are checked."""

from collections.abc import Iterator

import numpy as np

from slimheads.data.records import DataSet, example_bytes
from slimheads.modeling.runs import Samples

_MOST_TRAINING, _MOST_VALIDATION = 256, 5000
_MOST_BYTES = 64 * 2**20
_MOST_LOGITS = 10_000_000


Validation = tuple[np.ndarray, np.ndarray, np.ndarray]  # Inputs, labels and groups.


def validation_batches(data: DataSet, most: int = _MOST_VALIDATION) -> Iterator[Validation]:
    """Those with a near-copy in training are left out, since they would make the model too sure."""
    left = min(most, max(_MOST_LOGITS // max(len(data.task.classes), 1) // data.task.input.steps, 100))
    for batch in data.batches("validation", 64):
        rows = np.flatnonzero([not twin for twin in batch.near_copy_of])[:left]
        yield batch.inputs[rows], batch.labels[rows], batch.groups[rows]
        left -= len(rows)
        if not left:
            return


def take_samples(data: DataSet) -> Samples:
    affordable = _MOST_BYTES // example_bytes(data.task)
    training, labels = data.head("train", min(_MOST_TRAINING, max(8, affordable // 4)))
    empty = training[:0], labels[:0], np.empty(0, np.int64)
    batches = validation_batches(data, min(_MOST_VALIDATION, affordable))
    return Samples(training, *map(np.concatenate, zip(empty, *batches, strict=True)))
