"""The package as pip builds it, run outside the checkout. The full install's dependencies are this environment's."""

import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from urllib.request import urlopen

import pytest
from helpers import PPOCR, ROOT, line_picture, save
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from slimheads import Predictor

pytestmark = pytest.mark.runtimes


def copied_source(folder):
    ignored = shutil.ignore_patterns(".*", "node_modules", "work", "images", "*.record", "build")
    return shutil.copytree(ROOT, folder / "source", ignore=ignored)


def test_a_plain_install_declares_every_package_that_it_imports():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {canonicalize_name(Requirement(line).name) for line in project["dependencies"]}
    sources = "".join(path.read_text("utf-8") for path in (ROOT / "slimheads").rglob("*.py"))
    imported = set(re.findall(r"(?m)^ *(?:from|import) (\w+)[\w.]*(?: import | as |$)", sources))
    owners = importlib.metadata.packages_distributions()
    for module in imported - sys.stdlib_module_names - {"slimheads"}:
        assert declared & set(map(canonicalize_name, owners[module])), module


def test_the_installed_command_runs_the_pipeline(tmp_path):
    source, target = copied_source(tmp_path), tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", target, source], check=True
    )
    assert {path.name for path in target.iterdir() if path.suffix != ".dist-info"} == {"bin", "slimheads"}
    words = target / "bin/slimheads", "run_pipeline", "--num_images", "300", "--num_steps", "5"
    environment = {**os.environ, "PYTHONPATH": str(target)}
    result = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "$ slimheads train" in result.stdout
    assert (tmp_path / "training/report/report.html").exists()
    assert json.loads((tmp_path / "training/report/metrics.json").read_text())["count"] > 0


def test_the_light_install_predicts_and_reads_in_400_mb_and_names_what_else_needs(tmp_path, captcha_export):
    home = tmp_path / "light"
    subprocess.run([sys.executable, "-m", "venv", home], check=True)
    pip = home / "bin/python", "-m", "pip", "install", "--quiet"
    subprocess.run([*pip, "-r", ROOT / "requirements-runtime.txt"], check=True)
    subprocess.run([*pip, "--no-deps", copied_source(tmp_path)], check=True)
    assert sum(path.lstat().st_size for path in (home / "lib").rglob("*") if path.is_file()) < 400e6

    def command(*words):
        return subprocess.run([home / "bin/slimheads", *words], cwd=tmp_path, capture_output=True, text=True)

    sample = captcha_export / "sample_input.png"
    light = json.loads(command("predict", "--model_path", captcha_export, sample, "--format", "jsonl").stdout)
    assert light["confidence"] == pytest.approx(Predictor(captcha_export).predict(sample)[0].confidence, abs=1e-5)
    many = command("predict", "--model_path", captcha_export, *[captcha_export.parents[1] / "images"] * 5)
    assert many.stdout.count("\n") == 3001, many.stderr
    for model in (ROOT / "clients/conformance/models").iterdir():  # One of each kind.
        inputs = ROOT / "README.md" if model.name == "tags" else model.parents[1] / "inputs/part0.png"
        result = command("predict", "--model_path", model, inputs)
        assert result.returncode == 0, result.stderr
    (tmp_path / "t.csv").write_text("file,text\nsample_input.png,7\n")
    reading = command("read_strings", sample, "--labels_path", "t.csv", "--debug_dir", "d")
    assert "Whole strings right" in reading.stdout, reading.stderr
    save(tmp_path / "line.png", line_picture("K27-4481A5"))
    reading = command("read_strings", "line.png", "--network", "ppocr", "--weights", PPOCR)
    assert "K27-4481A5" in reading.stdout, reading.stderr
    with subprocess.Popen(
        [home / "bin/slimheads", "serve", "--port", "0"], stderr=subprocess.PIPE, text=True
    ) as server:
        address = re.search(r"http\S+/predict", server.stderr.readline())[0]
        assert json.load(urlopen(address, (tmp_path / "line.png").read_bytes()))["text"] == "K27-4481A5"
        server.terminate()
    for words in (["train"], ["run_pipeline"], ["predict", "--model_path", captcha_export / "model.tflite", sample]):
        result = command(*words)
        assert result.returncode == 2
        assert "pip install ." in result.stderr
        assert "Traceback" not in result.stderr
    imported = [home / "bin/python", "-c", "from slimheads import Model"]
    assert (
        "Model needs the full install" in subprocess.run(imported, cwd=tmp_path, capture_output=True, text=True).stderr
    )
