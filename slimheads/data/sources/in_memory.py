"""Examples that a Python program holds: paths, arrays, PIL images or texts, with their labels beside them."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from slimheads.core.inputs.folders import is_image_name
from slimheads.data.options import SourceOptions
from slimheads.data.sources import tags
from slimheads.data.sources.cell_formats import shown
from slimheads.data.sources.examples import Example, Listing, Tags
from slimheads.data.sources.labelled_rows import clean_label
from slimheads.support.errors import UserError


def list_examples(inputs: Iterable[Any], labels: Any, groups: Iterable[Any] | None, options: SourceOptions) -> Listing:
    """`labels` has one for each input; for several heads, it maps each head to such a list, or is a list of dicts."""
    if others := sorted(options.given().keys() - {"missing", "tag_separator"}):
        raise UserError(f"`{others[0]}` is for a folder or a table, not for inputs in memory. Leave it out.")
    items = list(inputs)
    if labels is None or not items:
        raise UserError("Give some inputs with their labels, as in fit(inputs, labels, work_dir=...).")
    columns = _columns(labels)
    names = [""] * len(items) if groups is None else [_cell(group) for group in groups]
    for title, values in (*columns.items(), ("groups", names)):
        if len(values) != len(items):
            raise UserError(f"There are {len(items):,} inputs, but {len(values):,} values in '{title}'.")

    is_text = _are_texts(items)
    listing = Listing("text" if is_text else "image", columns=tuple(columns))
    for place, item in enumerate(items):
        is_file = not is_text and isinstance(item, str | os.PathLike)
        own_labels = tuple(clean_label(_cell(values[place]), options) for values in columns.values())
        example = Example(os.fspath(item) if is_file else f"input {place}", item, own_labels)
        example.groups = (names[place],) if names[place] else ()
        if is_text and not isinstance(item, str):
            example.content = ""
        listing.examples.append(example)
    tags.expand(listing, options.tag_separator, has_cells=False)
    return listing


def _are_texts(items: list[Any]) -> bool:
    """Strings are paths if most name pictures. Among texts, None and NaN are gaps."""
    strings = [item for item in items if isinstance(item, str)]
    if not strings or not all(item is None or isinstance(item, str | float) for item in items):
        return False
    first = strings[:20]
    return 2 * sum(is_image_name(item) or os.path.isfile(item) for item in first) <= len(first)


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
