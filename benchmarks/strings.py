"""Lines of print: untrained, tuned on 50 lines, taught from those, and tuned on all, beside RapidOCR."""

import argparse
import csv
import json
import os
import random
import shutil
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import common

from slimheads import Reader
from slimheads.core.inputs import images
from slimheads.data import generated
from slimheads.kinds.lines.reading.reader import Reading

SETS = "us_plates", "wire_markers", "meter_7seg", "receipt_numbers", "multimeters", "captchas", "scene_words"
CASES = {"50": "50 lines", "taught": "50 lines, and the rest unlabelled", "all": "All lines"}


@dataclass(frozen=True)
class Lines:
    name: str
    train: dict[Path, str]
    test: dict[Path, str]

    def rights(self, texts: list[str], filtered: bool = False) -> list[bool]:
        """A reader that was not trained on the set has its output `filtered` to the set's alphabet."""
        alphabet = set("".join([*self.train.values(), *self.test.values()]))

        def plain(text: str) -> str:
            if self.name == "scene_words":  # As its published scores count.
                return "".join(filter(str.isalnum, text)).upper()
            text = text.upper() if filtered and not any(map(str.islower, alphabet)) else text
            text = text.replace("O", "0") if self.name == "us_plates" else text
            return "".join(one for one in text if one in alphabet or not filtered).replace(" ", "")

        return [plain(text) == plain(truth) for text, truth in zip(texts, self.test.values(), strict=True)]

    def share(self, texts: list[str], filtered: bool = False) -> str:
        return f"{statistics.mean(self.rights(texts, filtered)):.1%}"


def open_set(name: str, data: Path, work: Path, pictures: str = "images") -> Lines:
    """`pictures` is the folder within the set: its crops, or its `frames`."""
    if name == "captchas":
        folder = work / "fresh_captchas"
        common.command("generate_train_data", "--length", 4, "--num_images", 550, "--seed", 99, "--output_dir", folder)
        pairs = [(path, generated.text_of(path.name)) for path in sorted(folder.glob("*.png"))]
        return Lines(name, dict(pairs[:50]), dict(pairs[50:]))
    folder = common.unpacked(data / f"{name}.zip", work)
    prefix = "frames_" * (pictures == "frames")
    files = (folder / f"{prefix}{split}.csv" for split in ("train", "test"))
    tables = (csv.DictReader(file.read_text("utf-8").splitlines() if file.exists() else ()) for file in files)
    return Lines(name, *({folder / pictures / row["file"]: row["text"] for row in rows} for rows in tables))


def add_network_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--network", choices=("reader", "ppocr"), default="reader")
    parser.add_argument("--weights", type=Path, help="the recogniser's file, instead of downloading it")


def chosen_network(flags: argparse.Namespace) -> dict[str, object]:
    return {"network": "ppocr", "weights": flags.weights} if flags.network == "ppocr" else {}


def as_flags(options: dict[str, object]) -> tuple[object, ...]:
    return tuple(word for name, value in options.items() if value for word in (f"--{name}", value))


def unlabelled(lines: Lines, folder: Path) -> Path:
    """A folder of the training pictures."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in lines.train:
        shutil.copy(path, folder)
    return folder


def trained(lines: Lines, work: Path, count: int | None = None, flags: tuple[object, ...] = ()) -> tuple[Path, float]:
    """The export, and the pipeline's time. It never sees the test table."""
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)
    source: tuple[object, ...] = "--length", 4
    if count or lines.name != "captchas":
        rows = random.Random(0).sample(list(lines.train.items()), count or len(lines.train))
        with (work / "texts.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("file", "text"), *((path.name, text) for path, text in rows)])
        source = "--images_path", rows[0][0].parent, "--strings_path", work / "texts.csv", "--test_fraction", 0
    seconds = common.command("run_pipeline", *source, *flags, "--work_dir", work).seconds
    return work / "training/inference_graph_pb", seconds


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


def timed(lines: Lines, reader: Reader) -> tuple[list[Reading], float]:
    """The test pictures' readings, and the milliseconds for each."""
    pictures = [images.load(path) for path in lines.test]
    reader.read(pictures[0])
    started = time.perf_counter()
    readings = [reader.read(pixels) for pixels in pictures]
    return readings, 1e3 * (time.perf_counter() - started) / len(pictures)


def scored(lines: Lines, filtered: bool = False, **options: object) -> tuple[str, ...]:
    with one_core():
        readings, milliseconds = timed(lines, Reader(**options))
    rights = lines.rights([reading.text for reading in readings], filtered)
    oks = [right for right, reading in zip(rights, readings, strict=True) if reading.status == "ok"]
    ok_cells = f"{sum(oks) / max(sum(rights), 1):.0%}", f"{oks.count(False)} of {len(oks)}"
    return f"{statistics.mean(rights):.1%}", str(rights.count(False)), *ok_cells, f"{milliseconds:.1f} ms"


def peer(lines: Lines, python: str, mode: str) -> tuple[str, ...]:
    with one_core():
        theirs = json.loads(common.measure(python, Path(__file__).with_name("ocr_peers.py"), mode, *lines.test).output)
    rights = lines.rights(theirs["texts"], filtered=True)
    milliseconds = 1e3 * theirs["seconds"] / len(rights)
    return f"{statistics.mean(rights):.1%}", str(rights.count(False)), "", "", f"{milliseconds:.1f} ms"


def cases(lines: Lines, flags: argparse.Namespace) -> Iterator[tuple[str, ...]]:
    work, network = flags.work_dir / "strings" / lines.name, chosen_network(flags)
    if flags.peers_python:
        yield "RapidOCR's recogniser", *peer(lines, flags.peers_python, "lines"), ""
        if lines.name in ("us_plates", "multimeters"):
            yield "RapidOCR, with its detector", *peer(lines, flags.peers_python, "frames"), ""
    if "base" in flags.cases:
        yield "No training", *scored(lines, filtered=True, **network), ""
    for case in (case for case in flags.cases if case != "base" and lines.train):
        teaching = (
            {"unlabelled_path": unlabelled(lines, work / "more"), "weights": flags.weights} if case == "taught" else {}
        )
        model, seconds = trained(lines, work / case, None if case == "all" else 50, as_flags(teaching or network))
        yield CASES[case], *scored(lines, model_path=model), f"{seconds:.0f} s"


def main() -> None:
    parser = common.parser(__doc__, needs_data=True)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--cases", nargs="+", choices=("base", *CASES), default=("base", "50", "all"))
    parser.add_argument("--peers_python", help="has rapidocr and onnxruntime; without it, no peer runs")
    add_network_flags(parser)
    flags = parser.parse_args()
    titles = "Right", "Errors", "Right reads that are ok", "Wrong among ok", "A picture", "Training"
    for lines in (open_set(name, flags.data, flags.work_dir) for name in flags.sets):
        common.print_table((lines.name, *titles), list(cases(lines, flags)))


if __name__ == "__main__":
    main()
