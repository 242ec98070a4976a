"""Pack images or texts into TFRecords, with training, validation and test parts."""

import argparse
from pathlib import Path

from slimheads.commands import flags as types
from slimheads.commands.process import print_next

_fraction = types.bounded(float, 0, 0.45, "a share from 0 to 0.45")


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output_path", type=Path, default="datasets/train.record", help="default: %(default)s")
    parser.add_argument("--seed", type=types.whole, help="chooses the split (default: 0)")
    add_source_flags(parser)


def add_source_flags(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    source = parser.add_argument_group("source").add_argument
    labels = parser.add_argument_group("labels").add_argument
    parts = parser.add_argument_group("parts").add_argument
    inputs = parser.add_argument_group("input").add_argument
    return [
        source("--images_path", type=Path, help="a folder of named files, of class folders, or of IDX files"),
        source("--labels_path", type=Path, help="a CSV, TSV or xlsx table that labels the files in --images_path"),
        source("--text_path", type=Path, help="a table, text<TAB>label lines, or a folder with a file a class"),
        source("--synthetic_path", type=Path, help="more images, for the training part only"),
        source("--encoding", type=types.encoding, help="of tables and texts (default: utf-8)"),
        source("--skip_bad_files", action="store_true", help="pack the rest when files are unreadable or missing"),
        labels("--heads", nargs="+", type=types.named(types.pattern), metavar="NAME=REGEX", help="exclusive heads"),
        labels("--label_pattern", type=types.pattern, help="its first group, in a file's name, is the label"),
        labels("--file_column", help="the column that names the files (default: found by its title or cells)"),
        labels("--text_column", help="the column that holds the texts (default: text)"),
        labels("--label_columns", type=types.listed(str), metavar="A,B", help="one head each (default: all others)"),
        labels("--missing", nargs="+", metavar="WORD", help="cells that mean no label, such as NA"),
        parts("--validation_path", type=Path, help="the same kind of source, for that part"),
        parts("--test_path", type=Path, help="the same kind of source, for that part"),
        parts("--validation_fraction", type=_fraction, help="default: 0.1, and about 5,000 examples at most"),
        parts("--test_fraction", type=_fraction, help="default: 0.1, and about 5,000 examples at most"),
        parts("--group_pattern", type=types.pattern, help="files whose names share its first group stay in one part"),
        parts("--group_column", help="rows that share this column's value stay in one part"),
        inputs(
            "--image_size", type=types.image_size, metavar="SIDE|HxW", help="default: from the data, about 128 at most"
        ),
        inputs("--bit_depth", type=types.bit_depth, help="bits in use in 16-bit files (default: from the data)"),
        inputs("--keep_words", action="store_true", help="the texts are already split into tokens by spaces"),
        inputs("--max_length", type=types.bounded(int, 2, 4096, "2 to 4096"), help="tokens kept of each text"),
    ]


def run(flags: argparse.Namespace) -> None:
    from slimheads.commands.console import WATCHER, print_table
    from slimheads.packing.pack import PackOptions, pack
    from slimheads.packing.splits import SplitOptions
    from slimheads.sources.examples import SourceOptions
    from slimheads.task import NONE_CLASS, PARTS

    if not (flags.images_path or flags.text_path or flags.labels_path):
        flags.images_path = Path("datasets/images")
    options = PackOptions(SplitOptions(**types.given(flags, SplitOptions)), **types.given(flags, PackOptions))
    data = pack(SourceOptions(**types.given(flags, SourceOptions)), flags.output_path, options, WATCHER)

    rows = [
        (head.name, name, *(f"{data.class_counts[part][place][number]:,}" for part in PARTS))
        for place, head in enumerate(data.task.heads)
        for number, name in enumerate(head.classes)
    ]
    if any(data.none_count(part) for part in PARTS):
        rows.append(("", NONE_CLASS, *(f"{data.none_count(part):,}" for part in PARTS)))
    rows.append(("all", "examples", *(f"{data.count(part):,}" for part in PARTS)))
    print_table(("head", "class", *PARTS), rows, numbers_from=2)
    folder = flags.output_path.parent
    logdir = (folder.parent if folder.name == "datasets" else folder) / "training"
    print_next("train", "--record_path", flags.output_path, "--logdir", logdir)
