"""The libraries beside Python, their memory over many calls, and the server. tests/runtimes/build.sh builds them."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import common
import cv2

from slimheads import Predictor, Reader
from slimheads.core.inputs import images

sys.path.insert(0, str(common.ROOT / "clients/conformance"))
import harness

PARTS, PART = harness.FOLDER / "models/parts", harness.FOLDER / "inputs/part1.png"
CALLERS = 8


def timed(call: Callable[[], object], count: int) -> list[float]:
    times = []
    for _ in range(count):
        started = time.perf_counter()
        call()
        times.append(1e3 * (time.perf_counter() - started))
    return times


def settled(times: list[float]) -> float:
    """The median of the second half, by when a compiler has done its work."""
    return statistics.median(times[len(times) // 2 :])


def measured(runner: str, model: Path | None, picture: Path, calls: int) -> dict:
    """Without a model, the shipped reader's."""
    with tempfile.TemporaryDirectory() as scratch:
        case = {"model": model, "reads": not model, "options": {}, "pictures": [picture]}
        return harness.library_answers(
            runner, [harness.request_for(case, Path(scratch)) | {"calls": calls}], Path(scratch)
        )[0]


def speed(data: Path, work: Path, photo_model: Path) -> None:
    photo = min(common.unpacked(data / "flowers.zip", work).glob("images/test/*/*"))
    line = min(common.unpacked(data / "receipt_numbers.zip", work).glob("images/*"))
    grey = cv2.imread(data / "inkjet/frame.png", cv2.IMREAD_GRAYSCALE)
    cv2.imwrite(work / "mono.png", grey)
    cv2.imwrite(work / "colour.png", cv2.applyColorMap(grey, cv2.COLORMAP_BONE))
    jobs = {
        "A photo": (photo_model, photo, 100),
        "A line": (None, line, 1000),
        "A 5-megapixel Mono8 frame, read": (None, work / "mono.png", 30),
        "The same in RGB": (None, work / "colour.png", 30),
        "The same, classified": (photo_model, work / "colour.png", 30),
    }
    rows = []
    for name, (model, picture, calls) in jobs.items():
        answer, pixels = Predictor(model).predict if model else Reader().read, images.load(picture)
        own = settled(timed(lambda: answer(pixels), calls))  # noqa: B023
        theirs = (settled(measured(runner, model, picture, calls)["times"]) for runner in harness.RUNNERS)
        rows.append((name, f"{own:.1f} ms", *(f"{one / own:.2f}" for one in theirs)))
    common.print_table(("Time over Python's", "Python", *harness.RUNNERS), rows)


def growth(calls: int) -> None:
    def cell(result: dict) -> str:
        megabytes = [round(int(re.search(r"VmRSS:\s*(\d+)", one)[1]) / 1024) for one in result["statuses"]]
        threads = [re.search(r"Threads:\s*(\d+)", one)[1] for one in result["statuses"]]
        return "{} to {} MB, {} to {} threads".format(*megabytes, *threads)

    jobs = (PARTS, PART), (None, harness.FOLDER / "inputs/small_crop.png")
    rows = [(runner, *(cell(measured(runner, *job, calls)) for job in jobs)) for runner in harness.RUNNERS]
    common.print_table((f"From call {calls // 4:,} to {calls:,}", "Predictor", "Reader"), rows)


def server(calls: int) -> None:
    body, words = PART.read_bytes(), [sys.executable, common.ROOT / "serve.py", "--model_path", PARTS, "--port", "0"]
    predictor, verdicts = Predictor(PARTS, spins=False), []

    def caller(count: int) -> list[float]:
        def ask() -> None:
            connection.request("POST", "/predict", body)
            verdicts.append(json.load(connection.getresponse())["verdict"])

        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            return timed(ask, count)

    own = settled(timed(lambda: predictor.predict([body]), 1000))
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process, ThreadPoolExecutor(CALLERS) as pool:
        port = int(re.search(r":(\d+)/", process.stderr.readline())[1])
        alone = settled(caller(1000))
        verdicts.clear()
        [total] = timed(lambda: list(pool.map(caller, [calls // CALLERS] * CALLERS)), 1)
        process.terminate()
    row = f"{own:.2f} ms", f"{alone:.2f} ms", f"{total / calls:.2f} ms", f"{verdicts.count('reject'):,} of {calls:,}"
    common.print_table(("Predictor.predict", "One caller", f"{CALLERS} callers, time a request", "Answered"), [row])


def main() -> None:
    parser, cases = common.parser(__doc__, needs_data=True), ("speed", "growth", "server")
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--photo_model", type=Path, required=True, help="an export of efficientnet")
    parser.add_argument("--calls", type=int, default=10_000)
    flags = parser.parse_args()
    if "speed" in flags.cases:
        speed(flags.data, flags.work_dir, flags.photo_model)
    if "growth" in flags.cases:
        growth(flags.calls)
    if "server" in flags.cases:
        server(flags.calls)


if __name__ == "__main__":
    main()
