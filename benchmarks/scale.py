"""Time and peak memory of each step, from 100,000 captchas to a million. Writes the table in docs/benchmarks.md."""

import contextlib
import os
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

import common

SIZES = 100_000, 1_000_000


def resident_megabytes() -> float:
    """Of all processes below this one. Libraries that they share count once for each."""
    parents, pages = {}, {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):  # It has just ended.
            fields = path.read_text().rpartition(")")[2].split()
            parents[int(path.parent.name)], pages[int(path.parent.name)] = int(fields[1]), int(fields[21])
    total, generation = 0, {os.getpid()}
    while generation := {child for child, parent in parents.items() if parent in generation}:
        total += sum(pages[child] for child in generation)
    return total * os.sysconf("SC_PAGE_SIZE") / 2**20


def uncache(folder: Path) -> None:
    """Or the small set would be read from memory and the large one from disk."""
    os.sync()
    for entry in os.scandir(folder):
        with open(entry, "rb", buffering=0) as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def watched(run: Callable[[], common.Measured]) -> tuple[float, float]:
    done, samples = threading.Event(), []

    def sample() -> None:
        while not done.wait(0.5):
            samples.append(resident_megabytes())

    threading.Thread(target=sample, daemon=True).start()
    measured = run()
    done.set()
    return measured.seconds, max([measured.megabytes, *samples])


def steps(work: Path, size: int) -> dict[str, tuple[float, float]]:
    images, records, logdir = work / "images", work / "x.record", work / "run"
    if not (images / "alphabet.json").exists():
        common.command("generate_train_data", "--output_dir", images, "--num_images", size)
    uncache(images)
    results = {
        "Packing": watched(
            partial(common.command, "generate_tfrecord", "--images_path", images, "--output_path", records)
        ),
        "Training, `--epochs 1`": watched(partial(common.train, records, logdir, "--epochs", 1)),
    }
    model = "--model_path", common.export(logdir) / "model.onnx"
    whole_part = "--record_path", records, "--split", "train", "--report_dir", work / "report"
    results["Evaluating the training split"] = watched(partial(common.command, "evaluate", *model, *whole_part))
    uncache(images)
    results["Predicting every file"] = watched(partial(common.command, "predict", *model, images))
    return results


def main() -> None:
    work = common.parser(__doc__).parse_args().work_dir / "scale"
    small, large = (steps(work / str(size), size) for size in SIZES)
    rows = [
        (
            name,
            *(f"{seconds:.0f} s, {megabytes:,.0f} MB" for seconds, megabytes in (small[name], large[name])),
            *(f"{after / before:.1f} times" for before, after in zip(small[name], large[name], strict=True)),
        )
        for name in small
    ]
    common.publish_table("scale", ("Step", *(f"{size:,} images" for size in SIZES), "Time", "Memory"), rows)


if __name__ == "__main__":
    main()
