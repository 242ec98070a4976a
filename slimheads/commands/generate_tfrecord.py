"""Pack images or texts into TFRecords, with training, validation and test splits."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from slimheads.commands.console import WATCHER, print_table
from slimheads.commands.flags import add_options
from slimheads.commands.process import print_next
from slimheads.data.options import PackOptions, SourceOptions

if TYPE_CHECKING:
    from slimheads.data.records import DataSet

_MOST_ROWS = 200
_DEFAULT_SOURCE = {"images_path": "datasets/images"}


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output_path", type=Path, default="datasets/train.record", help="default: %(default)s")
    add_options(parser, SourceOptions, PackOptions)


def run(flags: argparse.Namespace) -> None:
    source, options = SourceOptions.pick(vars(flags)), PackOptions.pick(vars(flags))
    from slimheads.data.packing.base import packing_for
    from slimheads.data.packing.pack import pack

    packing = packing_for(source, options) or packing_for(source.pick(vars(flags) | _DEFAULT_SOURCE), options)
    assert packing
    show(pack(packing, flags.output_path, WATCHER))
    folder = flags.output_path.parent
    logdir = (folder.parent if folder.name == "datasets" else folder) / "training"
    print_next("train", "--record_path", flags.output_path, "--logdir", logdir)


def show(data: "DataSet") -> None:
    from slimheads.core.task import NONE_CLASS, SPLITS

    rows = [
        (head.name, name, *(f"{data.class_counts[split][index][number]:,}" for split in SPLITS))
        for index, head in enumerate(data.task.heads)
        for number, name in enumerate(head.classes)
        if not data.task.input.label_width or any(data.class_counts[split][index][number] for split in SPLITS)
    ]
    if len(rows) > _MOST_ROWS:
        rows[_MOST_ROWS:] = [("", f"and {len(rows) - _MOST_ROWS:,} more", "", "", "")]
    if any(data.none_count(split) for split in SPLITS):
        rows.append(("", NONE_CLASS, *(f"{data.none_count(split):,}" for split in SPLITS)))
    rows.append(("all", "examples", *(f"{data.count(split):,}" for split in SPLITS)))
    title = "character" if data.task.input.label_width else "class"
    print_table(("head", title, *SPLITS), rows, numbers_from=2)
