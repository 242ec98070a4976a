"""Freeze a checkpoint, convert it to the other formats, and check every file against it."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from slimheads.commands.console import WATCHER, print_table, say
from slimheads.commands.flags import add_options
from slimheads.commands.process import print_next
from slimheads.export.options import ExportOptions

if TYPE_CHECKING:
    from slimheads.export.exporter import Export


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trained_checkpoint_prefix",
        type=Path,
        default="training",
        help="such as training/model.ckpt-5265, or a run folder for its best checkpoint (default: %(default)s)",
    )
    parser.add_argument("--output_directory", type=Path, help="default: inference_graph_pb in the run folder")
    parser.add_argument(
        "--record_path", type=Path, help="calibrate on these records (default: on the examples that the run keeps)"
    )
    add_options(parser, ExportOptions)


def run(flags: argparse.Namespace) -> None:
    options = ExportOptions.pick(vars(flags))
    from slimheads.export.exporter import export

    result = export(flags.trained_checkpoint_prefix, flags.output_directory, options, flags.record_path, WATCHER)
    show(result)
    print_next("evaluate", "--frozen_graph_path", result.folder / result.files[0].name)


def show(result: "Export") -> None:
    say(f"Exported {result.description.checkpoint} to {result.folder}")
    rows = [
        (file.name, f"{file.size / 1e6:.2f} MB", f"{file.latency * 1e3:.3f} ms", f"{file.difference:.1e}")
        for file in result.files
    ]
    print_table(("file", "size", "latency", "largest difference"), rows, numbers_from=1)
    for remark in result.remarks:
        say(remark)
