"""Read whole strings from camera frames. Each gets a status: ok, uncertain, no_match or no_text."""

import argparse
import math
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from slimheads.commands.console import WATCHER, print_error, print_json_line, stream_table
from slimheads.commands.flags import add_options
from slimheads.commands.predict import AnswerOptions
from slimheads.core.options import FilePath, Fraction, Switch, option, region
from slimheads.support.errors import UserError

if TYPE_CHECKING:
    from slimheads.kinds.lines.reading.reader import Reading


@dataclass(frozen=True)
class _ReadOptions(AnswerOptions):
    model_path: FilePath | None = option("an exported model of lines (default: the one that ships with slimheads)")
    roi: Annotated[Any, region(1, math.inf, "X,Y,WIDTH,HEIGHT in pixels")] = option(
        "look only here", metavar="X,Y,WIDTH,HEIGHT"
    )
    min_confidence: Fraction = option("below this a reading is uncertain", 0.9)
    upright: Switch = option("the print is never upside down, so 0699 is not 6690", False)
    debug_dir: FilePath | None = option("gets an overlay picture of each frame")
    labels_path: FilePath | None = option("a table with the columns file,text: read its frames only, and score them")


def add_flags(parser: argparse.ArgumentParser) -> None:
    add, parser.usage = parser.add_argument, "%(prog)s INPUT... [flags]"
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="frames and folders")
    add("--pattern", action="append", help=r"a line's format, such as '[A-Z]\d{2}'; repeat it for each line")
    add("--expect", action="append", help="the text that a line must have; repeat it for each line")
    add_options(parser, _ReadOptions)


def run(flags: argparse.Namespace) -> int:
    options = _ReadOptions.pick(vars(flags))
    from slimheads.core.inputs.images import flatten, grey_of, load
    from slimheads.core.inputs.spec import BadInput
    from slimheads.core.task import Head
    from slimheads.inference.overlay_files import save_overlay
    from slimheads.kinds.lines.reading import overlay
    from slimheads.kinds.lines.reading.reader import Reader

    roi, least = options.roi, options.min_confidence
    reader = Reader(
        options.model_path,
        pattern=flags.pattern,
        expect=flags.expect,
        roi=roi,
        min_confidence=least,
        upright=options.upright,
        bit_depth=options.bit_depth,
    )
    frames, scored, unreadable = _frames(flags.inputs, options), [], []
    review = None
    if options.review_dir:  # The light install lacks what it needs.
        from slimheads.evaluation.review import Item, Review

        review = Review(options.review_dir, reader.region, [Head("text", ())], is_typed=True, views=reader.views)

    def readings() -> Iterator[tuple[str, "Reading"]]:
        for number, (path, truth) in enumerate(frames):
            try:
                pixels = load(path)
                reading = reader.read(pixels)
            except BadInput as error:
                unreadable.append(path)
                print_error(f"{path}: {error}.")
                continue
            if options.debug_dir:
                picture = overlay.draw(grey_of(flatten(pixels, reader.bit_depth)), reading, least, roi)
                save_overlay(options.debug_dir, number, path, picture)
            if truth is not None:
                scored.append((reading.text, truth, reading.status))
            if review:
                note = f"{reading.status}: {reading.reason}" if reading.reason else reading.status
                review.add(Item(path, [reading.text], reading.confidence, note))
            yield path, reading

    _write(readings(), options.format)
    if review:
        WATCHER.note(f"Review page: {review.write(print_error, WATCHER)}")
    if scored:
        print(_summary(scored), file=sys.stdout if options.format == "table" else sys.stderr)
    return 2 if unreadable else 0


def _frames(inputs: list[Path], options: _ReadOptions) -> list[tuple[str, str | None]]:
    """Each frame's path, and its text if that is known."""
    from slimheads.core.inputs.folders import image_names
    from slimheads.kinds.lines.sources import labelled_paths

    if options.labels_path:
        return list(labelled_paths(options.labels_path, options.encoding, inputs))
    paths = []
    for given in inputs:
        names = list(image_names(given)) if given.is_dir() else None
        if names == []:
            raise UserError(f"{given} holds no images. Give frames, or a folder of them.")
        paths += [os.path.join(given, name) for name in names] if names else [str(given)]
    return [(path, None) for path in paths]


def _write(readings: Iterator[tuple[str, "Reading"]], form: str) -> None:
    if form == "jsonl":
        for path, reading in readings:
            print_json_line({"input": path, **asdict(reading)})
            sys.stdout.flush()
        return
    rows = (
        {"input": path, "text": one.text, "status": one.status, "confidence": f"{one.confidence:.4f}"}
        | {"reason": one.reason or ""}
        for path, one in readings
    )
    stream_table(rows, form == "csv")


def _summary(scored: list[tuple[str, str, str]]) -> str:
    """From each frame's reading, known text and status."""
    from rapidfuzz.distance import Levenshtein

    right = sum(read == truth for read, truth, _ in scored)
    ok_is_wrong = [read != truth for read, truth, status in scored if status == "ok"]
    wrong, ok = sum(ok_is_wrong), len(ok_is_wrong)
    joined = [(read.replace("\n", ""), truth.replace("\n", "")) for read, truth, _ in scored]
    errors, length = sum(Levenshtein.distance(*pair) for pair in joined), sum(len(truth) for _, truth in joined)
    return (
        f"Whole strings right: {right:,} of {len(scored):,} ({right / len(scored):.1%})\n"
        f"Characters right: {max(0, 1 - errors / max(length, 1)):.2%}, by edit distance\n"
        f"Wrong among the ok: {wrong:,} of {ok:,} ({wrong / max(ok, 1):.1%})"
    )
