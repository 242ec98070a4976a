"""Measures of a captcha model for speed.py: accuracy on fresh images, declining and latency."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import common
import numpy as np
from captcha.image import ImageCaptcha
from common import Row

ALPHABET = "0123456789ABCDEFGHJKLMNPQRSTUVWXYZ"
UNKNOWN = "#?&%@aefgh"


def plain_drawing_rate(folder: Path, count: int = 4000, as_lines: bool = False) -> float:
    """Images a second for one process that makes a new ImageCaptcha for each."""
    folder.mkdir(parents=True, exist_ok=True)
    started = time.perf_counter()
    for number in range(count):
        painter = ImageCaptcha(240, 60) if as_lines else ImageCaptcha(28, 28, font_sizes=(24,))
        image = painter.generate_image(ALPHABET[number % 34] * (3 + number % 4 if as_lines else 1))
        image.save(folder / f"image{number}_{number % 34}.jpg")
    return count / (time.perf_counter() - started)


def from_the_library(texts: list[str]) -> np.ndarray:
    painter = ImageCaptcha(28, 28, font_sizes=(24,))
    return np.stack([np.asarray(painter.generate_image(text)) for text in texts])


def plain_session(exported: Path) -> Callable[[np.ndarray], list[np.ndarray]]:
    import tensorflow.compat.v1 as tf

    with tf.Graph().as_default():
        tf.import_graph_def(tf.GraphDef.FromString((exported / "frozen_inference_graph.pb").read_bytes()), name="")
        session = tf.Session()
    return lambda images: session.run(["digits:0", "letters:0"], {"image_tensor:0": images})


def accuracy(exported: Path, images: np.ndarray, labels: np.ndarray) -> float:
    """Of the largest among `digits:0` and `letters:0`."""
    session = plain_session(exported)
    answers = [np.hstack(session(batch)).argmax(axis=1) for batch in np.array_split(images, len(images) // 100)]
    return float(np.mean(np.concatenate(answers) == labels))


def median_microseconds(call: Callable[[], object]) -> float:
    time.sleep(0.1)  # Until the threads of the runtime before have stopped spinning.
    timings = []
    for _ in range(1000):
        started = time.perf_counter()
        call()
        timings.append(time.perf_counter() - started)
    return 1e6 * statistics.median(timings)


def declining_rows(exported: Path, images: np.ndarray, labels: np.ndarray) -> list[Row]:
    from slimheads import Predictor
    from slimheads.evaluation.metrics import Metrics

    predictor, metrics, rng = Predictor(exported / "model.onnx"), Metrics(), np.random.default_rng(0)
    probabilities = predictor.answers.probabilities(images)
    metrics.add(labels, probabilities.argmax(axis=1), probabilities.max(axis=1))
    cut = metrics.cut(0.9)
    nothing = {
        "blank": np.tile(rng.integers(0, 256, (1000, 1, 1, 3), np.uint8), (1, 28, 28, 1)),
        "random noise": rng.integers(0, 256, (1000, 28, 28, 3), np.uint8),
        "specks only": from_the_library([" "] * 1000),
    }
    declined = [
        f"{np.mean(predictor.answers.probabilities(batch).max(axis=1) < 0.9):.1%}" for batch in nothing.values()
    ]
    strangers = predictor.answers.probabilities(from_the_library(list(UNKNOWN * 300))).max(axis=1)
    accepted = f"{cut.accepted / cut.count:.2%}, {1 - cut.wrong / cut.accepted:.2%}"
    return [
        Row("Accepted at `--min_confidence 0.9`, and right among those", accepted, 1),
        Row("Expected calibration error, 10 bins", f"{metrics.calibration_error:.2%}", 1),
        Row(f"Declined at 0.9, of 1,000 each: {', '.join(nothing)}", ", ".join(declined), 1),
        Row(
            f"Accepted at 0.9, of {len(strangers):,} characters never seen (`{UNKNOWN}`)",
            f"{np.mean(strangers >= 0.9):.1%}",
            1,
        ),
    ]


def latency_rows(default: Path, baseline: Path, image: np.ndarray) -> list[Row]:
    """The calls take turns. Each runtime is bare, with its default settings."""
    import onnxruntime

    from slimheads import Predictor
    from slimheads.support.tf import tf

    session, vgg6 = onnxruntime.InferenceSession(default / "model.onnx"), plain_session(baseline)
    feed = {"image_tensor": np.ascontiguousarray(image.transpose(0, 3, 1, 2), np.float32)}
    lite, predictor = tf.lite.Interpreter(str(default / "model.tflite")), Predictor(default / "model.onnx")
    lite.allocate_tensors()
    entrance, exits = lite.get_input_details()[0]["index"], lite.get_signature_runner().get_output_details()

    def in_lite() -> None:
        lite.set_tensor(entrance, image)
        lite.invoke()
        lite.get_tensor(exits["probabilities"]["index"])

    calls = partial(vgg6, image), partial(session.run, ["digits", "letters"], feed), in_lite
    calls += (partial(predictor.predict, image[0]),)
    slow, onnx, tflite, whole = np.median([[median_microseconds(call) for call in calls] for _ in range(5)], axis=0)
    flags = "--model_path", default / "model.onnx", default / "sample_input.png"
    command = statistics.median(common.command("predict", *flags).seconds for _ in range(5))
    against = f"the baseline in a TensorFlow session, {slow:,.0f} µs"
    return [
        *(
            Row(f"One image in {name}", f"{own:.0f} µs", 5, against, f"{slow / own:.1f} times as fast")
            for name, own in (("TensorFlow Lite", tflite), ("ONNX Runtime", onnx))
        ),
        Row(
            "`Predictor.predict` on one array", f"{whole:.0f} µs", 5, "ONNX Runtime alone", f"{whole / onnx:.2f} times"
        ),
        Row("`predict.py` on one image, start to exit", f"{command:.2f} s", 5),
    ]
