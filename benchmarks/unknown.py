"""How much of what it never saw a model accepts: other characters, and a kind of flower that was left out."""

import shutil
from pathlib import Path

import common
import numpy as np
from captchas import ALPHABET, UNKNOWN, from_the_library

from slimheads import Predictor


def row(name: str, work: Path, known: dict, unknown: list) -> tuple[str, ...]:
    """`known` has each class's inputs."""
    predictor = Predictor(work / "training/inference_graph_pb")
    answers = [(label, one) for label, inputs in known.items() for one in predictor.predict(inputs)]
    shares = (
        np.mean([one.label == label for label, one in answers]),
        np.mean([one.confidence >= 0.9 for _, one in answers]),
        np.mean([one.confidence >= 0.9 for one in predictor.predict(unknown)]),
    )
    return name, *(f"{share:.2%}" for share in shares)


def captchas(work: Path) -> tuple[str, ...]:
    common.command("run_pipeline", "--formats", "onnx", "--work_dir", work)
    known = {character: list(from_the_library([character] * 600)) for character in ALPHABET}
    return row(f"Captchas; {UNKNOWN}", work, known, list(from_the_library(list(UNKNOWN) * 300)))


def flowers(folder: Path, work: Path) -> tuple[str, ...]:
    *kept, left_out = sorted(path.name for path in (folder / "train").iterdir())
    shutil.copytree(folder / "train", work / "photos", ignore=shutil.ignore_patterns(left_out))
    common.command(
        "run_pipeline", "--images_path", work / "photos", "--test_fraction", 0, "--formats", "onnx", "--work_dir", work
    )
    return row(
        f"Flowers; {left_out}", work, {name: folder / "test" / name for name in kept}, [folder / "test" / left_out]
    )


def main() -> None:
    parser = common.parser(__doc__, needs_data=True)
    parser.add_argument("--cases", nargs="+", choices=("captchas", "flowers"), default=("captchas", "flowers"))
    flags = parser.parse_args()
    work, rows = flags.work_dir / "unknown", []
    shutil.rmtree(work, ignore_errors=True)
    if "captchas" in flags.cases:
        rows.append(captchas(work / "captchas"))
    if "flowers" in flags.cases:
        rows.append(flowers(common.unpacked(flags.data / "flowers.zip", flags.work_dir) / "images", work / "flowers"))
    common.print_table(("Known; unknown", "Accuracy", "Known accepted at 0.9", "Unknown accepted at 0.9"), rows)


if __name__ == "__main__":
    main()
