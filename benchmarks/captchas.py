"""The demonstration beside its baseline: drawing, training, accuracy on fresh captchas, declining and latency."""

import shutil
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import common
import numpy as np
from captcha.image import ImageCaptcha

ALPHABET = "0123456789ABCDEFGHJKLMNPQRSTUVWXYZ"
BASELINE = "--network", "vgg6", "--norouter", "--num_steps", 5265


def plain_drawing_rate(folder: Path, count: int = 4000) -> float:
    """Images a second for one process that makes a new ImageCaptcha for each."""
    folder.mkdir(parents=True, exist_ok=True)
    started = time.perf_counter()
    for number in range(count):
        image = ImageCaptcha(28, 28, font_sizes=(24,)).generate_image(ALPHABET[number % 34])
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


def median_microseconds(call: Callable[[], object]) -> float:
    timings = []
    for _ in range(1000):
        started = time.perf_counter()
        call()
        timings.append(time.perf_counter() - started)
    return 1e6 * statistics.median(timings)


def declining_rows(exported: Path, images: np.ndarray, labels: np.ndarray) -> list[tuple[str, str]]:
    from slimheads import Predictor
    from slimheads.evaluation.metrics import Metrics

    predictor, metrics, rng = Predictor(exported / "model.onnx"), Metrics(), np.random.default_rng(0)
    probabilities = predictor.probabilities(images)
    metrics.add(labels, probabilities.argmax(axis=1), probabilities.max(axis=1))
    cut = metrics.cut(0.9)
    rows = [
        ("Accepted at 0.9", f"{cut.accepted / cut.count:.2%}"),
        ("Right among those", f"{1 - cut.wrong / cut.accepted:.2%}"),
        ("Expected calibration error", f"{metrics.calibration_error:.2%}"),
    ]
    nothing = {
        "blank": np.tile(rng.integers(0, 256, (1000, 1, 1, 3), np.uint8), (1, 28, 28, 1)),
        "random noise": rng.integers(0, 256, (1000, 28, 28, 3), np.uint8),
        "specks only": from_the_library([" "] * 1000),
    }
    declined = {kind: np.mean(predictor.probabilities(batch).max(axis=1) < 0.9) for kind, batch in nothing.items()}
    return rows + [(f"Declined at 0.9: {kind}", f"{share:.1%}") for kind, share in declined.items()]


def latency_rows(default: Path, baseline: Path, image: np.ndarray) -> list[tuple[str, str]]:
    import onnxruntime

    session, vgg6 = onnxruntime.InferenceSession(default / "model.onnx"), plain_session(baseline)
    feed = {"image_tensor": np.ascontiguousarray(image.transpose(0, 3, 1, 2), np.float32)}
    slow = median_microseconds(lambda: vgg6(image))
    fast = median_microseconds(lambda: session.run(["digits", "letters"], feed))
    flags = "--model_path", default / "model.onnx", default / "sample_input.png"
    whole = statistics.median(common.command("predict", *flags).seconds for _ in range(5))
    return [
        ("One image, `vgg6` in a TensorFlow session", f"{slow:.0f} µs"),
        ("One image, default model in ONNX Runtime", f"{fast:.0f} µs ({slow / fast:.1f} times as fast)"),
        ("`predict.py` on one image, start to exit", f"{whole:.2f} s"),
    ]


def main() -> None:
    work = common.parser(__doc__).parse_args().work_dir / "captchas"
    shutil.rmtree(work, ignore_errors=True)
    plain = plain_drawing_rate(work / "plain")
    rate = 100_000 / common.command("generate_train_data", "--output_dir", work / "images").seconds
    packing = common.command("generate_tfrecord", "--images_path", work / "images", "--output_path", work / "x.record")
    runs = {
        name: common.train(work / "x.record", work / name, *flags)
        for name, flags in (("default", ()), ("baseline", BASELINE))
    }
    exports = {name: common.export(work / name, "pb,onnx") for name in runs}

    labels = np.random.default_rng(0).integers(0, 34, 10_000)
    images = from_the_library([ALPHABET[label] for label in labels])
    rows = [
        ("Drawing", f"{rate:,.0f} images/s ({rate / plain:.1f} times one plain process)"),
        ("Packing", f"{packing.seconds:.0f} s"),
    ]
    for name, run in runs.items():
        session = plain_session(exports[name])
        answers = np.concatenate([np.hstack(session(batch)).argmax(axis=1) for batch in np.split(images, 50)])
        share = run.seconds / runs["baseline"].seconds
        rows.append(
            (f"`train.py`, {name}", f"{run.seconds:.0f} s ({share:.0%} of the baseline), {run.megabytes:.0f} MB")
        )
        rows.append((f"Accuracy, {name}", f"{np.mean(answers == labels):.2%}"))
    rows += declining_rows(exports["default"], images, labels)
    rows += latency_rows(exports["default"], exports["baseline"], images[:1])
    common.print_table(("Measure", "Result"), rows)


if __name__ == "__main__":
    main()
