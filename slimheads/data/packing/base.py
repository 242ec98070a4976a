"""What packing asks of a kind: how its examples are found, labelled and turned into records."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from slimheads.core.inputs.spec import InputSpec
from slimheads.core.options import Options
from slimheads.core.registry import gathered
from slimheads.core.task import Head, Task
from slimheads.core.watcher import Watcher
from slimheads.data.options import PackOptions, SourceOptions
from slimheads.data.packing.content import Content
from slimheads.data.packing.splits import TRAIN, Assignment
from slimheads.data.sources.examples import Example, Listing
from slimheads.data.sources.in_memory import InMemory
from slimheads.data.sources.rows import key
from slimheads.support.errors import UserError


@dataclass(frozen=True)
class Labelled:
    heads: tuple[Head, ...]
    details: dict[str, Any]  # The Task's other fields, but for its input.
    labels: np.ndarray  # int32 [N, Task.label_width]
    classes: np.ndarray  # [N, columns]: numbers for the labels, each of which keeps an example to train on.
    notes: list[str] = field(default_factory=list)

    def task(self, spec: InputSpec) -> Task:
        return Task(spec, self.heads, **self.details)


@dataclass(frozen=True)
class Records:
    task: Task
    owners: np.ndarray  # For each record, the row of its example.
    labels: np.ndarray
    at: Callable[[np.ndarray], Iterable[Any]]  # Records' numbers -> what the input's `to_features` takes.


@dataclass
class Packing(ABC):
    """Packs one source. A kind lists its subclasses in `PACKINGS`, and the last that `claims` a source packs it."""

    source: SourceOptions
    options: PackOptions
    in_memory: InMemory | None = None

    accepts: ClassVar[tuple[type[Options], ...]]  # Any other option is refused.
    noun: ClassVar[str]  # For messages.
    has_classes: ClassVar = True  # If not, nearly every label is new.

    @staticmethod
    def source_at(path: Path, labels: Any, options: dict[str, Any]) -> dict[str, Any] | None:
        """The options that name `path`, which was given to `fit`, if it holds this kind's examples."""
        return None

    @abstractmethod
    def claims(self) -> bool:
        """Whether the source and the options are for this kind."""

    def options_for(self, max_side: int | None, parent_input: InputSpec | None) -> PackOptions:
        """Adapted to a pipeline's network, or to the run that it starts from."""
        return self.options

    @abstractmethod
    def main_path(self) -> Path:
        """Raises UserError if the source's options do not go together."""

    @abstractmethod
    def read(self, path: Path) -> Listing:
        """The main path, or one for a held-out split."""

    @abstractmethod
    def read_added(self, path: Path, plain: Any) -> Listing:
        """A table from a review page. `plain` has those of the source's options that hold for it too."""

    def identity(self, example: Example) -> str:
        """Equal for an input that was added twice."""
        return example.content

    def complete(self, listing: Listing) -> None:
        """Called once the source is listed, before any example is added."""
        return

    def gather(self) -> Listing:
        """Lists every example, without decoding any."""
        if self.in_memory:
            listing = self.in_memory.listing(self.source)
            self.complete(listing)
            return listing
        listing = self.read(_existing(self.main_path()))
        for split, path in (("validation", self.source.validation_path), ("test", self.source.test_path)):
            if path:
                held_out = self.read(_existing(path))
                for example in held_out.examples:
                    example.split = split
                join(listing, held_out, path)
        self.complete(listing)
        self._add_tables(listing)
        return listing

    def corrected(self, label: str) -> str:
        """A correction's label, as this kind spells it."""
        return label

    def group(self, listing: Listing) -> None:
        """Adds any groups that follow from the final labels."""
        return

    @abstractmethod
    def label(self, listing: Listing) -> Labelled:
        """Numbers the labels."""

    @abstractmethod
    def read_content(self, listing: Listing, scratch: Path, watcher: Watcher) -> Content:
        """Decodes and hashes the examples, and takes those that are unusable off the listing."""

    def records(
        self, listing: Listing, labelled: Labelled, content: Content, assigned: Assignment, path: Path, watcher: Watcher
    ) -> Records:
        """One for each example. Further files may be written beside `path`, which lies in a staging folder."""
        spec = content.choose_spec(np.flatnonzero(assigned.splits == TRAIN))
        return Records(labelled.task(spec), np.arange(len(listing.examples)), labelled.labels, content.at)

    def gaps(self, records: Records, splits: np.ndarray) -> Iterator[str]:
        """Notes on what a split lacks. `splits` has one for each record."""
        return iter(())

    def _add_tables(self, listing: Listing) -> None:
        """An input that was labelled in several of them counts once, with its latest labels."""
        first = len(listing.examples)
        plain = type(self.source)(missing=self.source.missing, group_column=self.source.group_column)
        for path in self.source.add_path:
            join_extra(listing, self.read_added(_existing(path), plain), path)
        latest: dict[str, Example] = {}
        for example in listing.examples[first:]:
            if earlier := latest.get(identity := self.identity(example)):
                example.labels = tuple(new or old for new, old in zip(example.labels, earlier.labels, strict=True))
            latest[identity] = example
        listing.examples[first:] = latest.values()


def packings() -> list[type[Packing]]:
    return [one for own in gathered("packing", "PACKINGS") for one in own]


def packing_for(source: SourceOptions, options: PackOptions, in_memory: InMemory | None = None) -> Packing | None:
    """None if no source is given."""
    for packing in (one(source, options, in_memory) for one in reversed(packings())):
        if packing.claims():
            source.refuse_all_but(packing.accepts, packing.noun)
            options.refuse_all_but(packing.accepts, packing.noun)
            return packing
    return None


def join(listing: Listing, other: Listing, path: Path) -> None:
    """Adds `other`, which was read from `path`, matching its label columns by their titles."""
    indices = {key(title): index for index, title in enumerate(other.columns)}
    if set(indices) != set(map(key, listing.columns)):
        raise UserError(
            f"{path} has the label columns {', '.join(other.columns)}, but the training source has "
            f"{', '.join(listing.columns)}. Make them agree, or choose with `label_columns`."
        )
    order = [indices[key(title)] for title in listing.columns]
    for example in other.examples:
        example.labels = tuple(example.labels[index] for index in order)
    listing.examples += other.examples
    listing.classes = other.classes | listing.classes
    listing.problems += other.problems
    listing.notes += other.notes
    for reason, names in other.passed_over.items():
        listing.passed_over.setdefault(reason, []).extend(names)


def join_extra(listing: Listing, extra: Listing, path: Path) -> None:
    if len(listing.columns) == len(extra.columns) == 1:
        extra.columns = listing.columns
    join(listing, extra, path)
    for index, title in enumerate(listing.columns):
        if title in listing.classes and (
            odd := {one.labels[index] for one in extra.examples} - {None, *listing.classes[title]}
        ):
            raise UserError(f"In {path}, '{title}' has the label '{odd.pop()}', which is none of its classes. Mend it.")


def _existing(path: Path) -> Path:
    if not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    return path
