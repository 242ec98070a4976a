"""Label names -> heads, classes and label numbers."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slimheads.core.inputs.folders import natural_order
from slimheads.core.task import MISSING, NONE_CLASS, Head, character_heads
from slimheads.core.watcher import Watcher
from slimheads.data.options import PackOptions
from slimheads.data.packing.groups import numbered
from slimheads.data.sources.examples import Example, Listing
from slimheads.support.errors import UserError, some

MAX_CLASSES = 10_000
_GAP_WORDS = {"na", "n/a", "nan", "null"}


@dataclass(frozen=True)
class Labelled:
    heads: tuple[Head, ...]
    exclusive: bool
    labels: np.ndarray  # int32 [N, Task.label_width]
    classes: np.ndarray  # [N, columns]: numbers for the labels, each of which keeps an example to train on.


def label(listing: Listing, options: PackOptions, watcher: Watcher) -> Labelled:
    examples, exclusive = listing.examples, len(listing.columns) == 1
    heads = _choose_heads(listing, options.heads, watcher)
    _check_good_class(heads, options.good_class)
    columns = [numbered(example.labels[place] for example in examples) for place in range(len(listing.columns))]
    return Labelled(heads, exclusive, _number_labels(examples, heads, exclusive), np.stack(columns, axis=1))


def _choose_heads(listing: Listing, patterns: Sequence[tuple[str, str]], watcher: Watcher) -> tuple[Head, ...]:
    """Classes come from names across all splits, so one that a split lacks shifts nothing."""
    heads = [_column_head(listing, place, watcher) for place in range(len(listing.columns))]
    if len(heads) > 1:
        if patterns:
            raise UserError("`heads` groups the classes of one label column. Choose it with `label_columns`.")
        if constant := [head for head in heads if len(head.classes) < 2]:  # Always right, it would lift the mean.
            raise UserError(f"'{constant[0].name}' has one value only. Choose the other columns with `label_columns`.")
        return tuple(heads)
    classes = heads[0].classes
    if alphabet := listing.origin.get("alphabet"):
        classes = tuple(dict.fromkeys([*alphabet, *classes]))
    if len(classes) < 2:
        raise UserError(f"Every example has the label '{classes[0]}'. A model needs two classes at least.")
    if patterns:
        return _group(classes, patterns)
    return character_heads(classes) if alphabet else (heads[0],)


def _check_good_class(heads: Sequence[Head], good_class: str | None) -> None:
    owners = [head.name for head in heads if good_class in head.classes]
    if good_class is not None and not owners:
        classes = [name for head in heads for name in head.classes]
        raise UserError(f"`good_class` is '{good_class}', but the classes are {some(classes, 12)}.")
    if len(owners) > 1:
        raise UserError(f"Both {some(owners, 2)} have the class '{good_class}'. Choose one with `label_columns`.")


def _number_labels(examples: Sequence[Example], heads: Sequence[Head], exclusive: bool) -> np.ndarray:
    """int32 `[N, heads]`."""
    labels = np.full((len(examples), len(heads)), MISSING, np.int32)
    for place, head in enumerate(heads):
        numbers: dict[str | None, int] = {name: number for number, name in enumerate(head.classes)}
        labels[:, place] = [numbers.get(example.labels[0 if exclusive else place], MISSING) for example in examples]
    return labels


def _column_head(listing: Listing, place: int, watcher: Watcher) -> Head:
    title = listing.columns[place]
    if title in listing.classes:
        return Head(title, listing.classes[title])
    counts = Counter(name for example in listing.examples if (name := example.labels[place]) is not None)
    if len(listing.columns) == 1:
        del counts[NONE_CLASS]
    if not counts:
        raise UserError(f"'{title}' has no labels. Fill it in, or choose other columns with `label_columns`.")
    if len(counts) > MAX_CLASSES or (len(counts) > 50 and len(counts) > 0.9 * counts.total()):
        other = "; or, if they are what the pictures read, give the table as `strings_path`" * (listing.kind == "image")
        raise UserError(
            f"'{title}' has {len(counts):,} different values in {counts.total():,} examples, too many for classes "
            f"(the limit is {MAX_CLASSES:,}). Choose the labels with `label_columns` or `label_pattern`{other}."
        )
    classes = sorted(counts, key=natural_order)
    spellings = defaultdict(list)
    for name in classes:
        spellings[re.sub(r"(?<=\d)\.0$|\.$", "", unicodedata.normalize("NFKC", name).casefold())].append(name)
    if alike := [" / ".join(names) for names in spellings.values() if len(names) > 1]:
        watcher.note(f"In '{title}', labels that differ only in letter case or form stay separate: {some(alike)}.")
    for name in classes:
        if name.casefold() in _GAP_WORDS:
            watcher.note(f"In '{title}', '{name}' is taken as a class. If it marks a gap, pass `missing` {name}.")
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
