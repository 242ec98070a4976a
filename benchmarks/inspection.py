"""Inspection from good parts alone, on the five sets of `good_only.zip`. Near-copies count like the rest."""

import json
import shutil
import time
from pathlib import Path

import common
import numpy as np

from slimheads import Predictor
from slimheads.kinds.inspection.rates import Inspected

SETS = "bottles", "transistors", "commutators", "castings", "biscuits"
TITLES = "Set", "AUROC", "False rejects", "Escapes", "Time", "Memory", "A picture", "PatchCore", "Its picture"
FEW_GOOD, FEW_DEFECTS = 10, 5


def choose(folder: Path, variant: str) -> tuple[list[Path], list[Path]]:
    """The pictures to train on, and those to test on."""
    train, test = (sorted(folder.glob(f"{split}/*/*")) for split in ("train", "test"))
    rng = np.random.default_rng(0)
    if variant == "few_good":
        return [train[index] for index in rng.permutation(len(train))[:FEW_GOOD]], test
    if variant == "few_defects":
        defects = [path for path in test if path.parent.name != "good"]
        moved = [defects[index] for index in rng.permutation(len(defects))[:FEW_DEFECTS]]
        return train + moved, [path for path in test if path not in moved]
    return train, test


def inspected(test: list[Path], scores: list[float]) -> Inspected:
    is_good, groups = np.array([path.parent.name == "good" for path in test]), np.arange(len(test))
    return Inspected(np.array(scores)[is_good], groups[is_good], np.array(scores)[~is_good], groups[~is_good])


def patchcore(python: str, job: Path, train: list[Path], test: list[Path]) -> list[str]:
    good = [str(path) for path in train if path.parent.name == "good"]
    job.write_text(json.dumps({"train": good, "test": list(map(str, test))}))
    result = json.loads(common.measure(python, Path(__file__).with_name("peer_patchcore.py"), job).output)
    return [f"{100 * inspected(test, result['scores']).auroc:.1f}", f"{1000 * result['seconds']:.0f} ms"]


def main() -> None:
    parser = common.parser(__doc__, needs_data=True)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--variant", choices=["all_good", "few_good", "few_defects"], default="all_good")
    parser.add_argument("--network", default="efficientnet")
    parser.add_argument("--peers_python", help="has torch, timm and pillow; without it, PatchCore does not run")
    flags = parser.parse_args()
    data, rows = common.unpacked(flags.data / "good_only.zip", flags.work_dir), []
    for name in flags.sets:
        work = flags.work_dir / "inspection" / name
        shutil.rmtree(work, ignore_errors=True)
        train, test = choose(data / name, flags.variant)
        for path in train + test:
            copy = work / "parts" / ("train" if path in train else "test") / path.parent.name / path.name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
        source = "--images_path", work / "parts", "--good_class", "good", "--network", flags.network
        ours = common.command("run_pipeline", *source, "--work_dir", work / "run")

        predictor = Predictor(work / "run/training/inference_graph_pb")
        started = time.perf_counter()
        scores = [predictor.predict(path)[0].reject_score or 0 for path in test]
        milliseconds = 1000 * (time.perf_counter() - started) / len(test)
        rates = inspected(test, scores).to_json(predictor.description.details["inspection"]["threshold"])
        row = [name, f"{100 * rates['auroc']:.1f}", f"{rates['false_rejects_count']} of {rates['good']}"]
        row += [f"{rates['escapes_count']} of {rates['defects']}", f"{ours.seconds:.0f} s"]
        row += [f"{ours.megabytes / 1024:.1f} GB", f"{milliseconds:.0f} ms"]
        rows.append(
            row + (patchcore(flags.peers_python, work / "peer.json", train, test) if flags.peers_python else ["", ""])
        )
        common.print_table(TITLES, rows)


if __name__ == "__main__":
    main()
