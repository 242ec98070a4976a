"""What TensorBoard shows of a run."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from tensorboard.plugins.hparams import summary_v2 as hparams

from slimheads import files, scoring
from slimheads.inputs.images import encode_png
from slimheads.networks import textcnn
from slimheads.records import DataSet
from slimheads.runs import Run
from slimheads.task import MISSING, ImageSpec, TextSpec
from slimheads.tf import tf, tf_writing
from slimheads.training import pictures
from slimheads.training.graph import Scores

_MISTAKES = 16


class Summaries:
    """Writes event files directly: TensorFlow's own writer works on a thread, where a full disk goes unnoticed."""

    def __init__(self, run: Run, data: DataSet, first_step: int, graph: Any) -> None:
        self._run, self._writers = run, {}
        self._examples = next(data.batches("validation", 1000), None)
        for part in ("train", "validation"):
            with files.writing(run.folder / part), tf_writing(run.folder / part):
                (run.folder / part).mkdir(exist_ok=True)
                name = f"events.out.tfevents.{time.time():.6f}.slimheads"
                self._writers[part] = tf.io.TFRecordWriter(str(run.folder / part / name))
            self._write(part, file_version="brain.Event:2")
            # Makes TensorBoard drop what a killed run logged after its last checkpoint.
            self._write(part, step=first_step + 1, session_log=tf.SessionLog(status=tf.SessionLog.START))
        if first_step == 0:
            self._write("train", graph_def=graph.as_graph_def().SerializeToString())
            self._write("validation", summary=tf.Summary.FromString(_hyperparameters(run)))
        if isinstance(run.task.input, TextSpec):
            files.write_whole(run.folder / "tokens.tsv", "\n".join(run.task.input.vocabulary) + "\n")
            projector = f'embeddings {{ tensor_name: "{textcnn.EMBEDDING}" metadata_path: "tokens.tsv" }}\n'
            files.write_whole(run.folder / "projector_config.pbtxt", projector)

    def scores(self, part: str, step: int, scores: Scores, **others: float) -> None:
        values = {"loss": scores.loss, "accuracy": scores.tally.accuracy_with_nones, **others}
        values |= {f"loss/{head}": loss for head, loss in scores.head_losses.items()}
        values |= {f"accuracy/{head}": accuracy for head, accuracy in scores.tally.by_head.items()}
        self._add(part, step, [tf.Summary.Value(tag=tag, simple_value=value) for tag, value in values.items()])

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

    def mistakes(self, step: int, scores: Scores) -> None:
        task, values = self._run.task, []
        all_truths = scoring.truths(task, scores.labels)
        all_answers, all_confidences = scoring.answers(task, scores.probabilities)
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
        for part, writer in self._writers.items():
            with tf_writing(self._run.folder / part):
                writer.close()

    def _add(self, part: str, step: int, values: list[Any]) -> None:
        self._write(part, step=step, summary=tf.Summary(value=values))

    def _write(self, part: str, **event: Any) -> None:
        with tf_writing(self._run.folder / part):
            self._writers[part].write(tf.Event(wall_time=time.time(), **event).SerializeToString())
            self._writers[part].flush()


def _hyperparameters(run: Run) -> bytes:
    recipe = asdict(run.recipe)
    shaping = asdict(run.architecture.text) if isinstance(run.task.input, TextSpec) else recipe["augmentation"]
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
