"""Opening a search: with an exported model, the shipped reader, or the pretrained recogniser."""

from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path

from slimheads.core.watcher import ConsoleWatcher, Watcher
from slimheads.inference.predictor import Predictor
from slimheads.kinds.lines import base_reader
from slimheads.kinds.lines.answers import LineAnswers
from slimheads.kinds.lines.reading import recogniser
from slimheads.kinds.lines.reading.search import Search
from slimheads.kinds.lines.reading.witness import Witnessed
from slimheads.support.errors import UserError


class _Notes(Watcher):
    """Announces a download. A progress bar would need the full install."""

    note = ConsoleWatcher.note


def open_search(model: PathLike[str] | str | None, network: str | None, weights: PathLike[str] | str | None) -> Search:
    if network not in (None, "reader", "ppocr"):
        raise UserError(f"`network` must be reader or ppocr, not {network!r}.")
    if (model and network) or (weights and network != "ppocr"):
        raise UserError("Give a model as `model_path`; or `network` ppocr, with `weights` if you have them.")
    if network == "ppocr":
        return _pretrained_search(Path(weights) if weights else None)
    if not isinstance(answers := Predictor(model or base_reader.MODEL).answers, LineAnswers):
        raise UserError(
            f"{model} is a classifier, not a model of lines. Leave it out to use the reader that ships with "
            "slimheads, or train one: run_pipeline.py --style print, or run_pipeline.py --images_path FOLDER "
            "--strings_path TABLE."
        )
    return answers.search


@cache
def base_search() -> Search:
    return open_search(None, None, None)


def _pretrained_search(weights: Path | None) -> Search:
    model, shipped = recogniser.Recogniser(weights, _Notes()), base_search()
    return replace(shipped, steps=Witnessed(model, shipped).steps, spec=recogniser.SPEC, alphabet=model.alphabet)
