"""How many test pictures show a tile that is also in training, and whether the reported score holds on unseen tiles."""

import csv
import json
import shutil
from pathlib import Path

import common
import cv2
import numpy as np

from slimheads import Predictor
from slimheads.data.options import PackOptions, SourceOptions
from slimheads.data.packing.base import packing_for
from slimheads.data.packing.pack import pack

OTHERS = 100_000


def leak(folder: Path, tiles: dict[str, str], records: Path, **options: object) -> float:
    shutil.rmtree(records.parent, ignore_errors=True)
    data = pack(packing_for(SourceOptions.pick({"images_path": folder}), PackOptions.pick(options)), records)
    train, test = (
        [tiles[name] for batch in data.listings(split) for path in batch.names if (name := Path(path).name) in tiles]
        for split in ("train", "test")
    )
    return float(np.isin(test, train).mean())


def add_others(photos: Path, folder: Path) -> None:
    """Random crops of photos, many of them as plain as a tile, dealt out over the tiles' own classes."""
    rng, classes = np.random.default_rng(0), sorted(folder.iterdir())
    greys = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(photos.glob("images/*/*/*"))]
    for number in range(OTHERS):
        grey = greys[number % len(greys)]
        side = rng.integers(32, min(grey.shape) // 2 + 1)
        top, left = rng.integers(0, np.array(grey.shape) - side)
        crop = cv2.resize(grey[top : top + side, left : left + side], (64, 64), interpolation=cv2.INTER_AREA)
        cv2.imwrite(str(classes[number % len(classes)] / f"other{number}.png"), crop)


def main() -> None:
    flags = common.parser(__doc__, needs_data=True).parse_args()
    source, work = common.unpacked(flags.data / "magnetic_tiles.zip", flags.work_dir), flags.work_dir / "near_copies"
    rows = list(csv.DictReader((source / "tiles.csv").read_text().splitlines()))
    tiles = {Path(row["file"]).name: row["tile"] for row in rows}
    shutil.rmtree(work, ignore_errors=True)
    for split in ("train", "test"):
        shutil.copytree(source / "images" / split, work / "pooled", dirs_exist_ok=True)
    records = work / "records/x.record"
    loose = leak(work / "pooled", tiles, records, nogroup_similar=True, max_side=128)
    grouped = [leak(work / "pooled", tiles, records, seed=seed) for seed in range(3)]
    add_others(common.unpacked(flags.data / "flowers.zip", flags.work_dir), work / "pooled")
    crowded = [leak(work / "pooled", tiles, records, seed=seed) for seed in range(3)]

    common.command(
        "run_pipeline", "--images_path", source / "images/train", "--work_dir", work / "run", "--formats", "onnx"
    )
    metrics = json.loads((work / "run/training/report/metrics.json").read_text())
    unseen = Predictor(work / "run/training/inference_graph_pb").predict(source / "images/test")
    results = [
        ("Test pictures whose tile is in training, `--nogroup_similar`", f"{loose:.0%}"),
        ("The same by default, seeds 0, 1 and 2", ", ".join(f"{share:.0%}" for share in grouped)),
        (f"The same among {OTHERS:,} other pictures", ", ".join(f"{share:.0%}" for share in crowded)),
        ("Reported accuracy, from `train/` alone", f"{metrics['accuracy']:.1%}"),
        ("Its 95% interval", "{:.1%} to {:.1%}".format(*metrics["interval"])),
        (
            "That model on the unseen tiles of `test/`",
            f"{np.mean([one.label == Path(one.input).parent.name for one in unseen]):.1%}",
        ),
    ]
    common.print_table(("Measure", "Result"), results)


if __name__ == "__main__":
    main()
