"""Recognising a set's examples in the records that were packed from it before."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from slimheads.core.task import SPLITS
from slimheads.core.watcher import Watcher
from slimheads.data.options import PackOptions, SplitOptions
from slimheads.data.packing.content import Content
from slimheads.data.packing.splits import NEW, TRAIN, digest
from slimheads.data.records import DataSet
from slimheads.data.sources.examples import Example
from slimheads.support.errors import UserError


def earlier_splits(
    earlier: DataSet | None, examples: Sequence[Example], content: Content, options: PackOptions, watcher: Watcher
) -> np.ndarray:
    """Each example's split in `earlier`, or NEW. Unless it was named, another seed or other fractions start afresh."""
    result = np.full(len(examples), NEW)
    if earlier is None:
        return result
    is_alike = earlier.split_settings == asdict(options.split)
    if not is_alike and earlier.split_settings and not options.keep_split_of:
        return result
    if not is_alike and options.split != SplitOptions():
        watcher.note(
            f"What was in training in {earlier.path} stays there, so the held-out splits may be smaller than asked."
        )
    by_name = has_other_digests(earlier, content.has_large_pictures)
    ours = name_digests([example.name for example in examples]) if by_name else content.digests
    kept = range(len(SPLITS)) if is_alike else [TRAIN]  # Format 1 does not say how it was split.
    try:
        whole = DataSet.open(earlier.path)
        for split in reversed(kept):
            theirs = [identities for identities, _ in _identities(whole, SPLITS[split], by_name)]
            result[np.isin(ours, np.concatenate([np.empty(0, np.int64), *theirs]))] = split
    except UserError:
        watcher.note(f"The earlier records at {earlier.path} are damaged, so their split cannot be kept.")
    return result


def same_examples(earlier: DataSet, later: DataSet) -> bool:
    """Whether `later` holds what `earlier` does, allowing for what a newer format prepares or groups differently."""
    if earlier.format_version == later.format_version:
        return (earlier.fingerprint, earlier.split_settings) == (later.fingerprint, later.split_settings)
    by_name = has_other_digests(earlier, later.has_large_pictures)

    def contents(data: DataSet) -> set[tuple[int, ...]]:
        batches = (batch for split in SPLITS for batch in _identities(data, split, by_name))
        return {
            (key, *row) for keys, labels in batches for key, row in zip(keys.tolist(), labels.tolist(), strict=True)
        }

    return earlier.task.heads == later.task.heads and contents(earlier) == contents(later)


def has_other_digests(data: DataSet, has_large_pictures: bool) -> bool:
    """Whether only names identify its examples. Format 1 hashed large JPEGs whole, and 16 bits after scaling them."""
    return data.format_version == 1 and (has_large_pictures or bool(getattr(data.stored_input, "bit_depth", None)))


def _identities(data: DataSet, split: str, by_name: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of numbers that identify the examples, with their labels."""
    for batch in data.listings(split):
        yield name_digests(batch.names) if by_name else batch.digests, batch.labels


def name_digests(names: Sequence[str]) -> np.ndarray:
    """Of the class folder and the file, since the set may be reached by another path now."""
    tails = ("/".join(name.replace("\\", "/").split("/")[-2:]) for name in names)
    return np.array([digest(tail.encode(errors="backslashreplace")) for tail in tails], np.int64)
