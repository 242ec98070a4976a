"""The default text model, the sentence encoder, and distilling."""

import json
import random
import shutil
from collections import Counter
from pathlib import Path
from unittest.mock import Mock

import pytest
from helpers import refused, run
from hypothesis import given
from hypothesis import strategies as st

import slimheads
from slimheads import Predictor, Task, Watcher
from slimheads.core.task import Head
from slimheads.data.packing.corrections import read_corrections
from slimheads.data.records import DataSet
from slimheads.kinds.texts import ngram_counts, tokens
from slimheads.kinds.texts.inputs import TextSpec
from slimheads.kinds.texts.networks import ngrams
from slimheads.kinds.texts.settings import TextArchitecture, TextSettings
from slimheads.kinds.texts.sources import read_unlabelled
from slimheads.kinds.texts.training import EncoderTraining
from slimheads.modeling.network import networks
from slimheads.modeling.runs import Run
from slimheads.training.features import Extractor
from slimheads.training.options import TrainOptions

ALPHABET = "abc山ก!"
# Made-up words in the letters of Thai, Lao, Khmer and Burmese.
LETTERS = {"thai": 0x0E01, "lao": 0x0E94, "khmer": 0x1780, "burmese": 0x1000}


def run_of(spec, **settings):
    task = Task(spec, (Head("label", ("a", "b")),), exclusive=True)
    text = TextSettings(vocabulary_size=len(spec.vocabulary), characters=spec.length, **settings)
    network = "minilm" if spec.encoder else "ngrams"
    return Run(Path(), task, TextArchitecture(network, text=text), networks()[network].recipe, Path(), "", [])


@pytest.fixture(scope="module")
def buckets_of():
    one = run_of(TextSpec(16, tokens.CHARACTER_PATTERN, (*tokens.RESERVED, *ALPHABET)))
    extract = Extractor(one, ngram_counts.letters(one))
    return lambda text: [int(bucket) for bucket in extract(one.task.input.prepare(text)[None]).ravel() if bucket]


def ngrams_of(text):
    spaced, words = f" {' '.join(text.split())} " * bool(text.strip()), tokens.tokenise(text, tokens.PHRASE_PATTERN)
    runs = {spaced[at : at + size] for size in (1, 2, 3, 4) for at in range(len(spaced) - size + 1)}
    return runs, {*words, *zip(words, words[1:], strict=False)}


@given(st.text(ALPHABET + "  \t", max_size=16), st.text(ALPHABET + " ", max_size=16))
def test_two_texts_share_a_bucket_for_each_ngram_that_they_share(buckets_of, one, other):
    assert len(buckets_of(one)) == sum(map(len, ngrams_of(one)))
    shared = Counter(bucket % 2 for bucket in set(buckets_of(one)) & set(buckets_of(other)))
    assert [shared[0], shared[1]] == [len(a & b) for a, b in zip(ngrams_of(one), ngrams_of(other), strict=True)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ماذا؟نعم،لا", ["ماذا", "؟", "نعم", "،", "لا"]),
        ("ठीक।हाँ", ["ठीक", "।", "हाँ"]),
        ("❤️ok👨‍👩", ["❤", "ok", "👨", "👩"]),
        ("กาx", ["ก", "า", "x"]),
    ],
)
def test_punctuation_and_emoji_are_tokens_in_any_script(text, expected):
    assert tokens.tokenise(text, tokens.MIXED_PATTERN) == expected


def fit(folder, texts, labels, **options):
    return slimheads.fit(texts, labels, work_dir=folder, watcher=Watcher(), **{"formats": "onnx", **options})


def test_scripts_without_spaces_are_learned_with_no_flag(tmp_path):
    rng, texts, labels = random.Random(0), [], []
    for first in LETTERS.values():
        words = ["".join(chr(first + rng.randrange(4)) for _ in range(4)) for _ in range(200)]
        keys = {"yes": chr(first + 5) + chr(first + 6), "no": chr(first + 6) + chr(first + 5)}
        for label in ("yes", "no") * 40:
            texts.append(rng.choice(words) + keys[label] + rng.choice(words))
            labels.append(label)
    assert fit(tmp_path, texts, labels).metrics["accuracy"] == 1


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    rng = random.Random(0)
    keys = {"card": ["card", "cards"], "refund": ["refund", "refunded"], "login": ["password"], "_none": ["hello"]}
    filler = ["please", "my", "the", "is", "where", "help", "now", "today", "again", "why"]
    labels = list(keys) * 40
    texts = [" ".join(rng.sample([*rng.sample(filler, 4), rng.choice(keys[label])], 5)) for label in labels]
    return fit(tmp_path_factory.mktemp("fitted"), [*texts, "my card 4111 zebra"], [*labels, "card"])


def test_a_typo_and_an_unseen_form_of_a_word_still_count(fitted):
    assert [one.label for one in fitted.predictor.predict(["my pasword", "refunding please"])] == ["login", "refund"]


def test_a_small_set_trains_on_its_validation_split_and_is_calibrated_by_folds(fitted):
    data = DataSet.open(fitted.model_path.parents[2] / "datasets/train.record")
    assert fitted.metrics["cross_validation"]["count"] == data.count("train") + data.count("validation")
    assert fitted.predictor.description.temperatures["label"] != 1


def test_the_none_class_and_texts_unlike_any_seen_get_a_low_confidence(fitted):
    strange = ["hello please help now", "", "Привет, как дела", "xqzv jjkw ffgh", "今天天气"]
    assert "_none" not in fitted.predictor.task.classes
    assert max(one.confidence for one in fitted.predictor.predict(strange)) < 0.5
    assert fitted.predictor.predict("where is my card today")[0].confidence > 0.9


def test_what_a_single_text_holds_leaves_no_trace_in_the_table(fitted):
    one = Run.open(fitted.model_path.parents[1])
    values = one.values(one.progress().step)

    def known_words(text):
        found = Extractor(one, values)(one.task.input.prepare(text)[None]).ravel().astype(int)
        return int((values[ngrams.ROWS][found[found % 2 == 1]] >= ngrams.FIRST_ROW).sum())

    assert (known_words("card"), known_words("zebra")) == (1, 0)
    assert "4" not in one.task.input.vocabulary


@pytest.mark.slow
def test_folds_do_not_learn_from_the_labels_that_they_predict(tmp_path):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnop", k=5)) for _ in range(400)]
    texts = [" ".join(rng.sample(words, 6)) for _ in range(400)]
    assert fit(tmp_path, texts, rng.choices("xy", k=400)).metrics["cross_validation"]["accuracy"] < 0.58


def test_quantizing_reports_no_accuracy_on_texts_that_were_trained_on(tmp_path, fitted):
    flags = "--trained_checkpoint_prefix", fitted.model_path.parent.parent, "--output_directory", tmp_path
    printed = run("export_inference_graph", *flags, "--formats", "onnx", "--quantize").out
    assert "answers 100.00% of the validation examples" in printed
    assert "Validation accuracy" not in printed


def test_a_text_that_tells_nothing_gets_the_commonest_class_of_each_head(tmp_path):
    rng = random.Random(0)
    texts = ["".join(rng.choices("abcdefghijklmnop", k=6)) for _ in range(300)]
    rows = (f"{text},{'ab'[number % 8 > 0]},{'xy'[number % 7 == 0]}\n" for number, text in enumerate(texts))
    (tmp_path / "t.csv").write_text("text,one,two\n" + "".join(rows))
    answers = fit(tmp_path, tmp_path / "t.csv", None).predictor.predict("")[0].answers
    assert [(one.label, one.confidence > 0.55) for one in answers.values()] == [("b", True), ("x", True)]


def test_a_run_that_starts_from_another_keeps_its_ngrams(tmp_path, fitted):
    texts = [
        f"{key} {word}"
        for key in ("parcel", "card")
        for word in ["on", "at", "to", "by", "it", "so", "go", "we", "me", "us"]
    ]
    options = {"init_from": fitted.model_path.parents[1], "num_steps": 10, "folds": 0}
    later = fit(tmp_path, texts + ["refund", "a refund"], ["parcel"] * 10 + ["card"] * 10 + ["refund"] * 2, **options)
    assert [one.label for one in later.predictor.predict(["refunded today", "my parcel"])] == ["refund", "parcel"]


def test_options_of_textcnn_choose_it_and_the_default_suggests_the_encoder(tmp_path, texts):
    flags = "--record_path", texts, "--num_steps", 2, "--folds", 0
    assert "--network minilm" in run("train", *flags, "--logdir", tmp_path / "a").err
    run("train", *flags, "--logdir", tmp_path / "b", "--num_filters", 4)
    assert [Run.open(tmp_path / name).architecture.network for name in "ab"] == ["ngrams", "textcnn"]
    assert "does not apply" in refused("train", *flags, "--logdir", tmp_path / "c", "--network", "ngrams", "--nongrams")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", '\ufeffone, two\r\n\r\nsay "hi"\r\n'),
        ("a.csv", 'text\n"one, two"\n"say ""hi"""\n'),
        ("a.csv", 'id;Text\n1;one, two\n2;"say ""hi"""\n'),
        ("a.jsonl", '{"text": "one, two"}\n{"text": "say \\"hi\\""}\n'),
    ],
)
def test_unlabelled_texts_come_as_lines_or_as_a_column(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_unlabelled(tmp_path / name) == ["one, two", 'say "hi"']


@pytest.mark.parametrize(
    ("read", "name"),
    [(read_unlabelled, "a.txt"), (read_unlabelled, "a.csv"), (lambda path: read_corrections([path]), "a.csv")],
)
def test_a_file_that_must_be_utf8_is_not_met_with_advice_to_name_its_encoding(tmp_path, read, name):
    (tmp_path / name).write_text("id,text,label\n1,打印机卡纸了,a\n", "gbk")
    with pytest.raises(slimheads.UserError, match="line 2: not utf-8 text. Save it as UTF-8") as raised:
        read(tmp_path / name)
    assert "`encoding`" not in str(raised.value)


@pytest.mark.runtimes
def test_the_encoder_gives_the_vectors_of_the_reference_implementation(exported):
    spec = Run.open(exported("minilm").parent).task.input
    assert spec.encoder.name == "multilingual"
    assert spec.encoder.count <= 60_000
    one = run_of(spec, encoder="multilingual", encoder_taps=3, piece_count=spec.encoder.count)
    vector = Extractor(one, EncoderTraining("minilm", Mock(task=one.task), TrainOptions.pick({})).frozen_values(one))(
        spec.prepare("the team 足球")[None]
    )
    # Layers 4, 8 and 12 of Hugging Face's BertModel in PyTorch, averaged and scaled to unit length.
    expected = [-0.0851, 0.0162, 0.0471, -0.0212, -0.0267, 0.0151, -0.0326, -0.0151, -0.0396]
    assert vector.ravel()[-3 * 384 :].reshape(3, 384)[:, :3].ravel() == pytest.approx(expected, abs=1e-3)
    assert vector.ravel()[-384:][3] == pytest.approx(-0.0465, abs=1e-3)


@pytest.mark.runtimes
def test_an_encoders_file_is_enough_alone_and_its_batch_changes_nothing(tmp_path, exported):
    folder, texts = exported("minilm"), ["goal", "the bank and its shares " * 40, ""]
    predictor = Predictor(shutil.copy(folder / "model.onnx", tmp_path))
    together, alone = predictor.predict(texts), [predictor.predict(text)[0] for text in texts]
    for one, other in zip(together, alone, strict=True):
        assert one.answers["topic"].confidence == pytest.approx(other.answers["topic"].confidence, abs=1e-4)
    assert json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    assert (folder / "model.tflite").exists()


@pytest.mark.runtimes
def test_a_student_learns_words_from_its_teacher_that_no_labelled_text_has(tmp_path):
    frames = ["what is the {} like", "this {} is for you", "that was my {}", "how is your {}", "it is not the {}"]
    known = {
        "animal": ["dog", "cat", "horse", "cow", "sheep", "lion"],
        "food": ["bread", "soup", "rice", "cheese", "pasta", "cake"],
    }
    rows = [(frame.format(word), label) for label, words in known.items() for word in words for frame in frames]
    more = [frame.format(word) for word in ("tiger", "sandwich") for frame in frames]
    (tmp_path / "more.txt").write_text("\n".join([*more, *(text for text, _ in rows)]))
    student = fit(tmp_path, *zip(*rows, strict=True), network="minilm", unlabelled_path=tmp_path / "more.txt")
    assert Run.open(tmp_path / "training/teacher").task.input.encoder.name == "english"
    assert student.predictor.description.network == "ngrams"
    assert student.model_path.stat().st_size < 6e6
    assert [one.label for one in student.predictor.predict(["tiger", "sandwich"])] == ["animal", "food"]
    labelled, taught = (
        DataSet.open(tmp_path / name) for name in ("datasets/train.record", "training/teacher/taught.record")
    )
    assert taught.count("train") == labelled.count("train") + len(more)
