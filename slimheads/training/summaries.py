"""What TensorBoard shows of a run."""

import re
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import cv2
import numpy as np
from tensorboard.plugins.hparams import summary_v2 as hparams

from slimheads.core.inputs.image_files import encode_png
from slimheads.data.records import DataSet
from slimheads.modeling.objective import Measurements
from slimheads.modeling.runs import Run
from slimheads.support import files
from slimheads.support.tf import tf, tf_writing

CARD = 348  # TensorBoard shrinks a wider picture to this until it is clicked, which blurs the lettering.
_TILE = CARD // 4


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

    def curves(self, split: str, step: int, values: dict[str, float]) -> None:
        self._add(split, step, [tf.Summary.Value(tag=tag, simple_value=value) for tag, value in values.items()])

    def samples(self, step: int, inputs: np.ndarray) -> None:
        """The end of a batch, where any generated non-examples are."""
        if inputs.ndim == 4:
            self._add("train", step, [image_summary("samples/augmented", contact_sheet(inputs[-16:]))])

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
        if self._examples:
            self._add("validation", step, self._run.objective.summaries(measured, self._examples))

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
    settings = run.architecture.settings() | asdict(run.recipe) | asdict(run.recipe.augmentation)
    settings = {name: value for name, value in settings.items() if value is not None and name != "augmentation"}
    plain = {name: str(value) if isinstance(value, tuple) else value for name, value in settings.items() if value != ()}
    return hparams.hparams_pb(plain).SerializeToString()


def contact_sheet(images: np.ndarray, captions: Sequence[str] = ()) -> np.ndarray:
    """uint8 `[N, height, width, channels]` -> one RGB picture, four to a row."""
    height, width = (round(side * (_TILE - 3) / max(images.shape[1:3])) for side in images.shape[1:3])
    row_height = height + (34 if captions else 4)
    sheet = np.full((-(-len(images) // 4) * row_height, CARD, 3), 255, np.uint8)
    for index, image in enumerate(images):
        top, left = index // 4 * row_height, index % 4 * _TILE
        tile = cv2.resize(image, (width, height), interpolation=cv2.INTER_NEAREST).reshape(height, width, -1)
        sheet[top : top + height, left : left + width] = tile
        for row, line in enumerate(captions[index].split("\n") if captions else ()):
            write_caption(sheet, line[:14], left, top + height + 13 * (row + 1))
    return sheet


def write_caption(picture: np.ndarray, text: str, left: int, baseline: int) -> None:
    cv2.putText(picture, text, (left, baseline), cv2.FONT_HERSHEY_SIMPLEX, 0.38, (0, 0, 0), 1, cv2.LINE_AA)


def image_summary(tag: str, pixels: np.ndarray) -> Any:
    image = tf.Summary.Image(height=pixels.shape[0], width=pixels.shape[1], encoded_image_string=encode_png(pixels))
    return tf.Summary.Value(tag=tag, image=image)


def table_summary(tag: str, titles: Sequence[str], rows: Sequence[Sequence[str]]) -> Any:
    def literal(cell: str) -> str:
        """TensorBoard renders Markdown, in which users' text must stay text."""
        return re.sub(r"[^\w ]|_", lambda match: f"&#{ord(match[0])};", cell)

    lines = [titles, ["---"] * len(titles), *([literal(cell) for cell in row] for row in rows)]
    markdown = "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else "None."
    metadata = tf.SummaryMetadata(plugin_data=tf.SummaryMetadata.PluginData(plugin_name="text"))
    return tf.Summary.Value(tag=tag, metadata=metadata, tensor=tf.make_tensor_proto(markdown, tf.string))
