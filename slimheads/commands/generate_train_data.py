"""Draw captchas or lines of print, or cut lines out of frames whose text is known."""

import argparse
from pathlib import Path

from slimheads.commands import process
from slimheads.commands.console import WATCHER, say
from slimheads.data.options import DrawOptions
from slimheads.support.errors import UserError


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output_dir", type=Path, default="datasets/images", help="default: %(default)s")
    parser.add_argument("--seed", help="the same seed gives the same files (default: 0)")
    add_drawing_flags(parser)
    frames = parser.add_argument_group("lines cut from frames").add_argument
    frames("--frames_path", type=Path, help="a folder of camera frames")
    frames("--labels_path", type=Path, help="a table with the columns file,text")
    frames("--encoding", help="of the table (default: utf-8)")
    frames("--bit_depth", help="bits in use in 16-bit frames")
    frames("--skip_bad_files", action="store_true", help="go on when frames are unreadable or missing")


def add_drawing_flags(parser: argparse.ArgumentParser) -> None:
    drawing = parser.add_argument_group("drawn images").add_argument
    drawing("--style", choices=("captcha", "print"), help="default: captcha")
    drawing("--length", metavar="N|N-M", help="captchas of so many characters, for a model that reads lines")
    drawing("--num_images", help="default: 100,000; 40,000 with --length; 5,000 for print")
    drawing("--alphabet", help="default: 0-9 and A-Z without I and O; for print, 0-9 A-Z :.-/")
    drawing("--fonts", nargs="+", help="font files, or folders of them")


def run(flags: argparse.Namespace) -> None:
    if flags.frames_path or flags.labels_path:
        _cut_frames(flags)
    else:
        options = DrawOptions.pick(vars(flags))
        from slimheads.data.synthesis.draw import draw

        draw(flags.output_dir, options, WATCHER)
        say(f"Wrote {options.count:,} images to {flags.output_dir}")
    records = flags.output_dir.parent / "train.record"
    process.print_next("generate_tfrecord", "--images_path", flags.output_dir, "--output_path", records)


def _cut_frames(flags: argparse.Namespace) -> None:
    if not (flags.frames_path and flags.labels_path) or any(
        (flags.style, flags.num_images, flags.alphabet, flags.length)
    ):
        raise UserError("Give --frames_path and --labels_path together, without the flags for drawn images.")
    from slimheads.frames import FrameOptions, cut_frames

    options = FrameOptions.pick(vars(flags))
    placed, failed = cut_frames(flags.frames_path, flags.labels_path, flags.output_dir, options, WATCHER)
    say(f"Cut the lines of {len(placed):,} frames into {flags.output_dir}")
    if failed:
        say(f"Could not find the print in {len(failed):,}; check their texts:")
        for frame, reason in failed:
            say(f"  {frame.path}: {reason}")
