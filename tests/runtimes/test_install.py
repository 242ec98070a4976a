"""The package as pip builds it, run outside the checkout. Its dependencies are this environment's."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT

pytestmark = pytest.mark.runtimes


def test_the_installed_command_runs_the_pipeline(tmp_path):
    source, target = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "node_modules", "work", "images", "*.record"))
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", target, source], check=True
    )
    assert {path.name for path in target.iterdir() if path.suffix != ".dist-info"} == {"bin", "slimheads"}
    words = target / "bin/slimheads", "run_pipeline", "--num_images", "300", "--num_steps", "5"
    environment = {**os.environ, "PYTHONPATH": str(target)}
    result = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "$ slimheads train" in result.stdout and (tmp_path / "training/report/report.html").exists()
    assert json.loads((tmp_path / "training/report/metrics.json").read_text())["count"] > 0
