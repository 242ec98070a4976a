"""The few examples of a data set on which a model is calibrated and its exported files are checked."""

import numpy as np

from slimheads.data.records import DataSet, example_bytes
from slimheads.modeling.runs import Samples

_MOST_TRAINING, _MOST_VALIDATION = 256, 5000
_MOST_BYTES = 64 * 2**20
_MOST_LOGITS = 10_000_000


def take_samples(data: DataSet) -> Samples:
    """Validation examples with a near-copy in training are left out, since they would make the model too sure."""
    affordable = _MOST_BYTES // example_bytes(data.task)
    training, _ = data.head("train", min(_MOST_TRAINING, affordable // 4))
    inputs, labels = data.head("validation", min(_MOST_VALIDATION, affordable, _MOST_LOGITS // len(data.task.classes)))
    listed = list(data.listings("validation"))
    is_new = np.array([not twin for batch in listed for twin in batch.near_copy_of], bool)[: len(inputs)]
    groups = np.array([group for batch in listed for group in batch.groups], np.int64)[: len(inputs)]
    return Samples(training, inputs[is_new], labels[is_new], groups[is_new])
