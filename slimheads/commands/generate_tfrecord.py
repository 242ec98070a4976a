"""Pack images or texts into TFRecords, with training, validation and test splits."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from slimheads.commands.console import WATCHER, print_table
from slimheads.commands.process import print_next
from slimheads.data.options import PackOptions, SourceOptions

if TYPE_CHECKING:
    from slimheads.data.records import DataSet

_MOST_ROWS = 200


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output_path", type=Path, default="datasets/train.record", help="default: %(default)s")
    parser.add_argument("--seed", help="chooses the split (default: 0)")
    add_source_flags(parser)


def add_source_flags(parser: argparse.ArgumentParser) -> None:
    source = parser.add_argument_group("source").add_argument
    labels = parser.add_argument_group("labels").add_argument
    splits = parser.add_argument_group("splits").add_argument
    inputs = parser.add_argument_group("input").add_argument
    source("--images_path", help="a folder of named files, of class folders, or of IDX files")
    source("--labels_path", help="a table or a list that labels the files in --images_path")
    source("--strings_path", help="such a table with each picture's text (file,text), for a model that reads lines")
    source("--text_path", help="a table, text<TAB>label or fastText lines, or a folder with a file a class")
    source("--records_path", help="another tool's TFRecords of pictures: a file, or a folder of them")
    source("--add_path", nargs="+", metavar="TABLE", help="more labelled examples, as a review page downloads them")
    source("--synthetic_path", help="more images, for the training split only")
    source("--encoding", help="of tables and texts (default: utf-8)")
    source("--skip_bad_files", action="store_true", help="pack the rest when files are unreadable or missing")
    labels("--heads", nargs="+", metavar="NAME=REGEX", help="exclusive heads")
    labels("--good_class", metavar="NAME", help="the class that passes inspection")
    labels("--label_pattern", help="each of its groups, in a file's name, is a label")
    labels("--tag_separator", help="what stands between several tags in a cell: a text, space, or none")
    labels("--corrections_path", nargs="+", metavar="TABLE", help="corrections that a report downloaded, oldest first")
    labels("--file_column", help="the column that names the files (default: found by its title or cells)")
    labels("--text_column", help="the column that holds the texts (default: text)")
    labels("--label_columns", metavar="COLUMN,...", help="one head each (default: all others)")
    labels("--missing", nargs="+", metavar="WORD", help="cells that mean no label, such as NA")
    splits("--validation_path", help="the same kind of source, for that split")
    splits("--test_path", help="the same kind of source, for that split")
    splits("--validation_fraction", help="default: 0.1, and about 5,000 examples at most")
    splits("--test_fraction", help="default: 0.1, and about 5,000 examples at most")
    splits("--split_column", help="the column that says train, validation or test (default: found by its cells)")
    splits("--keep_split_of", help="records whose examples keep their splits (default: those at --output_path)")
    splits("--nogroup_similar", action="store_true", help="do not look for near-copies")
    splits("--group_pattern", help="files whose names share its first group stay in one split")
    splits("--group_column", help="rows that share this column's value stay in one split")
    inputs("--print_in", choices=("crops", "frames"), help="whether a finder must cut out lines (default: by trial)")
    inputs("--image_size", metavar="SIDE|HxW", help="default: from the data")
    inputs("--max_side", help="scale down to the area of this square (default: 448, and less for large sets)")
    inputs("--bit_depth", help="bits in use in 16-bit files (default: from the data)")
    inputs("--keep_words", action="store_true", help="the texts are already split into tokens by spaces")
    inputs("--max_length", help="tokens kept of each text")


def run(flags: argparse.Namespace) -> None:
    if not (flags.images_path or flags.text_path or flags.labels_path or flags.strings_path or flags.records_path):
        flags.images_path = "datasets/images"
    source, options = SourceOptions.pick(vars(flags)), PackOptions.pick(vars(flags))
    from slimheads.data.packing.pack import pack

    show(pack(source, flags.output_path, options, WATCHER))
    folder = flags.output_path.parent
    logdir = (folder.parent if folder.name == "datasets" else folder) / "training"
    print_next("train", "--record_path", flags.output_path, "--logdir", logdir)


def show(data: "DataSet") -> None:
    from slimheads.core.task import NONE_CLASS, SPLITS

    rows = [
        (head.name, name, *(f"{data.class_counts[split][place][number]:,}" for split in SPLITS))
        for place, head in enumerate(data.task.heads)
        for number, name in enumerate(head.classes)
    ]
    if len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS:] = [("", f"and {len(rows) - _MOST_ROWS:,} more", "", "", "")]
    if any(data.none_count(split) for split in SPLITS):
        rows.append(("", NONE_CLASS, *(f"{data.none_count(split):,}" for split in SPLITS)))
    rows.append(("all", "examples", *(f"{data.count(split):,}" for split in SPLITS)))
    print_table(("head", "character" if data.task.reads_lines else "class", *SPLITS), rows, numbers_from=2)
