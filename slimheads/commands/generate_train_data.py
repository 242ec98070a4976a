"""Draw captcha or printed characters, or cut characters out of frames whose text is known."""

import argparse
from pathlib import Path

from slimheads.commands import flags as types
from slimheads.commands import process
from slimheads.errors import UserError
from slimheads.task import DEFAULT_ALPHABET


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output_dir", type=Path, default="datasets/images", help="default: %(default)s")
    parser.add_argument("--seed", type=types.whole, default=0, help="the same seed gives the same files (default: 0)")
    add_drawing_flags(parser)
    frames = parser.add_argument_group("characters cut from frames").add_argument
    frames("--frames_path", type=Path, help="a folder of camera frames")
    frames("--labels_path", type=Path, help="a table with the columns file,text")
    frames("--encoding", type=types.encoding, help="of the table (default: utf-8)")
    frames("--bit_depth", type=types.bit_depth, help="bits in use in 16-bit frames")
    frames("--skip_bad_files", action="store_true", help="go on when frames are unreadable or missing")


def add_drawing_flags(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    drawing = parser.add_argument_group("drawn characters").add_argument
    return [
        drawing("--style", choices=("captcha", "print"), help="default: captcha"),
        drawing("--num_images", type=types.count, help="default: 100,000"),
        drawing("--alphabet", type=_alphabet, help="default: 0-9 and A-Z without I and O; for print, 0-9 A-Z :.-/"),
        drawing("--fonts", type=Path, nargs="+", help="font files, or folders of them"),
    ]


def run(flags: argparse.Namespace) -> None:
    from slimheads.commands.console import WATCHER
    from slimheads.synthesis import captchas, printed
    from slimheads.synthesis.fonts import font_files

    flags.fonts = tuple(font_files(flags.fonts or ()))
    if flags.frames_path or flags.labels_path:
        _cut_frames(flags)
    else:
        count, is_print = flags.num_images or 100_000, flags.style == "print"
        alphabet = flags.alphabet or (printed.ALPHABET if is_print else DEFAULT_ALPHABET)
        generate = printed.generate if is_print else captchas.generate
        generate(flags.output_dir, count, flags.seed, alphabet, flags.fonts, WATCHER)
        print(f"Wrote {count:,} images to {flags.output_dir}")
    records = flags.output_dir.parent / "train.record"
    process.print_next("generate_tfrecord", "--images_path", flags.output_dir, "--output_path", records)


def _cut_frames(flags: argparse.Namespace) -> None:
    if not (flags.frames_path and flags.labels_path) or flags.style or flags.num_images or flags.alphabet:
        raise UserError("Give --frames_path and --labels_path together, without --style, --num_images or --alphabet.")
    from slimheads.commands.console import WATCHER
    from slimheads.frames import FrameOptions, cut_frames

    process.keep_freed_memory()
    options = FrameOptions(**types.given(flags, FrameOptions))
    aligned, failed = cut_frames(flags.frames_path, flags.labels_path, flags.output_dir, options, WATCHER)
    print(f"Cut the characters of {len(aligned):,} frames into {flags.output_dir}")
    if failed:
        print(f"Could not align {len(failed):,}; check their texts:")
        for frame in failed:
            print(f"  {frame.path}: {frame.text!r}")


def _alphabet(text: str) -> str:
    alphabet = "".join(dict.fromkeys("".join(text.split())))
    if len(alphabet) < 2:
        raise argparse.ArgumentTypeError("expected two or more different characters")
    return alphabet
