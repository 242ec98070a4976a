"""Taking a run folder for a new run, or for the same run again, and never for another."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict

from slimheads import files
from slimheads.errors import UserError
from slimheads.runs import RUN_FILE, Progress, Run


@contextmanager
def claim(run: Run) -> Iterator[Progress]:
    """Holds the folder against other trainings, and yields how far the run has come."""
    _check(run)
    busy = f"Another training is using {run.folder}. Stop it, or choose another --logdir."
    with files.locked(run.folder / ".lock", busy):
        yield _check(run)


def _check(run: Run) -> Progress:
    advice = "Choose another --logdir (for run_pipeline, --work_dir), or delete this one."
    if not (run.folder / RUN_FILE).exists():
        if any(run.folder.glob("model.ckpt*")) or (run.folder / "checkpoint").exists():
            raise UserError(f"{run.folder} holds checkpoints that are not a slimheads run. {advice}")
        return Progress()
    earlier = Run.open(run.folder)
    progress = earlier.progress()
    if not progress.steps and not any(run.folder.glob("model.ckpt*.index")):
        return progress
    if earlier.fingerprint != run.fingerprint:
        raise UserError(f"{run.folder} was trained on other records than those in {run.records}. {advice}")
    old, new = (
        {**asdict(one.architecture), **asdict(one.architecture.text), "optimizer": one.recipe.optimizer, "text": None}
        for one in (earlier, run)
    )
    if progress.budget(run.recipe) <= progress.step:
        # No step is left to take, so other settings would be ignored in silence.
        old, new = {**old, **asdict(earlier.recipe)}, {**new, **asdict(run.recipe)}
    for name, value in new.items():
        if old[name] != value:
            raise UserError(f"{run.folder} holds a run with {name} {old[name]}, not {value}. {advice}")
    return progress
