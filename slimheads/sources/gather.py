"""Choosing the reader for a source, and joining the parts that the user gave."""

from pathlib import Path

from slimheads.errors import UserError
from slimheads.sources import idx
from slimheads.sources.examples import Listing, SourceOptions
from slimheads.sources.image_folders import first_group, read_folder
from slimheads.sources.labelled_rows import read_image_table
from slimheads.sources.tables import key
from slimheads.sources.texts import read_texts


def gather(options: SourceOptions) -> Listing:
    main = options.text_path or options.labels_path or options.images_path
    if main is None or (options.text_path is None) == (options.images_path is None):
        raise UserError("Give one source: --images_path (with --labels_path for a label table), or --text_path.")
    if not (options.text_path or options.labels_path) and (options.group_column or options.label_columns):
        raise UserError("--group_column and --label_columns need a table. Give it with --labels_path.")
    if options.text_path and (options.group_pattern or options.synthetic_path or options.labels_path):
        raise UserError("--group_pattern, --synthetic_path and --labels_path are for images. Leave them out.")
    listing = _read(main, options)
    for part, path in (("validation", options.validation_path), ("test", options.test_path)):
        if path:
            held_out = _read(path, options)
            for example in held_out.examples:
                example.part = part
            _join(listing, held_out, path)
    if options.group_pattern:
        _group_by_name(listing, options.group_pattern)
    if options.synthetic_path:
        drawn = read_folder(_folder(options.synthetic_path), None)
        for example in drawn.examples:
            example.part, example.synthetic = "train", True
        if len(listing.columns) == 1:
            drawn.columns = listing.columns
        _join(listing, drawn, options.synthetic_path)
    return listing


def _read(path: Path, options: SourceOptions) -> Listing:
    if not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    if options.images_path is None:
        return read_texts(path, options)
    if options.labels_path:
        return read_image_table(path, _folder(options.images_path), options)
    return idx.read_idx(path) if idx.image_files(_folder(path)) else read_folder(path, options.label_pattern)


def _folder(path: Path) -> Path:
    if not path.is_dir():
        raise UserError(f"{path} is not a folder. Give the folder of pictures; unpack an archive first.")
    return path


def _join(listing: Listing, other: Listing, path: Path) -> None:
    places = {key(title): place for place, title in enumerate(other.columns)}
    if set(places) != set(map(key, listing.columns)):
        raise UserError(
            f"{path} has the label columns {', '.join(other.columns)}, but the training source has "
            f"{', '.join(listing.columns)}. Make them agree, or choose with --label_columns."
        )
    for example in other.examples:
        example.labels = tuple(example.labels[places[key(title)]] for title in listing.columns)
    listing.examples += other.examples
    listing.problems += other.problems


def _group_by_name(listing: Listing, pattern: str) -> None:
    for example in listing.examples:
        try:
            example.group = first_group(pattern, example.name, "--group_pattern")
        except LookupError as error:
            # Left ungrouped, it could land beside its own group's training shots.
            raise UserError(f"{example.name}: {error}. Mend the pattern or the name.") from None
