"""Training and validation batches: from memory for a small set, streamed shard by shard for a large one."""

import itertools
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from slimheads.core.settings import Augmentation, Recipe
from slimheads.core.task import MISSING
from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet, example_bytes

Arrays = tuple[np.ndarray, np.ndarray]  # Inputs and labels.
MEMORY_BYTES = 256 * 2**20
_CACHE_BYTES = 2 * 2**30
_JUNK_SHARE = 0.04


class Feed:
    """One worker's share of each batch. From memory, a batch depends on the seed and its step alone."""

    def __init__(
        self, data: DataSet, recipe: Recipe, drawn: np.ndarray | None, worker: int = 0, worker_count: int = 1
    ) -> None:
        self._data, self._recipe, self._size, self._junk = data, recipe, recipe.batch_size, drawn
        self._share = slice(worker, None, worker_count)
        self._spec = data.task.input
        self._augmentation = recipe.augmentation
        self._training = self._load("train")
        self._validation = data.head("validation", 0) if worker else self._load("validation")  # The chief validates.

    def can_cache(self, feature_count: int) -> bool:
        """Whether the frozen stages' output is the same in every epoch, and fits in memory."""
        examples = self._data.count("train") * (1 + self._augmentation.flip) + self._data.count("validation")
        is_fixed = self._augmentation == Augmentation(flip=self._augmentation.flip)
        is_loaded = self._training is not None and self._validation is not None
        return is_fixed and is_loaded and 2 * feature_count * examples <= _CACHE_BYTES

    def cache(self, features_of: Callable[[np.ndarray], np.ndarray], watcher: Watcher) -> None:
        """Replaces every image by its features."""
        assert self._training is not None and self._validation is not None
        inputs, labels = self._training
        if self._augmentation.flip:
            inputs, labels = np.concatenate([inputs, inputs[:, :, ::-1]]), np.concatenate([labels, labels])
        sets = [inputs, self._validation[0], inputs[:0] if self._junk is None else self._junk[:200]]
        total, shape = sum(map(len, sets)), features_of(inputs[:1]).shape[1:]
        cached, done = [np.empty((len(images), *shape), np.float16) for images in sets], 0
        with watcher.progress("Running the frozen stages", total) as advance:
            for images, features in zip(sets, cached, strict=True):
                for start in range(0, len(images), 16):
                    features[start : start + 16] = features_of(images[start : start + 16])
                    advance(done := done + len(images[start : start + 16]))
        self._training, self._validation = (cached[0], labels), (cached[1], self._validation[1])
        self._junk = cached[2] if len(cached[2]) else None
        self._augmentation = Augmentation()

    def training(self, first_step: int, strength_at: Callable[[int], float]) -> Iterator[Arrays]:
        """Endless batches. `strength_at` gives a step's augmentation strength."""
        plain = self._streamed(first_step) if self._training is None else self._drawn(self._training, first_step)
        for step, (inputs, labels) in enumerate(plain, first_step):
            rng = np.random.default_rng([self._recipe.seed, 1, step])
            if self._junk is not None:
                extra = self._junk[rng.integers(len(self._junk), size=math.ceil(_JUNK_SHARE * self._size))[self._share]]
                inputs = np.concatenate([inputs, extra])
                labels = np.concatenate([labels, np.full((len(extra), labels.shape[1]), MISSING, labels.dtype)])
            own_rng = rng.spawn(self._share.step)[self._share.start]
            self._spec.augment(inputs, self._augmentation, strength_at(step), own_rng)
            # Workers can exchange gradients of a fixed shape only.
            yield self._spec.trim(inputs) if self._share.step == 1 else inputs, labels

    def validation(self) -> Iterator[Arrays]:
        size = int(np.clip(2**19 // example_bytes(self._data.task), 16, 256))
        if self._validation is None:
            batches = ((batch.inputs, batch.labels) for batch in self._data.batches("validation", size))
        else:
            inputs, labels = self._validation
            batches = ((inputs[at : at + size], labels[at : at + size]) for at in range(0, len(labels), size))
        return ((self._spec.trim(inputs), labels) for inputs, labels in batches)

    def _load(self, split: str) -> Arrays | None:
        count = self._data.count(split)
        return self._data.head(split, count) if count * example_bytes(self._data.task) <= MEMORY_BYTES else None

    def _drawn(self, arrays: Arrays, first_step: int) -> Iterator[Arrays]:
        inputs, labels = arrays
        first_epoch, skip = divmod(first_step * self._size, len(labels))
        order = np.empty(0, int)
        for epoch in itertools.count(first_epoch):
            shuffled = np.random.default_rng([self._recipe.seed, 0, epoch]).permutation(len(labels))
            order, skip = np.concatenate([order, shuffled[skip:]]), 0
            while len(order) >= self._size:
                chosen, order = order[: self._size][self._share], order[self._size :]
                yield inputs[chosen], labels[chosen]

    def _streamed(self, first_step: int) -> Iterator[Arrays]:
        """Each shard is a random sample of the set, so shuffling the shards and then each one mixes it fully."""
        seed, size = [self._recipe.seed, 2, first_step], len(range(self._size)[self._share])
        dealer, rng = np.random.default_rng(seed), np.random.default_rng([*seed, 1 + self._share.start])
        # Every worker deals the shards alike, and reads only those dealt to it.
        dealt = (number for _ in itertools.count() for number in dealer.permutation(len(self._data.shards["train"])))
        numbers = itertools.islice(dealt, self._share.start, None, self._share.step)
        with ThreadPoolExecutor(1) as loader:
            coming = loader.submit(self._data.shard, "train", next(numbers))
            while True:
                inputs, labels = coming.result()
                coming = loader.submit(self._data.shard, "train", next(numbers))
                for chosen in np.resize(rng.permutation(len(labels)), (math.ceil(len(labels) / size), size)):
                    yield inputs[chosen], labels[chosen]
