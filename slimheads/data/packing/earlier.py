"""Recognising a set's examples in the records that were packed from it before."""

from collections.abc import Callable, Iterable
from dataclasses import asdict

import numpy as np

from slimheads.core.task import SPLITS
from slimheads.core.watcher import Watcher
from slimheads.data.options import PackOptions, SplitOptions
from slimheads.data.packing.content import Content
from slimheads.data.packing.neighbours import Index
from slimheads.data.packing.splits import NEW, TRAIN
from slimheads.data.records import DataSet
from slimheads.data.sketches import sketch
from slimheads.support.errors import UserError

_LEAST_COSINE = 0.98  # A JPEG of low quality is still this close to its original.
Contents = Callable[[set[int]], Iterable[tuple[int, np.ndarray | str]]]  # Some digests -> each with its content.


def earlier_splits(earlier: DataSet | None, content: Content, options: PackOptions, watcher: Watcher) -> np.ndarray:
    """Each example's split in `earlier`, or NEW. Unless it was named, another seed or other fractions start afresh."""
    result = np.full(len(content.digests), NEW)
    if earlier is None:
        return result
    is_alike = earlier.split_settings == asdict(options.split)
    if not is_alike and earlier.split_settings and not options.keep_split_of:
        return result
    if not is_alike and options.split != SplitOptions():
        watcher.note(
            f"What was in training in {earlier.path} stays there, so the held-out splits may be smaller than asked."
        )
    kept = range(len(SPLITS)) if is_alike else [TRAIN]  # Format 1 does not say how it was split.
    try:
        whole = DataSet.open(earlier.path)
        former = former_digests(whole, set(content.digests.tolist()), content.contents)
        ours = [former.get(digest, digest) for digest in content.digests.tolist()]
        for split in reversed(kept):
            result[np.isin(ours, list(whole.digests(SPLITS[split])))] = split
    except UserError:
        watcher.note(f"The earlier records at {earlier.path} are damaged, so their split cannot be kept.")
        return result
    if options.keep_split_of or former:
        resaved = f" {len(former):,} were saved again since, and are known by their look." if former else ""
        watcher.note(
            f"{(result != NEW).sum():,} of {len(result):,} examples keep their split in {earlier.path}.{resaved}"
        )
    return result


def former_digests(earlier: DataSet, digests: set[int], contents: Contents) -> dict[int, int]:
    """For those of `digests` that were saved again, as from PNG to JPEG, the digest that they had in `earlier`.

    Each example that has gone claims the new one that is most like it, if that is all but the same.
    """
    known = earlier.digests(*SPLITS)
    if known <= digests or digests <= known:
        return {}
    gone, gone_sketches = _sketches(earlier.contents(known - digests))
    new, new_sketches = _sketches(contents(digests - known))
    if gone_sketches.shape[1] != new_sketches.shape[1]:  # Pictures in place of texts.
        return {}
    cosines, indices = Index(new_sketches).nearest(gone_sketches, 1)
    # Training comes first in `gone`, so in reverse it has the last word.
    return {new[indices[row, 0]]: gone[row] for row in np.flatnonzero(cosines >= _LEAST_COSINE)[::-1]}


def same_examples(earlier: DataSet, later: DataSet) -> bool:
    """Whether `later` holds what `earlier` does, allowing for what a newer format hashes or groups differently."""
    if earlier.format_version == later.format_version:
        return (earlier.fingerprint, earlier.split_settings) == (later.fingerprint, later.split_settings)

    def labelled(data: DataSet, former: dict[int, int]) -> set[tuple[int, ...]]:
        return {
            (former.get(digest, digest), *labels)
            for split in SPLITS
            for batch in data.listings(split)
            for digest, labels in zip(batch.digests.tolist(), batch.labels.tolist(), strict=True)
        }

    former = former_digests(earlier, later.digests(*SPLITS), later.contents)
    return earlier.task.heads == later.task.heads and labelled(earlier, {}) == labelled(later, former)


def _sketches(contents: Iterable[tuple[int, np.ndarray | str]]) -> tuple[list[int], np.ndarray]:
    sketches = {digest: sketch(content) for digest, content in contents}
    return list(sketches), np.array(list(sketches.values()))
