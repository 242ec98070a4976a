"""Classify images or texts, or read crops of lines, with an exported model."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from slimheads.commands.console import WATCHER, print_error, print_json_line, stream_table
from slimheads.commands.flags import checked
from slimheads.core import options
from slimheads.support.errors import UserError

if TYPE_CHECKING:
    from slimheads.core.task import Task
    from slimheads.inference.predictor import Answer, Prediction, Predictor


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="image files and folders; or files of one text a line, or -")
    add("--model_path", "--frozen_graph_path", type=Path, required=True, help="any exported file")
    add("--format", choices=("table", "csv", "jsonl"), default="table")
    add("--top_k", type=checked("top_k", options.Count), default=1, help="how many labels to give (default: 1)")
    add(
        "--min_confidence",
        type=checked("min_confidence", options.Share),
        default=0.0,
        help="decline below this (default: 0, always answer)",
    )
    add("--review_dir", type=Path, help="gets review.html, a page for labelling the inputs that teach the most")
    add("--heat_dir", type=Path, help="gets each picture with its heat map drawn over it")
    add(
        "--bit_depth",
        type=checked("bit_depth", options.BitDepth),
        help="bits in use in 16-bit files (default: as in training)",
    )
    add(
        "--encoding", type=checked("encoding", options.Encoding), default="utf-8", help="of text files (default: utf-8)"
    )


def run(flags: argparse.Namespace) -> int:
    from slimheads.inference.predictor import Predictor
    from slimheads.support.parallel import cores

    predictor = Predictor(flags.model_path, bit_depth=flags.bit_depth, spins=False)
    failures = 0

    def report(problem: str) -> None:
        nonlocal failures
        failures += 1
        print_error(problem)

    def readable(predictions: Iterable["Prediction"]) -> Iterator["Prediction"]:
        for prediction in predictions:
            if prediction.error:
                report(f"{prediction.input}: {prediction.error}.")
            else:
                yield prediction

    is_text = not predictor.spec.comes_in_files
    inputs = _texts(flags.inputs, flags.encoding, report) if is_text else flags.inputs
    workers = 1 if is_text else cores()
    predictions = readable(
        predictor.stream(
            inputs,
            top_k=flags.top_k,
            min_confidence=flags.min_confidence,
            heat_maps=bool(flags.heat_dir),
            workers=workers,
        )
    )
    if flags.heat_dir:
        predictions = _saving_overlays(predictor, predictions, flags.heat_dir)
    if flags.review_dir:
        predictions = _writing_a_review(predictor, predictions, flags.review_dir)
    if flags.format == "jsonl":
        _write_jsonl(predictor.task, predictions)
    else:
        _write_rows(predictor.task, predictions, flags.top_k, flags.format == "csv")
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
    from slimheads.core.inputs import images
    from slimheads.inference.heat_maps import overlay
    from slimheads.inference.overlay_files import save_overlay

    for number, prediction in enumerate(predictions):
        pixels = images.flatten(images.load(prediction.input), getattr(predictor.spec, "bit_depth", None))
        side = min(max(*pixels.shape[:2], 256), 1200)
        if prediction.heat_map is not None:
            picture = overlay(pixels, prediction.heat_map, predictor.description.pooling == "local", side)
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


def _write_jsonl(task: "Task", predictions: Iterable["Prediction"]) -> None:
    def fields(answer: "Answer") -> dict[str, Any]:
        top = [{"label": label, "confidence": round(share, 6)} for label, share in answer.top]
        return {**top[0], "label": answer.label, **({"top_k": top} if len(top) > 1 else {})}

    for prediction in predictions:
        heads = {name: fields(answer) for name, answer in prediction.answers.items()}
        body = heads.popitem()[1] if task.exclusive or task.reads_lines else {"heads": heads}
        if prediction.tags is not None:
            body = {"tags": prediction.tags, **body}
        if prediction.reject_score is not None:
            body |= {"reject_score": round(prediction.reject_score, 6), "verdict": prediction.verdict}
        print_json_line({"input": prediction.input, **body})


def _write_rows(task: "Task", predictions: Iterable["Prediction"], top_k: int, as_csv: bool) -> None:
    titles = ["input", "tags"] if task.tags else ["input"]
    # On a screen, a pair of columns for each tag would bury the list.
    shown = [head for head, _ in task.questions if as_csv or head.name not in task.tags]
    for head in shown:
        prefix = "" if task.exclusive or task.reads_lines else f"{head.name}."
        for rank in range(1, min(top_k, 1 if task.reads_lines else len(head.classes)) + 1):
            titles += [f"{prefix}{name}{f'_{rank}' if rank > 1 else ''}" for name in ("label", "confidence")]

    titles += ["verdict", "reject_score"] if task.good_class else []

    def cells(prediction: "Prediction") -> list[str]:
        row = [prediction.input] if prediction.tags is None else [prediction.input, "; ".join(prediction.tags)]
        for answer in (prediction.answers[head.name] for head in shown):
            first = answer.label or ("" if as_csv else "(declined)")
            for label, share in [(first, answer.confidence), *answer.top[1:]]:
                row += [label, f"{share:.6f}" if as_csv else f"{share:.4f}"]
        return row + ([prediction.verdict, f"{prediction.reject_score:.6f}"] if prediction.verdict else [])

    stream_table(titles, map(cells, predictions), as_csv)
