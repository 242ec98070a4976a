"""Swaps 5% of the flowers' labels at random, and counts how many of those lead the report's suspects."""

import csv
import random
import shutil

import common


def main() -> None:
    flags = common.parser(__doc__, needs_data=True).parse_args()
    folder, work = (
        common.unpacked(flags.data / "flowers.zip", flags.work_dir) / "images/train",
        flags.work_dir / "swapped",
    )
    labels = {str(path): path.parent.name for path in sorted(folder.glob("*/*"))}
    rng, classes = random.Random(0), sorted(set(labels.values()))
    swapped = set(rng.sample(list(labels), len(labels) // 20))
    for name in sorted(swapped):
        labels[name] = rng.choice([other for other in classes if other != labels[name]])
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    with (work / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("file", "label"), *labels.items()])
    source = "--images_path", folder, "--labels_path", work / "labels.csv"
    common.command("run_pipeline", *source, "--formats", "onnx", "--work_dir", work)
    suspects = list(csv.DictReader((work / "training/report/suspects.csv").read_text("utf-8-sig").splitlines()))
    top = round(0.07 * len(labels))
    found = len(swapped.intersection(row["input"] for row in suspects[:top]))
    common.print_table(("Photos", "Swapped", f"Among the top {top} suspects"), [(len(labels), len(swapped), found)])


if __name__ == "__main__":
    main()
