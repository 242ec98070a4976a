"""A trained model labels further texts, so that a small one can learn what it knows."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from slimheads.core.task import MISSING, SPLITS, Task
from slimheads.core.watcher import Watcher
from slimheads.data import records
from slimheads.data.packing.splits import TRAIN
from slimheads.data.records import DataSet
from slimheads.data.shards import Rows
from slimheads.export.exporter import export
from slimheads.export.options import ExportOptions
from slimheads.inference.predictor import Predictor
from slimheads.kinds.classes import scoring
from slimheads.kinds.classes.answers import ClassAnswers
from slimheads.kinds.texts import packing, sources
from slimheads.kinds.texts.options import TextTrainOptions
from slimheads.support import files, parallel
from slimheads.support.errors import UserError, counted
from slimheads.training.train import Outcome, train
from slimheads.training.workers import Workers

TEACHER_FOLDER, TAUGHT_RECORDS = "teacher", "teacher/taught.record"


def distil(
    data: DataSet, logdir: Path, options: TextTrainOptions, watcher: Watcher, workers: Workers | None
) -> Outcome | None:
    """Neither model trains on the validation split, or the student would be calibrated on what its teacher knew."""
    if not options.unlabelled_path:
        return None
    if workers or options.folds or options.init_from or options.network not in (None, "auto", "minilm"):
        raise UserError("`unlabelled_path` is for `network` minilm, on one machine, without `folds` or `init_from`.")
    texts, options = sources.read_unlabelled(options.unlabelled_path), replace(options, unlabelled_path=None, folds=0)
    teacher = train(data.path, logdir / TEACHER_FOLDER, replace(options, network="minilm"), watcher)
    if teacher.signal:
        return teacher
    if any(logdir.glob("model.ckpt*")) and (logdir / TAUGHT_RECORDS).exists():
        watcher.note(f"{logdir} goes on with the texts that it began with. For other ones, use another folder.")
    else:
        write_taught(data, texts, logdir, watcher)
    return train(logdir / TAUGHT_RECORDS, logdir, replace(options, network="ngrams", weights=None), watcher)


def write_taught(data: DataSet, texts: list[str], logdir: Path, watcher: Watcher) -> None:
    """Writes TAUGHT_RECORDS: `data`, with the teacher's answers for `texts` added to its training split."""
    listed = [(split, batch) for split in SPLITS for batch in data.batches(split)]
    digests = [digest for _, batch in listed for digest in batch.digests.tolist()]
    # A held-out text would be scored as the teacher answers it, and a training text has its label.
    new = {packing.text_digest(text, data.stored_input): text for text in texts}
    for digest in digests:
        new.pop(digest, None)
    taught = _labels(logdir / TEACHER_FOLDER, list(new.values()), watcher)
    watcher.note(f"The teacher labelled {counted(len(new), 'new text')}, of the {len(texts):,} in `unlabelled_path`.")

    names = [name for _, batch in listed for name in batch.names] + ["labelled by the teacher"] * len(new)
    contents = [text for _, batch in listed for text in batch.texts or ()] + list(new.values())
    twins = [twin for _, batch in listed for twin in batch.near_copy_of] + [""] * len(new)
    splits = np.array([SPLITS.index(split) for split, batch in listed for _ in batch.names] + [TRAIN] * len(new))
    labels = np.concatenate([*(batch.labels for _, batch in listed), taught])
    groups = np.concatenate([*(batch.groups for _, batch in listed), np.array(list(new), np.int64)])
    identities = np.array([*digests, *new], np.int64)

    def rows_at(rows: np.ndarray) -> Rows:
        own_names, own_contents, own_twins = ([column[row] for row in rows] for column in (names, contents, twins))
        return Rows(own_names, own_contents, labels[rows], identities[rows], groups[rows], own_twins)

    path = logdir / TAUGHT_RECORDS
    details = {"split_settings": data.split_settings, "grouping": asdict(data.grouping)}
    with files.staging(path.parent, path.name) as stage:
        records.write(stage / path.name, data.task, splits, identities, rows_at, details, watcher)
        files.publish(stage, records.index_path(path).name)


def _labels(teacher: Path, texts: list[str], watcher: Watcher) -> np.ndarray:
    exported = export(teacher, options=ExportOptions.pick({"formats": "onnx"}), watcher=watcher.progress_only())
    answers = ClassAnswers(Predictor(exported.folder))
    labels = np.empty((len(texts), answers.task.label_width), np.int32)
    with watcher.progress("Labelling", len(texts)) as advance:
        # By length, since a batch takes as long as its longest text.
        for number, rows in enumerate(parallel.chunked(np.argsort([len(text) for text in texts]).tolist(), 512)):
            inputs = np.stack([answers.task.input.prepare(texts[row]) for row in rows])
            labels[rows] = _likeliest(answers.task, answers.probabilities(inputs))
            advance(512 * number + len(rows))
    return labels


def _likeliest(task: Task, probabilities: np.ndarray) -> np.ndarray:
    """As rows of labels. A text that the teacher takes for none of the classes gets none."""
    answers = scoring.answers(task, probabilities)[0].astype(np.int32)
    if not task.exclusive:
        return answers
    within = answers - np.array([span.start for span in task.columns], np.int32)
    is_own = (within >= 0) & (within < list(task.sizes.values())) & (probabilities.sum(axis=1, keepdims=True) > 0.5)
    return np.where(is_own, within, MISSING)
