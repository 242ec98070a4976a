"""Lines of print: the shipped reader alone, tuned on 50 lines and tuned on all, beside RapidOCR's recogniser."""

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

from slimheads import Predictor, Reader
from slimheads.core.inputs import images
from slimheads.data import generated

SETS = "us_plates", "wire_markers", "meter_7seg", "receipt_numbers", "multimeters", "captchas", "scene_words"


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


def trained(lines: Lines, work: Path, count: int | None = None) -> tuple[Path, float]:
    """The export, and the pipeline's time. It never sees the test table."""
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir(parents=True)
    source: tuple[object, ...] = "--length", 4
    if count or lines.name != "captchas":
        rows = random.Random(0).sample(list(lines.train.items()), count or len(lines.train))
        with (work / "texts.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("file", "text"), *((path.name, text) for path, text in rows)])
        source = "--images_path", rows[0][0].parent, "--strings_path", work / "texts.csv", "--test_fraction", 0
    return work / "training/inference_graph_pb", common.command("run_pipeline", *source, "--work_dir", work).seconds


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


def tuned_cells(lines: Lines, model: Path, peers_python: str | None) -> list[str]:
    def peer(mode: str) -> dict:
        script = Path(__file__).with_name("ocr_peers.py")
        return json.loads(common.measure(peers_python, script, mode, *lines.test).output)

    pictures = [images.load(path) for path in lines.test]
    with one_core():
        predictor = Predictor(model)
        predictor.predict(pictures[:5])
        started = time.perf_counter()
        predictions = [predictor.predict(pixels)[0] for pixels in pictures]
        seconds = time.perf_counter() - started
        theirs = peer("lines") if peers_python else None
    texts = [prediction.label or "" for prediction in predictions]
    rights = lines.rights(texts)
    oks = [right for right, prediction in zip(rights, predictions, strict=True) if prediction.confidence >= 0.9]
    cells = [lines.share(texts), f"{sum(oks) / sum(rights):.0%}", f"{oks.count(False)} of {len(oks)}"]
    cells.append(f"{1e3 * seconds / len(texts):.1f} ms")
    if not theirs:
        return [*cells, "", ""]
    their_texts = (peer("frames") if lines.name in ("us_plates", "multimeters") else theirs)["texts"]
    return [*cells, lines.share(their_texts, filtered=True), f"{theirs['seconds'] / seconds:.0f} times as long"]


def main() -> None:
    parser = common.parser(__doc__, needs_data=True)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--cases", nargs="+", choices=("base", "50", "all"), default=("base", "50", "all"))
    parser.add_argument("--peers_python", help="has rapidocr and onnxruntime; without it, no peer runs")
    flags = parser.parse_args()
    titles = "Set", "No training", "50 lines", "Training", "All lines", "Right reads that are ok", "Wrong among ok"
    rows = []
    for lines in (open_set(name, flags.data, flags.work_dir) for name in flags.sets):
        row, work = [lines.name, *[""] * 9], flags.work_dir / "strings" / lines.name
        if "base" in flags.cases:
            reader = Reader()
            row[1] = lines.share([reader.read(path).text for path in lines.test], filtered=True)
        if "50" in flags.cases and lines.train:
            predictions = Predictor(trained(lines, work / "50", 50)[0]).predict(list(lines.test))
            row[2] = lines.share([prediction.label or "" for prediction in predictions])
        if "all" in flags.cases and lines.train:
            model, seconds = trained(lines, work / "all")
            row[3:] = f"{seconds:.0f} s", *tuned_cells(lines, model, flags.peers_python)
        rows.append(row)
        common.print_table((*titles, "A line", "RapidOCR", "Its time"), rows)


if __name__ == "__main__":
    main()
