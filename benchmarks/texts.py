"""Short texts beside a TF-IDF SVM and fastText (Debian's `fasttext`), and the other cases for texts."""

import csv
import statistics
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import common
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from slimheads import Predictor
from slimheads.kinds.texts.tokens import MIXED_PATTERN, PHRASE_PATTERN, tokenise

SETS = "banking20", "wisesight_th", "thucnews", "movie_reviews"
Rows = list[tuple[str, str]]


@dataclass(frozen=True)
class Trained:
    model: Path
    seconds: float  # Of train.py, from start to exit.

    def answers(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Whether each is right, and its confidence."""
        predictions = Predictor(self.model).predict([text for text, _ in rows])
        rights = [one.label == label for one, (_, label) in zip(predictions, rows, strict=True)]
        return np.array(rights), np.array([one.confidence for one in predictions])

    def latency(self, rows: Rows) -> float:
        predictor, timings = Predictor(self.model), []
        for text, _ in rows[:300]:
            started = time.perf_counter()
            predictor.predict(text)
            timings.append(time.perf_counter() - started)
        return statistics.median(timings)


def open_set(name: str, data: Path) -> tuple[Rows, Rows]:
    """Training and test rows."""

    def lines(file: str) -> list[str]:
        return (data / name / file).read_text("utf-8").rstrip("\n").split("\n")

    if name == "movie_reviews":
        rows = [(line, label) for label in ("pos", "neg") for line in lines(f"rt-polarity.{label}")]
        return [row for number, row in enumerate(rows) if number % 10], rows[::10]
    if name == "thucnews":
        return tuple([tuple(line.split("\t")) for line in lines(file)] for file in ("dev.txt", "test.txt"))
    tables = (csv.DictReader(f"{line}\n" for line in lines(file)) for file in ("train.csv", "test.csv"))
    return tuple([(row["text"], row["label"]) for row in table] for table in tables)


def trained(rows: Rows, work: Path, seed: int, *flags: object) -> Trained:
    """It never sees the test rows."""
    with (work / "texts.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    (work / "texts.task.json").unlink(missing_ok=True)
    for stale in work.glob("texts*.record"):
        stale.unlink()
    source = "--text_path", work / "texts.csv", "--test_fraction", 0
    common.command("generate_tfrecord", *source, "--output_path", work / "texts.record", "--seed", seed)
    seconds = common.train(work / "texts.record", work / "run", "--seed", seed, *flags).seconds
    return Trained(common.export(work / "run") / "model.onnx", seconds)


def svm(training: Rows, test: Rows, least_texts: int = 1) -> float:
    """An n-gram counts if `least_texts` of the training texts hold it."""
    vectorizer = partial(TfidfVectorizer, sublinear_tf=True, min_df=least_texts)
    words = partial(tokenise, pattern=PHRASE_PATTERN)  # Of the two rules, the better one for it.
    features = make_union(
        vectorizer(tokenizer=words, token_pattern=None, ngram_range=(1, 2)),
        vectorizer(analyzer="char_wb", ngram_range=(1, 4)),
    )
    return make_pipeline(features, LinearSVC()).fit(*zip(*training, strict=True)).score(*zip(*test, strict=True))


def fasttext(training: Rows, test: Rows, work: Path, seed: int) -> float:
    """With word pairs and runs of characters, and enough epochs for a small set."""
    shuffled = [training[row] for row in np.random.default_rng(seed).permutation(len(training))]
    for name, rows in (("train", shuffled), ("test", test)):
        lines = (f"__label__{label} {' '.join(tokenise(text, MIXED_PATTERN))}\n" for text, label in rows)
        (work / f"fasttext.{name}").write_text("".join(lines), "utf-8")
    epochs = max(25, 200_000 // len(training))
    settings = f"-epoch {epochs} -lr 1 -wordNgrams 2 -minn 3 -maxn 5 -bucket 500000 -thread 1 -seed {seed} -verbose 0"
    files = "-input", work / "fasttext.train", "-output", work / "fasttext"
    common.measure("fasttext", "supervised", *files, *settings.split())
    output = common.measure("fasttext", "test", work / "fasttext.bin", work / "fasttext.test").output.split()
    return float(output[output.index("P@1") + 1])


def compare(name: str, data: Path, work: Path, network: str, seeds: int) -> tuple[str, ...]:
    training, test = open_set(name, data)
    scores, seconds = [], []
    for seed in range(seeds):
        one = trained(training, work, seed, "--network", network)
        rights, confidences = one.answers(test)
        scores.append((rights.mean(), (confidences >= 0.9).mean(), rights[confidences >= 0.9].mean()))
        seconds.append(one.seconds)
    cells = [f"{share:.1%}" for share in np.mean(scores, axis=0)]
    cells += f"{statistics.median(seconds):.0f} s", f"{1e3 * one.latency(test):.2f} ms"
    cells.append(f"{one.model.stat().st_size / 1e6:.0f} MB")
    if network == "auto":
        theirs = statistics.mean(fasttext(training, test, work, seed) for seed in range(seeds))
        cells += f"{svm(training, test):.1%}", f"{theirs:.1%}"
    return name, network, *cells


def few_texts(name: str, data: Path, work: Path, networks: list[str], seeds: int) -> tuple[str, ...]:
    """Ten training texts a class, drawn anew for each seed."""
    training, test = open_set(name, data)
    scores = []
    for seed in range(seeds):
        by_class = defaultdict(list)
        for row in np.random.default_rng(seed).permutation(len(training)):
            by_class[training[row][1]].append(training[row])
        few = [row for rows in by_class.values() for row in rows[:10]]
        ours = [trained(few, work, seed, "--network", network).answers(test)[0].mean() for network in networks]
        scores.append([*ours, svm(few, test), svm(few, test, least_texts=2), fasttext(few, test, work, seed)])
    return name, *(f"{score:.1%}" for score in np.mean(scores, axis=0))


def unknown_classes(data: Path, work: Path, network: str, seeds: int) -> tuple[str, ...]:
    """Each seed leaves out other classes. The threshold keeps 95% of the right answers for the known ones."""
    training, test = open_set("banking20", data)
    other_sets, scores = [open_set(name, data)[1][:500] for name in SETS[2:]], []
    for seed in range(seeds):
        left_out = set(np.random.default_rng(seed).choice(sorted({label for _, label in training}), 17, replace=False))
        one = trained([row for row in training if row[1] not in left_out], work, seed, "--network", network)
        rights, confidences = one.answers([row for row in test if row[1] not in left_out])
        threshold = np.quantile(confidences[rights], 0.05)
        others = [row for row in test if row[1] in left_out], *other_sets
        scores.append([threshold, *((one.answers(rows)[1] < threshold).mean() for rows in others)])
    threshold, *declined = np.mean(scores, axis=0)
    return network, f"{threshold:.2f}", *(f"{share:.1%}" for share in declined)


def distilled(data: Path, work: Path) -> list[tuple[str, ...]]:
    """1,000 reviews keep their labels, and the others lose them."""
    training, test = open_set("movie_reviews", data)
    training = [training[row] for row in np.random.default_rng(0).permutation(len(training))]
    (work / "unlabelled.txt").write_text("".join(f"{text}\n" for text, _ in training[1000:]), "utf-8")
    rows = []
    for flags in ((), ("--network", "minilm"), ("--network", "minilm", "--unlabelled_path", work / "unlabelled.txt")):
        one = trained(training[:1000], work, 0, *flags)
        size = f"{one.model.stat().st_size / 1e6:.0f} MB"
        rows.append((" ".join(map(str, flags[:3])), f"{one.answers(test)[0].mean():.1%}", size, f"{one.seconds:.0f} s"))
    return rows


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
        "train": common.train(records, work / "large"),
    }
    rows = [(name, f"{step.seconds:.0f} s", f"{step.megabytes:.0f} MB") for name, step in steps.items()]
    common.print_table(("250,000 texts of up to 300 tokens", "Time", "Memory"), rows)


def main() -> None:
    parser = common.parser(__doc__, needs_data=True)
    cases = "peers", "few", "unknown", "distil", "large"
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--networks", nargs="+", default=("auto", "minilm"))
    parser.add_argument("--seeds", type=int, default=3)
    flags = parser.parse_args()
    work = flags.work_dir / "texts"
    work.mkdir(parents=True, exist_ok=True)
    if "peers" in flags.cases:
        titles = "Data", "Network", "Accuracy", "From 0.9", "Right", "train.py", "A text", "File", "SVM", "fastText"
        rows = []
        for network in flags.networks:
            for name in flags.sets:
                rows.append(compare(name, flags.data, work, network, flags.seeds))
                common.print_table(titles, rows)
    if "few" in flags.cases:
        rows = [few_texts(name, flags.data, work, flags.networks, flags.seeds) for name in flags.sets]
        common.print_table(("Ten texts a class", *flags.networks, "SVM", "SVM, shared n-grams", "fastText"), rows)
    if "unknown" in flags.cases:
        rows = [unknown_classes(flags.data, work, network, flags.seeds) for network in flags.networks]
        common.print_table(("Network", "Threshold", "Other intents declined", "Headlines", "Reviews"), rows)
    if "distil" in flags.cases:
        common.print_table(("Flags", "Accuracy", "File", "train.py"), distilled(flags.data, work))
    if "large" in flags.cases:
        large_set(work)


if __name__ == "__main__":
    main()
