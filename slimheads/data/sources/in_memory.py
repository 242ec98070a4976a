"""Examples that a Python program holds: paths, arrays, PIL images or texts, with their labels beside them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from slimheads.data.options import SourceOptions
from slimheads.data.sources.cell_formats import shown
from slimheads.data.sources.examples import Example, Listing, Tags
from slimheads.data.sources.labelled_rows import clean_label
from slimheads.support.errors import UserError


@dataclass(frozen=True)
class InMemory:
    inputs: list[Any]
    labels: Any  # One for each input. For several heads, a dict of such lists, or a list of dicts.
    groups: list[Any] | None = None

    def listing(self, options: SourceOptions) -> Listing:
        if others := sorted(options.given().keys() - {"missing", "tag_separator"}):
            raise UserError(f"`{others[0]}` is for a folder or a table, not for inputs in memory. Leave it out.")
        if self.labels is None or not self.inputs:
            raise UserError("Give some inputs with their labels, as in fit(inputs, labels, work_dir=...).")
        columns = _columns(self.labels)
        names = [""] * len(self.inputs) if self.groups is None else [_cell(group) for group in self.groups]
        for title, values in (*columns.items(), ("groups", names)):
            if len(values) != len(self.inputs):
                raise UserError(f"There are {len(self.inputs):,} inputs, but {len(values):,} values in '{title}'.")
        listing = Listing(columns=tuple(columns))
        for index, item in enumerate(self.inputs):
            labels = tuple(clean_label(_cell(values[index]), options) for values in columns.values())
            groups = (names[index],) if names[index] else ()
            listing.examples.append(Example(f"input {index}", item, labels, groups=groups))
        return listing


def _columns(labels: Any) -> dict[str, list[Any]]:
    if isinstance(labels, Mapping) or hasattr(labels, "columns"):  # The second is a data frame.
        return {str(title): list(values) for title, values in labels.items()}
    rows = list(labels)
    if rows and all(isinstance(row, Mapping) for row in rows):
        titles = dict.fromkeys(title for row in rows for title in row)
        return {str(title): [row.get(title) for row in rows] for title in titles}
    return {"label": rows}


def _cell(value: Any) -> str:
    if getattr(value, "ndim", None) == 0:  # A NumPy number.
        value = value.item()
    if isinstance(value, list | set) and all(isinstance(item, str) for item in value):
        return Tags.of(sorted(value))
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise UserError(f"{value!r} is not one label. For several heads, give a dict with a list for each head.")
    return "" if str(value) == "<NA>" else shown(value)  # pandas' own gap cannot be compared.
