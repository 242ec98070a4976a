"""Draw captcha characters."""

import argparse
from pathlib import Path

from slimheads.commands import flags as types
from slimheads.commands.process import print_next
from slimheads.task import DEFAULT_ALPHABET


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output_dir", type=Path, default="datasets/images", help="default: %(default)s")
    parser.add_argument("--seed", type=types.whole, default=0, help="the same seed gives the same files (default: 0)")
    add_drawing_flags(parser)


def add_drawing_flags(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    drawing = parser.add_argument_group("drawn characters").add_argument
    return [
        drawing("--num_images", type=types.count, help="default: 100,000"),
        drawing("--alphabet", type=_alphabet, help="the characters to draw (default: 0-9, and A-Z without I and O)"),
        drawing("--fonts", type=Path, nargs="+", help="font files, or folders of them"),
    ]


def run(flags: argparse.Namespace) -> None:
    from slimheads.commands.console import WATCHER
    from slimheads.synthesis import captchas
    from slimheads.synthesis.fonts import font_files

    count, fonts = flags.num_images or 100_000, tuple(font_files(flags.fonts or ()))
    captchas.generate(flags.output_dir, count, flags.seed, flags.alphabet or DEFAULT_ALPHABET, fonts, WATCHER)
    print(f"Wrote {count:,} images to {flags.output_dir}")
    records = flags.output_dir.parent / "train.record"
    print_next("generate_tfrecord", "--images_path", flags.output_dir, "--output_path", records)


def _alphabet(text: str) -> str:
    alphabet = "".join(dict.fromkeys("".join(text.split())))
    if len(alphabet) < 2:
        raise argparse.ArgumentTypeError("expected two or more different characters")
    return alphabet
