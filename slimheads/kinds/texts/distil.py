"""The sentence encoder labels further texts, and the small default network trains on them."""

from functools import partial
from pathlib import Path

import numpy as np

from slimheads.core.task import MISSING, SPLITS, Task
from slimheads.core.watcher import Watcher
from slimheads.data.records import DataSet
from slimheads.export.exporter import export
from slimheads.export.options import ExportOptions
from slimheads.inference.predictor import Predictor
from slimheads.kinds.classes import scoring
from slimheads.kinds.classes.answers import ClassAnswers
from slimheads.kinds.texts import packing, sources
from slimheads.kinds.texts.options import TextTrainOptions
from slimheads.support import parallel
from slimheads.support.errors import counted
from slimheads.training.teaching import Taught, teach
from slimheads.training.train import Outcome
from slimheads.training.workers import Workers


def distil(
    data: DataSet, logdir: Path, options: TextTrainOptions, watcher: Watcher, workers: Workers | None
) -> Outcome | None:
    if not options.unlabelled_path:
        return None
    label = partial(_label, data, sources.read_unlabelled(options.unlabelled_path), watcher)
    return teach(data, logdir, options, watcher, workers, ("minilm", "ngrams"), label)


def _label(data: DataSet, texts: list[str], watcher: Watcher, teacher: Path) -> Taught:
    # A held-out text would be scored as the teacher answers it, and a training text has its label.
    new = {packing.text_digest(text, data.stored_input): text for text in texts}
    for digest in data.digests(*SPLITS):
        new.pop(digest, None)
    labels = _labels(teacher, list(new.values()), watcher)
    watcher.note(f"The teacher labelled {counted(len(new), 'new text')}, of the {len(texts):,} in `unlabelled_path`.")
    return Taught(data.task, list(new.values()), labels, list(new), lambda batch: batch.texts or ())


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
