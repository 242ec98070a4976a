"""What a user waits for, beside training itself. Part of speed.py."""

import re
import shutil
import statistics
import sys
from pathlib import Path

import common
import cv2
import floors
import numpy as np
from common import Row

FIRST_RELEASE = "ed9d05f"
PHOTOS = 500


def demo_row(work: Path) -> Row:
    """`make demo` once it has installed, beside the first release in the same environment."""
    earlier = work / "first_release"
    common.measure("git", "-C", common.ROOT, "archive", FIRST_RELEASE, "--output", work / "first.tar")
    shutil.unpack_archive(work / "first.tar", earlier)
    old, new = (
        common.measure(sys.executable, root / "run_pipeline.py", "--work_dir", work / name)
        for root, name in ((earlier, "first_demo"), (common.ROOT, "demo"))
    )
    old_text, new_text = (
        f"{re.findall(r'Accuracy on .*: (.*%)', one.output)[0]} in {one.seconds:.0f} s" for one in (old, new)
    )
    return Row(
        "`make demo`", new_text, 1, f"release 0.1.0, {old_text}", f"{old.seconds / new.seconds:.2f} times as fast"
    )


def short_pipeline_row(work: Path, runs: int) -> Row:
    flags = "--num_images", 2000, "--num_steps", 50
    own = statistics.median(
        common.command("run_pipeline", *flags, "--work_dir", work / f"short{run}").seconds for run in range(runs)
    )
    floor, title = floors.importing("tensorflow"), f"`run_pipeline.py {' '.join(map(str, flags))}`"
    return Row(title, f"{own:.1f} s", runs, f"`import tensorflow`, {floor:.1f} s", f"{own / floor:.1f} times")


def large_jpegs_row(work: Path) -> Row:
    """Made-up photos with detail at every scale and a sensor's grain, of 2 to 3 MB like a phone's."""
    rng, folder = np.random.default_rng(0), work / "large_jpegs"
    layers = (rng.normal(0, spread, (3 * side, 4 * side, 3)) for side, spread in ((4, 30), (32, 14), (200, 8)))
    scene = 128 + sum(
        cv2.resize(layer.astype(np.float32), (6000, 4500), interpolation=cv2.INTER_CUBIC) for layer in layers
    )
    scene = (scene + rng.normal(0, 2.5, (4500, 6000, 1))).clip(0, 255).astype(np.uint8)
    paths = [folder / str(number % 2) / f"{number}.jpg" for number in range(PHOTOS)]
    for path in paths:
        top, left = rng.integers((1500, 2000))
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(path, scene[top : top + 3000, left : left + 4000], [cv2.IMWRITE_JPEG_QUALITY, 90])
    megabytes = statistics.mean(path.stat().st_size for path in paths) / 1e6
    own = common.command("generate_tfrecord", "--images_path", folder, "--output_path", work / "jpegs.record").seconds
    whole = floors.decoding(paths)
    shutil.rmtree(folder)
    title, against = (
        f"Packing {PHOTOS} JPEGs of 12 megapixels, {megabytes:.1f} MB each",
        "decoding them with OpenCV on one core",
    )
    return Row(title, f"{own:.1f} s", 1, f"{against}, {whole:.0f} s", f"{whole / own:.1f} times as fast")
