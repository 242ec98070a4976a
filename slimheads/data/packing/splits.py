"""Which split each example goes to, so that no held-out score rests on something the model was trained on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slimheads.core.task import MISSING, SPLITS
from slimheads.core.watcher import Watcher
from slimheads.data.options import SplitOptions
from slimheads.data.packing.groups import components, numbered
from slimheads.data.sources.examples import Example
from slimheads.support.errors import some

TRAIN, VALIDATION, TEST, LEFT_OUT = range(4)
NEW = -1  # In place of an earlier split.
DEFAULT_FRACTION, MOST_HELD_OUT = 0.1, 5000


@dataclass(frozen=True)
class Candidates:
    """The examples to split. Each array has a row for each."""

    examples: Sequence[Example]
    digests: np.ndarray
    classes: np.ndarray  # [N, columns]: class numbers, or MISSING.
    similar: np.ndarray  # Equal for near-copies.
    earlier: np.ndarray  # The split that it had when the set was last packed, or NEW.


@dataclass(frozen=True)
class Assignment:
    splits: np.ndarray
    groups: np.ndarray  # The smallest digest in each example's group.
    near_copy_of: np.ndarray  # For a held-out example, the number of a training example that it repeats; else -1.


def digest(content: bytes) -> int:
    """A 63-bit hash, which fits a record's int64."""
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest()) >> 1


def assign(candidates: Candidates, options: SplitOptions, watcher: Watcher) -> Assignment:
    """Keeps the splits that the user gave, and cuts the others from the training examples, a whole group at a time."""
    examples, digests = candidates.examples, candidates.digests
    groups = _groups(candidates)
    smallest = np.full(groups.max() + 1, np.iinfo(np.int64).max)
    np.minimum.at(smallest, groups, digests)
    splits = np.array([SPLITS.index(example.split) for example in examples])
    pool = np.flatnonzero(splits == TRAIN)
    splits[pool] = _cut(candidates, groups, smallest, splits, options)[groups[pool]]

    _leave_out_copies(examples, digests, splits, watcher)
    _report_conflicts(examples, digests, watcher)
    near_copy_of = _training_twins(groups, splits)
    near_copy_of = np.where(near_copy_of < 0, _training_twins(candidates.similar, splits), near_copy_of)
    _report_near_copies(examples, splits, near_copy_of, watcher)
    moved = pool[(candidates.earlier[pool] > TRAIN) & (splits[pool] == TRAIN)]
    if len(moved):
        watcher.note(
            f"{len(moved):,} examples that were held out now share a group with earlier training examples, so they "
            "train too. For a fresh split, pack to a new path without `keep_split_of`."
        )
    return Assignment(splits, smallest[groups], near_copy_of)


def _groups(candidates: Candidates) -> np.ndarray:
    """Numbers the sets of examples that are tied together by equal content, a group name, or likeness."""
    examples, rows = candidates.examples, np.arange(len(candidates.examples))
    named = np.array([row for row, example in enumerate(examples) for _ in example.groups], int)
    names = numbered(name for example in examples for name in example.groups)
    unnamed = np.setdiff1d(rows, named)
    # Each tie links some rows to the first row with the same key.
    same_content = rows, _leaders(candidates.digests, rows)
    same_name = named, _leaders(names, named)
    # Likeness never joins two named groups, or a few chance links would chain every lot into one. So only unnamed
    # rows follow a leader. Named rows come first, so that a leader is a named row where there is one.
    named_first = np.concatenate([named, unnamed])
    alike = unnamed, _leaders(candidates.similar[named_first], named_first)[len(named) :]
    followers, leaders = map(np.concatenate, zip(same_content, same_name, alike, strict=True))
    return components(len(examples), followers, leaders)


def _leaders(keys: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each of `rows`, the first of them that has the same key."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first[inverse]]


def _cut(
    candidates: Candidates, groups: np.ndarray, smallest: np.ndarray, given: np.ndarray, options: SplitOptions
) -> np.ndarray:
    """Each group's split."""
    pool = np.flatnonzero(given == TRAIN)
    is_synthetic = np.array([candidates.examples[row].synthetic for row in pool.tolist()], bool)
    default = min(DEFAULT_FRACTION, MOST_HELD_OUT / max((~is_synthetic).sum(), 1))
    fractions = {}
    for split, wanted in ((VALIDATION, options.validation_fraction), (TEST, options.test_fraction)):
        fractions[split] = 0 if (given == split).any() else default if wanted is None else wanted

    # The held-out ranges lie at the two ends, so they only shrink as data is added.
    positions = _positions(candidates.examples, groups, smallest, options.seed)
    by_group = np.select(
        [positions < fractions[TEST], positions >= 1 - fractions[VALIDATION]], [TEST, VALIDATION], TRAIN
    )

    earlier = np.where(is_synthetic, TRAIN, candidates.earlier[pool])
    is_free = np.zeros(len(by_group), bool)
    is_free[groups[pool]] = True
    group_count = is_free.sum()
    for split in (TEST, VALIDATION, TRAIN):  # Where a group's members disagree, the later split wins.
        if split == TRAIN or fractions[split]:
            bound = groups[pool[earlier == split]]
            by_group[bound], is_free[bound] = split, False

    # With few groups, chance may leave a split empty.
    for split, nearness in ((TEST, positions), (VALIDATION, -positions)):
        spare = np.flatnonzero(is_free & (by_group == TRAIN))
        if fractions[split] * group_count >= 1 and len(spare) and not (by_group[groups[pool]] == split).any():
            by_group[spare[nearness[spare].argmin()]] = split

    # Every class keeps an example to train on.
    for column in candidates.classes[pool].T:
        for label in np.setdiff1d(column[column != MISSING], column[by_group[groups[pool]] == TRAIN]):
            members = pool[column == label]
            by_group[groups[members[candidates.digests[members].argmin()]]] = TRAIN
    return by_group


def _positions(examples: Sequence[Example], groups: np.ndarray, smallest: np.ndarray, seed: int) -> np.ndarray:
    """For each group, a number from 0 to 1 that follows from the seed and its first name, or else its content."""
    names: dict[int, str] = {}
    for example, group in zip(examples, groups.tolist(), strict=True):
        for name in example.groups:
            names[group] = min(name, names.get(group, name))
    keys = (names.get(group, content) for group, content in enumerate(smallest.tolist()))
    return np.array([digest(f"{seed}/{key!r}".encode()) / 2**63 for key in keys])


def _training_twins(groups: np.ndarray, splits: np.ndarray) -> np.ndarray:
    """For each held-out example, one of its group in an earlier split; else -1.

    The validation split counts against the test split, since a cross-validated model trains on it too.
    """
    twin, result = np.full(groups.max() + 1, -1), np.full(len(groups), -1)
    for split in (VALIDATION, TEST):
        earlier = np.flatnonzero(splits == split - 1)
        unseen = earlier[twin[groups[earlier]] < 0]
        twin[groups[unseen]] = unseen
        result[splits == split] = twin[groups[splits == split]]
    return result


def _leave_out_copies(examples: Sequence[Example], digests: np.ndarray, splits: np.ndarray, watcher: Watcher) -> None:
    for split in (TEST, VALIDATION):
        held_out = splits == split
        counts, copies = [], np.zeros(len(splits), bool)
        for earlier in range(split):
            found = held_out & ~copies & np.isin(digests, digests[splits == earlier])
            copies |= found
            if found.any():
                counts.append(f"{found.sum():,} of {SPLITS[earlier]}")
        if counts:
            names = [examples[row].name for row in np.flatnonzero(copies).tolist()]
            watcher.note(
                f"{len(names):,} of the {held_out.sum():,} {SPLITS[split]} examples are copies ({', '.join(counts)}) "
                f"and are left out of that split: {some(names, 3)}."
            )
            splits[copies] = LEFT_OUT


def _report_conflicts(examples: Sequence[Example], digests: np.ndarray, watcher: Watcher) -> None:
    order = np.argsort(digests, kind="stable")
    conflicts = {}
    for index in np.flatnonzero(np.diff(digests[order]) == 0):
        one, other = examples[order[index]], examples[order[index + 1]]
        if any(a and b and a != b for a, b in zip(one.labels, other.labels, strict=True)):
            shown = [f"{example.name} ({'/'.join(filter(None, example.labels))})" for example in (one, other)]
            conflicts[digests[order[index]]] = " = ".join(shown)
    if conflicts:
        watcher.note(f"Identical examples have different labels ({len(conflicts):,}): {some([*conflicts.values()])}.")


def _report_near_copies(examples: Sequence[Example], splits: np.ndarray, twins: np.ndarray, watcher: Watcher) -> None:
    for split in (VALIDATION, TEST):
        rows = np.flatnonzero((splits == split) & (twins >= 0)).tolist()
        if rows:
            pairs = [f"{examples[row].name} ~ {examples[twins[row]].name}" for row in rows]
            watcher.note(
                f"{len(rows):,} of the {(splits == split).sum():,} {SPLITS[split]} examples have a near-copy or a "
                f"member of their group in training, so scores leave them out: {some(pairs, 2)}."
            )
