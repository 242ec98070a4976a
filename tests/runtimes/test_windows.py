"""The Windows builds of Python and of every dependency, under Wine. Each command is typed into cmd.exe."""

import json
import shutil
import subprocess

import pytest
from helpers import ROOT, colour_folders, defect_picture, line_picture, line_table, made_up_texts, save, text_table

pytestmark = pytest.mark.slow
MODEL = "run 一/training/inference_graph_pb"


def on_drive_z(path):
    return "Z:" + str(path).replace("/", "\\")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my parts 零件").mkdir()
    return tmp_path / "my parts 零件"


@pytest.fixture
def cmd(folder):
    """Takes a command line in which `slimheads` is the checkout's. Its console has a legacy code page."""

    def run(line, status=0, packages="full", stdin=b""):
        paths = f"{on_drive_z(ROOT)};{on_drive_z(ROOT / '.runtimes/windows' / packages)}"
        # A batch file in that code page could not hold Chinese, so each command comes in a variable.
        (folder / "typed.bat").write_text("@chcp 437 >nul\r\n@%TYPED%\r\n@exit %errorlevel%\r\n")
        settings = "env", f"TYPED={line.replace('slimheads ', 'python -m slimheads ')}", f"PYTHONPATH={paths}"
        words = *settings, ROOT / "tests/runtimes/wine.sh", "cmd", "/c", "typed.bat"
        result = subprocess.run(words, cwd=folder, input=stdin, capture_output=True, timeout=300)
        output = (result.stdout + result.stderr).decode()
        assert result.returncode == status, output
        return output

    return run


def answers(output):
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def test_pictures_train_from_a_script_with_no_main_guard_in_every_format_and_resume(folder, cmd):
    colour_folders(folder / "图片", each=200)
    call = "slimheads.fit('图片', work_dir='run 一', num_steps=40, nogroup_similar=True)"
    (folder / "fit.py").write_text(f"import slimheads\n{call}", "utf-8")
    assert "left out" not in cmd("python fit.py")
    assert (folder / MODEL / "model.tflite").exists()
    resumed = cmd(
        'slimheads train --record_path "run 一/datasets/train.record" --logdir "run 一/training" --num_steps 50'
    )
    assert "Resuming from step 40" in resumed
    [answer] = answers(
        cmd(f'slimheads predict --model_path "{MODEL}" 图片/绿/绿0.png --format jsonl', packages="light")
    )
    assert answer["label"] == "绿"


def test_texts_train_and_are_read_from_standard_input(folder, cmd):
    text_table(folder / "标题.csv")
    cmd('slimheads run_pipeline --text_path 标题.csv --work_dir "run 一" --formats onnx')
    texts = "今天股票基金 bad\r\ngood team, good goal\r\n".encode()
    output = cmd(f'slimheads predict --model_path "{MODEL}" - --format jsonl', packages="light", stdin=texts)
    assert [answer["heads"]["topic"]["label"] for answer in answers(output)] == ["财经", "sport"]


def test_good_parts_give_a_model_that_rejects_a_spot(folder, cmd):
    for number in range(16):
        save(folder / f"parts/good/{number}.png", defect_picture(number, has_defect=False)[0])
    save(folder / "spot.png", defect_picture(99, has_defect=True)[0])
    flags = '--good_class good --nogroup_similar --formats onnx --work_dir "run 一"'
    cmd(f"slimheads run_pipeline --images_path parts {flags}")
    [answer] = answers(cmd(f'slimheads predict --model_path "{MODEL}" spot.png --format jsonl', packages="light"))
    assert answer["verdict"] == "reject"


def test_lines_are_tuned_and_read_under_a_pattern(folder, cmd):
    line_table(folder, made_up_texts(30, "0123456789AK-"))
    shutil.move(folder / "crops", folder / "喷码")
    save(folder / "new.png", line_picture("K27-4481"))
    flags = '--strings_path texts.csv --num_steps 5 --formats onnx --work_dir "run 一"'
    cmd(f"slimheads run_pipeline --images_path 喷码 {flags}")
    read = f'slimheads read_strings new.png --model_path "{MODEL}" --format jsonl --pattern'
    [reading] = answers(cmd(rf'{read} "[A-Z]\d{{2}}-\d+"', packages="light"))
    assert (reading["text"], reading["status"]) == ("K27-4481", "ok")
    assert "Use double quotes" in cmd(rf"{read} '[A-Z]\d+'", status=2, packages="light")
