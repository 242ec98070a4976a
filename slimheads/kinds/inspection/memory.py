"""What good parts look like: a memory of their patches, and a picture's distance from it.

A patch is a frozen network's features at one location. A part is unfamiliar if some of its patches are far from every
remembered one. This is the method of PatchCore (Roth and others, 2022).
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import stats

from slimheads.kinds.classes.locations import smoothed
from slimheads.modeling.layers import global_pool
from slimheads.support.parallel import map_on_threads
from slimheads.support.stored import npz_values
from slimheads.support.tf import Tensor, tf

FILE_NAME = "good_parts.npz"  # In the run folder.
SIZE = 2000  # Patches, however many parts there are.
_CANDIDATES = 30_000
_PROJECTED = 64  # Distances survive a random projection to so many dimensions well enough for choosing.
_REFERENCES, _RANK = 12, 3
_ODD_DEVIATIONS, _MOST_ODD = 3.5, 0.06
_LEAST_SPREAD = 0.02
_WARM = 0.8  # The squared distance, in limits, from which the heat map shows a place.


@dataclass(frozen=True)
class Memory:
    patches: np.ndarray  # [SIZE, features]
    log_distances: np.ndarray  # Of each remembered part, from the patches of the other groups.
    ranked: np.ndarray  # The ids of all parts, the oddest first. Those that are unlike the rest were left out.
    power: int = 16  # A picture's distance is this power mean of its patches', so the worst few decide it.

    @staticmethod
    def of(maps: np.ndarray, groups: np.ndarray, ids: np.ndarray, seed: int, power: int = 16) -> "Memory":
        """`maps` are the good parts' patches, `[parts, locations, features]`. There must be two groups or more."""
        rng = np.random.default_rng(seed)
        projection = rng.standard_normal((maps.shape[2], _PROJECTED), np.float32)
        projected = _for_each(lambda part: maps[part].astype(np.float32) @ projection, np.arange(len(maps)))
        odd = _odd_parts(projected, groups, power, rng)
        kept = np.setdiff1d(np.arange(len(maps)), odd)

        candidates = rng.permutation(len(kept) * maps.shape[1])[:_CANDIDATES]
        parts, locations = kept[candidates // maps.shape[1]], candidates % maps.shape[1]
        chosen = _farthest_points(projected[parts, locations], SIZE)
        patches, owners = maps[parts[chosen], locations[chosen]].astype(np.float32), groups[parts[chosen]]

        def held_out(part: int) -> np.ndarray:
            is_other = owners != groups[part]  # All are its own only where every part looks exactly the same.
            return _log_mean(_squared_distances(maps[part], patches[is_other] if is_other.any() else patches), power)

        log_distances = _for_each(held_out, kept)
        return Memory(patches, log_distances, ids[np.r_[odd, kept[np.argsort(-log_distances)]]], power)

    @staticmethod
    def in_run(folder: Path) -> "Memory | None":
        path = folder / FILE_NAME
        return Memory(**npz_values(path.read_bytes())) if path.exists() else None

    @property
    def left_out(self) -> np.ndarray:
        return self.ranked[: len(self.ranked) - len(self.log_distances)]

    @property
    def spread(self) -> float:
        return max(float(self.log_distances.std(ddof=1)), _LEAST_SPREAD)

    def limit(self, false_rejects: float) -> float:
        """The log distance that about this fraction of new good parts exceed.

        A few parts say little about the tail, so it is at least where a normal distribution's prediction interval ends.
        """
        count = len(self.log_distances)
        margin = stats.t.isf(false_rejects, count - 1) * self.spread * np.sqrt(1 + 1 / count)
        return float(max(self.log_distances.mean() + margin, np.quantile(self.log_distances, 1 - false_rejects)))

    def excess(self, maps: Tensor, limit: float) -> tuple[Tensor, Tensor]:
        """For patches `[N, height, width, features]`: how many spreads a picture lies past the limit, `[N, 1]`; and a
        heat map `[N, height, width, 1]`. It is `_squared_distances` and `_log_mean`, in layers that every runtime has.
        """
        width, unit = self.patches.shape[1], np.exp(2 * limit)
        with tf.name_scope("memory"):
            # |x - m|² = |x|² - (2 x·m - |m|²), so the nearest m is where a convolution is highest.
            products = tf.nn.conv2d(maps, (2 * self.patches.T / unit).astype(np.float32)[None, None], 1, "VALID")
            closeness = tf.nn.bias_add(products, (-np.square(self.patches).sum(axis=1) / unit).astype(np.float32))
            lengths = tf.nn.conv2d(maps * maps, np.full((1, 1, width, 1), 1 / unit, np.float32), 1, "VALID")
            powered = squared = tf.nn.relu(lengths - tf.reduce_max(closeness, axis=3, keepdims=True)) + 1e-3
            for _ in range(int(np.log2(self.power)) - 1):
                powered = powered * powered
            excess = tf.log(global_pool(powered, "mean")) * (1 / (int(self.power) * self.spread))
            nearby = smoothed(squared)
            odds = tf.nn.relu(nearby - _WARM) * 2 + nearby * 0.01
            return excess, tf.sigmoid(tf.log(odds))


def _odd_parts(maps: np.ndarray, groups: np.ndarray, power: int, rng: np.random.Generator) -> np.ndarray:
    """The few that lie far from the rest, the oddest first. Remembered, a defect among them would pass ever after.

    A patch counts as usual only if several other parts have its like, so two equal defects do not vouch for each other.
    """
    most = int(_MOST_ODD * len(maps))
    references = rng.permutation(np.sort(np.unique(groups, return_index=True)[1]))[: _REFERENCES + 1]
    if not most or len(references) <= _RANK:
        return np.empty(0, int)

    def oddness(part: int) -> np.ndarray:
        others = references[groups[references] != groups[part]][:_REFERENCES]
        distances = np.sort([_squared_distances(maps[part], maps[other]) for other in others], axis=0)
        return _log_mean(distances[_RANK - 1], power)

    scores = _for_each(oddness, np.arange(len(maps)))
    spread = max(stats.median_abs_deviation(scores, scale="normal"), _LEAST_SPREAD)
    oddest = np.argsort(-scores)[:most]
    return oddest[scores[oddest] > np.median(scores) + _ODD_DEVIATIONS * spread]


def _farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """Each is the one farthest from those before it, so rare kinds of patch are kept as well as common ones."""
    lengths, nearest, chosen = np.square(points).sum(axis=1), np.full(len(points), np.inf, np.float32), [0]
    while len(chosen) < count:
        np.minimum(nearest, lengths - 2 * (points @ points[chosen[-1]]) + lengths[chosen[-1]], out=nearest)
        chosen.append(int(nearest.argmax()))
    return np.array(chosen)


def _squared_distances(patches: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From each patch to the nearest of the others. Below the floor, they would be rounding errors."""
    patches = patches.astype(np.float32)
    lengths, closeness = np.square(patches).sum(axis=1), patches @ others.T
    closeness -= np.square(others).sum(axis=1) / 2
    return np.maximum(lengths - 2 * closeness.max(axis=1), 1e-3 * lengths.mean() + 1e-9)


def _log_mean(squared_distances: np.ndarray, power: int) -> np.ndarray:
    return np.log(np.mean(squared_distances.astype(np.float64) ** (power / 2))) / power


def _for_each(work: Callable[[int], np.ndarray], parts: np.ndarray) -> np.ndarray:
    return np.stack(map_on_threads(work, parts))
