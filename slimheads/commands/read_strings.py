"""Read whole strings from camera frames. Each gets a status: ok, uncertain, no_match or no_text."""

import argparse
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from slimheads.commands.console import WATCHER, flushed, print_error, print_json_line, stream_table
from slimheads.commands.flags import add_options
from slimheads.commands.predict import AnswerOptions, DepthOptions
from slimheads.core.options import FilePath, Fraction, Switch, Text, option, region
from slimheads.support.errors import UserError

if TYPE_CHECKING:
    from slimheads.kinds.lines.reading.reader import Reader, Reading


_Result = tuple[str, "Reading", str | None]  # A picture's name, its reading, and why it could not be used.


@dataclass(frozen=True)
class ReaderOptions(DepthOptions):
    """Those that `serve` has too."""

    model_path: FilePath | None = option("an exported model (default: the reader that ships with slimheads)")
    network: Text | None = option("ppocr: a pretrained recogniser for hard print and Chinese, in place of a model")
    weights: FilePath | None = option("its inference.onnx, instead of downloading it")
    roi: Annotated[Any, region(1, math.inf, "X,Y,WIDTH,HEIGHT in pixels")] = option(
        "look only here", metavar="X,Y,WIDTH,HEIGHT"
    )
    min_confidence: Fraction | None = option("below this a reading is uncertain (default: 0.9)")
    upright: Switch = option("the print is never upside down, so 0699 is not 6690", False)


@dataclass(frozen=True)
class _ReadOptions(AnswerOptions, ReaderOptions):
    debug_dir: FilePath | None = option("gets an overlay picture of each frame")
    labels_path: FilePath | None = option("a table with the columns file,text: read its frames only, and score them")


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s INPUT... [flags]"
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="frames, videos and folders")
    add_text_flags(parser)
    add_options(parser, _ReadOptions)


def add_text_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--pattern", action="append", help=r'the format of a line, such as "[A-Z]\d{2}"; repeat it for each line')
    add("--expect", action="append", help="the text that a line must have; repeat it for each line")


def open_reader(options: ReaderOptions, flags: argparse.Namespace) -> "Reader":
    from slimheads.kinds.lines.reading.reader import Reader

    given = {name: value for name, value in options.given().items() if name in ReaderOptions.rules()}
    return Reader(pattern=flags.pattern, expect=flags.expect, **given)


def read(reader: "Reader", source: Any) -> tuple["Reading", str | None]:
    """The reading, and why the picture could not be used, if so. `source` may be that error itself."""
    from slimheads.core.inputs.spec import BadInput
    from slimheads.kinds.lines.reading.reader import Reading

    try:
        if isinstance(source, BadInput):
            raise source
        return reader.read(source), None
    except BadInput as error:
        return Reading("", "no_text", 0.0, reason="unreadable"), str(error)


def to_json(name: str, reading: "Reading", error: str | None) -> dict[str, Any]:
    characters = [vars(character) for character in reading.characters]
    return {"input": name, **vars(reading), "characters": characters, **({"error": error} if error else {})}


def run(flags: argparse.Namespace) -> int:
    options = _ReadOptions.pick(vars(flags))
    from slimheads.core.inputs.images import flatten, grey_of
    from slimheads.core.task import Head
    from slimheads.inference.overlay_files import save_overlay
    from slimheads.kinds.lines.reading import overlay

    reader, is_live = open_reader(options, flags), options.is_live(flags.inputs)
    (frames, truths), scored, unreadable = _frames(flags.inputs, options), [], []
    review = None
    if options.review_dir:  # The light install lacks what it needs.
        from slimheads.evaluation.review import Item, Review

        review = Review(options.review_dir, reader.region, [Head("text", ())], is_typed=True, views=reader.views)

    def readings() -> Iterator[_Result]:
        for number, (name, pixels) in enumerate(frames):
            reading, error = read(reader, pixels)
            yield name, reading, error
            if error:
                unreadable.append(name)
                print_error(f"{name}: {error}.")
                continue
            if options.debug_dir:
                grey = grey_of(flatten(pixels, reader.bit_depth))
                save_overlay(
                    options.debug_dir, number, name, overlay.draw(grey, reading, reader.min_confidence, options.roi)
                )
            if truths:
                scored.append((reading.text, truths[number], reading.status))
            if review:
                note = f"{reading.status}: {reading.reason}" if reading.reason else reading.status
                review.add(Item(name, [reading.text], reading.confidence, note))

    _write(flushed(readings()), options.format, is_live)
    if review:
        WATCHER.note(f"Review page: {review.write(print_error, WATCHER)}")
    if scored:
        print(_summary(scored), file=sys.stdout if options.format == "table" else sys.stderr)
    return 2 if unreadable else 0


def _frames(inputs: list[Path], options: _ReadOptions) -> tuple[Iterator[tuple[str, Any]], list[str]]:
    """Each frame with its name; and their texts, if those are known."""
    from slimheads.core.inputs import streams

    if not options.labels_path:
        return streams.watched(inputs) if options.watch else streams.pictures(inputs), []
    from slimheads.kinds.lines.sources import labelled_paths

    if options.is_live(inputs):
        raise UserError("`labels_path` is for picture files. Leave it out with `watch` or a video.")
    labelled = list(labelled_paths(options.labels_path, options.encoding, inputs))
    return streams.pictures(path for path, _ in labelled), [text for _, text in labelled]


def _write(results: Iterator[_Result], form: str, is_live: bool) -> None:
    if form == "jsonl":
        for result in results:
            print_json_line(to_json(*result))
        return
    rows = (
        {"input": name, "text": one.text, "status": one.status, "confidence": f"{one.confidence:.4f}"}
        | {"reason": one.reason or ""}
        | ({"error": error or ""} if form == "csv" else {})
        for name, one, error in results
    )
    stream_table(rows, form == "csv", is_live)


def _summary(scored: list[tuple[str, str, str]]) -> str:
    """From each frame's reading, known text and status."""
    from polyleven import levenshtein  # The light install has no room for rapidfuzz.

    right = sum(read == truth for read, truth, _ in scored)
    ok_is_wrong = [read != truth for read, truth, status in scored if status == "ok"]
    wrong, ok = sum(ok_is_wrong), len(ok_is_wrong)
    joined = [(read.replace("\n", ""), truth.replace("\n", "")) for read, truth, _ in scored]
    errors, length = sum(levenshtein(*pair) for pair in joined), sum(len(truth) for _, truth in joined)
    return (
        f"Whole strings right: {right:,} of {len(scored):,} ({right / len(scored):.1%})\n"
        f"Characters right: {max(0, 1 - errors / max(length, 1)):.2%}, by edit distance\n"
        f"Wrong among the ok: {wrong:,} of {ok:,} ({wrong / max(ok, 1):.1%})"
    )
