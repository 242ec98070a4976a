"""Short texts beside fastText (Debian's `fasttext`) and a TF-IDF SVM; and memory on a large set."""

import statistics
from pathlib import Path

import common
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from slimheads.core.inputs.tokens import MIXED_PATTERN, tokenise
from slimheads.data.records import DataSet

Rows = list[tuple[str, str]]


def movie_reviews(data: Path, work: Path) -> tuple[Path, Path]:
    """The test part is every tenth line, from the first, of the positive file followed by the negative one."""
    lines = [
        f"{line}\t{label}\n"
        for label in ("pos", "neg")
        for line in (data / f"movie_reviews/rt-polarity.{label}").read_text("utf-8").rstrip("\n").split("\n")
    ]
    (work / "reviews_train.txt").write_text("".join(line for n, line in enumerate(lines) if n % 10), "utf-8")
    (work / "reviews_test.txt").write_text("".join(lines[::10]), "utf-8")
    return work / "reviews_train.txt", work / "reviews_test.txt"


def rows_of(data: DataSet, *parts: str) -> Rows:
    return [
        (" ".join(tokenise(text, MIXED_PATTERN)), str(labels[0]))
        for part in parts
        for batch in data.batches(part)
        for text, labels in zip(batch.texts or (), batch.labels, strict=True)
    ]


def svm(training: Rows, test: Rows) -> float:
    vectoriser = TfidfVectorizer(token_pattern=r"\S+", ngram_range=(1, 2), sublinear_tf=True)
    return make_pipeline(vectoriser, LinearSVC()).fit(*zip(*training, strict=True)).score(*zip(*test, strict=True))


def fasttext(training: Rows, test: Rows, work: Path, seed: int) -> float:
    for name, rows in (("train", training), ("test", test)):
        (work / f"fasttext.{name}").write_text("".join(f"__label__{label} {text}\n" for text, label in rows), "utf-8")
    settings = (
        "-epoch",
        25,
        "-lr",
        0.5,
        "-wordNgrams",
        2,
        "-bucket",
        500_000,
        "-thread",
        1,
        "-seed",
        seed,
        "-verbose",
        0,
    )
    common.measure("fasttext", "supervised", "-input", work / "fasttext.train", "-output", work / "fasttext", *settings)
    words = common.measure("fasttext", "test", work / "fasttext.bin", work / "fasttext.test").output.split()
    return float(words[words.index("P@1") + 1])


def compare(name: str, training: Path, test: Path, work: Path) -> tuple[str, ...]:
    scores, seconds = [], []
    for seed in range(3):
        records, logdir = work / f"{name}{seed}.record", work / f"{name}{seed}"
        common.command(
            "generate_tfrecord", "--text_path", training, "--test_path", test, "--output_path", records, "--seed", seed
        )
        seconds.append(common.train(records, logdir, "--seed", seed).seconds)
        data = DataSet.open(records)
        same, everything, held_out = rows_of(data, "train"), rows_of(data, "train", "validation"), rows_of(data, "test")
        ours = common.evaluate(common.export(logdir), "--record_path", records)["accuracy"]
        peers = [(svm(rows, held_out), fasttext(rows, held_out, work, seed)) for rows in (same, everything)]
        scores.append([ours, *peers[0], *peers[1]])
    return name, *(f"{mean:.2%}" for mean in np.mean(scores, axis=0)), f"{statistics.median(seconds):.0f} s"


def large_set(work: Path) -> None:
    """Made-up words at Zipf's frequencies, of which each class favours its own."""
    rng, records = np.random.default_rng(0), work / "large.record"
    words = np.array([f"w{number}" for number in range(80_000)], object)
    with (work / "large.txt").open("w") as file:
        for label in rng.integers(0, 25, 250_000):
            numbers = rng.zipf(1.2, rng.integers(20, 301)) % 79_000
            numbers[::20] += 40 * label
            file.write(f"{' '.join(words[numbers])}\t{label}\n")
    steps = {
        "pack": common.command("generate_tfrecord", "--text_path", work / "large.txt", "--output_path", records),
        "train 400 steps and validate": common.train(
            records, work / "large", "--num_steps", 400, "--evaluate_every", 200
        ),
    }
    rows = [(name, f"{step.seconds:.0f} s", f"{step.megabytes:.0f} MB") for name, step in steps.items()]
    common.print_table(("250,000 texts of up to 300 tokens", "Time", "Memory"), rows)


def main() -> None:
    parser = common.parser(__doc__, needs_data=True)
    parser.add_argument("--cases", nargs="+", choices=("peers", "large"), default=("peers", "large"))
    flags = parser.parse_args()
    work = flags.work_dir / "texts"
    work.mkdir(parents=True, exist_ok=True)
    if "peers" in flags.cases:
        rows = [
            compare("reviews", *movie_reviews(flags.data, work), work),
            compare("thucnews", flags.data / "thucnews/dev.txt", flags.data / "thucnews/test.txt", work),
        ]
        titles = "Data", "textcnn", "SVM", "fastText", "SVM, +validation", "fastText, +validation", "train.py"
        common.print_table(titles, rows)
    if "large" in flags.cases:
        large_set(work)


if __name__ == "__main__":
    main()
