"""Every job through every interface, on a small and a large input, each beside its floor."""

import csv
import random
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import captchas
import common
import cv2
import floors

import slimheads
from slimheads.commands import process
from slimheads.data import generated
from slimheads.data.options import GenerateOptions
from slimheads.kinds.lines import base_reader
from slimheads.support.parallel import cores

SIZES = {"pictures": (200, 1800), "lines": (200, 2000), "texts": (200, 10_000)}


class Job(NamedTuple):
    """In seconds."""

    name: str
    command: float
    python: float
    floor: float  # Of the work alone.
    start: str  # What the command cannot avoid importing.


@dataclass(frozen=True)
class Source:
    flag: str
    path: Path
    inputs: list[Any]  # Paths or texts.
    options: dict[str, int]  # For training.


class Stopwatch(slimheads.Watcher):
    """Times the steps of `fit`, and the longest stretch in which a user would see nothing move."""

    def __init__(self) -> None:
        self.steps: dict[str, float] = {}
        self.silence, self._heard = 0.0, time.perf_counter()

    def note(self, *_: object, **__: object) -> None:
        now = time.perf_counter()
        self.silence, self._heard = max(self.silence, now - self._heard), now

    def begin_step(self, step: str, options: object) -> None:
        self.note()
        self.steps[step] = time.perf_counter()

    def end_step(self, step: str, result: object) -> None:
        self.note()
        self.steps[step] = time.perf_counter() - self.steps[step]

    @contextmanager
    def progress(self, *_: object) -> Iterator[Any]:
        self.note()
        yield self.note


def drawing(kind: str, count: int, work: Path) -> Job:
    """Into `work / "drawn"`. The floor is the `captcha` library's own loop, if every core ran one."""
    length = {"length": (3, 6)} if kind == "lines" else {}
    flags = "--output_dir", work / "drawn", "--num_images", count, "--seed", 7, *["--length", "3-6"] * bool(length)
    python = floors.seconds(
        lambda: generated.generate(work / "again", GenerateOptions(num_images=count, seed=7, **length))
    )
    floor = count / captchas.plain_drawing_rate(work / "plain", 200, bool(length)) / cores()
    return Job("draw", common.command("generate_train_data", *flags).seconds, python, floor, "cv2")


def source(kind: str, count: int, data: Path, work: Path) -> Source:
    if kind == "lines":
        return Source("images_path", work / "drawn", sorted(work.glob("drawn/*.png")), {"num_steps": count // 20})
    if kind == "texts":
        rows = random.Random(0).sample((data / "thucnews/test.txt").read_text("utf-8").splitlines(), count)
        (work / "texts.txt").write_text("\n".join(rows), "utf-8")
        (work / "plain.txt").write_text("\n".join(row.partition("\t")[0] for row in rows), "utf-8")
        return Source("text_path", work / "texts.txt", [row.partition("\t")[0] for row in rows], {})
    products = common.unpacked(data / "fashion_products.zip", work.parent)
    for row in list(csv.DictReader((products / "train.csv").read_text("utf-8").splitlines()))[:count]:
        grey = cv2.imread(products / "images" / f"{row['id']}.jpg", cv2.IMREAD_GRAYSCALE)
        (folder := work / "photos" / row["gender"]).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(folder / f"{row['id']}.jpg", cv2.resize(grey, (96, 96), interpolation=cv2.INTER_AREA))
    return Source("images_path", work / "photos", sorted(work.glob("photos/*/*")), {})


def jobs(kind: str, given: Source, work: Path, gigaflops: float) -> tuple[list[Job], float]:
    """Also returns the longest silence."""
    records, logdir, inputs, watch = work / "x.record", work / "run", given.inputs, Stopwatch()
    slimheads.fit(None, work_dir=work / "fit", watcher=watch, **{given.flag: given.path}, **given.options)
    pack = common.command("generate_tfrecord", f"--{given.flag}", given.path, "--output_path", records)
    train = common.train(records, logdir, *(f"--{name}={value}" for name, value in given.options.items()))
    export = common.command("export_inference_graph", "--trained_checkpoint_prefix", logdir)
    folder = logdir / "inference_graph_pb"
    model = folder / "model.onnx"
    evaluate = common.command("evaluate", "--model_path", model, "--record_path", records, "--report_dir", work / "r")
    predict = common.command("predict", "--model_path", model, work / "plain.txt" if kind == "texts" else given.path)
    predicting = floors.seconds(lambda: slimheads.Predictor(model).predict(inputs))

    decoding = 0 if kind == "texts" else floors.decoding_on_all_cores(inputs)
    running, arithmetic = floors.onnx_runtime(model, inputs), floors.training_gigaflops(logdir, len(inputs)) / gigaflops
    result = [
        Job("pack", pack.seconds, watch.steps["generate_tfrecord"], decoding, "tensorflow"),
        Job("train", train.seconds, watch.steps["train"], arithmetic, "tensorflow"),
        Job("export", export.seconds, watch.steps["export_inference_graph"], 0, "tensorflow"),
        Job("evaluate", evaluate.seconds, watch.steps["evaluate"], 0.1 * running, "tensorflow"),
        Job("predict", predict.seconds, predicting, decoding + running, "cv2, onnxruntime"),
    ]
    return result, watch.silence


def reading(frames: list[Path]) -> Job:
    """With the shipped models. The floor decodes each frame, and runs the finder and the reader once on it."""
    from slimheads.kinds.lines.reading.finder import open_finder

    reader, finder = slimheads.Reader(), open_finder(base_reader.FOLDER / "finder.onnx")
    greys = [cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in frames]
    floor = floors.seconds(lambda: [finder(grey[: len(grey) & -8, : grey.shape[1] & -8]) for grey in greys])
    floor += floors.decoding_on_all_cores(frames) + floors.onnx_runtime(base_reader.FOLDER / "model.onnx", frames)
    python = floors.seconds(lambda: [reader.read(path) for path in frames])
    return Job("read", common.command("read_strings", *frames).seconds, python, floor, "cv2, onnxruntime")


def cells(job: Job, imports: dict[str, float]) -> list[str]:
    floor = job.floor + imports[job.start]
    times = (f"{one:.2g}" if one < 1 else f"{one:.1f}" for one in (*job[1:3], floor))
    return [job.name, *times, f"{job.command / floor:.1f}"]


def main() -> None:
    parser = common.parser(__doc__, needs_data=True)
    parser.add_argument("--kinds", nargs="+", choices=list(SIZES), default=list(SIZES))
    flags = parser.parse_args()
    process.prepare()
    imports = {modules: floors.importing(modules) for modules in ("cv2", "cv2, onnxruntime", "tensorflow")}
    gigaflops, rows, silences = floors.matmul_gigaflops(), [], {}
    for kind in flags.kinds:
        for count in SIZES[kind]:
            work = flags.work_dir / f"jobs_{kind}_{count}"
            shutil.rmtree(work, ignore_errors=True)
            work.mkdir(parents=True)
            done = [] if kind == "texts" else [drawing(kind, count, work)]
            given = source(kind, count, flags.data, work)
            more, silences[f"{count:,} {kind}"] = jobs(kind, given, work, gigaflops)
            done += more + ([reading(given.inputs)] if kind == "lines" else [])
            rows += [(f"{count:,} {kind}" * (not place), *cells(job, imports)) for place, job in enumerate(done)]
            common.print_table(("Input", "Job", "Command", "Python", "Floor", "Command over floor"), rows)
    print(f"\nImports in seconds: {imports}. Matrix multiply: {gigaflops:.0f} GFLOP/s. Longest silences: {silences}.")


if __name__ == "__main__":
    main()
