"""One TFRecord file of `tf.train.Example`s. TensorFlow is imported only once one is written or read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from slimheads.core.inputs.spec import Features, InputSpec
from slimheads.core.task import Task
from slimheads.support.errors import UserError


@dataclass(frozen=True)
class Rows:
    """A shard's examples, as they travel to the process that writes it."""

    names: list[str]
    contents: Iterable[Any]  # What the InputSpec's `to_features` takes.
    labels: np.ndarray
    digests: np.ndarray
    groups: np.ndarray
    near_copy_of: list[str]


@dataclass(frozen=True)
class Batch:
    inputs: np.ndarray  # [N, *the input's shape]
    labels: np.ndarray  # int32 [N, Task.label_width]
    names: list[str]
    digests: np.ndarray  # int64 [N]: a hash of each example's content.
    groups: np.ndarray  # int64 [N]: equal for near-copies and for the members of a user's group.
    near_copy_of: list[str]  # For a held-out example, the name of a training example in its group; else empty.
    texts: list[str] | None = None

    def shown(self, row: int) -> np.ndarray | str:
        """An example as people see it."""
        return self.texts[row] if self.texts else self.inputs[row].copy()


def write(task: Task, job: tuple[Path, Rows]) -> int:
    """Returns the number of examples."""
    from slimheads.support.tf import tf, tf_writing

    file, rows = job
    example = tf.train.Example()  # Refilled for each record, which is faster than a new one.
    fields: dict[str, Any] = {}
    with tf_writing(file.parent.parent / file.name), tf.io.TFRecordWriter(str(file)) as writer:
        for features in _features(task, rows):
            for key, values in features.items():
                if key not in fields:
                    feature = example.features.feature[key]
                    fields[key] = (feature.bytes_list if isinstance(values[0], bytes) else feature.int64_list).value
                fields[key][:] = values
            writer.write(example.SerializeToString(deterministic=True))
    return len(rows.names)


def read(file: Path, spec: InputSpec | None, size: int) -> Iterator[Batch]:
    """In batches of `size`. Without `spec`, the inputs are left out."""
    from slimheads.support.tf import tf

    wanted = {
        "example/name": tf.io.FixedLenFeature([], tf.string),
        "example/digest": tf.io.FixedLenFeature([], tf.int64),
        "example/labels": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True),
        # Records of format 1 lack these two.
        "example/group": tf.io.FixedLenFeature([], tf.int64, default_value=-1),
        "example/near_copy_of": tf.io.FixedLenFeature([], tf.string, default_value=""),
    }
    if spec:
        wanted[spec.content_key] = tf.io.FixedLenFeature([], tf.string)
    with tf.Graph().as_default() as graph:
        serialised = tf.data.make_one_shot_iterator(tf.data.TFRecordDataset(str(file)).batch(size)).get_next()
        features = tf.io.parse_example(serialised, wanted)
    # Not a `with` block, which would leave this graph the default while the generator is paused.
    session = tf.Session(graph=graph)
    try:
        while True:
            yield _batch(session.run(features), spec)
    except tf.errors.OutOfRangeError:
        return
    except (tf.errors.DataLossError, tf.errors.InvalidArgumentError):
        raise UserError(f"{file} is damaged. Run generate_tfrecord again.") from None
    finally:
        session.close()


def _features(task: Task, rows: Rows) -> Iterator[Features]:
    labels, digests, groups = rows.labels.tolist(), rows.digests.tolist(), rows.groups.tolist()
    # Other tools expect one class number under this key.
    classes = task.truths(rows.labels).tolist() if task.exclusive else None
    for row, content in enumerate(rows.contents):
        features = task.input.to_features(content)
        features["example/name"] = [rows.names[row].encode(errors="backslashreplace")]
        features["example/labels"] = labels[row]
        features["example/digest"] = [digests[row]]
        features["example/group"] = [groups[row]]
        features["example/near_copy_of"] = [rows.near_copy_of[row].encode(errors="backslashreplace")]
        if classes:
            features[f"{task.input.kind}/class/label"] = classes[row]
        yield features


def _batch(features: dict[str, np.ndarray], spec: InputSpec | None) -> Batch:
    inputs, texts = spec.from_features(features[spec.content_key].tolist()) if spec else (np.empty(0), None)
    digests, groups = features["example/digest"], features["example/group"]
    return Batch(
        inputs,
        labels=features["example/labels"].astype(np.int32),
        names=[name.decode() for name in features["example/name"]],
        digests=digests,
        groups=np.where(groups < 0, digests, groups),
        near_copy_of=[name.decode() for name in features["example/near_copy_of"]],
        texts=texts,
    )
