"""Classify images or texts, or read crops of lines, with an exported model."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from slimheads.commands.console import WATCHER, print_error, print_json_line, stream_table
from slimheads.commands.flags import add_options
from slimheads.core.options import BitDepth, Count, Encoding, FilePath, Fraction, Options, one_of, option
from slimheads.support.errors import UserError

if TYPE_CHECKING:
    from slimheads.inference.answers import Prediction
    from slimheads.inference.predictor import Predictor


@dataclass(frozen=True)
class AnswerOptions(Options):
    """Those that `read_strings` has too."""

    format: Annotated[str, one_of("table", "csv", "jsonl")] = option("of the output", "table")
    bit_depth: BitDepth | None = option("bits in use in 16-bit files (default: as in training)")
    encoding: Encoding = option("of text files and tables", "utf-8")


@dataclass(frozen=True)
class _PredictOptions(AnswerOptions):
    top_k: Count = option("how many labels to give", 1)
    min_confidence: Fraction = option("decline below this", 0.0)
    review_dir: FilePath | None = option("gets review.html, a page for labelling the inputs that teach the most")
    heat_dir: FilePath | None = option("gets each picture with its heat map drawn over it")


def add_flags(parser: argparse.ArgumentParser) -> None:
    add, parser.usage = parser.add_argument, "%(prog)s --model_path MODEL INPUT... [flags]"
    add("inputs", nargs="+", metavar="INPUT", help="image files and folders; or files of one text a line, or -")
    add("--model_path", "--frozen_graph_path", type=Path, required=True, help="any exported file")
    add_options(parser, _PredictOptions)


def run(flags: argparse.Namespace) -> int:
    options = _PredictOptions.pick(vars(flags))
    from slimheads.inference.predictor import Predictor
    from slimheads.support.parallel import cores

    predictor = Predictor(flags.model_path, bit_depth=options.bit_depth, spins=False)
    failures = []

    def report(problem: str) -> None:
        failures.append(problem)
        print_error(problem)

    def readable(predictions: Iterable["Prediction"]) -> Iterator["Prediction"]:
        for prediction in predictions:
            if prediction.error:
                report(f"{prediction.input}: {prediction.error}.")
            else:
                yield prediction

    is_text = not predictor.spec.comes_in_files
    inputs = _texts(flags.inputs, options.encoding, report) if is_text else flags.inputs
    request: dict[str, Any] = {"top_k": options.top_k, "min_confidence": options.min_confidence}
    predictions = readable(
        predictor.stream(inputs, workers=1 if is_text else cores(), heat_maps=bool(options.heat_dir), **request)
    )
    if options.heat_dir:
        predictions = _saving_overlays(predictor, predictions, options.heat_dir)
    if options.review_dir:
        predictions = _writing_a_review(predictor, predictions, options.review_dir)
    if options.format == "jsonl":
        for prediction in predictions:
            print_json_line(predictor.answers.to_json(prediction))
    else:
        as_csv = options.format == "csv"
        stream_table((predictor.answers.to_row(prediction, as_csv) for prediction in predictions), as_csv)
    return 2 if failures else 0


def _texts(paths: list[str], encoding: str, report: Callable[[str], None]) -> Iterator[str]:
    """Blank lines are answered too, so that the output lines up with the input."""
    from slimheads.core.inputs.text_files import read_lines

    for path in paths:
        try:
            yield from (line.removesuffix("\n") for line in read_lines(Path(path), encoding))
        except OSError as error:
            report(f"{path}: {error.strerror}. Give a file of one text a line, or - for standard input.")
        except UserError as error:
            report(str(error))


def _saving_overlays(
    predictor: "Predictor", predictions: Iterable["Prediction"], folder: Path
) -> Iterator["Prediction"]:
    from slimheads.inference.overlay_files import save_overlay

    for number, prediction in enumerate(predictions):
        pixels = cast(Any, predictor.spec.shown(prediction.input))
        side = min(max(*pixels.shape[:2], 256), 1200)
        if prediction.heat_map is not None:
            picture = predictor.answers.overlay(pixels, prediction.heat_map, side)
            save_overlay(folder, number, prediction.input, picture)
        yield prediction


def _writing_a_review(
    predictor: "Predictor", predictions: Iterable["Prediction"], folder: Path
) -> Iterator["Prediction"]:
    from slimheads.evaluation.review import Review

    review = Review(predictor, folder)
    for prediction in predictions:
        review.add(prediction)
        yield prediction
    WATCHER.note(f"Review page: {review.write()}")
