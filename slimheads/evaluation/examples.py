"""Labelled examples in a model's own terms."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from slimheads.core.task import Task
from slimheads.data.records import DataSet
from slimheads.data.shards import Batch
from slimheads.inference.description import RECORDS_POINTER
from slimheads.inference.predictor import Predictor
from slimheads.inference.runtimes import export_folder
from slimheads.support.errors import UserError


@dataclass(frozen=True)
class Examples:
    task: Task  # That of the labels.
    source: str
    split: str
    count: int
    batches: Iterator[Batch]
    near_copy_count: int = 0  # How many repeat a training example.
    sets_near_copies_apart: bool = False  # Not if that would leave nothing to score.
    shown_groups: tuple[int, ...] = ()


def check_records(model: Task, data: DataSet, split: str) -> None:
    if not data.labelled_count(split):
        other = "validation" if split == "test" else "test"
        advice = f"Try `split` {other}." if data.count(other) else "Pack more examples."
        raise UserError(f"The {split} split of {data.path} is empty. {advice}")
    if model.input.kind != data.task.input.kind:
        raise another_task(data, f"{data.task.input.kind}s, and the model takes {model.input.kind}s")


def another_task(data: DataSet, difference: str) -> UserError:
    return UserError(f"{data.path} holds another task: {difference}. Give records packed like the model's.")


def own_records(predictor: Predictor) -> DataSet:
    folder = export_folder(predictor.path)
    pointer = folder / RECORDS_POINTER
    relative = pointer.read_text("utf-8") if pointer.exists() else predictor.description.records
    records = (folder.resolve() / relative).resolve()
    if not records.is_file():
        raise UserError(f"The records of {predictor.path} are not where they were. Give them with `record_path`.")
    return DataSet.open(records)


def training_records(predictor: Predictor) -> DataSet | None:
    """Those that it was trained on, if they are still there and unchanged."""
    with suppress(UserError):
        if (data := own_records(predictor)).fingerprint == predictor.description.fingerprint:
            return data
    return None
