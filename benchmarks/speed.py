"""The demonstration beside its baseline and its peers, one after another. Writes the table in docs/benchmarks.md."""

import shutil
import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

import captchas
import common
import numpy as np
import throughput
import waits
from common import Row

from slimheads.commands import process

IMAGES, FRESH = 100_000, 20_000
# The budgets of the two short runs were chosen on the validation part.
BASELINE = "--network", "vgg6", "--norouter", "--num_steps", 5265
SHORT_RUNS = {"93%": ("--num_steps", 350, "--batch_size", 64), "99.0%": ("--num_steps", 1400)}
STEPS_ALONE = "--evaluate_every", 10**6, "--checkpoint_every", 10**6


class Trained(NamedTuple):
    whole: float  # Seconds from start to exit.
    steps: float  # Seconds from the first step to the last.
    accuracy: float


def trained(work: Path, name: str, fresh: tuple[np.ndarray, np.ndarray], runs: int, *flags: object) -> Trained:
    """Medians over seeds. The last run stays in `work / name`."""
    results = []
    for seed in range(runs):
        whole = common.train(work / "x.record", work / name, *flags, "--seed", seed).seconds
        times = common.step_times(work / name)
        exported = common.export(work / name, "pb,onnx,tflite" if name == "default" else "pb")
        results.append(Trained(whole, times[-1][1] - times[0][1], captchas.accuracy(exported, *fresh)))
        print(name, results[-1], file=sys.stderr)
    return Trained(*np.median(results, axis=0))


def preparing_rows(work: Path) -> list[Row]:
    plain = captchas.plain_drawing_rate(work / "plain")
    common.command("generate_tfrecord", "--images_path", work / "plain", "--output_path", work / "small.record")
    rate = IMAGES / common.command("generate_train_data", "--output_dir", work / "images").seconds
    common.command("generate_tfrecord", "--images_path", work / "images", "--output_path", work / "x.record")
    against = f"one process with a new `ImageCaptcha` for each, {plain:,.0f}"
    return [Row("Images generated a second", f"{rate:,.0f}", 1, against, f"{rate / plain:.1f} times")]


def training_rows(work: Path, fresh: tuple[np.ndarray, np.ndarray], runs: int, long_runs: int) -> list[Row]:
    default = trained(work, "default", fresh, runs)
    baseline = trained(work, "baseline", fresh, long_runs, *BASELINE, *STEPS_ALONE)
    rows = [
        Row("The baseline", f"{baseline.accuracy:.2%} in {baseline.whole:.0f} s whole", long_runs),
        Row(
            "The default `train.py`", f"{default.accuracy:.2%} in {default.whole:.0f} s whole", runs, "the baseline",
            f"{default.whole / baseline.whole:.0%} of its time",
        ),
    ]  # fmt: skip
    for goal, flags in SHORT_RUNS.items():
        run = trained(work, "short", fresh, runs, *flags, *STEPS_ALONE)
        measure = f"Training to {goal}: `{' '.join(map(str, flags))}`"
        result = f"{run.accuracy:.2%} in {run.steps:.1f} s of steps, {run.whole:.0f} s whole"
        ratio = f"{baseline.steps / run.steps:.1f} times as fast; {baseline.whole / run.whole:.1f} whole"
        ratio = ratio if run.accuracy >= float(goal.strip("%")) / 100 else "goal missed"
        rows.append(Row(measure, result, runs, f"the baseline's steps, {baseline.steps:.0f} s", ratio))
    wide = trained(work, "wide", fresh, long_runs, "--network", "wide")
    return [*rows, Row("`--network wide`", f"{wide.accuracy:.2%} in {wide.whole:.0f} s whole", long_runs)]


def predicting_row(model: Path, folder: Path, images: np.ndarray, runs: int) -> Row:
    import onnxruntime

    from slimheads import Predictor

    size = Predictor(model).spec.batch_size
    feed = {"image_tensor": np.ascontiguousarray(images[:size].transpose(0, 3, 1, 2), np.float32)}

    def bare() -> float:
        session = onnxruntime.InferenceSession(model)
        started = time.perf_counter()
        for _ in range(IMAGES // size):
            session.run(None, feed)
        return time.perf_counter() - started

    rounds = [(common.command("predict", "--model_path", model, folder).seconds, bare()) for _ in range(runs)]
    whole, alone = map(statistics.median, zip(*rounds, strict=True))
    against = f"ONNX Runtime alone on batches of {size}, {alone:.1f} s"
    return Row(f"`predict.py` over {IMAGES:,} files", f"{whole:.1f} s", runs, against, f"{whole / alone:.2f} times")


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--peers_python", required=True, help="a Python that has torch 2.13")
    parser.add_argument("--runs", type=int, default=3, help="of each training; predicting gets two more")
    parser.add_argument("--long_runs", type=int, default=1, help="of the baseline and of wide")
    flags = parser.parse_args()
    process.prepare()
    work = flags.work_dir / "captchas"
    shutil.rmtree(work, ignore_errors=True)
    labels = np.random.default_rng(0).integers(0, 34, FRESH)
    images = captchas.from_the_library([captchas.ALPHABET[label] for label in labels])

    drawing = preparing_rows(work)
    rates = throughput.rows(work / "small.record", flags.peers_python, flags.runs)
    rows = [waits.demo_row(work), waits.short_pipeline_row(work, flags.runs), waits.large_jpegs_row(work)]
    rows += [*training_rows(work, (images, labels), flags.runs, flags.long_runs), *rates]
    default, baseline = (work / name / "inference_graph_pb" for name in ("default", "baseline"))
    rows.append(predicting_row(default / "model.onnx", work / "images", images, flags.runs + 2))
    rows += [*captchas.latency_rows(default, baseline, images[:1]), *drawing]
    rows += captchas.declining_rows(default, images, labels)
    cells = [(row.measure, row.result, row.against, row.ratio, row.runs) for row in rows]
    common.publish_table("speed", ("Measure", "Median", "Against", "Ratio", "Runs"), cells)


if __name__ == "__main__":
    main()
