"""Packing classes: label names -> heads, classes and label numbers."""

import re
import string
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

import numpy as np

from slimheads.core.inputs.folders import natural_order
from slimheads.core.task import MISSING, NONE_CLASS, Head
from slimheads.data.packing.base import Labelled, Packing, Records
from slimheads.data.packing.groups import numbered
from slimheads.data.packing.splits import TEST, TRAIN
from slimheads.data.sources.examples import Example, Listing
from slimheads.kinds.classes.options import ClassPackOptions
from slimheads.support.errors import UserError, some

MAX_CLASSES = 10_000
_GAP_WORDS = {"na", "n/a", "nan", "null"}


class ClassPacking(Packing):
    options: ClassPackOptions
    takes_one_class: ClassVar = False

    def label(self, listing: Listing) -> Labelled:
        examples, exclusive, notes = listing.examples, len(listing.columns) == 1, list[str]()
        heads = _choose_heads(listing, self.options.heads, notes)
        if sum(len(head.classes) for head in heads) < 2 and not self.takes_one_class:
            raise UserError(f"Every example has the label '{heads[0].classes[0]}'. A model needs two classes at least.")
        columns = [numbered(example.labels[index] for example in examples) for index in range(len(listing.columns))]
        details = {"exclusive": exclusive, "origin": listing.origin, "tags": listing.tags}
        return Labelled(heads, details, _number_labels(examples, heads, exclusive), np.stack(columns, axis=1), notes)

    def gaps(self, records: Records, splits: np.ndarray) -> Iterator[str]:
        for head, column in zip(records.task.heads, records.labels.T, strict=True):
            if unseen := [
                head.classes[label] for label in np.setdiff1d(column, np.r_[MISSING, column[splits == TRAIN]])
            ]:
                yield f"In '{head.name}', training has no example of {some(unseen)}, so the model cannot name them."
            untested = [head.classes[label] for label in np.setdiff1d(range(len(head.classes)), column[splits == TEST])]
            if untested and TEST in splits:
                yield f"In '{head.name}', the test split has no example of {some(untested)}, so no score covers it."


def _choose_heads(listing: Listing, patterns: Sequence[tuple[str, str]], notes: list[str]) -> tuple[Head, ...]:
    """Classes come from names across all splits, so one that a split lacks shifts nothing."""
    heads = [_column_head(listing, index, notes) for index in range(len(listing.columns))]
    if len(heads) > 1:
        if patterns:
            raise UserError("`heads` groups the classes of one label column. Choose it with `label_columns`.")
        if constant := [head for head in heads if len(head.classes) < 2]:  # Always right, it would lift the mean.
            raise UserError(f"'{constant[0].name}' has one value only. Choose the other columns with `label_columns`.")
        return tuple(heads)
    classes = heads[0].classes
    if alphabet := listing.origin.get("alphabet"):
        classes = tuple(dict.fromkeys([*alphabet, *classes]))
    if patterns:
        return _group(classes, patterns)
    return _character_heads(classes) if alphabet else (heads[0],)


def _number_labels(examples: Sequence[Example], heads: Sequence[Head], exclusive: bool) -> np.ndarray:
    """int32 `[N, heads]`."""
    labels = np.full((len(examples), len(heads)), MISSING, np.int32)
    for index, head in enumerate(heads):
        numbers: dict[str | None, int] = {name: number for number, name in enumerate(head.classes)}
        labels[:, index] = [numbers.get(example.labels[0 if exclusive else index], MISSING) for example in examples]
    return labels


def _column_head(listing: Listing, index: int, notes: list[str]) -> Head:
    title = listing.columns[index]
    if title in listing.classes:
        return Head(title, listing.classes[title])
    counts = Counter(name for example in listing.examples if (name := example.labels[index]) is not None)
    if len(listing.columns) == 1:
        del counts[NONE_CLASS]
    if not counts:
        raise UserError(f"'{title}' has no labels. Fill it in, or choose other columns with `label_columns`.")
    if len(counts) > MAX_CLASSES or (len(counts) > 50 and len(counts) > 0.9 * counts.total()):
        raise UserError(
            f"'{title}' has {len(counts):,} different values in {counts.total():,} examples, too many for classes "
            f"(the limit is {MAX_CLASSES:,}). Choose the labels with `label_columns` or `label_pattern`; "
            "or, if they are what pictures read, give the table as `strings_path`."
        )
    classes = sorted(counts, key=natural_order)
    spellings = defaultdict(list)
    for name in classes:
        spellings[re.sub(r"(?<=\d)\.0$|\.$", "", unicodedata.normalize("NFKC", name).casefold())].append(name)
    if alike := [" / ".join(names) for names in spellings.values() if len(names) > 1]:
        notes.append(f"In '{title}', labels that differ only in letter case or form stay separate: {some(alike)}.")
    for name in classes:
        if name.casefold() in _GAP_WORDS:
            notes.append(f"In '{title}', '{name}' is taken as a class. If it marks a gap, pass `missing` {name}.")
    return Head(title, tuple(classes))


def _group(classes: Sequence[str], patterns: Sequence[tuple[str, str]]) -> tuple[Head, ...]:
    if len(dict(patterns)) < len(patterns):
        raise UserError("`heads` names a head twice. Join its patterns with |.")
    owners = {name: [head for head, pattern in patterns if re.fullmatch(pattern, name)] for name in classes}
    if orphans := [f"'{name}'" for name, heads in owners.items() if not heads]:
        raise UserError(f"No pattern in `heads` matches the class {some(orphans)}. Each class needs exactly one head.")
    if shared := [f"'{name}' ({' and '.join(heads)})" for name, heads in owners.items() if len(heads) > 1]:
        raise UserError(f"Two patterns in `heads` match the class {some(shared)}. Each class needs exactly one head.")
    heads = tuple(Head(head, tuple(name for name in classes if owners[name] == [head])) for head, _ in patterns)
    if empty := [head.name for head in heads if not head.classes]:
        raise UserError(f"In `heads`, '{empty[0]}' matches no class. The classes are {some(classes, 10)}.")
    return heads


def _character_heads(alphabet: Iterable[str]) -> tuple[Head, ...]:
    """Sorts characters into `digits`, `letters` and `symbols`, leaving out a head that would be empty."""
    groups: dict[str, list[str]] = {"digits": [], "letters": [], "symbols": []}
    for character in alphabet:
        kind = "digits" if character in string.digits else "letters" if character.isalpha() else "symbols"
        groups[kind].append(character)
    return tuple(Head(name, tuple(classes)) for name, classes in groups.items() if classes)
