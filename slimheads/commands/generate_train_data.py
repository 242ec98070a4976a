"""Generate captchas or lines of print, or cut lines out of frames whose text is known."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from slimheads.commands import process
from slimheads.commands.console import WATCHER, say
from slimheads.commands.flags import add_options
from slimheads.core.options import BitDepth, Encoding, FilePath, Options, Switch, option
from slimheads.data.options import GenerateOptions
from slimheads.kinds.lines.options import LinePackOptions, LineSource
from slimheads.support.errors import UserError, counted


@dataclass(frozen=True)
class _CutOptions(Options):
    title: ClassVar = "lines cut from frames"
    frames_path: FilePath | None = option("a folder of camera frames")
    labels_path: FilePath | None = option("a table with the columns file,text")
    encoding: Encoding = option("of the table", "utf-8")
    bit_depth: BitDepth | None = option("bits in use in 16-bit frames")
    skip_bad_files: Switch = option("go on when frames are unreadable or missing", False)


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output_dir", type=Path, default="datasets/images", help="default: %(default)s")
    add_options(parser, GenerateOptions, _CutOptions)


def run(flags: argparse.Namespace) -> None:
    options, cut = GenerateOptions.pick(vars(flags)), _CutOptions.pick(vars(flags))
    if cut.frames_path or cut.labels_path:
        if not (cut.frames_path and cut.labels_path) or options.given().keys() - {"seed"}:
            raise UserError("Give --frames_path and --labels_path together, without the flags for generated pictures.")
        from slimheads.kinds.lines.frames import cut_frames

        values = cut.given() | {"images_path": cut.frames_path, "strings_path": cut.labels_path}
        count, failures = cut_frames(LineSource.pick(values), flags.output_dir, LinePackOptions.pick(values), WATCHER)
        say(f"Cut the lines of {counted(count, 'frame')} into {flags.output_dir}")
        if failures:
            say("\n  ".join([f"Could not find the print in {len(failures):,}; check their texts:", *failures]))
    else:
        from slimheads.data.generated import generate

        generate(flags.output_dir, options, WATCHER)
        say(f"Wrote {counted(options.count, 'image')} to {flags.output_dir}")
    records = flags.output_dir.parent / "train.record"
    process.print_next("generate_tfrecord", "--images_path", flags.output_dir, "--output_path", records)
