"""Choosing the reader for a source, and joining the splits that the user gave."""

from pathlib import Path

from slimheads.data import generated
from slimheads.data.options import SourceOptions
from slimheads.data.sources import idx, one_hot, sidecars, tags
from slimheads.data.sources.added import keep_latest, read_added
from slimheads.data.sources.augmented import group_augmented_copies
from slimheads.data.sources.examples import Listing
from slimheads.data.sources.image_finder import ImageFinder
from slimheads.data.sources.image_folders import first_group, read_folder, split_named
from slimheads.data.sources.labelled_rows import read_image_table
from slimheads.data.sources.rows import key
from slimheads.data.sources.strings import read_generated_lines, read_string_table
from slimheads.data.sources.texts import read_texts
from slimheads.data.sources.tfrecords import read_records
from slimheads.support.errors import UserError


def gather(options: SourceOptions) -> Listing:
    """Lists the examples of every path in `options`, without decoding any picture."""
    main = (
        options.text_path or options.labels_path or options.strings_path or options.images_path or options.records_path
    )
    if main is None or sum(map(bool, (options.text_path, options.images_path, options.records_path))) != 1:
        raise UserError(
            "Give one source: `images_path` (with `labels_path` for a label table), `text_path` or `records_path`."
        )
    if options.records_path and (options.labels_path or options.strings_path or options.label_pattern):
        raise UserError("The records at `records_path` hold their own labels. Leave out the other labels.")
    if options.strings_path and (options.labels_path or options.text_path or options.label_columns):
        raise UserError(
            "`strings_path` gives each picture's text. Leave out `labels_path`, `text_path`, `label_columns`."
        )
    has_table = options.labels_path or options.strings_path
    for name in ("group_column", "label_columns", "split_column"):
        if getattr(options, name) and not (options.text_path or has_table):
            raise UserError(f"`{name}` needs a table. Give it with `labels_path`.")
    if options.text_path and (options.group_pattern or options.synthetic_path or options.labels_path):
        raise UserError("`group_pattern`, `synthetic_path` and `labels_path` are for images. Leave them out.")

    finder = ImageFinder(_folder(options.images_path)) if options.images_path and has_table else None
    listing = _read(main, options, finder)
    for split, path in (("validation", options.validation_path), ("test", options.test_path)):
        if path:
            held_out = _read(path, options, finder)
            for example in held_out.examples:
                example.split = split
            join(listing, held_out, path)
    if finder:
        for name in finder.never_found():
            listing.pass_over(name, "not listed in the table")
    if listing.kind != "line":
        tags.expand(listing, options.tag_separator, has_cells=bool(has_table) or _is_file(options.text_path))
    first_added = len(listing.examples)
    for path in options.add_path:
        _join_extra(listing, read_added(_existing(path), listing.kind, options), path)
    keep_latest(listing, first_added)
    if options.group_pattern:
        _group_by_name(listing, options.group_pattern)
    if options.synthetic_path:
        drawn = _read_images(_folder(options.synthetic_path), None)
        for example in drawn.examples:
            example.split, example.synthetic = "train", True
        _join_extra(listing, drawn, options.synthetic_path)
    group_augmented_copies(listing)
    return listing


def join(listing: Listing, other: Listing, path: Path) -> None:
    """Adds `other`, which was read from `path`, matching its label columns by their titles."""
    if other.kind != listing.kind:
        raise UserError(f"{path} holds {other.kind}s, and the training source {listing.kind}s. Give the same kind.")
    places = {key(title): place for place, title in enumerate(other.columns)}
    if set(places) != set(map(key, listing.columns)):
        raise UserError(
            f"{path} has the label columns {', '.join(other.columns)}, but the training source has "
            f"{', '.join(listing.columns)}. Make them agree, or choose with `label_columns`."
        )
    order = [places[key(title)] for title in listing.columns]
    for example in other.examples:
        example.labels = tuple(example.labels[place] for place in order)
    listing.examples += other.examples
    listing.classes = other.classes | listing.classes
    listing.problems += other.problems
    listing.notes += other.notes
    for reason, names in other.passed_over.items():
        listing.passed_over.setdefault(reason, []).extend(names)


def _join_extra(listing: Listing, extra: Listing, path: Path) -> None:
    if len(listing.columns) == len(extra.columns) == 1:
        extra.columns = listing.columns
    join(listing, extra, path)
    for place, title in enumerate(listing.columns):
        if title in listing.classes and (
            odd := {one.labels[place] for one in extra.examples} - {None, *listing.classes[title]}
        ):
            raise UserError(f"In {path}, '{title}' has the label '{odd.pop()}', which is none of its classes. Mend it.")


def _is_file(path: Path | None) -> bool:
    return path is not None and path.is_file()


def _existing(path: Path) -> Path:
    if not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    return path


def _read(path: Path, options: SourceOptions, finder: ImageFinder | None) -> Listing:
    _existing(path)
    if options.text_path:
        return read_texts(path, options)
    if options.records_path:
        return read_records(path, options)
    if finder:
        return (read_string_table if options.strings_path else read_image_table)(path, finder, options)
    if not options.label_pattern and (one_hot_tables := one_hot.tables_in(_folder(path))):
        return _read_one_hot(one_hot_tables, path, options)
    if not options.label_pattern and sidecars.are_in(path):
        return _read_sidecars(path, options)
    return _read_images(_folder(path), options.label_pattern)


def _read_sidecars(folder: Path, options: SourceOptions) -> Listing:
    finder = ImageFinder(folder)
    listing = read_string_table(folder, finder, options)
    for name in finder.never_found():
        listing.pass_over(name, "it has no .gt.txt")
    return listing


def _read_one_hot(tables: list[Path], folder: Path, options: SourceOptions) -> Listing:
    listing = Listing("image")
    for table in tables:
        finder = ImageFinder(table.parent)
        part = read_image_table(table, finder, options)
        for example in part.examples:
            example.split = (table.parent != folder and split_named(table.parent.name)) or "train"
        for name in finder.never_found():
            part.pass_over(name, "not listed in the table")
        join(listing, part, table)
    return listing


def _read_images(folder: Path, label_pattern: str | None) -> Listing:
    if (origin := generated.read_description(folder)) and origin.get("lines"):
        return read_generated_lines(folder, origin)
    return idx.read_idx(folder) if idx.image_files(folder) else read_folder(folder, label_pattern)


def _folder(path: Path) -> Path:
    if not path.is_dir():
        raise UserError(f"{path} is not a folder. Give the folder of pictures; unpack an archive first.")
    return path


def _group_by_name(listing: Listing, pattern: str) -> None:
    for example in listing.examples:
        try:
            example.groups += (first_group(pattern, example.name, "group_pattern"),)
        except LookupError as error:
            # Left ungrouped, it could land beside its own group's training shots.
            raise UserError(f"{example.name}: {error}. Mend the pattern or the name.") from None
