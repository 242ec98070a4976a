"""The packing step, from a source to a data set on disk."""

import shutil
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

from slimheads.core.task import SPLITS
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data import records
from slimheads.data.options import PackOptions
from slimheads.data.packing import splits
from slimheads.data.packing.base import Packing, Records
from slimheads.data.packing.corrections import apply_corrections, read_corrections
from slimheads.data.packing.earlier import earlier_splits
from slimheads.data.packing.splits import TRAIN
from slimheads.data.records import DataSet, Grouping
from slimheads.data.shards import Rows
from slimheads.data.sources.examples import Example, Listing
from slimheads.support import files, ledger
from slimheads.support.errors import UserError, counted, some

_SHOWN_GROUPS = 4


def pack(packing: Packing, output: Path, watcher: Watcher = SILENT) -> DataSet:
    """Reads examples, splits them, and writes their records. Nothing is written unless all of it succeeds.

    Args:
        packing: The source and the options, as `packing_for` gives them.
        output: The first training shard. The index and the other shards go beside it.
        watcher: Hears of progress, and of everything that is not used.
    """
    options, replaced = packing.options, records.replaceable(output)
    earlier = DataSet.open(options.keep_split_of) if options.keep_split_of else replaced
    listing, corrections = labelled_listing(packing, watcher), read_corrections(options.corrections_path)
    labelled = packing.label(listing)  # A mistake in the labels should not wait for the decoding.
    with files.staging(output.parent, output.name) as stage:
        scratch = stage / ".scratch"
        scratch.mkdir()
        content = packing.read_content(listing, scratch, watcher)
        account_for(listing, options, watcher)
        dropped = apply_corrections(corrections, listing, content.digests, packing, watcher)
        if corrections or len(labelled.classes) != len(listing.examples):
            labelled = packing.label(listing)
        for note in labelled.notes:
            watcher.note(note)
        packing.group(listing)

        examples = listing.examples
        similar = np.arange(len(examples)) if options.nogroup_similar else content.find_similar(labelled.classes)
        before = earlier_splits(earlier, content, options, watcher)
        candidates = splits.Candidates(examples, content.digests, labelled.classes, similar, before)
        split = options.split
        if split.validation_fraction is None and sum(len(head.classes) for head in labelled.heads) == 1:
            split = replace(split, validation_fraction=0)  # One class leaves nothing to choose or to calibrate.
        assigned = splits.assign(candidates, split, watcher)
        assigned.splits[dropped] = splits.LEFT_OUT
        if TRAIN not in assigned.splits:
            raise UserError("The source has no training examples. Check its path.")

        made = packing.records(listing, labelled, content, assigned, stage / output.name, watcher)
        details = {
            "split_settings": asdict(options.split),
            "grouping": _report_groups(listing, assigned, watcher),
            "size_is_fixed": "image_size" in options.given(),
            "other_files": [name for name in files.names_below(stage) if not name.startswith(scratch.name)],
        }
        record_splits = assigned.splits[made.owners]
        empty = [f"The {name} split is empty." for split, name in enumerate(SPLITS) if split not in record_splits]
        for note in (*packing.gaps(made, record_splits), *empty):
            watcher.note(note)
        rows_at = partial(_rows_at, examples, content.digests, assigned, made)
        records.write(
            stage / output.name, made.task, record_splits, content.digests[made.owners], rows_at, details, watcher
        )

        shutil.rmtree(scratch)
        own = replaced.file_names if replaced else []
        ledger.refuse_others(output.parent, files.names_below(stage), own, "output_path")
        files.publish(stage, records.index_path(output).name, own)
    return DataSet.open(output)


def labelled_listing(packing: Packing, watcher: Watcher) -> Listing:
    listing = packing.gather()
    listing.leave_out([not any(example.labels) for example in listing.examples], "no label")
    if not listing.examples:
        account_for(listing, packing.options, watcher)
    return listing


def _rows_at(
    examples: list[Example], digests: np.ndarray, assigned: splits.Assignment, made: Records, chosen: np.ndarray
) -> Rows:
    rows = made.owners[chosen]
    names = [examples[row].name for row in rows.tolist()]
    twins = [examples[twin].name if twin >= 0 else "" for twin in assigned.near_copy_of[rows].tolist()]
    return Rows(names, made.at(chosen), made.labels[chosen], digests[rows], assigned.groups[rows], twins)


def account_for(listing: Listing, options: PackOptions, watcher: Watcher) -> None:
    """Says what became of everything that is not used. Raises UserError if that rules out packing."""
    for note in listing.notes:
        watcher.note(note)
    for reason, names in listing.passed_over.items():
        watcher.note(f"Passed over {len(names):,} ({reason}): {some(names, 3)}.")
    count, lines = len(listing.problems), "".join(f"\n  {problem}" for problem in listing.problems)
    if not listing.examples:
        raise UserError(f"The source has no usable example, so nothing was written.{lines}")
    if count and not options.skip_bad_files:
        raise UserError(f"{count:,} unusable, so nothing was written. Mend them, or pass `skip_bad_files`:{lines}")
    if count:
        watcher.note(f"Skipped {count:,} unusable:{lines}")


def _report_groups(listing: Listing, assigned: splits.Assignment, watcher: Watcher) -> Grouping:
    numbers, sizes = np.unique(assigned.groups, return_counts=True)
    if sizes.max() == 1:
        return Grouping()
    shown = []
    for split in range(len(SPLITS)):
        within, counts = np.unique(assigned.groups[assigned.splits == split], return_counts=True)
        shown += within[counts > 1][:_SHOWN_GROUPS].tolist()
    grouping = Grouping(int((sizes > 1).sum()), int(sizes[sizes > 1].sum()), tuple(shown))
    largest = [listing.examples[row].name for row in np.flatnonzero(assigned.groups == numbers[sizes.argmax()])]
    watcher.note(
        f"{grouping.examples:,} of the {len(assigned.groups):,} examples are alike or share a group. They form "
        f"{counted(grouping.count, 'group')}. No group is cut between splits. "
        f"The largest is {some(largest, 2)}."
    )
    return grouping
