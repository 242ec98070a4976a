"""The plain examples, in their own runtimes, against fresh exports. `build.sh` provides the programs."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import COLOURS, ROOT, colour_picture, defect_picture, line_picture, noise, pack, run, save

from slimheads import Predictor
from slimheads.kinds.lines import ctc
from slimheads.modeling.network import networks

pytestmark = pytest.mark.runtimes
HOME, EXAMPLES = ROOT / ".runtimes", ROOT / "examples/plain"
PB = "frozen_inference_graph.pb"
TENSORFLOW = Path(importlib.util.find_spec("tensorflow").origin).parent / "libtensorflow_cc.so.2"
# The program, the file within the export that it takes, and its environment.
RUNTIMES = {
    "tensorflow2": ([sys.executable, EXAMPLES / "classify.py"], PB, {}),
    "tensorflow1": (
        [HOME / "python3.7/bin/python", EXAMPLES / "classify.py"],
        PB,
        {"PYTHONIOENCODING": "utf-8"},
    ),
    "cpp-opencv": ([HOME / "built/cpp/classify"], ".", {}),
    "opencv4.14": (
        [sys.executable, Path(__file__).with_name("opencv_dnn.py")],
        ".",
        {"PYTHONPATH": str(HOME / "opencv4")},
    ),
}


def assert_outputs(runtime, folder, source, expected):
    words, name, environment = RUNTIMES[runtime]
    environment = {**os.environ, "LC_ALL": "C.UTF-8", "TF_ENABLE_ONEDNN_OPTS": "0", **environment}
    result = subprocess.run([*words, folder / name, source], env=environment, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    printed = {line.split()[0]: line.split()[1:] for line in result.stdout.splitlines()}
    model = json.loads((folder / "model.json").read_text("utf-8"))
    for tensor in (head["tensor"] for head in model["heads"]):
        assert np.array(printed[tensor], float) == pytest.approx(np.ravel(expected[tensor]), abs=1e-3)
    if model["inspection"] and runtime != "opencv4.14":  # That one is no example, and prints only tensors.
        score = float(np.ravel(expected["reject_score"])[0])
        assert printed["verdict:"][0] == ("pass" if score < model["inspection"]["threshold"] else "reject")
        assert float(printed["verdict:"][1]) == pytest.approx(score, abs=1e-3)
    if "alphabet" in model:
        path = ctc.best_path(np.reshape(expected["probabilities"], (-1, 1 + len(model["alphabet"]))))
        assert "".join(printed["answer:"]) == "".join(model["alphabet"][column - 1] for column in path)
    if model["exclusive"]:
        assert printed["answer:"][0] == model["classes"][int(np.ravel(expected["classes"])[0])]


@pytest.mark.parametrize("network", ["compact", "efficientnet", "ngrams", "reader", "ppocr"])
def test_the_frozen_graph_runs_from_csharp(exported, network):
    folder = exported(network)
    words = HOME / "dotnet/lib/dotnet/dotnet", HOME / "built/dotnet/plain/out/Classify.dll", folder
    output = subprocess.check_output(words, env={**os.environ, "TENSORFLOW_LIBRARY": str(TENSORFLOW)}, text=True)
    expected = json.loads((folder / "sample_expected.json").read_text("utf-8"))["outputs"]
    assert output
    for tensor, *values in map(str.split, output.splitlines()):
        assert np.array(values, float) == pytest.approx(np.ravel(expected[tensor]), abs=1e-3)


def test_the_opencv_example_names_a_folder_that_holds_no_export(tmp_path):
    result = subprocess.run([*RUNTIMES["cpp-opencv"][0], tmp_path, "a.png"], capture_output=True, text=True)
    assert result.returncode == 2
    assert str(tmp_path) in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("network", "runtime"),
    [
        (network, runtime)
        for network in networks()
        for runtime in RUNTIMES
        if network not in ("textcnn", "ngrams", "dinov2", "ppocr") or "opencv" not in runtime
        if network != "minilm" or runtime == "tensorflow2"
    ],
)
def test_the_sample_gives_the_checkpoints_outputs(exported, network, runtime):
    folder = exported(network)
    sample = json.loads((folder / "sample_expected.json").read_text("utf-8"))
    source = folder / sample["input"]
    assert_outputs(runtime, folder, source.read_text("utf-8") if source.suffix == ".txt" else source, sample["outputs"])


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_grey_model_takes_a_colour_picture_that_must_grow(tmp_path, grey_export, runtime):
    path = save(tmp_path / "picture.png", colour_picture(COLOURS["red"], np.random.default_rng(0), (13, 57)))
    predictor = Predictor(grey_export)
    assert_outputs(runtime, grey_export, path, predictor.outputs(predictor.spec.prepare(path)[None]))


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_an_inspection_model_gives_the_same_verdict(tmp_path, probe_export, runtime):
    path, predictor = save(tmp_path / "part.png", defect_picture(1000, True)[0]), Predictor(probe_export)
    assert_outputs(runtime, probe_export, path, predictor.outputs(predictor.spec.prepare(path)[None]))


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_model_of_good_parts_gets_the_same_region(tmp_path, region_export, runtime):
    path, predictor = save(tmp_path / "part.png", defect_picture(1001, False)[0]), Predictor(region_export)
    assert_outputs(runtime, region_export, path, predictor.outputs(predictor.spec.prepare(path)[None]))


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_line_of_another_width_gives_the_same_text(tmp_path, exported, runtime):
    path, predictor = save(tmp_path / "line.png", line_picture("K27-4481A5")), Predictor(exported("reader"))
    assert predictor.predict(path)[0].label == "K27-4481A5"
    assert_outputs(runtime, exported("reader"), path, predictor.outputs(predictor.spec.prepare(path)[None]))


@pytest.fixture(scope="module")
def grey_export(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grey")
    for number in range(20):
        save(folder / f"images/{'ab'[number % 2]}/{number}.png", noise(number, (20, 28)))
    pack(folder / "x.record", "--images_path", folder / "images")
    run("train", "--record_path", folder / "x.record", "--logdir", folder / "run", "--num_steps", 20)
    run("export_inference_graph", "--trained_checkpoint_prefix", folder / "run", "--formats", "pb,onnx")
    return folder / "run/inference_graph_pb"
