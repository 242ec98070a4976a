"""A trained model labels further texts, so that a small one can learn what it knows."""

from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from slimheads.core import scoring
from slimheads.core.task import MISSING, SPLITS, Task
from slimheads.core.watcher import SILENT, Watcher
from slimheads.data import records
from slimheads.data.packing.text_content import text_digest
from slimheads.data.records import DataSet
from slimheads.data.samples import validation_batches
from slimheads.data.shards import Rows
from slimheads.modeling.runs import Run, find_checkpoint
from slimheads.support import files
from slimheads.support.parallel import chunked
from slimheads.support.tf import tf
from slimheads.training.cluster import find_cluster
from slimheads.training.features import Extractor
from slimheads.training.graph import TrainingGraph

TEACHER_FOLDER, TAUGHT_RECORDS = "teacher", "teacher/taught.record"


def write_taught(data: DataSet, texts: list[str], logdir: Path, watcher: Watcher) -> None:
    """Writes TAUGHT_RECORDS: `data`, with the teacher's answers for `texts` added to its training split."""
    listed = [(split, batch) for split in SPLITS for batch in data.batches(split)]
    digests = [digest for _, batch in listed for digest in batch.digests.tolist()]
    # A held-out text would be scored as the teacher answers it, and a training text has its label.
    new = {text_digest(text, data.stored_input): text for text in texts}
    for digest in digests:
        new.pop(digest, None)
    taught = _labels(*find_checkpoint(logdir / TEACHER_FOLDER), data, list(new.values()), watcher)
    watcher.note(f"The teacher labelled {len(new):,} new texts, of the {len(texts):,} in `unlabelled_path`.")

    names = [name for _, batch in listed for name in batch.names] + ["labelled by the teacher"] * len(new)
    contents = [text for _, batch in listed for text in batch.texts or ()] + list(new.values())
    twins = [twin for _, batch in listed for twin in batch.near_copy_of] + [""] * len(new)
    splits = np.array([split for split, batch in listed for _ in batch.names] + ["train"] * len(new))
    labels = np.concatenate([*(batch.labels for _, batch in listed), taught])
    groups = np.concatenate([*(batch.groups for _, batch in listed), np.array(list(new), np.int64)])
    identities = np.array([*digests, *new], np.int64)

    def rows_at(rows: np.ndarray) -> Rows:
        own_names, own_contents, own_twins = ([column[row] for row in rows] for column in (names, contents, twins))
        return Rows(own_names, own_contents, labels[rows], identities[rows], groups[rows], own_twins)

    order, path = np.argsort(identities, kind="stable"), logdir / TAUGHT_RECORDS
    places = {split: order[splits[order] == split] for split in SPLITS}
    details = {"split_settings": data.split_settings, "grouping": asdict(data.grouping)}
    with files.staging(path.parent, path.name) as stage, watcher.progress("Writing records", len(order)) as advance:
        records.write(stage / path.name, data.task, places, rows_at, details, advance)
        files.publish(stage, records.index_path(path).name)


def _labels(run: Run, step: int, data: DataSet, texts: list[str], watcher: Watcher) -> np.ndarray:
    values, labels = run.values(step), [np.empty((0, run.task.label_width), np.int32)]
    extract, spec, objective = Extractor(run, values), run.task.input, run.objective
    with (
        tf.Graph().as_default(),
        closing(find_cluster(None, run.recipe.batch_size, False, SILENT)) as cluster,
        watcher.progress("Labelling", len(texts)) as advance,
    ):
        shape = extract(spec.prepare("")[None]).shape[1:]
        graph = TrainingGraph(run, cluster, data.class_counts["train"], shape, is_saved=False)
        graph.load({name: values[name] for name in graph.model_names})
        held_out = [(extract(inputs), truths) for inputs, truths, _ in validation_batches(data.converted_to(spec))]
        if held_out:
            features, truths = zip(*held_out, strict=True)
            temperatures = objective.calibrate(graph.uncalibrated(features), np.concatenate(truths))
            objective = replace(objective, temperatures=temperatures)
        for chunk in chunked(texts, 512):
            outputs = graph.uncalibrated([extract(np.stack([spec.prepare(text) for text in chunk]))])
            probabilities = objective.probabilities(outputs)
            assert probabilities is not None
            labels.append(_likeliest(run.task, probabilities))
            advance(sum(map(len, labels)))
    return np.concatenate(labels)


def _likeliest(task: Task, probabilities: np.ndarray) -> np.ndarray:
    """As rows of labels. A text that the teacher takes for none of the classes gets none."""
    answers = scoring.answers(task, probabilities)[0].astype(np.int32)
    if not task.exclusive:
        return answers
    within = answers - np.array([span.start for span in task.columns], np.int32)
    is_own = (within >= 0) & (within < list(task.sizes.values())) & (probabilities.sum(axis=1, keepdims=True) > 0.5)
    return np.where(is_own, within, MISSING)
