"""Accuracy and training time on public image sets, with default flags apart from those shown."""

import csv
import random
from pathlib import Path

import common

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
CASES = {
    "mnist": ("mnist", ()),
    "mnist-lenet": ("mnist", ("--network", "lenet")),
    "fashion-mnist": ("fashion-mnist", ()),
    "fashion-mnist-wide": ("fashion-mnist", ("--network", "wide", "--flip")),
    "fashion-mnist-lenet": ("fashion-mnist", ("--network", "lenet")),
    "xyz": ("xyz", ("--network", "shallow")),
    "plate-characters": ("plate-characters", ()),
    "products": ("products", ("--network", "resnet50")),
    "products-gaps": ("products-gaps", ("--network", "resnet50")),
}


def source_flags(name: str, data: Path, work: Path) -> tuple[object, ...]:
    if name in ("mnist", "fashion-mnist"):
        return "--images_path", data / "mnist" if name == "mnist" else FASHION_MNIST
    if name == "xyz":
        return "--images_path", common.unpacked(data / "xyz_characters.zip", work)
    if name == "plate-characters":
        folder = common.unpacked(data / "plate_characters.zip", work)
        return "--images_path", folder, "--heads", "digits=[0-9]", "letters=[A-Z]"
    folder = common.unpacked(data / "fashion_products.zip", work)
    table = folder / "train.csv" if name == "products" else one_label_a_row(folder / "train.csv", work / "gaps.csv")
    tables = "--labels_path", table, "--test_path", folder / "test.csv"
    return "--images_path", folder / "images", *tables, "--missing", "NA"


def one_label_a_row(source: Path, target: Path) -> Path:
    header, *rows = csv.reader(source.read_text("utf-8").splitlines())
    rng = random.Random(0)
    with target.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for row in rows:
            kept = rng.randrange(1, len(row))
            writer.writerow([cell if place in (0, kept) else "" for place, cell in enumerate(row)])
    return target


def main() -> None:
    parser = common.parser(__doc__, needs_data=True)
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    flags = parser.parse_args()
    rows = []
    for case in flags.cases:
        name, options = CASES[case]
        records = flags.work_dir / name / "train.record"
        common.command("generate_tfrecord", *source_flags(name, flags.data, flags.work_dir), "--output_path", records)
        logdir = flags.work_dir / "runs" / case
        training = common.train(records, logdir, *options)
        part = "validation" if name == "xyz" else "test"  # Its test part holds nothing but copies.
        metrics = common.evaluate(common.export(logdir), "--record_path", records, "--split", part)
        whole = metrics.get("accuracy_with_near_copies", metrics["accuracy"])  # As published scores count it.
        scored = f"{whole:.2%}", f"{metrics['accuracy']:.2%} of {metrics['count']:,} ({part})"
        rows.append((name, " ".join(options), *scored, f"{training.seconds:.0f} s", f"{training.megabytes:.0f} MB"))
    common.print_table(("Data", "Flags", "Accuracy", "Without near-copies", "train.py", "Memory"), rows)


if __name__ == "__main__":
    main()
