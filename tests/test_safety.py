"""Nothing of the user's is overwritten, and nothing of theirs leaves in a model."""

import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import captcha.image
import filelock
import numpy as np
import pytest
from helpers import ROOT, colour_folders, noise, overridden, pack, refused, run, save, snapshot
from hypothesis import given
from hypothesis import strategies as st

from slimheads import Predictor, UserError
from slimheads.data.records import DataSet
from slimheads.export.formats import FORMATS
from slimheads.modeling.runs import Run
from slimheads.support import files, parallel
from slimheads.support.spreadsheet import csv_line


def export_flags(captcha_export, folder, formats="pb"):
    return "--trained_checkpoint_prefix", captcha_export.parent, "--output_directory", folder, "--formats", formats


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("evaluate", "predictions.csv"),
        ("evaluate", "metrics.json"),
        ("export_inference_graph", "model.ckpt.index"),
        ("export_inference_graph", "sample_expected.json"),
        ("export_inference_graph", "sample_input.png"),
        ("train", "tokens.tsv"),
        ("train", "progress.json"),
    ],
)
def test_a_file_that_only_shares_a_name_is_not_replaced(tmp_path, captcha_export, texts, command, name):
    (tmp_path / name).write_text("mine")
    flags = {
        "evaluate": ("--model_path", captcha_export, "--report_dir", tmp_path),
        "export_inference_graph": export_flags(captcha_export, tmp_path),
        "train": ("--record_path", texts, "--logdir", tmp_path, "--network", "textcnn"),
    }
    assert f"{name} is in the way" in refused(command, *flags[command])
    assert snapshot(tmp_path) == {tmp_path / name: b"mine"}


def test_a_report_is_replaced_until_the_user_writes_in_it(tmp_path, captcha_export):
    flags = "--model_path", captcha_export, "--report_dir", tmp_path, "--num_images", 20
    run("evaluate", *flags)
    run("evaluate", *flags, "--seed", 1)
    with (tmp_path / "predictions.csv").open("a") as file:
        file.write("my notes\n")
    assert "predictions.csv is in the way" in refused("evaluate", *flags)


def test_fewer_formats_delete_nothing_and_leave_nothing_stale(tmp_path, captcha_export):
    run("export_inference_graph", *export_flags(captcha_export, tmp_path, "pb,saved_model"))
    for name in ("saved_model/notes.txt", "model.tflite"):
        (tmp_path / name).write_text("mine")
    before = snapshot(tmp_path)
    earlier = "--trained_checkpoint_prefix", captcha_export.parent / "model.ckpt-32"
    run("export_inference_graph", *overridden(*export_flags(captcha_export, tmp_path), *earlier))
    assert snapshot(tmp_path).keys() == before.keys()
    assert (tmp_path / "model.tflite").read_text() == "mine"
    assert Predictor(tmp_path / "saved_model").description.checkpoint == "model.ckpt-32"


def test_a_failing_format_costs_no_other(tmp_path, captcha_export, monkeypatch):
    flags = export_flags(captcha_export, tmp_path, "pb,saved_model")
    run("export_inference_graph", *flags)
    monkeypatch.setitem(FORMATS, "pb", replace(FORMATS["pb"], write=lambda *_: 1 / 0))
    assert "frozen_inference_graph.pb could not be made" in run("export_inference_graph", *flags).err
    assert [path.name for path in tmp_path.glob("*.pb*")] == ["frozen_inference_graph.pb.outdated"]
    assert Predictor(tmp_path).description.network == "compact"


def test_a_format_that_crashes_costs_no_other(tmp_path, captcha_export, monkeypatch):
    monkeypatch.setitem(FORMATS, "tflite", replace(FORMATS["tflite"], convert=lambda *_: os._exit(139)))
    result = run("export_inference_graph", *export_flags(captcha_export, tmp_path, "pb,tflite"))
    assert "model.tflite could not be made (its library crashed)" in result.err
    assert not (tmp_path / "model.tflite").exists()
    assert Predictor(tmp_path).description.network == "compact"


def test_formats_are_compared_in_probability(captcha_export):
    objective = Run.open(captcha_export.parent).objective
    expected = {"digits": np.log([[0.6, 0.4, 1e-9]])}
    assert objective.disagreement(expected, {"digits": expected["digits"] + [0, 0, 0.5]}) < 1e-8
    assert objective.disagreement(expected, {"digits": np.log([[0.59, 0.41, 1e-9]])}) == pytest.approx(0.01)


def test_a_run_under_brackets_resumes_and_exports_though_other_data_replaced_its_records(tmp_path, texts):
    work = tmp_path / "line [2] é"
    pack(work / "x.record", "--images_path", colour_folders(work / "i", each=10))
    flags = "--record_path", work / "x.record", "--logdir", work / "run", "--network", "shallow"
    run("train", *flags, "--num_steps", 1)
    assert "Resuming" in run("train", *flags, "--num_steps", 2).err
    pack(work / "x.record", "--text_path", texts.parent / "texts.csv")
    assert "Warning" not in run("export_inference_graph", "--trained_checkpoint_prefix", work / "run").err
    assert Predictor(work / "run/inference_graph_pb/model.ckpt.meta").task.classes[0] == "=1+1"


def test_a_copied_run_without_its_progress_keeps_its_checkpoints(tmp_path, captcha_export, captchas):
    folder = shutil.copytree(captcha_export.parent, tmp_path / "run", ignore=shutil.ignore_patterns("progress.json"))
    before = snapshot(folder)
    assert "--init_from" in refused("train", "--record_path", captchas / "train.record", "--logdir", folder)
    assert snapshot(folder) == before


def test_the_lock_file_goes_while_it_is_still_held(tmp_path, monkeypatch):
    release, present = filelock.BaseFileLock.release, []
    monkeypatch.setattr(
        filelock.BaseFileLock, "release", lambda *a, **k: present.append((tmp_path / "l").exists()) or release(*a, **k)
    )
    with (
        files.locked(tmp_path / "l", "busy"),
        pytest.raises(UserError, match="busy"),
        files.locked(tmp_path / "l", "busy"),
    ):
        pass
    assert present[-1] == (os.name == "nt")
    assert not (tmp_path / "l").exists()


def test_a_signal_during_publishing_acts_once_the_files_are_in_place(tmp_path, monkeypatch, request):
    move, handler = files.move, signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    request.addfinalizer(lambda: signal.signal(signal.SIGTERM, handler))
    monkeypatch.setattr(files, "move", lambda *paths: (signal.raise_signal(signal.SIGTERM), move(*paths)))
    with pytest.raises(SystemExit), files.staging(tmp_path, "x") as stage:
        for name in ("a", "index"):
            (stage / name).write_text("new")
        files.publish(stage, "index")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "index"]


def test_a_rename_is_tried_again_while_a_scanner_holds_the_file(tmp_path, monkeypatch):
    original, refusals = Path.replace, [PermissionError()] * 2

    def busy_at_first(source, target):
        if refusals:
            raise refusals.pop()
        return original(source, target)

    monkeypatch.setattr(Path, "replace", busy_at_first)
    files.write_whole(tmp_path / "a", "new")
    assert (tmp_path / "a").read_text() == "new"


def test_no_more_processes_start_than_windows_can_wait_for(monkeypatch):
    def refuse(workers, **_):
        raise RuntimeError(workers)

    monkeypatch.setattr("joblib.externals.loky.ProcessPoolExecutor", refuse)
    with pytest.raises(RuntimeError, match="^60$"):
        list(parallel.map_on_cores(str, range(10), workers=128))


def test_a_text_export_holds_no_text_and_no_token_of_a_single_one(tmp_path):
    flags = "--num_steps", 1, "--network", "textcnn"  # The one whose vocabulary holds words.
    lines = [f"{word} the parcel is {word}\t{word}\n" for word in ("late", "lost")]
    lines += ["my card is 4111222233334444 hunter2\tlate\n", "My card is 4111222233334444, hunter2!\tlate\n"]
    (tmp_path / "t.txt").write_text("".join(lines))
    pack(
        tmp_path / "private/x.record",
        "--text_path",
        tmp_path / "t.txt",
        "--test_fraction",
        0,
        "--validation_fraction",
        0,
    )
    run("train", "--record_path", tmp_path / "private/x.record", "--logdir", tmp_path / "run", *flags)
    run("export_inference_graph", "--trained_checkpoint_prefix", tmp_path / "run", "--formats", "pb,onnx")
    shipped = b"".join(path.read_bytes() for path in (tmp_path / "run/inference_graph_pb").glob("[!.]*"))
    assert b"parcel" in shipped
    assert not [word for word in (b"4111222233334444", b"hunter2", b"the parcel is", b"private") if word in shipped]


def test_a_captcha_export_holds_no_picture_and_no_font_path_yet_can_be_scored(tmp_path):
    (tmp_path / "secret").mkdir()
    font = shutil.copy(captcha.image.DEFAULT_FONTS[0], tmp_path / "secret/house.ttf")
    run(
        "run_pipeline", "--work_dir", tmp_path, "--num_images", 60, "--fonts", font, "--num_steps", 1, "--formats", "pb"
    )
    folder = tmp_path / "training/inference_graph_pb"
    assert not [path for path, content in snapshot(folder).items() if b"secret" in content]
    sample = np.array(json.loads((folder / "sample_expected.json").read_text())["prepared_input"])
    pictures = DataSet.open(tmp_path / "datasets/train.record").head("train", 60)[0]
    assert np.abs(pictures - sample).mean(axis=(1, 2, 3)).min() > 15
    assert "fresh captchas" in run("evaluate", "--model_path", folder, "--num_images", 10).out


def test_predicting_writes_nothing_into_the_home_folder(tmp_path, captcha_export):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}
    words = ROOT / "predict.py", "--model_path", captcha_export, captcha_export / "sample_input.png"
    subprocess.run([sys.executable, *words], env={**environment, "HOME": str(tmp_path)}, check=True)
    assert not any(tmp_path.iterdir())


@pytest.mark.skipif(os.name == "nt", reason="such file names are not allowed")
def test_control_characters_never_reach_the_terminal(tmp_path, captcha_export):
    for number, name in enumerate(["a\x1b[2J/1.png", "b\x9b\r/2.png"]):
        save(tmp_path / "i" / name, noise(number))
    (tmp_path / "i/a\x1b[2J/bad\x07.png").write_text("no")
    results = [pack(tmp_path / "x.record", "--images_path", tmp_path / "i", "--skip_bad_files")]
    for form in ("table", "jsonl"):
        results.append(run("predict", "--model_path", captcha_export, tmp_path / "i", "--format", form, status=2))
    for result in results:
        assert "bad\\x07.png" in result.err
        assert not set(result.out + result.err) & set("\x1b\x9b\r\x07")


@given(st.lists(st.text(' =+a1,;"\r\n\t@'), min_size=2, max_size=4))
def test_a_csv_line_is_one_row_of_text_cells(cells):
    [row] = csv.reader(io.StringIO(csv_line(cells), newline=""))
    assert [cell.removeprefix("'") for cell in row] == cells
    assert not [cell for cell in row if cell.lstrip().startswith(("=", "@", "+a"))]


def test_a_failing_int8_model_costs_no_other_file(tmp_path, captcha_export, monkeypatch):
    monkeypatch.setattr("slimheads.export.int8._write", lambda *_: 1 / 0)
    assert (
        "model.int8.onnx could not be made"
        in run("export_inference_graph", *export_flags(captcha_export, tmp_path), "--quantize").err
    )
    assert [path.name for path in tmp_path.glob("*.onnx")] == ["model.onnx"]
