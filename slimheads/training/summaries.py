"""What TensorBoard shows of a run."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from tensorboard.plugins.hparams import summary_v2 as hparams

from slimheads.core import scoring
from slimheads.core.inputs import ImageSpec, TextSpec
from slimheads.core.inputs.image_files import encode_png
from slimheads.core.task import MISSING
from slimheads.data.records import DataSet
from slimheads.modeling.networks import textcnn
from slimheads.modeling.objectives.objective import Measurements
from slimheads.modeling.runs import Run
from slimheads.support import files
from slimheads.support.tf import tf, tf_writing
from slimheads.training import pictures

TOKENS_FILE, PROJECTOR_FILE = "tokens.tsv", "projector_config.pbtxt"
_MISTAKES = 16


class Summaries:
    """Writes event files directly: TensorFlow's own writer works on a thread, where a full disk goes unnoticed."""

    def __init__(self, run: Run, data: DataSet, first_step: int, graph: Any) -> None:
        self._run, self._writers = run, {}
        self._examples = next(data.batches("validation", 1000), None)
        for split in ("train", "validation"):
            with files.writing(run.folder / split), tf_writing(run.folder / split):
                (run.folder / split).mkdir(exist_ok=True)
                name = f"events.out.tfevents.{time.time():.6f}.slimheads"
                self._writers[split] = tf.io.TFRecordWriter(str(run.folder / split / name))
            self._write(split, file_version="brain.Event:2")
            # Makes TensorBoard drop what a killed run logged after its last checkpoint.
            self._write(split, step=first_step + 1, session_log=tf.SessionLog(status=tf.SessionLog.START))
        if first_step == 0:
            self._write("train", graph_def=graph.as_graph_def().SerializeToString())
            self._write("validation", summary=tf.Summary.FromString(_hyperparameters(run)))
        if isinstance(run.task.input, TextSpec) and not run.network.takes_characters:
            files.write_whole(run.folder / TOKENS_FILE, "\n".join(run.task.input.vocabulary) + "\n")
            projector = f'embeddings {{ tensor_name: "{textcnn.EMBEDDING}" metadata_path: "{TOKENS_FILE}" }}\n'
            files.write_whole(run.folder / PROJECTOR_FILE, projector)

    def curves(self, split: str, step: int, values: dict[str, float]) -> None:
        self._add(split, step, [tf.Summary.Value(tag=tag, simple_value=value) for tag, value in values.items()])

    def samples(self, step: int, inputs: np.ndarray) -> None:
        """The end of a batch, where any drawn non-examples are."""
        if isinstance(self._run.task.input, ImageSpec):
            self._add("train", step, [_image("samples/augmented", pictures.contact_sheet(inputs[-16:]))])

    def histograms(self, step: int, weights: dict[str, np.ndarray]) -> None:
        values = []
        for name, weight in weights.items():
            sample = weight.ravel()[:: max(1, weight.size // 10_000)].astype(np.float64)
            counts, edges = np.histogram(sample, 30)
            histogram = tf.HistogramProto(min=sample.min(), max=sample.max(), num=len(sample), sum=sample.sum())
            histogram.bucket_limit.extend(edges[1:])
            histogram.bucket.extend(counts)
            values.append(tf.Summary.Value(tag=name, histo=histogram))
        self._add("train", step, values)

    def mistakes(self, step: int, measured: Measurements) -> None:
        if measured.probabilities is None or measured.labels is None:
            return
        task, values = self._run.task, []
        all_truths = scoring.truths(task, measured.labels)
        all_answers, all_confidences = scoring.answers(task, measured.probabilities)
        for place, (head, _) in enumerate(task.questions):
            truths, answers, confidences = all_truths[:, place], all_answers[:, place], all_confidences[:, place]
            labelled = truths != MISSING
            # OpenCV's font is Latin only. The tables under Text have both the name and the number.
            drawn = [name if name.isascii() else f"#{number}" for number, name in enumerate(head.classes)]
            full = [name if name.isascii() else f"{name} (#{number})" for number, name in enumerate(head.classes)]
            matrix = pictures.confusion_matrix(truths[labelled], answers[labelled], drawn)
            values.append(_image(f"confusion/{head.name}", matrix))
            wrong = np.flatnonzero(labelled & (truths != answers))
            pairs = Counter((full[truths[index]], full[answers[index]]) for index in wrong).most_common(15)
            rows = [(*pair, str(count)) for pair, count in pairs]
            values.append(_table(f"confusions/{head.name}", ("truth", "answer", "count"), rows))
            assert self._examples is not None
            worst = sorted(wrong[wrong < len(self._examples.names)], key=lambda index: -confidences[index])[:_MISTAKES]
            if texts := self._examples.texts:
                rows = [(full[truths[index]], full[answers[index]], texts[index][:200]) for index in worst]
                values.append(_table(f"mistakes/{head.name}", ("truth", "answer", "text"), rows))
            elif worst:
                captions = [f"is {drawn[truths[index]]}\nsaid {drawn[answers[index]]}" for index in worst]
                sheet = pictures.contact_sheet(self._examples.inputs[worst], captions)
                values.append(_image(f"mistakes/{head.name}", sheet))
        self._add("validation", step, values)

    def close(self) -> None:
        for split, writer in self._writers.items():
            with tf_writing(self._run.folder / split):
                writer.close()

    def _add(self, split: str, step: int, values: list[Any]) -> None:
        self._write(split, step=step, summary=tf.Summary(value=values))

    def _write(self, split: str, **event: Any) -> None:
        with tf_writing(self._run.folder / split):
            self._writers[split].write(tf.Event(wall_time=time.time(), **event).SerializeToString())
            self._writers[split].flush()


def _hyperparameters(run: Run) -> bytes:
    recipe = asdict(run.recipe)
    shaping = asdict(run.architecture.text) if run.architecture.text.vocabulary_size else recipe["augmentation"]
    del recipe["augmentation"], recipe["extended_steps"]
    settings = {"network": run.architecture.network, "router": run.architecture.router, **recipe, **shaping}
    plain = {name: str(value) if isinstance(value, tuple) else value for name, value in settings.items() if value != ()}
    return hparams.hparams_pb(plain).SerializeToString()


def _image(tag: str, pixels: np.ndarray) -> Any:
    image = tf.Summary.Image(height=pixels.shape[0], width=pixels.shape[1], encoded_image_string=encode_png(pixels))
    return tf.Summary.Value(tag=tag, image=image)


def _table(tag: str, titles: Sequence[str], rows: Sequence[Sequence[str]]) -> Any:
    def literal(cell: str) -> str:
        """TensorBoard renders Markdown, in which users' text must stay text."""
        return re.sub(r"[^\w ]|_", lambda match: f"&#{ord(match[0])};", cell)

    lines = [titles, ["---"] * len(titles), *([literal(cell) for cell in row] for row in rows)]
    markdown = "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else "None."
    metadata = tf.SummaryMetadata(plugin_data=tf.SummaryMetadata.PluginData(plugin_name="text"))
    return tf.Summary.Value(tag=tag, metadata=metadata, tensor=tf.make_tensor_proto(markdown, tf.string))
