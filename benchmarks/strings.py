"""Whole strings: US plates beside RapidOCR and Tesseract, and a real inkjet frame read by drawn print alone."""

import csv
import json
import statistics
import sys
import time
from pathlib import Path

import common

from slimheads import Reader

MODEL = "run/inference_graph_pb/model.onnx"
INKJET = "LOTTO:L21X45\nSCAD.:10-2023"
INKJET_PATTERN = r"[A-Z]+:[A-Z]\d{2}[A-Z]\d{2}", r"[A-Z]+\.:\d{2}-\d{4}"


def plain(text: str) -> str:
    return "".join(filter(str.isalnum, text.upper())).replace("O", "0")


def train_from(work: Path, *source: object) -> None:
    common.command("generate_tfrecord", *source, "--output_path", work / "train.record")
    common.train(work / "train.record", work / "run")
    common.export(work / "run")


def train_for_plates(folder: Path, work: Path) -> None:
    frames = "--frames_path", folder / "images", "--labels_path", folder / "train.csv"
    common.command("generate_train_data", *frames, "--output_dir", work / "plates/cut")
    alphabet = json.loads((work / "plates/cut/alphabet.json").read_text("utf-8"))["origin"]["alphabet"]
    drawing = "--style", "print", "--alphabet", alphabet, "--num_images", 20_000
    common.command("generate_train_data", *drawing, "--output_dir", work / "plates/drawn")
    train_from(work / "plates", "--images_path", work / "plates/cut", "--synthetic_path", work / "plates/drawn")


def plates(folder: Path, work: Path, peers_python: Path) -> None:
    reader = Reader(work / "plates" / MODEL)
    truths = {row["file"]: plain(row["text"]) for row in csv.DictReader((folder / "test.csv").open(encoding="utf-8"))}
    paths = [folder / "images" / name for name in truths]
    started = time.perf_counter()
    readings = [reader.read(path) for path in paths]
    results = {"slimheads": {"texts": [one.text for one in readings], "seconds": time.perf_counter() - started}}
    results |= json.loads(common.measure(peers_python, Path(__file__).with_name("ocr_peers.py"), *paths).output)
    accepted = [
        plain(one.text) != truth for one, truth in zip(readings, truths.values(), strict=True) if one.status == "ok"
    ]
    rows = []
    for name, result in results.items():
        right = statistics.mean(
            plain(text) == truth for text, truth in zip(result["texts"], truths.values(), strict=True)
        )
        wrong_ok = f"{sum(accepted)} of {len(accepted)}" if name == "slimheads" else ""
        ratio = result["seconds"] / results["slimheads"]["seconds"]
        rows.append((name, f"{right:.1%}", wrong_ok, f"{1e3 * result['seconds'] / len(paths):.0f} ms", f"{ratio:.1f}"))
    common.print_table(("Reader", "Wholly right", "Wrong among ok", "A plate", "Relative time"), rows)


def train_on_drawn_print(work: Path) -> None:
    common.command("generate_train_data", "--style", "print", "--output_dir", work / "print/drawn")
    train_from(work / "print", "--images_path", work / "print/drawn")


def inkjet(data: Path, work: Path) -> None:
    reader = Reader(work / "print" / MODEL, pattern=INKJET_PATTERN)
    rows = []
    for name in ("frame.png", "crop.jpg"):
        timings = []
        for _ in range(5):
            started = time.perf_counter()
            reading = reader.read(data / "inkjet" / name)
            timings.append(time.perf_counter() - started)
        verdict = "right" if reading.text == INKJET else repr(reading.text)
        rows.append((name, verdict, reading.status, f"{1e3 * statistics.median(timings):.0f} ms"))
    common.print_table(("Picture", "Reading", "Status", "Time, with decoding"), rows)


def main() -> None:
    parser = common.parser(__doc__, needs_data=True)
    cases = "train-plates", "plates", "train-print", "inkjet"
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--peers_python", type=Path, default=sys.executable, help="a Python that has rapidocr")
    flags = parser.parse_args()
    folder = common.unpacked(flags.data / "us_plates.zip", flags.work_dir)
    if "train-plates" in flags.cases:
        train_for_plates(folder, flags.work_dir)
    if "plates" in flags.cases:
        plates(folder, flags.work_dir, flags.peers_python)
    if "train-print" in flags.cases:
        train_on_drawn_print(flags.work_dir)
    if "inkjet" in flags.cases:
        inkjet(flags.data, flags.work_dir)


if __name__ == "__main__":
    main()
