"""A run folder: what is being trained (`run.json`), and its checkpoints with the record of which ones are whole."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from slimheads.core.settings import Architecture, Recipe
from slimheads.core.task import Task
from slimheads.modeling.network import Network, Values, network_named
from slimheads.modeling.objective import HeldOut, Objective, objective_for
from slimheads.support import checkpoints, files
from slimheads.support.errors import UserError
from slimheads.support.stored import StoredFormat, npz_bytes
from slimheads.support.tf import tf

RUN_FILE, PROGRESS_FILE, SAMPLES_FILE, CHECKPOINT_LIST = "run.json", "progress.json", "samples.npz", "checkpoint"
FOLDS_FILE, FOLD_SCOPE = "folds.npz", "fold_{}"
_RUN_FORMAT, _PROGRESS_FORMAT = StoredFormat("slimheads run", 2), StoredFormat("slimheads progress", 1)
PIPELINE_RUN = "training"  # The run folder within a pipeline's.
TAUGHT_RECORDS = "teacher/taught.record"  # In a student's run folder, beside its teacher's run.
_CHECKPOINT = re.compile(r"model\.ckpt-(\d+)(\.index|\.meta|\.data-\d+-of-\d+)?")


@dataclass(frozen=True)
class Progress:
    """Written after each checkpoint, so it lists whole ones only."""

    steps: tuple[int, ...] = ()  # The checkpoints kept, oldest first.
    best_step: int | None = None
    best_accuracy: float | None = None
    best_merit: float | None = None
    validations_below_best: int = 0
    extended: bool = False
    finished: bool = False

    @property
    def step(self) -> int:
        return self.steps[-1] if self.steps else 0

    def budget(self, recipe: Recipe) -> int:
        return recipe.extended_steps if self.extended else recipe.num_steps


@dataclass(frozen=True)
class Samples:
    """The examples that exporting needs, kept with the run so that it does not depend on the records."""

    training_inputs: np.ndarray
    validation_inputs: np.ndarray
    validation_labels: np.ndarray
    validation_groups: np.ndarray


@dataclass(frozen=True)
class Run:
    folder: Path
    task: Task
    architecture: Architecture
    recipe: Recipe
    records: Path
    fingerprint: str
    training_sketch: list[int] = field(repr=False)  # Of its own records, and those of any run that it started from.
    sources: tuple[str, ...] | None = None  # Of its weights, with their licences. None if they were not recorded.

    @staticmethod
    def open(folder: Path) -> Run:
        if not (folder / RUN_FILE).is_file():
            raise UserError(f"{folder} is not a run folder: it has no {RUN_FILE}. Give the `logdir` of a training run.")
        return Run.parse((folder / RUN_FILE).read_bytes(), folder)

    @staticmethod
    def parse(content: str | bytes, folder: Path) -> Run:
        def build(value: dict[str, Any]) -> Run:
            beside = folder.resolve() / value["records_from_here"]  # Still right if both folders were moved together.
            records = beside.resolve() if beside.exists() else Path(value["records"])
            task = Task.from_json(value["task"])
            run = msgspec.convert({**value, "folder": folder, "task": task, "records": records}, Run)
            return replace(run, architecture=msgspec.convert(value["architecture"], run.network.architecture))

        return _RUN_FORMAT.loads(content, folder / RUN_FILE, build)

    @property
    def network(self) -> Network:
        return network_named(self.architecture.network)

    @property
    def objective(self) -> Objective:
        return objective_for(self.task, self.architecture)

    def to_json(self) -> str:
        description = {
            "architecture": self.architecture,
            "recipe": self.recipe,
            "records": str(self.records.resolve()),
            "records_from_here": files.path_from(self.folder, self.records),
            "fingerprint": self.fingerprint,
            "sources": self.sources,
            "task": self.task.to_json(),
            "training_sketch": self.training_sketch,
        }
        return _RUN_FORMAT.dumps(description)

    def begin(self, progress: Progress, samples: Samples) -> None:
        """Writes the folder's descriptions, before any checkpoint."""
        files.write_whole(self.folder / RUN_FILE, self.to_json())
        _PROGRESS_FORMAT.write(self.folder / PROGRESS_FILE, {"progress": progress})
        files.write_whole(self.folder / SAMPLES_FILE, npz_bytes(vars(samples)))

    def save_folds(self, held_out: HeldOut, models: Values) -> None:
        outputs = {f"output {name}": value for name, value in held_out.uncalibrated.items()}
        arrays = {"labels": held_out.labels, "groups": held_out.groups, **outputs}
        arrays |= {f"model {name}": value for name, value in models.items()}
        files.write_whole(self.folder / FOLDS_FILE, npz_bytes(arrays))

    def folds(self) -> HeldOut | None:
        """The out-of-fold predictions, if the run was cross-validated."""
        if not (self.recipe.folds and (self.folder / FOLDS_FILE).exists()):
            return None
        with np.load(self.folder / FOLDS_FILE) as arrays:
            outputs = {name.removeprefix("output "): arrays[name] for name in arrays if name.startswith("output ")}
            return HeldOut(outputs, arrays["labels"], arrays["groups"])

    def fold_models(self) -> Values:
        """The variables of the models that made those predictions, if they were kept."""
        if not (self.recipe.folds and (self.folder / FOLDS_FILE).exists()):
            return {}
        with np.load(self.folder / FOLDS_FILE) as arrays:
            return {name.removeprefix("model "): arrays[name] for name in arrays if name.startswith("model ")}

    def samples(self) -> Samples | None:
        """None for a run of format 1."""
        if not (self.folder / SAMPLES_FILE).exists():
            return None
        with np.load(self.folder / SAMPLES_FILE) as arrays:
            return Samples(**arrays)

    def progress(self) -> Progress:
        if not (self.folder / PROGRESS_FILE).exists():
            return Progress()
        return _PROGRESS_FORMAT.read(
            self.folder / PROGRESS_FILE, lambda value: msgspec.convert(value["progress"], Progress)
        )

    def steps_on_disk(self) -> list[int]:
        matches = (_CHECKPOINT.fullmatch(path.name) for path in self.folder.glob("model.ckpt-*.index"))
        return sorted(int(match[1]) for match in matches if match)

    def prefix(self, step: int) -> Path:
        return self.folder / f"model.ckpt-{step}"

    def values(self, step: int) -> Values:
        """A checkpoint's variables by name."""
        try:
            return checkpoints.values(self.prefix(step))
        except (tf.errors.OpError, IndexError, RuntimeError, ValueError):
            raise UserError(f"{self.prefix(step)} is missing, cut off or damaged. Use another checkpoint.") from None

    def save(self, session: Any, saver: Any, step: int, progress: Progress, keep: int) -> Progress:
        """Adds a checkpoint, then drops those that `progress` lists but for the latest `keep` and the best."""
        steps = sorted({*progress.steps, step})
        dropped = [old for old in steps[:-keep] if old != progress.best_step]
        progress = replace(progress, steps=tuple(kept for kept in steps if kept not in dropped))
        checkpoints.save(session, saver, self.prefix(step))
        _PROGRESS_FORMAT.write(self.folder / PROGRESS_FILE, {"progress": progress})
        # TensorFlow's own list, for `tf.train.latest_checkpoint` and TensorBoard's projector.
        listed = "".join(f'all_model_checkpoint_paths: "model.ckpt-{kept}"\n' for kept in progress.steps)
        files.write_whole(self.folder / CHECKPOINT_LIST, f'model_checkpoint_path: "model.ckpt-{step}"\n{listed}')
        for old in dropped:
            for ending in (".index", ".data-00000-of-00001"):
                Path(f"{self.prefix(old)}{ending}").unlink(missing_ok=True)
        return progress


def find_checkpoint(path: Path) -> tuple[Run, int]:
    """`training/model.ckpt-5265` names that step; a run folder, or a pipeline's, names its best checkpoint."""
    if not (path / RUN_FILE).is_file() and (path / PIPELINE_RUN / RUN_FILE).is_file():
        path /= PIPELINE_RUN
    match = _CHECKPOINT.fullmatch(path.name)
    run = Run.open(path.parent if match else path)
    progress, on_disk = run.progress(), run.steps_on_disk()
    if not on_disk:
        raise UserError(f"{run.folder} has no checkpoint yet. Run train first.")
    step = int(match[1]) if match else progress.best_step or progress.step or on_disk[-1]
    if step not in on_disk:
        kept = ", ".join(map(str, on_disk))
        raise UserError(f"{run.prefix(step)} does not exist. The run's checkpoints are at the steps: {kept}.")
    return run, step
