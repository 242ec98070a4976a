"""The packing step, from a source to a data set on disk."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from slimheads import files, records
from slimheads.errors import UserError, some
from slimheads.inputs import tokens
from slimheads.packing import image_content, text_content
from slimheads.packing.heads import choose_heads, number_labels
from slimheads.packing.splits import TRAIN, SplitOptions, split
from slimheads.sources.examples import Example, Listing, SourceOptions
from slimheads.sources.gather import gather
from slimheads.task import MISSING, PARTS, InputSpec, Task
from slimheads.watcher import SILENT, Watcher


@dataclass(frozen=True)
class PackOptions:
    split: SplitOptions = SplitOptions()
    heads: tuple[tuple[str, str], ...] = ()  # A name and a regular expression over class names.
    image_size: tuple[int, int] | None = None  # Height, width.
    bit_depth: int | None = None
    skip_bad_files: bool = False
    keep_words: bool = False
    max_length: int | None = None


@dataclass(frozen=True)
class _Content:
    """What differs between images and texts, for the usable examples."""

    digests: np.ndarray
    spec_from: Callable[[np.ndarray], InputSpec]  # Takes the training examples' places.
    at: Callable[[np.ndarray], Iterable[Any]]


def pack(source: SourceOptions, output: Path, options: PackOptions, watcher: Watcher = SILENT) -> records.DataSet:
    earlier = records.replaceable(output)
    listing = gather(source)
    unlabelled = [not any(example.labels) for example in listing.examples]
    _leave_out(listing, unlabelled, "have no label", watcher)
    if not listing.examples:
        _check_files(listing, options, watcher)
    choose_heads(listing, options.heads, SILENT)  # A mistake in --heads should not wait for the decoding.

    with files.staging(output.parent, output.name) as stage:
        spool = stage / ".spool"
        content = _texts(listing, options, watcher) if source.text_path else _images(listing, options, spool, watcher)
        examples, exclusive = listing.examples, len(listing.columns) == 1
        heads = choose_heads(listing, options.heads, watcher)
        labels = number_labels(examples, heads, exclusive)
        pinned = earlier.pinned if earlier else []
        parts, pinned = split(examples, content.digests, labels, options.split, pinned, watcher)
        if not (parts == TRAIN).any():
            raise UserError("The source has no training examples. Check its path.")
        task = Task(content.spec_from(np.flatnonzero(parts == TRAIN)), heads, exclusive, listing.origin)
        _report_gaps(task, labels, parts, watcher)

        def rows_at(chosen: np.ndarray) -> records.Rows:
            names = [examples[index].name for index in chosen.tolist()]
            return records.Rows(names, content.at(chosen), labels[chosen], content.digests[chosen])

        # In digest order, every shard is a fair sample, however the source was sorted.
        order = np.argsort(content.digests, kind="stable")
        places = {name: order[parts[order] == part] for part, name in enumerate(PARTS)}
        with watcher.progress("Writing records", sum(map(len, places.values()))) as advance:
            index_name = records.write(stage / output.name, task, places, rows_at, pinned, advance)
        spool.unlink(missing_ok=True)
        files.publish(stage, index_name, earlier.file_names if earlier else ())
    return records.DataSet.open(output)


def _images(listing: Listing, options: PackOptions, spool: Path, watcher: Watcher) -> _Content:
    scan = image_content.scan(listing.examples, options.image_size, options.bit_depth, spool, watcher)
    listing.problems += [f"{listing.examples[index].name}: {cause}" for index, cause in scan.failures.items()]
    kept = np.setdiff1d(np.arange(len(listing.examples)), list(scan.failures))
    listing.examples = [listing.examples[index] for index in kept]
    _check_files(listing, options, watcher)
    spec = scan.spec
    depth = f"; 16-bit files are read as {spec.bit_depth}-bit (--bit_depth)" if spec.bit_depth else ""
    colour = "colour" if spec.channels == 3 else "grey"
    watcher.note(f"Input: {spec.height}x{spec.width} (height x width, --image_size), {colour}{depth}.")
    spans = scan.spans[kept]
    return _Content(scan.digests[kept], lambda _: spec, lambda places: image_content.Spooled(spool, spans[places]))


def _texts(listing: Listing, options: PackOptions, watcher: Watcher) -> _Content:
    pattern = tokens.PRESPLIT_PATTERN if options.keep_words else tokens.MIXED_PATTERN
    digests, lengths = text_content.scan([example.content for example in listing.examples], pattern)
    _leave_out(listing, (lengths == 0).tolist(), "are empty texts", watcher)
    digests, lengths = digests[lengths > 0], lengths[lengths > 0]
    texts = [example.content for example in listing.examples]

    def spec_from(training: np.ndarray) -> InputSpec:
        chosen = [texts[index] for index in training]
        return text_content.choose_spec(chosen, lengths[training], pattern, options.max_length, watcher)

    return _Content(digests, spec_from, lambda places: [texts[index] for index in places])


def _leave_out(listing: Listing, unwanted: Sequence[bool], reason: str, watcher: Watcher) -> None:
    kept: list[Example] = []
    names = []
    for example, is_unwanted in zip(listing.examples, unwanted, strict=True):
        if is_unwanted:
            names.append(example.name)
        else:
            kept.append(example)
    if names:
        watcher.note(f"{len(names):,} examples {reason} and are left out: {some(names, 3)}.")
    listing.examples = kept


def _check_files(listing: Listing, options: PackOptions, watcher: Watcher) -> None:
    count, lines = len(listing.problems), "".join(f"\n  {problem}" for problem in listing.problems)
    if not listing.examples:
        raise UserError(f"The source has no usable example, so nothing was written.{lines}")
    if count and not options.skip_bad_files:
        raise UserError(f"{count:,} unusable, so nothing was written. Mend them, or pass --skip_bad_files:{lines}")
    if count:
        watcher.note(f"Skipped {count:,} unusable:{lines}")


def _report_gaps(task: Task, labels: np.ndarray, parts: np.ndarray, watcher: Watcher) -> None:
    for head, column in zip(task.heads, labels.T, strict=True):
        held_out = column[(parts != TRAIN) & (column != MISSING)]
        if unseen := [head.classes[label] for label in np.setdiff1d(held_out, column[parts == TRAIN])]:
            watcher.note(f"In '{head.name}', training has no example of {some(unseen)}. These will count as errors.")
    for part, name in enumerate(PARTS):
        if not (parts == part).any():
            watcher.note(f"The {name} part is empty.")
