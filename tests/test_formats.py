"""What a release wrote must open in every later one. Each folder in `fixtures` is one format version's output."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import refused, run

from slimheads import Predictor

RELEASED = sorted(Path(__file__).parent.glob("fixtures/v*/*"))


@pytest.mark.parametrize("stored", RELEASED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_old_records_runs_and_exports_still_work(tmp_path, stored):
    folder = shutil.copytree(stored, tmp_path / "copy")
    sample = json.loads((folder / "export/sample_expected.json").read_text("utf-8"))
    source = folder / "export" / sample["input"]
    source = source.read_text("utf-8") if source.suffix == ".txt" else source
    run("export_inference_graph", "--trained_checkpoint_prefix", folder / "run", "--formats", "pb")
    for model in (folder / "export/model.onnx", folder / "run/inference_graph_pb"):
        assert Predictor(model).predict(source)[0].confidence == pytest.approx(
            max(sample["outputs"]["probabilities"]), abs=1e-4
        )
    assert "Accuracy" in run("evaluate", "--model_path", folder / "export", "--split", "train").out
    flags = json.loads((folder / "flags.json").read_text())
    assert (
        "Resuming"
        in run("train", "--record_path", folder / "x.record", "--logdir", folder / "run", *flags, "--num_steps", 22).err
    )


def test_a_newer_format_is_refused(tmp_path):
    index = shutil.copytree(RELEASED[0], tmp_path / "copy") / "x.task.json"
    index.write_text(json.dumps({**json.loads(index.read_text("utf-8")), "format_version": 99}))
    assert "newer slimheads" in refused(
        "train", "--record_path", tmp_path / "copy/x.record", "--logdir", tmp_path / "run"
    )
