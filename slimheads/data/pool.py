"""All of a set's training and validation examples at hand, as inputs or as a frozen network's features."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from slimheads.data.records import DataSet

Store = Callable[
    [Iterator[np.ndarray], int], np.ndarray
]  # Takes batches of inputs and their total count, and gives one array.


@dataclass(frozen=True)
class NonExamples:
    """Made-up inputs that belong to no class."""

    inputs: np.ndarray
    fraction: float = 0.04  # Of a batch.


@dataclass(frozen=True)
class Pool:
    """The training split's rows come first, then the validation split's, and then any mirrored copies of both."""

    inputs: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    is_validation: np.ndarray
    is_original: np.ndarray
    is_near_copy: np.ndarray  # A validation example that repeats a training one, in a user's own split.
    non_examples: NonExamples | None
    holds_features: bool = False

    @staticmethod
    def of(data: DataSet, extra: NonExamples | None, store: Store | None = None, mirrored: bool = False) -> "Pool":
        """`store` turns inputs into features. Without it, the inputs themselves are held in memory."""
        listed = [batch for split in ("train", "validation") for batch in data.listings(split)]
        count, copies = sum(len(batch.names) for batch in listed), 2 if mirrored else 1
        size = 32 if data.task.input.comes_in_files else 512

        def batches() -> Iterator[np.ndarray]:
            for step in (1, -1)[:copies]:
                for batch in chain(data.batches("train", size), data.batches("validation", size)):
                    yield batch.inputs[:, :, ::step] if mirrored else batch.inputs
            if extra:
                yield extra.inputs

        total = copies * count + (len(extra.inputs) if extra else 0)
        rows = store(batches(), total) if store else np.concatenate(list(batches()))
        return Pool(
            inputs=rows[: copies * count],
            labels=np.concatenate([batch.labels for batch in listed] * copies),
            groups=np.concatenate([batch.groups for batch in listed] * copies),
            is_validation=np.tile(np.arange(count) >= data.count("train"), copies),
            is_original=np.arange(copies * count) < count,
            is_near_copy=np.array([bool(twin) for batch in listed for twin in batch.near_copy_of] * copies),
            non_examples=extra and replace(extra, inputs=rows[copies * count :]),
            holds_features=store is not None,
        )

    def averaged(self) -> "Pool":
        """Each feature map as its mean, `[N, 1, 1, channels]`, which is all that global pooling needs of it."""

        def mean(maps: np.ndarray) -> np.ndarray:
            return np.stack([one.mean(axis=(0, 1), dtype=np.float32, keepdims=True) for one in maps]).astype(maps.dtype)

        extra = self.non_examples
        return replace(self, inputs=mean(self.inputs), non_examples=extra and replace(extra, inputs=mean(extra.inputs)))
