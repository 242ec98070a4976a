import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import COLOURS, ROOT, colour_picture, refused, run, save, script

from slimheads import Predictor, UserError
from slimheads.support.spreadsheet import as_text


@pytest.fixture
def pictures(tmp_path):
    for name, colour in COLOURS.items():
        save(tmp_path / f"in/{name}.png", colour_picture(colour, np.random.default_rng(1), (61, 97)))
    return tmp_path / "in"


@pytest.mark.parametrize("name", ["frozen_inference_graph.pb", "model.onnx", "model.tflite"])
def test_one_file_alone_classifies_pictures_of_any_size(tmp_path, exported, pictures, name):
    alone = shutil.copy(exported("compact") / name, tmp_path / f"模型 {name}")
    lines = run("predict", "--model_path", alone, pictures, "--format", "jsonl", "--top_k", 2).out.splitlines()
    rows = [json.loads(line) for line in lines]
    assert {row["input"]: row["label"] for row in rows} == {str(pictures / f"{name}.png"): name for name in COLOURS}
    assert all(row["confidence"] == row["top_k"][0]["confidence"] > row["top_k"][1]["confidence"] for row in rows)


def test_arrays_and_files_give_the_same_answers(exported, pictures):
    predictor, array = (
        Predictor(exported("compact")),
        colour_picture(COLOURS["blue"], np.random.default_rng(1), (61, 97)),
    )
    answers = [
        *predictor.predict(array),
        *predictor.predict(np.stack([array] * 2)),
        *predictor.predict(pictures / "blue.png"),
    ]
    assert [(one.label, one.confidence) for one in answers] == [("blue", pytest.approx(answers[0].confidence))] * 4
    with pytest.raises(UserError, match="uint8"):
        predictor.predict(array / 255)


def test_an_unreadable_file_is_reported_and_the_rest_go_on(exported, pictures, monkeypatch):
    (pictures / "broken.jpg").write_text("no")
    monkeypatch.chdir(pictures)
    flags = "--model_path", exported("compact"), "--format", "csv"
    result = run("predict", *flags, "broken.jpg", "absent.png", "=1+1.png", status=2)
    assert "broken.jpg: not a" in result.err
    assert "absent.png: No such file" in result.err
    _, *rows = (row[:2] for row in csv.reader(result.out.splitlines()))
    assert rows == [["broken.jpg", ""], ["absent.png", ""], ["'=1+1.png", "'=1+1"]]


def test_a_declined_answer_has_no_label(exported, pictures):
    flags = "--model_path", exported("compact"), pictures / "red.png", "--min_confidence", 1
    assert json.loads(run("predict", *flags, "--format", "jsonl").out)["label"] is None
    assert "(declined)" in run("predict", *flags).out


@pytest.mark.parametrize("name", ["frozen_inference_graph.pb", "model.onnx", "model.tflite", "model.json"])
def test_a_cut_off_model_is_named(tmp_path, captcha_export, name):
    (tmp_path / name).write_bytes((captcha_export / name).read_bytes()[:5000])
    assert str(tmp_path / name) in refused("predict", "--model_path", tmp_path / name, "x.png")


def test_an_onnx_model_never_imports_tensorflow(captcha_export):
    flags = ["--model_path", str(captcha_export / "model.onnx"), str(captcha_export / "sample_input.png")]
    calls = f"execute('predict', {flags}); execute('read_strings', {flags[2:]})"
    code = f"import sys; from slimheads.commands import execute; {calls}"
    result = subprocess.run(
        [sys.executable, "-c", f"{code}; sys.exit('tensorflow' in sys.modules)"], cwd=ROOT, capture_output=True
    )
    assert result.returncode == 0
    assert result.stdout.count(b"sample_input.png") == 2


@pytest.mark.parametrize("name", ["frozen_inference_graph.pb", "model.onnx"])
def test_a_text_model_alone_reads_standard_input(tmp_path, exported, name):
    alone = shutil.copy(exported("textcnn") / name, tmp_path)
    process = script("predict", "--model_path", alone, "-", "--format", "jsonl", stdin=subprocess.PIPE)
    process.stdin.reconfigure(newline="")  # Or Windows would send a blank line too.
    out, err = process.communicate("\ufeff今天股票基金 BAD\r\ngood team, good goal\n")
    heads = [{name: head["label"] for name, head in json.loads(line)["heads"].items()} for line in out.splitlines()]
    assert heads == [{"topic": "财经", "tone": "bad"}, {"topic": "sport", "tone": "good"}]
    assert err == ""


def test_any_text_gets_an_answer_that_its_batch_does_not_change(exported):
    predictor, texts = Predictor(exported("textcnn") / "model.onnx"), ["", "股", "zzz qqq", "goal " * 500]
    together = [one.answers["topic"].confidence for one in predictor.predict(texts)]
    assert together == pytest.approx(
        [predictor.predict(text)[0].answers["topic"].confidence for text in texts], abs=1e-6
    )
    assert np.isfinite(together).all()


def test_only_formulas_are_marked_for_spreadsheets():
    assert [as_text(cell) for cell in ("=A1", " +SUM(1)", "@x", "-2+3")] == ["'=A1", "' +SUM(1)", "'@x", "'-2+3"]
    assert [as_text(cell) for cell in ("-", "-1.5", "a=b", "")] == ["-", "-1.5", "a=b", ""]
