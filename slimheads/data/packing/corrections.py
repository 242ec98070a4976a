"""Labels that a user has corrected in a report. The source's own files are never changed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from slimheads.core.inputs.text_files import UTF8_ONLY
from slimheads.core.watcher import Watcher
from slimheads.data.packing.base import Packing
from slimheads.data.sources.examples import Listing, class_name
from slimheads.data.sources.rows import key
from slimheads.data.sources.tables import read_table
from slimheads.support.errors import UserError, counted, some

TITLES = "input", "head", "was", "label", "id"


@dataclass(frozen=True)
class Correction:
    place: str  # For messages.
    input: str
    head: str
    was: str
    label: str  # Empty to leave the label out.
    id: str


def example_id(digest: int) -> str:
    """It follows from the content, so it outlasts a moved file. The letter keeps Excel from taking it for a number."""
    return f"x{digest:016x}"


def read_corrections(paths: Sequence[Path]) -> list[Correction]:
    corrections = []
    for path in paths:
        table = read_table(path, "utf-8", TITLES, UTF8_ONLY)
        indices = [table.find(title) for title in TITLES]
        if table.find("label") is None or (table.find("id"), table.find("input")) == (None, None):
            raise UserError(f"{path} is not a table of corrections. It needs the columns label, and id or input.")
        for row in table.rows:
            cells = ("" if index is None else class_name(row.cells[index]) for index in indices)
            corrections.append(Correction(f"{path}, {row.place}", *cells))
    return corrections


def apply_corrections(
    corrections: list[Correction], listing: Listing, digests: np.ndarray, packing: Packing, watcher: Watcher
) -> list[int]:
    """Changes the examples' labels. Returns the rows that are left with none."""
    if not corrections:
        return []
    rows_by_key = defaultdict(list)
    for row, (example, digest) in enumerate(zip(listing.examples, digests.tolist(), strict=True)):
        rows_by_key[example_id(digest)].append(row)
        rows_by_key[key(example.name.replace("\\", "/"))].append(row)
    known = [{example.labels[index] for example in listing.examples} for index in range(len(listing.columns))]
    sourced = [example.labels for example in listing.examples]
    corrected_to = defaultdict[tuple[int, int], set[str]](set)  # By row and column: what earlier corrections gave.
    absent, overruled, new = [], [], set()
    for one in corrections:
        index = _column(one, listing)
        label = packing.corrected(one.label)
        if label and label not in listing.classes.get(listing.columns[index], [label]):
            raise UserError(f"{one.place}: '{listing.columns[index]}' has no class '{label}'. Mend the row.")
        rows = rows_by_key.get(one.id or key(one.input.replace("\\", "/")), [])
        # Identical examples may have different labels. The correction is for those that had the one it names.
        meant = [row for row in rows if one.was in ("", sourced[row][index], *corrected_to[row, index])]
        if not rows:
            absent.append(one.input or one.id)
        elif not meant and any(listing.examples[row].labels[index] != (label or None) for row in rows):
            overruled.append(listing.examples[rows[0]].name)
        for row in meant:
            labels = listing.examples[row].labels
            listing.examples[row].labels = (*labels[:index], label or None, *labels[index + 1 :])
            corrected_to[row, index].add(label)
            new |= {label} - known[index] - {""} if packing.has_classes else set()
    changed = [row for row, example in enumerate(listing.examples) if example.labels != sourced[row]]
    watcher.note(f"Corrected the labels of {counted(len(changed), 'example')}.")
    for names, remark, noun in (
        (absent, "Passed over {} of examples that the source lacks", "correction"),
        (overruled, "Ignored {}; examples whose label has changed since keep it", "correction"),
        (sorted(new), "The corrections alone bring {}", "new label"),
    ):
        if names:
            watcher.note(f"{remark.format(counted(len(names), noun))}: {some(names, 3)}.")
    return [row for row in changed if not any(listing.examples[row].labels)]


def _column(correction: Correction, listing: Listing) -> int:
    titles = list(map(key, listing.columns))
    if len(titles) > 1 and key(correction.head) not in titles:
        raise UserError(f"{correction.place}: the head '{correction.head}' is none of {some(listing.columns, 12)}.")
    return titles.index(key(correction.head)) if len(titles) > 1 else 0
