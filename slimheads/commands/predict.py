"""Classify images or texts, or read crops of lines, with an exported model."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from slimheads.commands.console import WATCHER, print_error, print_json_line, stream_table
from slimheads.commands.flags import add_options
from slimheads.core.options import BitDepth, Count, Encoding, FilePath, Fraction, Options, one_of, option
from slimheads.core.registry import gathered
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
    review_dir: FilePath | None = option("gets review.html, a page for labelling the inputs")


@dataclass(frozen=True)
class _PredictOptions(AnswerOptions):
    top_k: Count = option("how many labels to give", 1)
    min_confidence: Fraction = option("decline below this", 0.0)
    heat_dir: FilePath | None = option("gets each picture with its heat map drawn over it")


def add_flags(parser: argparse.ArgumentParser) -> None:
    add, parser.usage = parser.add_argument, "%(prog)s --model_path MODEL INPUT... [flags]"
    add("inputs", nargs="+", metavar="INPUT", help="image files and folders; or files of one text a line, or -")
    add("--model_path", "--frozen_graph_path", type=Path, help="any exported file; --review_dir needs none")
    add_options(parser, _PredictOptions)


def run(flags: argparse.Namespace) -> int:
    options = _PredictOptions.pick(vars(flags))
    from slimheads.inference.predictor import Predictor
    from slimheads.support.parallel import cores

    failures = []

    def report(problem: str) -> None:
        failures.append(problem)
        print_error(problem)

    if not flags.model_path:
        _review_unlabelled(flags.inputs, options, report)
        return 2 if failures else 0
    predictor = Predictor(flags.model_path, bit_depth=options.bit_depth, spins=False)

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
        predictions = _writing_a_review(predictor, predictions, options.review_dir, report)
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
    predictor: "Predictor", predictions: Iterable["Prediction"], folder: Path, report: Callable[[str], None]
) -> Iterator["Prediction"]:
    from slimheads.evaluation.review import Item, Review

    review = Review.of(predictor, folder)
    for prediction in predictions:
        review.add(Item.of(predictor, prediction))
        yield prediction
    WATCHER.note(f"Review page: {review.write(report, WATCHER)}")


def _review_unlabelled(inputs: list[str], options: _PredictOptions, report: Callable[[str], None]) -> None:
    from slimheads.data.sketches import sketches
    from slimheads.evaluation.review import Item, Review

    if not options.review_dir:
        raise UserError("Give a model as `model_path`; or, to label the inputs first, a folder as `review_dir`.")
    reviews = (of(inputs, options.review_dir, options) for of in gathered("unlabelled", "review_of"))
    if not (review := next(filter(None, reviews), None)):
        review = Review(options.review_dir, None, features=lambda texts, _: sketches(texts))
        for text in _texts(inputs, options.encoding, report):
            review.add(Item(text))
    print(f"Review page: {review.write(report, WATCHER)}")
