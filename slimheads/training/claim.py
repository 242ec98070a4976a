"""Taking a run folder for a new run, or for the same run again, and never for another."""

from collections.abc import Iterator
from contextlib import contextmanager

from slimheads.modeling.runs import CHECKPOINT_LIST, FOLDS_FILE, PROGRESS_FILE, RUN_FILE, SAMPLES_FILE, Progress, Run
from slimheads.support import files, ledger
from slimheads.support.errors import UserError
from slimheads.training.plan import OTHER_FOLDER


@contextmanager
def claim(run: Run) -> Iterator[Progress]:
    """Holds the folder against other trainings, and yields how far the run has come."""
    _check(run)
    busy = f"Another training is using {run.folder}. Stop it, or choose another `logdir`."
    with files.locked(run.folder / ".slimheads.lock", busy):
        yield _check(run)


def _check(run: Run) -> Progress:
    folder = run.folder
    if not (folder / RUN_FILE).exists():
        if any(folder.glob("model.ckpt*")) or (folder / CHECKPOINT_LIST).exists():
            raise UserError(f"{folder} holds checkpoints that are not a slimheads run. {OTHER_FOLDER}")
        written = PROGRESS_FILE, SAMPLES_FILE, FOLDS_FILE, *run.network.training.own_files
        ledger.refuse_others(folder, written, (), "logdir")
        return Progress()
    earlier = Run.open(folder)
    if (steps := earlier.steps_on_disk()) and not (folder / PROGRESS_FILE).exists():
        raise UserError(
            f"{folder} has checkpoints but no {PROGRESS_FILE}, so it cannot be resumed. Copy that file too; or train "
            f"in another `logdir`, with `init_from` {earlier.prefix(steps[-1])}."
        )
    progress = earlier.progress()
    if progress.steps and (earlier.fingerprint, earlier.architecture) != (run.fingerprint, run.architecture):
        raise UserError(f"Another training has just begun in {folder}. {OTHER_FOLDER}")
    return progress
