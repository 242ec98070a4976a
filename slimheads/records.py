"""A data set on disk: TFRecord shards for each part, and an index that holds the Task."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from slimheads import files
from slimheads.errors import UserError
from slimheads.inputs import images, tokens
from slimheads.parallel import chunked
from slimheads.task import MISSING, ImageSpec, Task
from slimheads.watcher import Advance

_FORMAT, _VERSION = "slimheads records", 1
SHARD_BYTES = 64 * 2**20  # Decoded. Training holds a few shards in memory at a time.
SKETCH_SIZE = 1024


@dataclass(frozen=True)
class Record:
    name: str
    content: bytes | str  # A PNG at the input size, or a text.
    labels: np.ndarray
    digest: int


@dataclass(frozen=True)
class Batch:
    inputs: np.ndarray  # uint8 [N, height, width, channels] or int32 [N, length]
    labels: np.ndarray  # int32 [N, heads]
    names: list[str]
    digests: np.ndarray
    texts: list[str] | None = None


@dataclass(frozen=True)
class DataSet:
    path: Path
    task: Task
    shards: dict[str, list[dict[str, Any]]]  # By part: each shard's name ending, count and bytes.
    class_counts: dict[str, list[list[int]]]  # By part, head and class.
    fingerprint: str
    training_sketch: list[int]  # The training part's smallest digests: enough to recognise it in other records.
    pinned: list[int]

    @staticmethod
    def open(path: Path) -> DataSet:
        if not _index_path(path).is_file():
            cause = f"has no {_index_path(path).name} beside it" if path.is_file() else "is not a record file"
            raise UserError(f"{path} {cause}. Give the path that generate_tfrecord took as --output_path.")
        data = _read_index(path)
        for shard in (shard for part in data.shards.values() for shard in part):
            file = _shard_path(path, shard["ending"])
            if not file.is_file() or file.stat().st_size != shard["bytes"]:
                raise UserError(f"{file} is missing, cut off or changed. Run generate_tfrecord again.")
        return data

    @property
    def file_names(self) -> list[str]:
        return [_shard_path(self.path, shard["ending"]).name for part in self.shards.values() for shard in part]

    def count(self, part: str) -> int:
        return sum(shard["count"] for shard in self.shards[part])

    def none_count(self, part: str) -> int:
        return self.count(part) - sum(map(sum, self.class_counts[part])) if self.task.exclusive else 0

    def batches(self, part: str, size: int = 256, shards: Sequence[int] | None = None) -> Iterator[Batch]:
        """Streams a part, or some of its shards. The stored order is already random."""
        for number in range(len(self.shards[part])) if shards is None else shards:
            file = _shard_path(self.path, self.shards[part][number]["ending"])
            for features in _read_shard(file, self.task, size):
                yield _batch(self.task, features)

    def head(self, part: str, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The inputs and labels of a part's first examples, which are a fair sample of it."""
        return self._collect(self.batches(part), min(most, self.count(part)))

    def shard(self, part: str, number: int) -> tuple[np.ndarray, np.ndarray]:
        return self._collect(self.batches(part, shards=[number]), self.shards[part][number]["count"])

    def _collect(self, batches: Iterator[Batch], count: int) -> tuple[np.ndarray, np.ndarray]:
        inputs = np.empty((count, *self.task.input.shape), input_dtype(self.task))
        labels, filled = np.empty((count, len(self.task.heads)), np.int32), 0
        while filled < count:
            batch = next(batches)
            room = min(len(batch.labels), count - filled)
            inputs[filled : filled + room], labels[filled : filled + room] = batch.inputs[:room], batch.labels[:room]
            filled += room
        return inputs, labels


def input_dtype(task: Task) -> type[np.integer]:
    return np.uint8 if isinstance(task.input, ImageSpec) else np.int32


def example_bytes(task: Task) -> int:
    return math.prod(task.input.shape) * np.dtype(input_dtype(task)).itemsize


def replaceable(path: Path) -> DataSet | None:
    """The data set that packing to `path` would replace. Anything else in its way is refused."""
    if _index_path(path).exists():
        earlier = _read_index(path)
    elif path.exists():
        raise UserError(f"{path} exists and was not written by slimheads. Choose another --output_path.")
    else:
        earlier = None
    for part in ("validation", "test"):
        file = _shard_path(path, f".{part}")
        if file.exists() and not (earlier and file.name in earlier.file_names):
            raise UserError(f"{file} is in the way of this set's {part} part. Choose another --output_path.")
    return earlier


def write(
    path: Path,
    task: Task,
    places: dict[str, np.ndarray],
    record_at: Callable[[int], Record],
    pinned: list[int],
    advance: Advance,
) -> str:
    """Writes the records at each part's `places`, then the index, whose name it returns."""
    from slimheads.tf import tf, tf_writing

    fingerprint = hashlib.sha256(json.dumps([task.to_json()["input"], task.classes, task.sizes]).encode())
    index: dict[str, Any] = {"shards": {}, "class_counts": {}, "training_sketch": [], "pinned": pinned}
    written = 0
    for part, chosen in places.items():
        counts = [[0] * len(head.classes) for head in task.heads]
        index["shards"][part], index["class_counts"][part] = [], counts
        shard_count = math.ceil(len(chosen) * example_bytes(task) / SHARD_BYTES)
        for number, shard in enumerate(np.array_split(chosen, shard_count) if shard_count else []):
            ending = f".{part}-{number:05d}" if number else "" if part == "train" else f".{part}"
            file = _shard_path(path, ending)
            with tf_writing(path.parent.parent / file.name), tf.io.TFRecordWriter(str(file)) as writer:
                for chunk in chunked(shard, 1000):
                    for record in map(record_at, chunk):
                        labels = record.labels.tolist()
                        writer.write(_serialise(tf.train.Example(), task, record, labels))
                        fingerprint.update(f"{part}{record.digest}{labels}".encode())
                        for head, label in enumerate(labels):
                            counts[head][label] += label != MISSING
                        if part == "train" and len(index["training_sketch"]) < SKETCH_SIZE:
                            index["training_sketch"].append(record.digest)
                    written += len(chunk)
                    advance(written)
            index["shards"][part].append({"ending": ending, "count": len(shard), "bytes": file.stat().st_size})
    header = {"format": _FORMAT, "format_version": _VERSION, "fingerprint": fingerprint.hexdigest()[:16]}
    files.write_json(_index_path(path), {**header, "task": task.to_json(), **index})
    return _index_path(path).name


def _index_path(path: Path) -> Path:
    return path.parent / f"{path.name.removesuffix('.record')}.task.json"


def _shard_path(path: Path, ending: str) -> Path:
    return path.parent / f"{path.name.removesuffix('.record')}{ending}.record" if ending else path


def _read_index(path: Path) -> DataSet:
    index = files.parse_versioned(_index_path(path).read_bytes(), _index_path(path), _FORMAT, _VERSION)
    fields = (index[name] for name in ("shards", "class_counts", "fingerprint", "training_sketch", "pinned"))
    return DataSet(path, Task.from_json(index["task"]), *fields)


def _serialise(example: Any, task: Task, record: Record, labels: list[int]) -> bytes:
    feature = example.features.feature
    feature["example/name"].bytes_list.value.append(record.name.encode(errors="backslashreplace"))
    feature["example/digest"].int64_list.value.append(record.digest)
    feature["example/labels"].int64_list.value.extend(labels)
    if isinstance(task.input, ImageSpec):
        feature["image/encoded"].bytes_list.value.append(record.content)
        feature["image/format"].bytes_list.value.append(b"png")
        feature["image/height"].int64_list.value.append(task.input.height)
        feature["image/width"].int64_list.value.append(task.input.width)
        if task.exclusive:
            numbers = [span.start + label for span, label in zip(task.columns, labels, strict=True) if label != MISSING]
            feature["image/class/label"].int64_list.value.append(numbers[0] if numbers else MISSING)
    else:
        text = str(record.content)
        feature["text/raw"].bytes_list.value.append(text.encode(errors="replace"))
        feature["text/token_ids"].int64_list.value.extend(tokens.encode(text, task.input).tolist())
    return example.SerializeToString(deterministic=True)


def _read_shard(file: Path, task: Task, size: int) -> Iterator[dict[str, np.ndarray]]:
    from slimheads.tf import tf

    text, number = tf.io.FixedLenFeature([], tf.string), tf.io.FixedLenFeature([], tf.int64)
    wanted = {"example/name": text, "example/digest": number}
    wanted["example/labels"] = tf.io.FixedLenFeature([len(task.heads)], tf.int64)
    if isinstance(task.input, ImageSpec):
        wanted["image/encoded"] = text
    else:
        wanted |= {"text/raw": text, "text/token_ids": tf.io.FixedLenFeature([task.input.length], tf.int64)}
    with tf.Graph().as_default() as graph:
        serialised = tf.data.make_one_shot_iterator(tf.data.TFRecordDataset(str(file)).batch(size)).get_next()
        features = tf.io.parse_example(serialised, wanted)
    # Not a `with` block, which would leave this graph the default while the generator is paused.
    session = tf.Session(graph=graph, config=tf.ConfigProto(inter_op_parallelism_threads=-1))
    try:
        while True:
            yield session.run(features)
    except tf.errors.OutOfRangeError:
        return
    except (tf.errors.DataLossError, tf.errors.InvalidArgumentError):
        raise UserError(f"{file} is damaged. Run generate_tfrecord again.") from None
    finally:
        session.close()


def _batch(task: Task, features: dict[str, np.ndarray]) -> Batch:
    shared = (
        features["example/labels"].astype(np.int32),
        [name.decode() for name in features["example/name"]],
        features["example/digest"],
    )
    if isinstance(task.input, ImageSpec):
        return Batch(np.stack([images.decode_png(png) for png in features["image/encoded"]]), *shared)
    return Batch(features["text/token_ids"].astype(np.int32), *shared, [text.decode() for text in features["text/raw"]])
