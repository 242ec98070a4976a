"""Whole camera frames: the shipped models and tuned ones beside RapidOCR's whole pipeline."""

import json
import statistics
import time
from pathlib import Path

import common
import cv2
import numpy as np
import strings

from slimheads import Predictor, Reader

INKJET = "LOTTO:L21X45\nSCAD.:10-2023"
INKJET_PATTERN = r"[A-Z]+:[A-Z]\d{2}[A-Z]\d{2}", r"[A-Z]+\.:\d{2}-\d{4}"


def peer(python: str, paths: list[Path]) -> dict:
    return json.loads(common.measure(python, Path(__file__).with_name("ocr_peers.py"), "frames", *paths).output)


def inkjet(data: Path, work: Path, peers_python: str | None) -> None:
    reader, rows = Reader(pattern=INKJET_PATTERN), []
    for name in ("frame.png", "crop.jpg"):
        for turns in range(4):
            path = work / f"inkjet{turns}_{Path(name).stem}.png" if turns else data / "inkjet" / name
            if turns:
                cv2.imwrite(path, np.rot90(cv2.imread(data / "inkjet" / name, cv2.IMREAD_GRAYSCALE), turns))
            timings = []
            for _ in range(7):
                started = time.perf_counter()
                reading = reader.read(path)
                timings.append(time.perf_counter() - started)
            row = [name, 90 * turns, "right" if reading.text == INKJET else repr(reading.text), reading.status]
            row.append(f"{1e3 * statistics.median(timings):.0f} ms")
            row.append(f"{1e3 * peer(peers_python, [path])['seconds']:.0f} ms" if peers_python else "")
            rows.append(row)
    common.print_table(("Picture", "Degrees", "Reading", "Status", "With decoding", "RapidOCR takes"), rows)


def wire_markers(frames: strings.Lines, model: Path, photos: list[Path], peers_python: str | None) -> None:
    pictures, rows = [cv2.imread(path, cv2.IMREAD_COLOR_RGB) for path in frames.test], []
    for name, reader in (("No training", Reader()), ("Tuned", Reader(model))):
        reader.read(pictures[0])
        started = time.perf_counter()
        readings = [reader.read(pixels) for pixels in pictures]
        seconds = time.perf_counter() - started
        rights = frames.rights([one.text for one in readings], filtered=name != "Tuned")
        oks = [right for right, one in zip(rights, readings, strict=True) if one.status == "ok"]
        passed = sum(reader.read(path).status == "ok" for path in photos)
        row = f"{statistics.mean(rights):.1%}", f"{1e3 * seconds / len(pictures):.1f} ms"
        rows.append((name, *row, f"{oks.count(False)} of {len(oks)}", f"{passed} of {len(photos)}"))
    if peers_python:
        theirs = peer(peers_python, list(frames.test))
        each = f"{1e3 * theirs['seconds'] / len(pictures):.0f} ms"
        rows.append(("RapidOCR", frames.share(theirs["texts"], filtered=True), each, "", ""))
    common.print_table(("Wire-marker frames", "Right", "A frame", "Wrong among ok", "Photos that are ok"), rows)


def main() -> None:
    parser = common.parser(__doc__, needs_data=True)
    cases = "inkjet", "wire_markers"
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--peers_python", help="has rapidocr and onnxruntime; without it, no peer runs")
    flags = parser.parse_args()
    work = flags.work_dir / "frames"
    work.mkdir(parents=True, exist_ok=True)
    frames = strings.open_set("wire_markers", flags.data, flags.work_dir, "frames")
    if "inkjet" in flags.cases:
        inkjet(flags.data, work, flags.peers_python)
    if "wire_markers" in flags.cases:
        photos = []
        for name in ("flowers", "magnetic_tiles"):
            folder = common.unpacked(flags.data / f"{name}.zip", flags.work_dir)
            photos += sorted(folder.glob("images/test/*/*"))[:500:5]
        model, seconds = strings.trained(frames, work / "wire_markers")
        print(f"Training took {seconds:.0f} s. The model needs its finder: {Predictor(model).task.input.needs_finder}.")
        wire_markers(frames, model, photos, flags.peers_python)


if __name__ == "__main__":
    main()
