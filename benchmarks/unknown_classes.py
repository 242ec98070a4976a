"""How many photos of a class that training never saw are declined: each of the flowers' classes is left out in turn."""

import shutil

import common
import numpy as np

from slimheads import Predictor


def main() -> None:
    parser = common.parser(__doc__, needs_data=True)
    parser.add_argument("--left_out", nargs="+", default=["daisy", "dandelion", "roses", "sunflowers", "tulips"])
    flags = parser.parse_args()
    source, rows = common.unpacked(flags.data / "flowers.zip", flags.work_dir) / "images", []
    for name in flags.left_out:
        work = flags.work_dir / "unknown_classes"
        shutil.rmtree(work, ignore_errors=True)
        shutil.copytree(source / "train", work / "images", ignore=shutil.ignore_patterns(name))
        options = "--test_fraction", 0, "--formats", "onnx"
        common.command("run_pipeline", "--images_path", work / "images", "--work_dir", work, *options)
        predictions = Predictor(work / "training/inference_graph_pb").predict(source / "test")
        accepted = np.array([one.confidence >= 0.9 for one in predictions])
        is_unknown = np.array([f"/{name}/" in one.input for one in predictions])
        rows.append((name, f"{accepted[is_unknown].mean():.1%}", f"{accepted[~is_unknown].mean():.1%}"))
    common.print_table(("Left out", "Its photos accepted at 0.9", "The others accepted"), rows)


if __name__ == "__main__":
    main()
