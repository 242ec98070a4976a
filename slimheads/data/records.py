"""A data set on disk: TFRecord shards for each split, and an index that holds the Task."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from slimheads.core.inputs.spec import InputSpec
from slimheads.core.task import MISSING, SPLITS, Task
from slimheads.core.watcher import Watcher
from slimheads.data import originals, shards
from slimheads.data.originals import Entry
from slimheads.data.shards import Batch, Rows
from slimheads.support.errors import UserError
from slimheads.support.parallel import cores, map_on_cores
from slimheads.support.stored import StoredFormat

FORMAT = StoredFormat("slimheads records", 2)
SHARD_BYTES = 64 * 2**20  # Decoded. Training holds a few shards in memory at a time.
SKETCH_SIZE = 1024
_EXAMPLES_A_WRITER = 200_000  # Each loads TensorFlow, which is not worth its time and memory for fewer.


@dataclass(frozen=True)
class Shard:
    ending: str  # Of its file name, before `.record`.
    count: int
    bytes: int


@dataclass(frozen=True)
class Grouping:
    """The groups of two or more examples that were kept together."""

    count: int = 0
    examples: int = 0
    shown: tuple[int, ...] = ()  # A few groups of each split, for the report.


@dataclass(frozen=True)
class DataSet:
    path: Path
    task: Task
    stored_input: InputSpec  # The form in which inputs were packed. Batches come in the form `task.input`.
    shards: dict[str, list[Shard]]  # By split.
    class_counts: dict[str, list[list[int]]]  # By split, head and class. A head without classes has one count.
    fingerprint: str
    training_sketch: list[int] = field(repr=False)  # The smallest training digests: enough to recognise the split.
    format_version: int = FORMAT.version
    split_settings: dict[str, Any] | None = None  # Unknown in format 1.
    grouping: Grouping = Grouping()
    size_is_fixed: bool = True  # If the user did not set it, a network may take the pictures smaller.
    other_files: tuple[str, ...] = ()  # That packing wrote beside the shards.

    @staticmethod
    def open(path: Path) -> DataSet:
        """`path` is the first training shard, which names the set."""
        if not index_path(path).is_file():
            cause = f"has no {index_path(path).name} beside it" if path.is_file() else "is not a record file"
            raise UserError(f"{path} {cause}. Give the path that generate_tfrecord took as `output_path`.")
        data = _read_index(path)
        for split in data.shards.values():
            for shard in split:
                file = _shard_path(path, shard.ending)
                if not file.is_file() or file.stat().st_size != shard.bytes:
                    raise UserError(f"{file} is missing, cut off or changed. Run generate_tfrecord again.")
        return data

    @property
    def file_names(self) -> list[str]:
        endings = (shard.ending for split in self.shards.values() for shard in split)
        return [
            index_path(self.path).name,
            *(_shard_path(self.path, ending).name for ending in endings),
            *self.other_files,
        ]

    def count(self, split: str) -> int:
        return sum(shard.count for shard in self.shards[split])

    def labelled_count(self, split: str) -> int:
        """The number of labels, over all heads."""
        return sum(map(sum, self.class_counts[split]))

    def none_count(self, split: str) -> int:
        return self.count(split) - self.labelled_count(split) if self.task.exclusive else 0

    def converted_to(self, spec: InputSpec) -> DataSet:
        """The same records, whose batches are resized or tokenised again for a model of the form `spec`."""
        return replace(self, task=replace(self.task, input=spec))

    def batches(self, split: str, size: int = 256, numbers: Sequence[int] | None = None) -> Iterator[Batch]:
        """Streams a split, or the shards of it with these `numbers`. The stored order is already random."""
        # What comes in no file is stored as it was given, so any form can prepare it directly.
        stored = self.stored_input if self.stored_input.comes_in_files else self.task.input
        for file in self._files(split, numbers):
            for batch in shards.read(file, stored, size):
                if self.task.input != stored:
                    batch = replace(batch, inputs=self.task.input.convert(stored.as_loaded(batch.inputs), batch.texts))
                yield batch

    def listings(self, split: str) -> Iterator[Batch]:
        """Like `batches`, but much faster and with no inputs."""
        for file in self._files(split, None):
            yield from shards.read(file, None, 4096)

    def digests(self, *splits: str) -> set[int]:
        return {digest for split in splits for batch in self.listings(split) for digest in batch.digests.tolist()}

    def contents(self, digests: set[int]) -> Iterator[tuple[int, np.ndarray | str]]:
        """The pixels or the text of each of these examples, those of the training split first."""
        for split in SPLITS:
            if self.has_originals:
                yield from (
                    (one["digest"], pixels) for one, pixels in self.originals(split) if one["digest"] in digests
                )
                continue
            for batch in self.batches(split):
                for row, digest in enumerate(batch.digests.tolist()):
                    if digest in digests:
                        yield (
                            digest,
                            batch.texts[row] if batch.texts else self.task.input.as_loaded(batch.inputs[[row]])[0],
                        )

    @property
    def has_originals(self) -> bool:
        return originals_path(self.path).name in self.other_files

    def originals(self, split: str, with_pixels: bool = True) -> Iterator[tuple[Entry, np.ndarray]]:
        return originals.read(originals_path(self.path), split, with_pixels)

    def example_count(self, split: str) -> int:
        """As the user gave them, however many records each became."""
        return sum(1 for _ in self.originals(split, with_pixels=False)) if self.has_originals else self.count(split)

    def head(self, split: str, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The inputs and labels of a split's first examples, which are a fair sample of it."""
        return self._collect(self.batches(split), min(most, self.count(split)))

    def shard(self, split: str, number: int) -> tuple[np.ndarray, np.ndarray]:
        return self._collect(self.batches(split, numbers=[number]), self.shards[split][number].count)

    def _files(self, split: str, numbers: Sequence[int] | None) -> list[Path]:
        chosen = self.shards[split] if numbers is None else [self.shards[split][number] for number in numbers]
        return [_shard_path(self.path, shard.ending) for shard in chosen]

    def _collect(self, batches: Iterator[Batch], count: int) -> tuple[np.ndarray, np.ndarray]:
        inputs = np.empty((count, *self.task.input.shape), self.task.input.dtype)
        labels = np.empty((count, self.task.label_width), np.int32)
        filled = 0
        while filled < count:
            batch = next(batches)
            room = min(len(batch.labels), count - filled)
            inputs[filled : filled + room] = batch.inputs[:room]
            labels[filled : filled + room] = batch.labels[:room]
            filled += room
        return inputs, labels


def example_bytes(task: Task) -> int:
    return math.prod(task.input.shape) * np.dtype(task.input.dtype).itemsize


def beside(path: Path, ending: str) -> Path:
    """`train.record` -> `train.<ending>`."""
    return path.parent / f"{path.name.removesuffix('.record')}.{ending}"


def index_path(path: Path) -> Path:
    return beside(path, "task.json")


def originals_path(path: Path) -> Path:
    return beside(path, "frames.zip")


def replaceable(path: Path) -> DataSet | None:
    """The data set that packing to `path` would replace, whole or not. Anything else at that path is refused."""
    if index_path(path).exists():
        return _read_index(path)
    if path.exists():
        raise UserError(f"{path} exists and was not written by slimheads. Choose another `output_path`.")
    return None


def write(
    path: Path,
    task: Task,
    splits: np.ndarray,
    digests: np.ndarray,
    rows_at: Callable[[np.ndarray], Rows],
    details: dict[str, Any],
    watcher: Watcher,
) -> None:
    """Writes the shards, on several cores, and then the index.

    Args:
        path: The first training shard.
        task: What the examples are for.
        splits: For each example, an index into SPLITS. Any other value leaves it out.
        digests: For each example.
        rows_at: Gives the examples at some indices.
        details: Further fields of `DataSet`, to store in the index.
        watcher: Hears how many examples are written.
    """
    # In digest order, every shard is a fair sample, however the source was sorted.
    order = np.argsort(digests, kind="stable")
    indices = {name: order[splits[order] == split] for split, name in enumerate(SPLITS)}
    planned = {split: _cut_into_shards(split, chosen, task) for split, chosen in indices.items()}
    summary = _Summary(task, list(indices))

    def jobs() -> Iterator[tuple[Path, Rows]]:
        for split, by_ending in planned.items():
            for ending, chosen in by_ending.items():
                rows = rows_at(chosen)
                summary.add(split, rows)
                yield _shard_path(path, ending), rows

    total, written = sum(map(len, indices.values())), 0
    with watcher.progress("Writing records", total) as advance:
        for count in map_on_cores(
            partial(shards.write, task), jobs(), min(cores(), math.ceil(total / _EXAMPLES_A_WRITER))
        ):
            written += count
            advance(written)
    listed = {
        split: [Shard(ending, len(rows), _shard_path(path, ending).stat().st_size) for ending, rows in parts.items()]
        for split, parts in planned.items()
    }
    FORMAT.write(index_path(path), {"task": task.to_json(), "shards": listed, **summary.to_json(), **details})


class _Summary:
    """What the index says about the examples, gathered shard by shard."""

    def __init__(self, task: Task, splits: list[str]) -> None:
        self._hash = hashlib.sha256(task.signature())
        self._counts = {split: [np.zeros(len(head.classes) or 1, int) for head in task.heads] for split in splits}
        self._sketch: list[int] = []

    def add(self, split: str, rows: Rows) -> None:
        for values in (split.encode(), rows.digests.tobytes(), rows.labels.tobytes()):
            self._hash.update(values)
        totals = self._counts[split]
        for total, labels in zip(totals, np.array_split(rows.labels, len(totals), axis=1), strict=True):
            total += np.bincount(labels[labels != MISSING].clip(0, len(total) - 1), minlength=len(total))
        if split == "train":  # Examples come in digest order, so the first are the smallest.
            self._sketch += rows.digests[: SKETCH_SIZE - len(self._sketch)].tolist()

    def to_json(self) -> dict[str, Any]:
        counts = {split: [total.tolist() for total in totals] for split, totals in self._counts.items()}
        return {"fingerprint": self._hash.hexdigest()[:16], "class_counts": counts, "training_sketch": self._sketch}


def _cut_into_shards(split: str, chosen: np.ndarray, task: Task) -> dict[str, np.ndarray]:
    """Each shard's examples, by the ending of its file name."""
    if not len(chosen):
        return {}
    count = math.ceil(len(chosen) * example_bytes(task) / SHARD_BYTES)
    first = "" if split == "train" else f".{split}"
    endings = [first, *(f".{split}-{number:05d}" for number in range(1, count))]
    return dict(zip(endings, np.array_split(chosen, count), strict=True))


def _shard_path(path: Path, ending: str) -> Path:
    return beside(path, f"{ending.removeprefix('.')}.record") if ending else path


def _read_index(path: Path) -> DataSet:
    def build(index: dict[str, Any]) -> DataSet:
        task = Task.from_json(index["task"])
        return msgspec.convert({**index, "path": path, "task": task, "stored_input": task.input}, DataSet)

    return FORMAT.read(index_path(path), build)
