"""The packing step, from a source to a data set on disk."""

import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np

from slimheads.core import scoring
from slimheads.core.inputs import LineSpec
from slimheads.core.task import MISSING, SPLITS, Task, label_rows
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data import records
from slimheads.data.options import PackOptions, SourceOptions
from slimheads.data.packing import frame_lines, heads, image_content, line_content, line_labels, splits, text_content
from slimheads.data.packing.corrections import apply_corrections, read_corrections
from slimheads.data.packing.earlier import earlier_splits
from slimheads.data.packing.splits import TEST, TRAIN
from slimheads.data.records import DataSet, Grouping
from slimheads.data.shards import Rows
from slimheads.data.sources.examples import Listing
from slimheads.data.sources.gather import gather
from slimheads.data.sources.strings import group_equal_texts
from slimheads.support import files, ledger
from slimheads.support.errors import UserError, counted, some

_CONTENT_READERS = {"image": image_content.read, "line": line_content.read, "text": text_content.read}
_SHOWN_GROUPS = 4


def pack(
    source: SourceOptions | Listing,
    output: Path,
    options: PackOptions | None = None,
    watcher: Watcher = SILENT,
) -> DataSet:
    """Reads examples, splits them, and writes their records. Nothing is written unless all of it succeeds.

    Args:
        source: Where the examples are, or the examples themselves.
        output: The first training shard. The index and the other shards go beside it.
        options: How to label, split and prepare the examples.
        watcher: Hears of progress, and of everything that is not used.
    """
    options = options or PackOptions()
    replaced = records.replaceable(output)
    earlier = DataSet.open(options.keep_split_of) if options.keep_split_of else replaced
    listing = source if isinstance(source, Listing) else gather(source)
    corrections = read_corrections(options.corrections_path)
    listing.leave_out([not any(example.labels) for example in listing.examples], "no label")
    if not listing.examples:
        _account_for(listing, options, watcher)
    # A mistake in these should not wait for the decoding.
    label = line_labels.label if listing.kind == "line" else heads.label
    label(listing, options, SILENT)

    with files.staging(output.parent, output.name) as stage:
        scratch = stage / ".scratch"
        scratch.mkdir()
        content = _CONTENT_READERS[listing.kind](listing, options, scratch, watcher)
        _account_for(listing, options, watcher)
        dropped = apply_corrections(corrections, listing, content.digests, watcher)
        examples, labelled = listing.examples, label(listing, options, watcher)
        labels, classes = labelled.labels, labelled.classes
        if listing.kind == "line":
            group_equal_texts(listing)
        similar = np.arange(len(examples)) if options.nogroup_similar else content.find_similar(classes)
        before = earlier_splits(earlier, content, options, watcher)
        candidates = splits.Candidates(examples, content.digests, classes, similar, before)
        assigned = splits.assign(candidates, options.split, watcher)
        assigned.splits[dropped] = splits.LEFT_OUT
        if not (assigned.splits == TRAIN).any():
            raise UserError("The source has no training examples. Check its path.")
        spec = content.choose_spec(np.flatnonzero(assigned.splits == TRAIN))
        owners, contents_at, frame_counts = np.arange(len(examples)), content.at, {}  # Of the records.
        if isinstance(spec, LineSpec) and spec.needs_finder:
            cut = frame_lines.cut_lines(examples, content, assigned, spec, stage / output.name, watcher)
            spec, owners, contents_at, frame_counts = cut.spec, cut.owners, cut.at, cut.frame_counts
            labels = label_rows(cut.texts, labelled.heads[0].classes)
        elif listing.kind == "line":
            line_labels.check_single_lines(listing)
        task = Task(
            spec,
            labelled.heads,
            labelled.exclusive,
            listing.origin,
            listing.objective,
            options.good_class,
            listing.tags,
        )
        grouping = _report_groups(listing, assigned, watcher)
        _report_gaps(task, labels, assigned.splits[owners], watcher)

        def rows_at(chosen: np.ndarray) -> Rows:
            rows = owners[chosen]
            names = [examples[row].name for row in rows.tolist()]
            twins = [examples[twin].name if twin >= 0 else "" for twin in assigned.near_copy_of[rows].tolist()]
            return Rows(names, contents_at(chosen), labels[chosen], content.digests[rows], assigned.groups[rows], twins)

        # In digest order, every shard is a fair sample, however the source was sorted.
        order = np.argsort(content.digests[owners], kind="stable")
        places = {name: order[assigned.splits[owners[order]] == split] for split, name in enumerate(SPLITS)}
        details = {
            "split_settings": asdict(options.split),
            "grouping": grouping,
            "size_is_fixed": bool(options.image_size),
            "frame_counts": frame_counts,
            "other_files": [name for name in files.names_below(stage) if not name.startswith(scratch.name)],
        }
        with watcher.progress("Writing records", sum(map(len, places.values()))) as advance:
            records.write(stage / output.name, task, places, rows_at, details, advance)
        shutil.rmtree(scratch)
        own = replaced.file_names if replaced else []
        ledger.refuse_others(output.parent, files.names_below(stage), own, "output_path")
        files.publish(stage, records.index_path(output).name, own)
    return DataSet.open(output)


def _account_for(listing: Listing, options: PackOptions, watcher: Watcher) -> None:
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
    tie = "share a text or a group" if listing.kind == "line" else "are near-copies or share a group"
    watcher.note(
        f"{grouping.examples:,} of the {len(assigned.groups):,} examples {tie}. They form "
        f"{counted(grouping.count, 'group')}. No group is cut between splits. "
        f"The largest is {some(largest, 2)}."
    )
    return grouping


def _report_gaps(task: Task, labels: np.ndarray, assigned: np.ndarray, watcher: Watcher) -> None:
    if task.good_class and not scoring.defects(task, labels[assigned == TRAIN])[1].any():
        raise UserError("Training has no defect, so the model would pass everything. Give it some examples of defects.")
    for head, column in zip(task.heads, np.array_split(labels, len(task.heads), axis=1), strict=True):
        held_out = column[(assigned != TRAIN)[:, None] & (column != MISSING)]
        if unseen := [head.classes[label] for label in np.setdiff1d(held_out, column[assigned == TRAIN])]:
            outcome = "These may be misread" if task.reads_lines else "These will count as errors"
            watcher.note(f"In '{head.name}', training has no example of {some(unseen)}. {outcome}.")
        tested = column[assigned == TEST]
        if task.reads_lines or not len(tested):
            continue
        if untested := [head.classes[label] for label in np.setdiff1d(np.arange(len(head.classes)), tested)]:
            watcher.note(
                f"In '{head.name}', the test split has no example of {some(untested)}, so its score ignores those."
            )
    for split, name in enumerate(SPLITS):
        if not (assigned == split).any():
            watcher.note(f"The {name} split is empty.")
