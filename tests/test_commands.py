import json
import subprocess
import sys

import pytest
from helpers import ROOT, refused, script

from slimheads import files
from slimheads.commands import COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_help_imports_nothing_heavy(command):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", ROOT / f"{command}.py", "--help"], capture_output=True, text=True
    )
    assert result.stdout.startswith("usage: python") and result.returncode == 0
    assert not {"tensorflow", "numpy", "cv2"} & {line.split()[-1] for line in result.stderr.splitlines()}


def test_a_bad_flag_gets_one_line():
    assert refused("train", "--num_steps", 0).count("\n") == 1
    assert "not a regular expression" in refused("run_pipeline", "--heads", "a=[")


def test_the_real_scripts_learn_well_above_chance_without_notices(tmp_path):
    process = script(
        "run_pipeline", "--work_dir", tmp_path / "my work", "--num_images", 4000, "--num_steps", 200, cwd=tmp_path
    )
    out, err = process.communicate()
    assert process.returncode == 0, err
    assert sum(line.startswith("$ python ") for line in out.splitlines()) == 5
    assert not [word for word in ("tensorflow", "warning", "onednn", "cuda", "absl") if word in err.lower()]
    assert json.loads((tmp_path / "my work/training/report/metrics.json").read_text())["accuracy"] > 0.5


def test_importing_the_model_leaves_a_host_program_eager():
    import model
    from slimheads.tf import tf2

    assert issubclass(model.Model, model.BaseModel) and tf2.executing_eagerly()


def test_publishing_puts_the_old_files_back_when_a_move_fails(tmp_path, monkeypatch):
    for name in ("a", "index"):
        (tmp_path / name).write_text("old")
    original = type(tmp_path).replace

    def replace(source, target):
        if source == tmp_path / ".x.partial/index":
            raise PermissionError(13, "in use")
        return original(source, target)

    monkeypatch.setattr(type(tmp_path), "replace", replace)
    with pytest.raises(Exception, match="in use"), files.staging(tmp_path, "x") as stage:
        for name in ("a", "b", "index"):
            (stage / name).write_text("new")
        files.publish(stage, "index")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "index": "old"}
