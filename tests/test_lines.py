"""Lines as an objective: packing, training from the base reader, exporting and scoring."""

import csv
import itertools
import json
import re
from random import Random

import numpy as np
import pytest
from helpers import line_picture, line_table, made_up_texts, pack, refused, run, save
from hypothesis import given
from hypothesis import strategies as st

import slimheads
from slimheads import Predictor, Reader, Watcher
from slimheads.data import generated
from slimheads.kinds.lines import base_reader, ctc
from slimheads.kinds.lines.generating.pens import Script
from slimheads.kinds.lines.generating.print_lines import draw_line
from slimheads.kinds.lines.inputs import UNREADABLE, LineSpec, spelled_text
from slimheads.kinds.pictures.generating.fonts import drawing_fonts


def texts_by_split(data):
    return {
        split: [spelled_text(row, data.task.classes) for batch in data.listings(split) for row in batch.labels]
        for split in data.shards
    }


def source(folder, *arguments, **options):
    return "--images_path", folder / "crops", "--strings_path", line_table(folder, *arguments, **options)


@given(st.integers(0, 999), st.lists(st.integers(1, 2), max_size=4))
def test_a_texts_probability_is_the_sum_over_the_paths_that_spell_it(seed, text):
    probabilities = np.random.default_rng(seed).dirichlet([1, 1, 1], 5)
    total = sum(
        probabilities[range(5), path].prod()
        for path in itertools.product(range(3), repeat=5)
        if [column for column, _ in itertools.groupby(path) if column] == text
    )
    assert ctc.probability(probabilities, np.array(text, int)) == pytest.approx(total, abs=1e-9)


@given(st.integers(1, 90), st.integers(1, 400), st.sampled_from([0, 200]))
def test_a_line_comes_out_of_a_padded_batch_as_it_went_in(rows, columns, shade):
    spec = LineSpec(32, 2048, 1)
    line = spec.prepare(np.full((rows, columns), shade, np.uint8))
    assert np.array_equal(spec.pieces(spec.padded([line]))[0][0], line)
    assert line.shape[1] in (16, 2048) or abs(line.shape[1] - 32 * columns / rows) <= 2


@given(st.text(st.characters(exclude_categories=["Cs"]), min_size=1, max_size=40))
def test_a_files_name_carries_any_text_and_is_safe_on_windows(text):
    name = generated.line_name("a_b@1", text)
    assert generated.text_of(name) == text
    assert not re.search(r'[<>:"/\\|?*\x00-\x1f]', name)


@given(st.integers(0, 10**6), st.sampled_from(["01", "-+", "aB", "ABC:", base_reader.ALPHABET]), st.integers(4, 100))
def test_a_drawn_line_has_the_size_and_the_alphabet_that_were_asked_for(seed, alphabet, steps):
    pixels, text = draw_line(40, 4 * steps, Script(alphabet, drawing_fonts(())), Random(seed), with_misprints=True)
    assert pixels.shape == (40, 4 * steps)
    assert set(text) <= {*alphabet, UNREADABLE}
    assert len(text) <= 40


def test_the_base_reader_is_small_and_knows_ascii_accents_and_signs():
    assert sum(path.stat().st_size for path in base_reader.FOLDER.iterdir()) < 10_000_000
    assert set(Reader().classes) > {*map(chr, range(33, 127)), *"ÄéñŠž€£°±µØ"}


def test_equal_texts_stay_in_one_split_and_a_very_common_one_trains(tmp_path):
    texts = made_up_texts(40, "0123456789") * 2 + ["0.00"] * 11
    splits = texts_by_split(pack(tmp_path / "x.record", *source(tmp_path, texts), "--test_fraction", 0.4).data)
    assert sum(len(set(held)) for held in splits.values()) == len(set(texts))
    assert splits["train"].count("0.00") == 11


def test_a_given_test_table_is_scored_whole_though_it_repeats_a_text(tmp_path):
    flags = source(tmp_path, ["A1", "B2", "C3"])
    save(tmp_path / "crops/other.png", line_picture("A1", 50))
    (tmp_path / "test.csv").write_text("file,text\nother.png,A 1\n")
    data = pack(tmp_path / "x.record", *flags, "--test_path", tmp_path / "test.csv").data
    assert texts_by_split(data)["test"] == ["A1"]
    assert next(data.listings("test")).near_copy_of == [""]


def test_the_alphabet_is_the_base_readers_and_the_texts_unless_it_is_narrowed(tmp_path):
    flags = source(tmp_path, ["012", "345-", "A5山"])
    assert set(pack(tmp_path / "x.record", *flags).data.task.classes) == {*base_reader.ALPHABET, "山"}
    assert "".join(pack(tmp_path / "y.record", *flags, "--alphabet", "山BA-543210").data.task.classes) == "-012345AB山"
    assert "which --alphabet lacks" in refused(
        "generate_tfrecord", *flags, "--alphabet", "01", "--output_path", tmp_path / "z"
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [("7" * 41, "limit of 40"), ("6.90991E+12", "Format the column"), ("A\ufffd", "U+FFFD")],
)
def test_an_unusable_text_is_refused(tmp_path, text, words):
    flags = source(tmp_path, ["A1", "B2"])
    flags[-1].write_text(f"file,text\n0.png,A1\n1.png,{text}\n", "utf-8")
    assert words in refused("generate_tfrecord", *flags, "--output_path", tmp_path / "x.record")


def test_options_for_classes_are_refused(tmp_path, lines):
    message = refused("train", "--record_path", lines, "--logdir", tmp_path, "--flip")
    assert "--flip is for pictures, and does not apply" in message


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """On new characters, with every fourth line upside down, and one wrong label."""
    folder, texts = tmp_path_factory.mktemp("fitted"), made_up_texts(160, "2347A山田")
    table = line_table(folder, ["2347A7", *texts[1:]], turned=range(1, 160, 4))
    rows = table.read_text("utf-8").replace("0.png,2347A7", "0.png,<b>", 1).splitlines()
    splits = ["split", *["validation"] * 25, *["test"] * 35, *["train"] * 100]
    table.write_text("".join(f"{row},{split}\n" for row, split in zip(rows, splits, strict=True)), "utf-8")
    options = {"num_steps": 200, "batch_size": 24, "formats": "onnx"}
    return slimheads.fit(folder / "crops", strings_path=table, work_dir=folder, watcher=Watcher(), **options)


def test_a_new_script_is_learned_from_lines_that_come_either_way_up(fitted):
    assert fitted.metrics["accuracy"] >= 0.9
    assert fitted.metrics["character_error_rate"] < 0.05
    pixels = line_picture("山27田田A4山")
    assert [one.label for one in fitted.predictor.predict([pixels, pixels[::-1, ::-1]])] == ["山27田田A4山"] * 2
    assert Reader(fitted.model_path, pattern=r"(山|田)\d+田{2}A.+").read(pixels).status == "ok"


def test_the_report_lists_the_wrong_label_as_text(fitted):
    [suspect] = csv.DictReader(fitted.report_path.with_name("suspects.csv").read_text("utf-8").splitlines())
    assert (suspect["label"], suspect["answer"]) == ("<b>", "2347A7")
    assert r'"guesses": ["\u003cb\u003e"]' in fitted.report_path.read_text("utf-8")
    rows = list(csv.DictReader(fitted.report_path.with_name("predictions.csv").read_text("utf-8-sig").splitlines()))
    assert np.mean([row["truth"] == row["answer"] for row in rows]) == pytest.approx(fitted.metrics["accuracy"])


def test_max_error_finds_a_threshold_or_says_why_not(fitted):
    assert "A minimum confidence of" in run("evaluate", "--model_path", fitted.model_path, "--max_error", 0.5).out
    assert "too few" in run("evaluate", "--model_path", fitted.model_path, "--max_error", 0.001).out


@pytest.mark.parametrize("name", ["frozen_inference_graph.pb", "saved_model", "model.onnx", "model.tflite"])
def test_every_format_reads_a_line_longer_than_any_in_training(exported, name):
    folder, text = exported("reader"), "A12-345K6789" * 3
    predictor = Predictor(folder / name)
    [probabilities] = predictor.outputs(predictor.spec.prepare(line_picture(text))[None])["probabilities"]
    alphabet = json.loads((folder / "model.json").read_text("utf-8"))["alphabet"]
    assert "".join(alphabet[column - 1] for column, _ in itertools.groupby(probabilities.argmax(1)) if column) == text
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-4)


def test_predict_gives_a_line_as_its_label(tmp_path, exported):
    path = save(tmp_path / "a.png", line_picture("K-427"))
    assert (
        json.loads(run("predict", "--model_path", exported("reader"), path, "--format", "jsonl").out)["label"]
        == "K-427"
    )


def test_captcha_strings_go_through_the_pipeline_and_are_scored_fresh(tmp_path):
    flags = "--length", "2-3", "--num_images", 60, "--num_steps", 2, "--formats", "onnx", "--quantize"
    run("run_pipeline", *flags, "--work_dir", tmp_path)
    assert {len(generated.text_of(path.name)) for path in (tmp_path / "datasets/images").glob("*.png")} == {2, 3}
    out = run(
        "evaluate", "--model_path", tmp_path / "training/inference_graph_pb/model.int8.onnx", "--num_images", 20
    ).out
    assert "Whole strings right on 20 fresh captchas" in out
