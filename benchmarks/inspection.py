"""Inspection: from good parts alone, and of defects that were never shown. Near-copies count like the rest."""

import json
import shutil
import time
from pathlib import Path

import common
import cv2
import numpy as np

from slimheads import Predictor
from slimheads.kinds.inspection.rates import Inspected

SETS = "bottles", "transistors", "commutators", "castings", "biscuits"
DEFECTS_OF_TILES = "blowhole", "break", "crack", "fray", "uneven"
OTHER_SETS = "washers", "10000_washers", *(f"tiles_without_{defect}" for defect in DEFECTS_OF_TILES)
GOOD = "good", "free", "new_good"  # The folders of good parts.
TITLES = (
    "Set",
    "AUROC",
    "False rejects",
    "Escapes",
    "Past the head",
    "Time",
    "Memory",
    "A picture",
    "PatchCore",
    "Its picture",
)
FEW_GOOD, FEW_DEFECTS = 10, 5


def pictures(name: str, data: Path, work: Path) -> tuple[list[Path], list[Path]]:
    """Those to train on, and those to test on."""
    if name.endswith("washers"):
        folder = common.unpacked(next(data.parent.rglob("washers.zip")), work)
        train, test = sorted(folder.glob("parts/*/*")), sorted([*folder.glob("new_good/*"), *folder.glob("must*/*/*")])
        return train if name == "washers" else shifted_copies(folder / "parts/good", work / name / "good"), test
    if name.startswith("tiles"):
        folder, unseen = common.unpacked(data / "magnetic_tiles.zip", work) / "images", name.split("_")[-1]
        train = [path for path in sorted(folder.glob("train/*/*")) if path.parent.name != unseen]
        return train, sorted([*folder.glob("test/free/*"), *folder.glob(f"test/{unseen}/*")])
    folder = common.unpacked(data / "good_only.zip", work) / name
    return sorted(folder.glob("train/*/*")), sorted(folder.glob("test/*/*"))


def shifted_copies(source: Path, folder: Path, count: int = 10_000) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    originals, rng = [cv2.imread(path) for path in sorted(source.iterdir())], np.random.default_rng(0)
    for number in range(count):
        pixels = np.roll(originals[number % len(originals)], rng.integers(-4, 5, 2), (0, 1))
        cv2.imwrite(folder / f"{number}.jpg", cv2.convertScaleAbs(pixels, alpha=rng.uniform(0.97, 1.03)))
    return sorted(folder.iterdir())


def varied(train: list[Path], test: list[Path], variant: str) -> tuple[list[Path], list[Path]]:
    rng = np.random.default_rng(0)
    if variant == "few_good":
        return [train[index] for index in rng.permutation(len(train))[:FEW_GOOD]], test
    if variant == "few_defects":
        defects = [path for path in test if path.parent.name not in GOOD]
        moved = [defects[index] for index in rng.permutation(len(defects))[:FEW_DEFECTS]]
        return train + moved, [path for path in test if path not in moved]
    return train, test


def inspected(test: list[Path], scores: list[float]) -> Inspected:
    is_good, groups = np.array([path.parent.name in GOOD for path in test]), np.arange(len(test))
    return Inspected(np.array(scores)[is_good], groups[is_good], np.array(scores)[~is_good], groups[~is_good])


def patchcore(python: str, job: Path, train: list[Path], test: list[Path]) -> list[str]:
    good = [str(path) for path in train if path.parent.name in GOOD]
    job.write_text(json.dumps({"train": good, "test": list(map(str, test))}))
    result = json.loads(common.measure(python, Path(__file__).with_name("peer_patchcore.py"), job).output)
    return [f"{100 * inspected(test, result['scores']).auroc:.1f}", f"{1000 * result['seconds']:.0f} ms"]


def main() -> None:
    parser = common.parser(__doc__, needs_data=True)
    parser.add_argument("--sets", nargs="+", choices=SETS + OTHER_SETS, default=SETS)
    parser.add_argument("--variant", choices=["all_good", "few_good", "few_defects"], default="all_good")
    parser.add_argument("--peers_python", help="has torch, timm and pillow; without it, PatchCore does not run")
    flags, others = parser.parse_known_args()  # The others go to run_pipeline.py.
    rows = []
    for name in flags.sets:
        work = flags.work_dir / "inspection" / name
        shutil.rmtree(work, ignore_errors=True)
        train, test = varied(*pictures(name, flags.data, flags.work_dir), flags.variant)
        for split, paths in (("train", train), ("test", test)):
            for path in paths:
                copy = work / "parts" / split / ("good" if path.parent.name in GOOD else path.parent.name) / path.name
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, copy)
        source = "--images_path", work / "parts", "--good_class", "good", *others
        ours = common.command("run_pipeline", *source, "--work_dir", work / "run")

        predictor = Predictor(work / "run/training/inference_graph_pb")
        started = time.perf_counter()
        predictions = [predictor.predict(path, top_k=10)[0] for path in test]
        milliseconds = 1000 * (time.perf_counter() - started) / len(test)
        inspection = predictor.description.details["inspection"]
        rates = inspected(test, [one.reject_score or 0 for one in predictions]).to_json(inspection["threshold"])
        by_head = inspected(test, [1 - dict(one.top)["good"] for one in predictions]).to_json(inspection["threshold"])
        row = [name, f"{100 * rates['auroc']:.1f}", f"{rates['false_rejects_count']} of {rates['good']}"]
        row += [f"{rates['escapes_count']} of {rates['defects']}"]
        row += [str(by_head["escapes_count"]) if inspection["has_head"] else "", f"{ours.seconds:.0f} s"]
        row += [f"{ours.megabytes / 1024:.1f} GB", f"{milliseconds:.0f} ms"]
        rows.append(
            row + (patchcore(flags.peers_python, work / "peer.json", train, test) if flags.peers_python else ["", ""])
        )
        common.print_table(TITLES, rows)


if __name__ == "__main__":
    main()
