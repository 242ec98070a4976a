"""A run folder: what is being trained (`run.json`), and its checkpoints with the record of which ones are whole."""

from __future__ import annotations

import os
import re
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from slimheads import files
from slimheads.errors import UserError
from slimheads.settings import Architecture, Augmentation, Recipe, TextSettings
from slimheads.task import Task
from slimheads.tf import tf, tf_writing

RUN_FILE, _PROGRESS_FILE = "run.json", "progress.json"
_RUN_FORMAT, _PROGRESS_FORMAT, _VERSION = "slimheads run", "slimheads progress", 1
_CHECKPOINT = re.compile(r"model\.ckpt-(\d+)(\.index|\.meta|\.data-\d+-of-\d+)?")


@dataclass(frozen=True)
class Progress:
    """Written after each checkpoint, so it lists whole ones only."""

    steps: tuple[int, ...] = ()  # The checkpoints kept, oldest first.
    best_step: int | None = None
    best_accuracy: float | None = None
    validations_below_best: int = 0
    extended: bool = False
    finished: bool = False

    @property
    def step(self) -> int:
        return self.steps[-1] if self.steps else 0

    def budget(self, recipe: Recipe) -> int:
        return recipe.extended_steps if self.extended else recipe.num_steps


@dataclass(frozen=True)
class Run:
    folder: Path
    task: Task
    architecture: Architecture
    recipe: Recipe
    records: Path
    fingerprint: str
    training_sketch: list[int] = field(repr=False)

    @staticmethod
    def open(folder: Path) -> Run:
        path = folder / RUN_FILE
        if not path.is_file():
            raise UserError(f"{folder} is not a run folder: it has no {RUN_FILE}. Give the --logdir of a training run.")
        value = files.parse_versioned(path.read_bytes(), path, _RUN_FORMAT, _VERSION)
        architecture, recipe = _with_tuples(value["architecture"]), _with_tuples(value["recipe"])
        beside = folder.resolve() / value["records_from_here"]  # Still right if both folders were moved together.
        return Run(
            folder,
            Task.from_json(value["task"]),
            Architecture(**{**architecture, "text": TextSettings(**architecture["text"])}),
            Recipe(**{**recipe, "augmentation": Augmentation(**recipe["augmentation"])}),
            beside.resolve() if beside.exists() else Path(value["records"]),
            value["fingerprint"],
            value["training_sketch"],
        )

    def write(self) -> None:
        description = {
            "format": _RUN_FORMAT,
            "format_version": _VERSION,
            "architecture": asdict(self.architecture),
            "recipe": asdict(self.recipe),
            "records": str(self.records.resolve()),
            "records_from_here": path_from(self.folder, self.records),
            "fingerprint": self.fingerprint,
            "task": self.task.to_json(),
            "training_sketch": self.training_sketch,
        }
        files.write_json(self.folder / RUN_FILE, description)

    def progress(self) -> Progress:
        path = self.folder / _PROGRESS_FILE
        if not path.exists():
            return Progress()
        value = files.parse_versioned(path.read_bytes(), path, _PROGRESS_FORMAT, _VERSION)
        return Progress(**_with_tuples(value["progress"]))

    def prefix(self, step: int) -> Path:
        return self.folder / f"model.ckpt-{step}"

    def values(self, step: int) -> dict[str, np.ndarray]:
        """A checkpoint's variables by name."""
        try:
            reader = tf.train.NewCheckpointReader(str(self.prefix(step)))
            return {name: reader.get_tensor(name) for name in reader.get_variable_to_shape_map()}
        except (tf.errors.OpError, IndexError, RuntimeError, ValueError):
            raise UserError(f"{self.prefix(step)} is missing, cut off or damaged. Use another checkpoint.") from None

    def save(self, session: Any, saver: Any, step: int, progress: Progress, keep: int) -> Progress:
        """Adds a checkpoint, then drops all but the latest `keep` and the best."""
        steps = sorted({*progress.steps, step})
        progress = replace(progress, steps=tuple(s for s in steps if s in steps[-keep:] or s == progress.best_step))
        with files.staging(self.folder, "checkpoint") as stage, tf_writing(self.prefix(step)):
            saver.save(session, str(stage / self.prefix(step).name), write_meta_graph=False, write_state=False)
            for path in sorted(stage.iterdir()):  # The data file, then its index.
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
                path.replace(self.folder / path.name)
        header = {"format": _PROGRESS_FORMAT, "format_version": _VERSION}
        files.write_json(self.folder / _PROGRESS_FILE, {**header, "progress": asdict(progress)})
        # TensorFlow's own list, for `tf.train.latest_checkpoint` and TensorBoard's projector.
        listed = "".join(f'all_model_checkpoint_paths: "model.ckpt-{kept}"\n' for kept in progress.steps)
        files.write_whole(self.folder / "checkpoint", f'model_checkpoint_path: "model.ckpt-{step}"\n{listed}')
        for path in self.folder.iterdir():
            if (match := _CHECKPOINT.fullmatch(path.name)) and int(match[1]) not in progress.steps:
                path.unlink()
        return progress


def find_checkpoint(path: Path) -> tuple[Run, int]:
    """`training/model.ckpt-5265` names that step; a run folder names its best checkpoint."""
    if match := _CHECKPOINT.fullmatch(path.name):
        run, step = Run.open(path.parent), int(match[1])
        if not Path(f"{run.prefix(step)}.index").exists():
            kept = ", ".join(map(str, run.progress().steps)) or "none"
            raise UserError(f"{run.prefix(step)} does not exist. The run's checkpoints are at the steps: {kept}.")
        return run, step
    run = Run.open(path)
    progress = run.progress()
    if not progress.steps:
        raise UserError(f"{path} has no checkpoint yet. Run train first.")
    return run, progress.best_step or progress.step


def path_from(folder: Path, target: Path) -> str:
    """Relative where that is possible, which it is not across Windows drives."""
    start, end = folder.resolve(), target.resolve()
    return Path(os.path.relpath(end, start) if start.anchor == end.anchor else end).as_posix()


def assign(session: Any, variables: dict[str, Any], values: dict[str, np.ndarray]) -> None:
    """Sets variables through their initialisers, which adds nothing to the graph."""
    setters = {variable.initializer: values[name] for name, variable in variables.items()}
    session.run(list(setters), {setter.inputs[1]: value for setter, value in setters.items()})


def variables_by_name() -> dict[str, Any]:
    return {variable.name.removesuffix(":0"): variable for variable in tf.global_variables()}


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(item) for key, item in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
