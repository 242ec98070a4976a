"""Photos, defects and codes: the whole pipeline, beside a PyTorch fine-tuning that gets twice its time."""

import csv
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import common
import numpy as np
from captcha.image import ImageCaptcha

from slimheads import Predictor
from slimheads.kinds.inspection.rates import Inspected

Labelled = dict[str, dict[str, str]]  # By file, its label for each head.


@dataclass(frozen=True)
class Case:
    source: tuple[object, ...]
    flags: tuple[str, ...]
    train: Labelled
    test: Labelled


def from_folders(folder: Path, *flags: str) -> Case:
    train, test = (
        {str(path): {"label": path.parent.name} for path in sorted(folder.glob(f"{split}/*/*"))}
        for split in ("train", "test")
    )
    return Case(("--images_path", folder), flags, train, test)


def from_tables(folder: Path, *flags: str) -> Case:
    pictures = {path.stem: str(path) for path in (folder / "images").iterdir()}

    def read(name: str) -> Labelled:
        rows = csv.DictReader((folder / name).read_text("utf-8").splitlines())
        return {
            pictures[row["id"]]: {head: cell for head, cell in row.items() if head != "id" and cell not in ("", "NA")}
            for row in rows
        }

    tables = "--labels_path", folder / "train.csv", "--test_path", folder / "test.csv"
    return Case(("--images_path", folder / "images", *tables), flags, read("train.csv"), read("test.csv"))


def drawn_codes(folder: Path) -> Path:
    """Four digits on 24x80 pixels, from the captcha library: 10,000 to train on, and 2,000 to test."""
    if not folder.exists():
        (folder / "images").mkdir(parents=True)
        painter, rng = ImageCaptcha(160, 48, font_sizes=(40,)), np.random.default_rng(0)
        for split, count in (("train", 10_000), ("test", 2000)):
            lines = ["id,first,second,third,fourth"]
            for number in range(count):
                code = f"{rng.integers(10_000):04}"
                picture = painter.create_captcha_image(code, tuple(rng.integers(0, 150, 3).tolist()), (245, 245, 245))
                picture.resize((80, 24)).save(folder / f"images/{split}{number}.png")
                lines.append(f"{split}{number},{','.join(code)}")
            (folder / f"{split}.csv").write_text("\n".join(lines))
    return folder


def make_case(name: str, data: Path, work: Path) -> Case:
    if name == "codes":
        return from_tables(drawn_codes(work / "codes"))
    if name == "products":
        return from_tables(common.unpacked(data / "fashion_products.zip", work), "--missing", "NA")
    if name == "tiles":
        return from_folders(common.unpacked(data / "magnetic_tiles.zip", work) / "images", "--good_class", "free")
    flags = ("--network", "dinov2") if name == "flowers-dinov2" else ()
    return from_folders(common.unpacked(data / "flowers.zip", work) / "images", *flags)


def summary(case: Case, answers: list[dict[str, dict[str, float]]]) -> str:
    """`answers` has, for each test picture and head, each class's probability. Near-copies count like the rest."""
    truths = list(case.test.values())
    if "--good_class" in case.flags:
        good = case.flags[-1]
        scores = np.array([1 - answer["label"][good] for answer in answers])
        is_good, groups = np.array([truth["label"] == good for truth in truths]), np.arange(len(truths))
        rates = Inspected(scores[is_good], groups[is_good], scores[~is_good], groups[~is_good]).to_json(0.5)
        return f"AUROC {rates['auroc']:.3f}; {rates['caught_at_10_percent_false_rejects']:.1%} caught"
    by_head = [
        np.mean(
            [
                max(answer[head], key=answer[head].get) == truth[head]
                for answer, truth in zip(answers, truths, strict=True)
                if head in truth
            ]
        )
        for head in answers[0]
    ]
    return f"{min(by_head):.1%}, the worst head" if "first" in answers[0] else f"{np.mean(by_head):.1%}"


def main() -> None:
    names = ["flowers", "flowers-dinov2", "tiles", "products", "codes"]
    parser = common.parser(__doc__, needs_data=True)
    parser.add_argument("--cases", nargs="+", choices=names, default=names)
    parser.add_argument("--peers_python", help="has torch, timm, transformers and pillow; without it, no peer runs")
    flags = parser.parse_args()
    cases = {name: make_case(name, flags.data, flags.work_dir) for name in flags.cases}
    titles, rows, seconds = ("Data", "Flags", "slimheads", "Time", "Memory", "PyTorch, in twice the time"), {}, {}
    for name, case in cases.items():
        work = flags.work_dir / "photos" / name
        shutil.rmtree(work, ignore_errors=True)
        ours = common.command("run_pipeline", *case.source, *case.flags, "--work_dir", work)
        predictions = Predictor(work / "training/inference_graph_pb").predict(list(case.test), top_k=10_000)
        answers = [{head: dict(answer.top) for head, answer in one.answers.items()} for one in predictions]
        if "--good_class" in case.flags:  # The verdict rests on more than the classes.
            answers = [{"label": {case.flags[-1]: 1 - (one.reject_score or 0)}} for one in predictions]
        costs, seconds[name] = (f"{ours.seconds:.0f} s", f"{ours.megabytes / 1024:.1f} GB"), ours.seconds
        rows[name] = [name, " ".join(case.flags), summary(case, answers), *costs, ""]
        common.print_table(titles, list(rows.values()))
    for name, case in cases.items() if flags.peers_python else ():
        job = {
            "train": case.train,
            "test": list(case.test),
            "seconds": 2 * seconds[name],
            "dinov2": "dinov2" in case.flags,
        }
        path = flags.work_dir / "photos" / name / "peer.json"
        path.write_text(json.dumps(job))
        peer = common.measure(flags.peers_python, Path(__file__).with_name("peer_timm.py"), path)
        rows[name][-1] = summary(case, json.loads(peer.output))
        common.print_table(titles, list(rows.values()))


if __name__ == "__main__":
    main()
