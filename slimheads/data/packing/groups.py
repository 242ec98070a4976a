"""From links between examples to groups, with guards against groups that are only a likeness of kind."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from slimheads.core.task import MISSING

_ALWAYS_PLAUSIBLE = 8  # No guard applies to a group of this size or less.
_LEAST_DENSITY = 0.4  # The fraction of a group's pairs that must be linked. A chain of like examples has far fewer.
_MOST_OF_A_CLASS = 2 / 3
_TIGHTENING = 1.3


@dataclass(frozen=True)
class Links:
    """Pairs of examples' numbers. A strength of 1 is just enough for a link."""

    first: np.ndarray
    second: np.ndarray
    strength: np.ndarray

    @staticmethod
    def joined(several: Sequence["Links"]) -> "Links":
        """Each pair once, at its greatest strength."""
        if not several:
            return Links(np.empty(0, int), np.empty(0, int), np.empty(0))
        columns = zip(*((links.first, links.second, links.strength) for links in several), strict=True)
        first, second, strength = map(np.concatenate, columns)
        order = np.argsort(-strength, kind="stable")
        _, strongest = np.unique((first.astype(np.int64) << 32 | second)[order], return_index=True)
        return Links(first, second, strength).where(order[strongest])

    def where(self, chosen: np.ndarray) -> "Links":
        return Links(self.first[chosen], self.second[chosen], self.strength[chosen])


def components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each of `count` examples, the number of the group that the pairs put it in."""
    return connected_components(coo_array((np.ones(len(first), bool), (first, second)), (count, count)), False)[1]


def numbered(values: Iterable[Hashable]) -> np.ndarray:
    """Equal values get equal numbers, and None gets MISSING."""
    numbers: dict[Hashable, int] = {}
    return np.array([MISSING if value is None else numbers.setdefault(value, len(numbers)) for value in values], int)


def from_links(links: Links, classes: np.ndarray) -> np.ndarray:
    """Each example's group. `classes` is `[N, label columns]`.

    A group that is a chain, or most of a class, loses its weakest links until it falls apart.
    """
    ours, theirs = classes[links.first], classes[links.second]
    both_known = (ours != MISSING) & (theirs != MISSING)
    # A like picture with other labels is another object, such as the same part with a defect.
    links = links.where(((ours == theirs) & both_known).any(axis=1) | ~both_known.any(axis=1))
    kept, least = links, 1.0
    while True:
        groups = components(len(classes), kept.first, kept.second)
        sizes = np.bincount(groups)
        inner = groups[links.first][groups[links.first] == groups[links.second]]
        is_chain = np.bincount(inner, minlength=len(sizes)) < _LEAST_DENSITY * sizes * (sizes - 1) / 2
        is_implausible = (is_chain & (sizes > _ALWAYS_PLAUSIBLE)) | _is_most_of_a_class(groups, classes)
        if not is_implausible.any():
            return groups
        least *= _TIGHTENING
        kept = kept.where(~is_implausible[groups[kept.first]] | (kept.strength > least))


def from_keys(keys: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each example's group, where equal keys mark near-copies. A group that is most of a class is dissolved."""
    groups = np.unique(keys, return_inverse=True)[1]
    return np.where(_is_most_of_a_class(groups, classes)[groups], len(groups) + np.arange(len(groups)), groups)


def _is_most_of_a_class(groups: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each group, whether that holds under every label column. Such a group is what the class looks like."""
    result = np.bincount(groups) > _ALWAYS_PLAUSIBLE
    for column in (classes + 1).T:  # A missing label counts as one more class.
        class_sizes = np.bincount(column)
        pairs, counts = np.unique(groups.astype(np.int64) * len(class_sizes) + column, return_counts=True)
        group, label = np.divmod(pairs, len(class_sizes))
        is_most = (counts > _MOST_OF_A_CLASS * class_sizes[label]) & (2 * counts > _ALWAYS_PLAUSIBLE)
        result &= np.bincount(group, is_most, len(result)) > 0
    return result
