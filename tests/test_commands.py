import json
import operator
import subprocess
import sys

import pytest
from helpers import ROOT, overridden, pack, refused, run, script

from slimheads.commands.flags import COMMANDS
from slimheads.support import files
from slimheads.support.parallel import cores, map_on_cores


@pytest.mark.parametrize("command", COMMANDS)
def test_help_imports_nothing_heavy(command):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", ROOT / f"{command}.py", "--help"], capture_output=True, text=True
    )
    assert result.stdout.startswith("usage: python")
    assert result.returncode == 0
    assert not {"tensorflow", "numpy", "cv2"} & {line.split()[-1] for line in result.stderr.splitlines()}


def test_a_bad_flag_gets_one_line():
    assert refused("train", "--num_steps", 0).count("\n") == 1
    assert "--heads must be NAME=REGEX" in refused("run_pipeline", "--heads", "a=[")


@pytest.mark.parametrize(
    "words",
    [
        ("--pattern", "'[A-Z]+'"),
        ("--pattern='A'",),
        ("--expect", "'LOT", "A17'"),
        (
            "'my",
            "frames'",
        ),
    ],
)
def test_single_quotes_that_cmd_passes_on_are_refused(words):
    assert "Use double quotes" in refused("read_strings", "a.png", *words)


def test_single_quotes_can_belong_to_a_value():
    assert "No such file" in refused("read_strings", "it's.png", "--expect", "'24", "--expect", "12'")


def test_the_real_scripts_learn_well_above_chance_without_notices(tmp_path):
    process = script(
        "run_pipeline", "--work_dir", tmp_path / "my work", "--num_images", 4000, "--num_steps", 200, cwd=tmp_path
    )
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert sum(line.startswith("$ python ") for line in out.splitlines()) == 5
    err = err.replace("Warning: These classes are mostly missed", "")
    assert not [word for word in ("tensorflow", "warning", "onednn", "cuda", "absl") if word in err.lower()]
    assert json.loads((tmp_path / "my work/training/report/metrics.json").read_text())["accuracy"] > 0.5


def test_a_second_pipeline_resumes_or_refuses_but_never_replaces_a_runs_data(tmp_path):
    flags = "--work_dir", tmp_path, "--num_steps", 1, "--network", "shallow", "--formats", "pb"
    run("run_pipeline", *flags, "--num_images", 200)
    before = {path: path.read_bytes() for path in (tmp_path / "datasets").rglob("*") if path.is_file()}
    assert "another --work_dir" in refused("run_pipeline", *flags, "--num_images", 210)
    assert "Resuming from step 1" in run("run_pipeline", *overridden(*flags, "--num_images", 200, "--num_steps", 2)).err
    assert {path: path.read_bytes() for path in (tmp_path / "datasets").rglob("*") if path.is_file()} == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["datasets", "training"]


def test_a_run_folder_given_as_a_model_points_to_its_export(captcha_export):
    assert f"Give {captcha_export}." in refused("predict", "--model_path", captcha_export.parent, "a.png")


def test_the_next_step_keeps_a_run_beside_its_records(tmp_path, colours):
    for folder in (tmp_path, tmp_path / "datasets"):
        hint = pack(folder / "x.record", "--images_path", colours.parent / "images").out
        assert hint.endswith(f"--logdir {tmp_path / 'training'}\n")


def test_a_file_left_half_written_blocks_no_staging_folder_of_its_name(tmp_path):
    killed = "import os, sys, pathlib; from slimheads.support import files; os.fsync = lambda _: os._exit(9); "
    killed += "files.write_whole(pathlib.Path(sys.argv[1]), 'half')"
    assert subprocess.run([sys.executable, "-c", killed, tmp_path / "checkpoint"], cwd=ROOT).returncode == 9
    with files.staging(tmp_path, "checkpoint") as stage:
        assert stage.is_dir()


def test_importing_the_model_leaves_a_host_program_eager():
    import model
    from slimheads.support.tf import tf2

    assert issubclass(model.Model, model.BaseModel)
    assert tf2.executing_eagerly()


def test_publishing_puts_the_old_files_back_when_a_move_fails(tmp_path, monkeypatch):
    for name in ("a", "index"):
        (tmp_path / name).write_text("old")
    original = files.os.replace

    def replace(source, target):
        if source == tmp_path / ".x.partial/index":
            raise PermissionError(13, "in use")
        return original(source, target)

    monkeypatch.setattr(files.os, "replace", replace)
    monkeypatch.setattr(files, "_RETRY_SECONDS", (0,))
    with pytest.raises(Exception, match="in use"), files.staging(tmp_path, "x") as stage:
        for name in ("a", "b", "index"):
            (stage / name).write_text("new")
        files.publish(stage, "index")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "index": "old"}


def test_a_helper_process_leaves_the_other_cores_to_the_other_helpers():
    assert set(map_on_cores(operator.call, [cores] * 6, workers=2)) == {1}
