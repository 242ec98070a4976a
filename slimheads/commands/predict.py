"""Classify images or texts, or read crops of lines, with an exported model."""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from slimheads.commands.console import WATCHER, flushed, print_error, print_json_line, stream_table
from slimheads.commands.flags import add_options
from slimheads.core.options import BitDepth, Count, Encoding, FilePath, Fraction, Options, Switch, one_of, option
from slimheads.core.registry import gathered
from slimheads.support.errors import UserError

if TYPE_CHECKING:
    from slimheads.inference.answers import Prediction
    from slimheads.inference.predictor import Predictor


@dataclass(frozen=True)
class AnswerOptions(Options):
    """Those that `read_strings` has too."""

    format: Annotated[str, one_of("table", "csv", "jsonl")] = option("of the output", "table")
    watch: Switch = option("go on answering the pictures that appear in the given folders, until Ctrl+C", False)
    encoding: Encoding = option("of text files and tables", "utf-8")
    review_dir: FilePath | None = option("gets review.html, a page for labelling the inputs")

    def is_live(self, inputs: Sequence[str | Path]) -> bool:
        """Whether pictures come one after another, and not as a list of files."""
        from slimheads.core.inputs.streams import is_video

        is_live = self.watch or any(map(is_video, inputs))
        if is_live and self.review_dir:
            raise UserError("`review_dir` is for picture files. Leave it out with `watch` or a video.")
        return is_live


@dataclass(frozen=True)
class DepthOptions(Options):
    bit_depth: BitDepth | None = option("bits in use in 16-bit files (default: as in training)")


@dataclass(frozen=True)
class _PredictOptions(DepthOptions, AnswerOptions):
    top_k: Count = option("how many labels to give", 1)
    min_confidence: Fraction = option("decline below this", 0.0)
    heat_dir: FilePath | None = option("gets each picture with its heat map drawn over it")


def add_flags(parser: argparse.ArgumentParser) -> None:
    add, parser.usage = parser.add_argument, "%(prog)s --model_path MODEL INPUT... [flags]"
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="image files, videos and folders; or files of one text to a row, or -",
    )
    add("--model_path", "--frozen_graph_path", type=Path, help="any exported file; --review_dir needs none")
    add_options(parser, _PredictOptions)


def run(flags: argparse.Namespace) -> int:
    options = _PredictOptions.pick(vars(flags))
    from slimheads.inference.predictor import Predictor

    failures, is_live = [], options.is_live(flags.inputs)

    def report(problem: str) -> None:
        failures.append(problem)
        print_error(problem)

    if not flags.model_path:
        _review_unlabelled(flags.inputs, options, report)
        return 2 if failures else 0
    predictor = Predictor(flags.model_path, bit_depth=options.bit_depth, spins=False)

    answers, predictions = predictor.answers, _predictions(predictor, flags.inputs, options, is_live)
    if options.review_dir:
        predictions = _writing_a_review(predictor, predictions, options.review_dir, report)

    def reported() -> Iterator["Prediction"]:
        for prediction in flushed(predictions) if is_live else predictions:
            if prediction.error:
                report(f"{prediction.input}: {prediction.error}.")
            yield prediction

    if options.format == "jsonl":
        for prediction in reported():
            print_json_line(answers.json_line(prediction))
    elif options.format == "csv":
        stream_table((answers.csv_row(prediction, options.top_k) for prediction in reported()), as_csv=True)
    else:
        stream_table((answers.to_row(one, False) for one in reported() if not one.error), False, is_live)
    return 2 if failures else 0


def _predictions(
    predictor: "Predictor", inputs: list[str], options: _PredictOptions, is_live: bool
) -> Iterator["Prediction"]:
    from slimheads.core.inputs import streams
    from slimheads.inference.answers import Prediction
    from slimheads.inference.overlay_files import save_overlay
    from slimheads.support.parallel import cores

    stream = partial(
        predictor.stream, top_k=options.top_k, min_confidence=options.min_confidence, heat_maps=bool(options.heat_dir)
    )
    if not predictor.spec.comes_in_files:
        if is_live:
            raise UserError(f"{predictor.path} classifies texts. Videos and `watch` are for pictures.")
        for path in inputs:
            problems: list[str] = []
            yield from stream(_texts(path, options.encoding, problems.append))
            yield from (Prediction(path, {}, problem) for problem in problems)
        return
    pairs: Iterable[tuple[Prediction, Any]]  # Each with its picture.
    if is_live:
        pictures = streams.watched(inputs) if options.watch else streams.pictures(inputs)
        pairs = ((replace(next(stream([pixels])), input=name), pixels) for name, pixels in pictures)
    else:
        pairs = ((prediction, prediction.input) for prediction in stream(inputs, workers=cores()))
    for number, (prediction, source) in enumerate(pairs):
        if options.heat_dir and prediction.heat_map is not None:
            pixels = cast(Any, predictor.spec.shown(source))
            picture = predictor.answers.overlay(pixels, prediction.heat_map, min(max(*pixels.shape[:2], 256), 1200))
            save_overlay(options.heat_dir, number, prediction.input, picture)
        yield prediction


def _texts(path: str, encoding: str, report: Callable[[str], None]) -> Iterator[str]:
    """Blank lines are answered too, so that the output lines up with the input."""
    from slimheads.core.inputs.text_files import read_lines

    try:
        yield from (line.removesuffix("\n") for line in read_lines(Path(path), encoding))
    except OSError as error:
        report(f"{error.strerror}. Give a file of one text a line, or - for standard input")
    except UserError as error:
        report(str(error).removeprefix(path).strip(":, ."))


def _writing_a_review(
    predictor: "Predictor", predictions: Iterable["Prediction"], folder: Path, report: Callable[[str], None]
) -> Iterator["Prediction"]:
    from slimheads.evaluation.review import Item, Review

    review = Review.of(predictor, folder)
    for prediction in predictions:
        if not prediction.error:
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
        for path in inputs:
            problems: list[str] = []
            for text in _texts(path, options.encoding, problems.append):
                review.add(Item(text))
            for problem in problems:
                report(f"{path}: {problem}.")
    print(f"Review page: {review.write(report, WATCHER)}")
