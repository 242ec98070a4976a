"""Training and validation batches: from a pool, from memory for a small set, or streamed for a large one."""

import itertools
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from slimheads.core.settings import Recipe
from slimheads.core.task import MISSING
from slimheads.data.pool import NonExamples, Pool
from slimheads.data.records import DataSet, example_bytes

Arrays = tuple[np.ndarray, np.ndarray]  # Inputs and labels.
MEMORY_BYTES = 256 * 2**20


class Batches(Protocol):
    """What the training loop takes. `Feed` says what each member means."""

    count: int
    can_validate: bool

    def training(self, first_step: int, strength_at: Callable[[int], float]) -> Iterator[Arrays]: ...

    def validation(self) -> Iterator[Arrays]: ...


@dataclass(frozen=True)
class _Rows:
    """Some rows of two arrays."""

    inputs: np.ndarray
    labels: np.ndarray
    chosen: np.ndarray


class Feed:
    """One worker's share of each batch. Unless it is streamed, a batch depends on the seed and its step alone."""

    def __init__(
        self,
        data: DataSet,
        recipe: Recipe,
        non_examples: NonExamples | None,
        worker: int = 0,
        worker_count: int = 1,
        pool: Pool | None = None,
        is_held_out: np.ndarray | None = None,
    ) -> None:
        """With a `pool`, batches come from it, and `is_held_out` marks its rows to validate on."""
        self._data, self._recipe, self._size = data, recipe, recipe.batch_size
        self._own_rows = slice(worker, None, worker_count)
        self._holds_features = bool(pool and pool.holds_features)
        self._training: _Rows | None
        self._validation: _Rows | None
        if pool and is_held_out is not None:
            self._non_examples = pool.non_examples
            self._training = _Rows(pool.inputs, pool.labels, np.flatnonzero(~is_held_out))
            self._validation = _Rows(pool.inputs, pool.labels, np.flatnonzero(is_held_out & pool.is_original))
            self.count = int((~is_held_out & pool.is_original).sum())
            self.can_validate = bool((pool.labels[is_held_out] != MISSING).any())
        else:
            self._non_examples = non_examples
            # The stored order is random, so a run of less than an epoch need not decode the rest.
            seen = recipe.most_steps * self._size if recipe.most_steps and not recipe.samples_rare_classes else math.inf
            self._training = self._load("train", seen)
            self._validation = None if worker else self._load("validation")  # The chief validates.
            self.count, self.can_validate = data.count("train"), data.labelled_count("validation") > 0

    def training(self, first_step: int, strength_at: Callable[[int], float]) -> Iterator[Arrays]:
        """Endless batches. `strength_at` gives a step's augmentation strength."""
        spec, recipe = self._data.task.input, self._recipe
        plain = self._streamed(first_step) if self._training is None else self._shuffled(self._training, first_step)
        for step, (inputs, labels) in enumerate(plain, first_step):
            rng = np.random.default_rng([recipe.seed, 1, step])
            if extra := self._non_examples:
                chosen = rng.integers(len(extra.inputs), size=math.ceil(extra.fraction * self._size))[self._own_rows]
                inputs = np.concatenate([inputs, extra.inputs[chosen]])
                labels = np.concatenate([labels, np.full((len(chosen), labels.shape[1]), MISSING, labels.dtype)])
            if not self._holds_features:
                spec.augment(
                    inputs, recipe.augmentation, strength_at(step), rng.spawn(self._own_rows.step)[self._own_rows.start]
                )
            # Workers can exchange gradients of a fixed shape only.
            yield spec.trim(inputs) if self._own_rows.step == 1 and not self._holds_features else inputs, labels

    def validation(self) -> Iterator[Arrays]:
        size, rows = int(np.clip(2**19 // example_bytes(self._data.task), 16, 256)), self._validation
        if rows is None:
            batches = ((batch.inputs, batch.labels) for batch in self._data.batches("validation", size))
        else:
            pieces = (rows.chosen[at : at + size] for at in range(0, len(rows.chosen), size))
            batches = ((rows.inputs[piece], rows.labels[piece]) for piece in pieces)
        return batches if self._holds_features else ((self._data.task.input.trim(x), y) for x, y in batches)

    def _load(self, split: str, most: float = math.inf) -> _Rows | None:
        count = int(min(self._data.count(split), most))
        if count * example_bytes(self._data.task) > MEMORY_BYTES:
            return None
        return _Rows(*self._data.head(split, count), np.arange(count))

    def _epoch(self, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """As many indices as there are labels. Rare classes may come several times, and common ones not at all."""
        if not self._recipe.samples_rare_classes:
            return rng.permutation(len(labels))
        _, classes, counts = np.unique(self._data.task.truths(labels)[:, 0], return_inverse=True, return_counts=True)
        weights = counts[classes] ** -0.5
        return rng.choice(len(labels), len(labels), p=weights / weights.sum())

    def _shuffled(self, rows: _Rows, first_step: int) -> Iterator[Arrays]:
        first_epoch, skip = divmod(first_step * self._size, len(rows.chosen))
        order, labels = np.empty(0, int), rows.labels[rows.chosen]
        for epoch in itertools.count(first_epoch):
            shuffled = rows.chosen[self._epoch(labels, np.random.default_rng([self._recipe.seed, 0, epoch]))]
            order, skip = np.concatenate([order, shuffled[skip:]]), 0
            while len(order) >= self._size:
                chosen, order = order[: self._size][self._own_rows], order[self._size :]
                yield rows.inputs[chosen], rows.labels[chosen]

    def _streamed(self, first_step: int) -> Iterator[Arrays]:
        """Each shard is a random sample of the set, so shuffling the shards and then each one mixes it fully."""
        seed, size = [self._recipe.seed, 2, first_step], len(range(self._size)[self._own_rows])
        dealer, rng = np.random.default_rng(seed), np.random.default_rng([*seed, 1 + self._own_rows.start])
        # Every worker deals the shards alike, and reads only those dealt to it.
        dealt = (number for _ in itertools.count() for number in dealer.permutation(len(self._data.shards["train"])))
        numbers = itertools.islice(dealt, self._own_rows.start, None, self._own_rows.step)
        with ThreadPoolExecutor(1) as loader:
            coming = loader.submit(self._data.shard, "train", next(numbers))
            while True:
                inputs, labels = coming.result()
                coming = loader.submit(self._data.shard, "train", next(numbers))
                for chosen in np.resize(self._epoch(labels, rng), (math.ceil(len(labels) / size), size)):
                    yield inputs[chosen], labels[chosen]
