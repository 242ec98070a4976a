"""Several tags in a cell -> a yes/no label column for each tag."""

from collections import Counter
from collections.abc import Iterable

from slimheads.core.inputs.folders import natural_order
from slimheads.core.task import TAG_CLASSES
from slimheads.data.sources.examples import Listing, Tags
from slimheads.data.sources.rows import key
from slimheads.support.errors import UserError, counted, some

MAX_TAGS = 300
_SEPARATORS = "|;, "


def expand(listing: Listing, separator: str | None, has_cells: bool) -> None:
    """Replaces each column of tags by its tags.

    `separator` is the user's: a text, `space` or `none`. Without `has_cells` the labels are names of files or folders,
    in which nobody lists tags unless they say so.
    """
    separator = " " if separator == "space" else separator
    columns = {
        title: [example.labels[index] for example in listing.examples] for index, title in enumerate(listing.columns)
    }
    if separator is None and has_cells:
        _refuse_doubtful(columns)
    to_split = _columns_with(separator, columns) if separator and separator != "none" else []
    expanded: dict[str, list[str | None]] = {}
    for title, cells in columns.items():
        tagged = [_as_tags(cell, separator if title in to_split else None) for cell in cells]
        names = sorted({tag for tags in tagged for tag in tags or ()}, key=natural_order)
        is_lone_tag = len(names) == 1 and () in tagged
        if title not in to_split and not is_lone_tag and all(len(tags or ()) <= 1 for tags in tagged):
            if names and () in tagged and separator is None and has_cells:
                raise UserError(
                    f"In '{title}', nothing is chosen for {counted(tagged.count(()), 'example')}. If no tag applies "
                    'to those, pass `tag_separator` ";". If they are unlabelled, pass `tag_separator` none.'
                )
            # Lists of one are plain labels, as the rows of a one-hot table are.
            expanded[title] = [tags[0] if tags else None for tags in tagged]
            continue
        if len(names) > MAX_TAGS:
            raise UserError(f"'{title}' has {len(names):,} different tags, and the limit is {MAX_TAGS}. Merge some.")
        listing.notes.append(f"'{title}' holds tags, so each gets a yes/no head: {some(names, 8)}.")
        spellings = Counter(map(key, names))
        if alike := [name for name in names if spellings[key(name)] > 1]:
            listing.notes.append(f"Tags that differ only in letter case stay separate: {some(alike)}.")
        for name in names:
            head = f"{title}: {name}" if name in expanded or (name != title and name in columns) else name
            expanded[head] = [None if tags is None else TAG_CLASSES[name in tags] for tags in tagged]
            listing.tags += (head,)
            listing.classes[head] = TAG_CLASSES
    listing.columns = tuple(expanded)
    for example, *labels in zip(listing.examples, *expanded.values(), strict=True):
        example.labels = tuple(labels)


def _as_tags(cell: str | None, separator: str | None) -> tuple[str, ...] | None:
    if cell is None:
        return None
    if isinstance(cell, Tags):
        return cell.items
    return _parts(cell, separator) if separator else (cell,)


def _parts(cell: str, separator: str) -> tuple[str, ...]:
    return tuple(filter(None, (part.strip() for part in cell.split(separator))))


def _plain(cells: Iterable[str | None]) -> set[str]:
    return {cell for cell in cells if cell and not isinstance(cell, Tags)}


def _columns_with(separator: str, columns: dict[str, list[str | None]]) -> list[str]:
    """Beside a column of tags, another may have the separator inside its names, as in `Navy Blue`."""
    holding = [title for title, cells in columns.items() if any(separator in cell for cell in _plain(cells))]
    if not holding:
        # No example has two tags, so the separator only says that an empty cell is no gap.
        gappy = [title for title, cells in columns.items() if Tags.of(()) in cells]
        if gappy:
            return [title for title in gappy if not _plain(columns[title])] or gappy
        raise UserError(f"No label holds '{separator}'. Leave out `tag_separator`, or give the one that is used.")
    return [title for title in holding if _look_like_tags(_plain(columns[title]), separator)] or holding


def _refuse_doubtful(columns: dict[str, list[str | None]]) -> None:
    for title, cells in columns.items():
        labels = _plain(cells)
        for separator in _SEPARATORS:
            if _look_like_tags(labels, separator):
                shown = min(label for label in labels if len(_parts(label, separator)) > 1)
                word = "space" if separator == " " else f'"{separator}"'
                raise UserError(
                    f"In '{title}', '{shown}' could be one label or several tags. For tags, pass `tag_separator` "
                    f"{word}; for one label, `tag_separator` none."
                )


def _look_like_tags(labels: set[str], separator: str) -> bool:
    """Tags come in several orders, or also stand alone, or combine in more ways than there are tags."""
    split = {parts for label in labels if (parts := _parts(label, separator))}
    several = [parts for parts in split if len(parts) > 1]
    if not several:
        return False
    reordered = sum(count for count in Counter(map(frozenset, several)).values() if count > 1)
    alone = sum(all((part,) in split for part in parts) for parts in several)
    combines = len(set(map(len, split))) > 1 and len(split) > 1.2 * len({part for parts in split for part in parts})
    return 4 * reordered >= len(several) or 2 * alone >= max(len(several), 2 + (separator == " ")) or combines
