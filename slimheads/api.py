"""Training from Python, in one call."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from slimheads.core.watcher import ConsoleWatcher, Watcher
from slimheads.inference.predictor import Predictor
from slimheads.support.errors import UserError, not_installed


@dataclass(frozen=True)
class Fitted:
    model_path: Path  # The ONNX file, or else the first that was exported. The other formats lie beside it.
    report_path: Path | None  # `report.html`; None if no example was held out.
    metrics: dict[str, Any]  # What `metrics.json` holds.

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.model_path)


def fit(
    inputs: Any,
    labels: Any = None,
    *,
    work_dir: str | os.PathLike[str],
    groups: Iterable[Any] | None = None,
    watcher: Watcher | None = None,
    **options: Any,
) -> Fitted:
    """Packs, trains, exports and evaluates. Called again with the same data, it resumes.

    >>> fitted = fit("parts/", work_dir="parts_run")
    >>> fitted.metrics["accuracy"], fitted.predictor.predict("new.png")[0].label

    Args:
        inputs: A folder or a table; or a sequence of paths, PIL images, texts, or uint8 or uint16 arrays
            `[height, width]` or `[height, width, channels]` in RGB order. With None, the options name the source.
        labels: For a sequence, a label for each input, with None for a gap and a list for tags; or, for several
            heads, a dict of such lists. For a folder whose subfolders are not the classes, a label table's path.
        work_dir: Gets the records, the run, the exported model and the report.
        groups: For a sequence, a name for each input. Inputs of one name stay in one split.
        watcher: Hears notes and progress. By default they go to standard error; `Watcher()` is silent.
        **options: `run_pipeline`'s flags by name, such as `num_steps=500` or `heads={"digits": "[0-9]"}`.

    Raises:
        UserError: For a mistake in the data or the options. The message names the cause and the remedy.
    """
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # Real errors still arrive, as exceptions.
    try:
        from slimheads.data.sources.in_memory import InMemory
        from slimheads.pipeline import PipelineOptions, run_pipeline
    except ModuleNotFoundError as error:
        raise not_installed("Training", error) from error

    is_path = isinstance(inputs, str | os.PathLike)
    if is_path:
        if groups is not None:
            raise UserError("`groups` is for inputs in memory. Use `group_pattern` or `group_column`.")
        options = {**options, **_source_at(Path(inputs), labels, options)}
    settled = PipelineOptions.pick(options)
    in_memory = (
        None if is_path or inputs is None else InMemory(list(inputs), labels, None if groups is None else list(groups))
    )
    exported, evaluation = run_pipeline(Path(work_dir), settled, in_memory, watcher or ConsoleWatcher())
    names = [file.name for file in exported.files]
    model_path = exported.folder / ("model.onnx" if "model.onnx" in names else names[0])
    return (
        Fitted(model_path, evaluation.report_path, evaluation.metrics) if evaluation else Fitted(model_path, None, {})
    )


def _source_at(path: Path, labels: Any, options: dict[str, Any]) -> dict[str, Any]:
    from slimheads.data.packing.base import packings

    if not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    if labels is not None and not (path.is_dir() and isinstance(labels, str | os.PathLike)):
        raise UserError("With a folder, `labels` is the path of a label table. A table holds its own labels.")
    return next(filter(None, (packing.source_at(path, labels, options) for packing in packings())))
