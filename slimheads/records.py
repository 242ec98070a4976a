"""A data set on disk: TFRecord shards for each part, and an index that holds the Task."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np

from slimheads import files, scoring
from slimheads.errors import UserError
from slimheads.inputs import images, tokens
from slimheads.parallel import cores, map_on_cores
from slimheads.task import MISSING, ImageSpec, Task
from slimheads.watcher import Advance

_FORMAT, _VERSION = "slimheads records", 1
SHARD_BYTES = 64 * 2**20  # Decoded. Training holds a few shards in memory at a time.
SKETCH_SIZE = 1024
_BYTES_A_WRITER = 3 * SHARD_BYTES  # Each loads TensorFlow, which is not worth its time and memory for less.


@dataclass(frozen=True)
class Rows:
    """A shard's examples, as they travel to the process that writes it."""

    names: list[str]
    contents: Iterable[Any]  # PNG files at the input size, or texts.
    labels: np.ndarray
    digests: np.ndarray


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
        if not index_path(path).is_file():
            cause = f"has no {index_path(path).name} beside it" if path.is_file() else "is not a record file"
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
    if index_path(path).exists():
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
    rows_at: Callable[[np.ndarray], Rows],
    pinned: list[int],
    advance: Advance,
) -> str:
    """Writes the examples at each part's `places`, a shard to a core, then the index, whose name it returns."""
    fingerprint = hashlib.sha256(json.dumps([task.to_json()["input"], task.classes, task.sizes]).encode())
    counts = {part: [np.zeros(len(head.classes), int) for head in task.heads] for part in places}
    shards: dict[str, list[dict[str, Any]]] = {part: [] for part in places}
    sketch: list[int] = []

    def jobs() -> Iterator[tuple[Path, Rows]]:
        for part, chosen in places.items():
            shard_count = math.ceil(len(chosen) * example_bytes(task) / SHARD_BYTES)
            for number, shard in enumerate(np.array_split(chosen, shard_count) if shard_count else []):
                ending, rows = (
                    f".{part}-{number:05d}" if number else "" if part == "train" else f".{part}",
                    rows_at(shard),
                )
                shards[part].append({"ending": ending, "count": len(shard)})
                for digest, labels in zip(rows.digests.tolist(), rows.labels.tolist(), strict=True):
                    fingerprint.update(f"{part}{digest}{labels}".encode())
                for total, column in zip(counts[part], rows.labels.T, strict=True):
                    total += np.bincount(column[column != MISSING], minlength=len(total))
                if part == "train":
                    sketch.extend(rows.digests[: SKETCH_SIZE - len(sketch)].tolist())
                yield _shard_path(path, ending), rows

    worthwhile = math.ceil(sum(map(len, places.values())) * example_bytes(task) / _BYTES_A_WRITER)
    for written in accumulate(map_on_cores(partial(_write_shard, task), jobs(), min(cores(), worthwhile))):
        advance(written)
    for entry in chain(*shards.values()):
        entry["bytes"] = _shard_path(path, entry["ending"]).stat().st_size
    header = {"format": _FORMAT, "format_version": _VERSION, "fingerprint": fingerprint.hexdigest()[:16]}
    class_counts = {part: [total.tolist() for total in totals] for part, totals in counts.items()}
    index = {"shards": shards, "class_counts": class_counts, "training_sketch": sketch, "pinned": pinned}
    files.write_json(index_path(path), {**header, "task": task.to_json(), **index})
    return index_path(path).name


def index_path(path: Path) -> Path:
    return path.parent / f"{path.name.removesuffix('.record')}.task.json"


def _shard_path(path: Path, ending: str) -> Path:
    return path.parent / f"{path.name.removesuffix('.record')}{ending}.record" if ending else path


def _read_index(path: Path) -> DataSet:
    index = files.parse_versioned(index_path(path).read_bytes(), index_path(path), _FORMAT, _VERSION)
    fields = (index[name] for name in ("shards", "class_counts", "fingerprint", "training_sketch", "pinned"))
    return DataSet(path, Task.from_json(index["task"]), *fields)


def _write_shard(task: Task, job: tuple[Path, Rows]) -> int:
    from slimheads.tf import tf, tf_writing

    file, rows = job
    example = tf.train.Example()  # Refilled for each record, which is faster than a new one.
    feature, spec = example.features.feature, task.input
    columns: list[tuple[Any, Iterable[Any]]] = [
        (feature["example/name"].bytes_list, ([name.encode(errors="backslashreplace")] for name in rows.names)),
        (feature["example/digest"].int64_list, rows.digests[:, None].tolist()),
        (feature["example/labels"].int64_list, rows.labels.tolist()),
    ]
    if isinstance(spec, ImageSpec):
        feature["image/format"].bytes_list.value.append(b"png")
        feature["image/height"].int64_list.value.append(spec.height)
        feature["image/width"].int64_list.value.append(spec.width)
        columns.append((feature["image/encoded"].bytes_list, ([png] for png in rows.contents)))
        if task.exclusive:
            columns.append((feature["image/class/label"].int64_list, scoring.truths(task, rows.labels).tolist()))
    else:
        ids = (tokens.encode(text, spec).tolist() for text in rows.contents)
        columns.append((feature["text/raw"].bytes_list, ([text.encode(errors="replace")] for text in rows.contents)))
        columns.append((feature["text/token_ids"].int64_list, ids))
    fields = [field.value for field, _ in columns]
    with tf_writing(file.parent.parent / file.name), tf.io.TFRecordWriter(str(file)) as writer:
        for values in zip(*(column for _, column in columns), strict=True):
            for field, value in zip(fields, values, strict=True):
                field[:] = value
            writer.write(example.SerializeToString(deterministic=True))
    return len(rows.names)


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
    session = tf.Session(graph=graph)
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
