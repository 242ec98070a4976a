"""Which part each example goes to, so that no held-out score rests on something the model was trained on."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from slimheads.errors import some
from slimheads.sources.examples import Example
from slimheads.task import MISSING, PARTS
from slimheads.watcher import Watcher

TRAIN, VALIDATION, TEST, LEFT_OUT = range(4)
DEFAULT_FRACTION, MOST_HELD_OUT = 0.1, 5000


@dataclass(frozen=True)
class SplitOptions:
    seed: int = 0
    validation_fraction: float | None = None
    test_fraction: float | None = None


def digest(content: bytes) -> int:
    """A 63-bit hash, which fits a record's int64."""
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest()) >> 1


def split(
    examples: Sequence[Example],
    digests: np.ndarray,
    labels: np.ndarray,
    options: SplitOptions,
    pinned: Collection[int],
    watcher: Watcher,
) -> tuple[np.ndarray, list[int]]:
    """Returns each example's part, and the digests kept in training for their class's sake.

    Passed back as `pinned` when the set is packed again, those stay there after their class has grown.
    """
    parts = np.array([PARTS.index(example.part) for example in examples])
    pool = np.flatnonzero(parts == TRAIN)
    pooled = [example for example in examples if example.part == "train"]
    real = sum(not example.synthetic for example in pooled)
    default = min(DEFAULT_FRACTION, MOST_HELD_OUT / max(real, 1))
    validation, test = (
        0 if (parts == part).any() else default if fraction is None else fraction
        for part, fraction in ((VALIDATION, options.validation_fraction), (TEST, options.test_fraction))
    )
    # The held-out ranges lie at the two ends and only shrink as data is added, so what trained stays in training.
    lots = np.array([_lot(one.group or int(key), options.seed) for one, key in zip(pooled, digests[pool], strict=True)])
    drawn = np.where(lots < test, TEST, np.where(lots >= 1 - validation, VALIDATION, TRAIN))
    drawn[[example.synthetic for example in pooled]] = TRAIN
    drawn[np.isin(digests[pool], list(pinned))] = TRAIN

    families = _families([example.group for example in pooled], digests[pool])
    family_part = np.full(len(pool), TEST)
    np.minimum.at(family_part, families, drawn)
    rescued = []
    for column in labels[pool].T:
        for label in np.setdiff1d(column[column != MISSING], column[family_part[families] == TRAIN]):
            first = min(np.flatnonzero(column == label), key=lambda place: digests[pool[place]])
            family_part[families[first]] = TRAIN
            rescued.append(int(digests[pool[first]]))
    parts[pool] = family_part[families]

    _leave_out_copies(examples, digests, parts, watcher)
    _report_conflicts(examples, digests, watcher)
    _report_shared_groups(examples, parts, watcher)
    return parts, sorted({*pinned, *rescued})


def _lot(key: str | int, seed: int) -> float:
    return digest(f"{seed}/{key!r}".encode()) / 2**63


def _families(groups: Sequence[str | None], digests: np.ndarray) -> np.ndarray:
    """Numbers the sets of examples that are tied together by equal content or a shared group."""
    _, families = np.unique(digests, return_inverse=True)
    grouped = [place for place, group in enumerate(groups) if group]
    numbers: dict[str | None, int] = {}
    by_group = np.array([numbers.setdefault(groups[place], len(numbers)) for place in grouped], int)
    by_content = families.copy()
    while grouped:
        before = families.copy()
        for keys, members in ((by_group, np.array(grouped)), (by_content, np.arange(len(families)))):
            lowest = np.full(len(families), len(families))
            np.minimum.at(lowest, keys, families[members])
            families[members] = lowest[keys]
        if (families == before).all():
            break
    return families


def _leave_out_copies(examples: Sequence[Example], digests: np.ndarray, parts: np.ndarray, watcher: Watcher) -> None:
    for part in (TEST, VALIDATION):
        held_out = parts == part
        counts, copies = [], np.zeros(len(parts), bool)
        for earlier in range(part):
            found = held_out & ~copies & np.isin(digests, digests[parts == earlier])
            copies |= found
            if found.any():
                counts.append(f"{found.sum():,} of {PARTS[earlier]}")
        if counts:
            names = [examples[index].name for index in np.flatnonzero(copies).tolist()]
            watcher.note(
                f"{len(names):,} of the {held_out.sum():,} {PARTS[part]} examples are copies ({', '.join(counts)}) "
                f"and are left out of that part: {some(names, 3)}."
            )
            parts[copies] = LEFT_OUT


def _report_conflicts(examples: Sequence[Example], digests: np.ndarray, watcher: Watcher) -> None:
    order = np.argsort(digests, kind="stable")
    conflicts = {}
    for place in np.flatnonzero(np.diff(digests[order]) == 0):
        one, other = examples[order[place]], examples[order[place + 1]]
        if any(a and b and a != b for a, b in zip(one.labels, other.labels, strict=True)):
            shown = [f"{example.name} ({'/'.join(filter(None, example.labels))})" for example in (one, other)]
            conflicts[digests[order[place]]] = " = ".join(shown)
    if conflicts:
        watcher.note(f"Identical examples have different labels ({len(conflicts):,}): {some([*conflicts.values()])}.")


def _report_shared_groups(examples: Sequence[Example], parts: np.ndarray, watcher: Watcher) -> None:
    seen = {(example.group, part) for example, part in zip(examples, parts, strict=True) if example.group}
    spread = Counter(group for group, part in seen if part != LEFT_OUT)
    if shared := sorted(group for group, count in spread.items() if count > 1):
        watcher.note(f"Your own split puts these groups in several parts, which flatters the score: {some(shared)}.")
