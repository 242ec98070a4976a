"""The examples, in their own runtimes, against fresh exports. `install.sh` provides the programs."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import COLOURS, ROOT, colour_picture, defect_picture, frame, line_picture, noise, pack, run, save

from slimheads import Predictor, Reader
from slimheads.kinds.lines import base_reader, ctc
from slimheads.modeling.network import networks

pytestmark = pytest.mark.runtimes
HOME, EXAMPLES = ROOT / ".runtimes", ROOT / "examples"
PB = "frozen_inference_graph.pb"
TENSORFLOW = Path(importlib.util.find_spec("tensorflow").origin).parent / "libtensorflow_cc.so.2"
# The program, the file within the export that it takes, and its environment.
RUNTIMES = {
    "tensorflow2": ([sys.executable, EXAMPLES / "python/classify.py"], PB, {}),
    "tensorflow1": (
        [HOME / "python3.7/bin/python", EXAMPLES / "python/classify.py"],
        PB,
        {"PYTHONIOENCODING": "utf-8"},
    ),
    "csharp": (
        [HOME / "dotnet/lib/dotnet/dotnet", HOME / "csharp/Classify.dll"],
        PB,
        {"TENSORFLOW_LIBRARY": str(TENSORFLOW), "LD_LIBRARY_PATH": str(HOME / "dotnet/lib")},
    ),
    "javascript": (["node", EXAMPLES / "javascript/classify.js"], ".", {}),
    "cpp-opencv": ([HOME / "classify"], ".", {}),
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


@pytest.mark.parametrize("program", ["csharp", "cpp-opencv", "cpp-reader"])
def test_a_compiled_example_names_a_folder_that_holds_no_export(tmp_path, program):
    words, _, environment = RUNTIMES.get(program, ([HOME / "read"], ".", {}))
    result = subprocess.run(
        [*words, tmp_path, "a.png"], env={**os.environ, **environment}, capture_output=True, text=True
    )
    assert result.returncode == 2
    assert str(tmp_path) in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("network", "runtime"),
    [
        (network, runtime)
        for network in networks()
        for runtime in RUNTIMES
        if network not in ("textcnn", "ngrams", "dinov2") or "opencv" not in runtime
        if network != "minilm" or runtime in ("tensorflow2", "javascript")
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


@pytest.mark.parametrize("runtime", ["javascript", "csharp"])
@pytest.mark.parametrize("network", ["textcnn", "ngrams"])
def test_the_ported_token_rule_agrees(tmp_path, runtime, network):
    words = [
        "ΟΔΟΣ",
        "ΣΟΦΟΣ.",
        "İstanbul",
        "❤️ok",
        "สวัสดี",
        "ماذا؟",
        "ठीक।",
        "ＧＯＡＬ！股票👍",
        "cafe\u0301",
        "x_y",
        "𠀀Team",
    ]
    rows = (f"{word} {number}\t{'ab'[place % 2]}\n" for place, word in enumerate(words) for number in "uvwxyz")
    (tmp_path / "texts.txt").write_text("".join(rows), "utf-8")
    flags = "--network", network, "--num_steps", 30, "--folds", 0, "--formats", "pb,onnx", "--max_length", 40
    run("run_pipeline", "--text_path", tmp_path / "texts.txt", *flags, "--work_dir", tmp_path)
    folder = tmp_path / "training/inference_graph_pb"
    predictor = Predictor(folder)
    for text in (" ".join(words[:3]), "\t" + "\u00a0 ".join(words[3:6]), "".join(words[6:]) + "\n"):
        assert_outputs(runtime, folder, text, predictor.outputs(predictor.spec.prepare(text)[None]))


@pytest.mark.parametrize("runtime", ["cpp-opencv", "csharp", "javascript"])
@pytest.mark.parametrize("model", ["base", "crops", "frames"])
@pytest.mark.parametrize(
    "patterns", [(), (r"[A-Z]\d{2}.?\d[A-Z]\d",), (r"[A-Z0-9]+", r"\d+.\d{2}"), (r"\d[A-Z]\d{2}",)]
)
def test_a_port_reads_frames_as_python_does(tmp_path, exported, frames_run, runtime, model, patterns):
    if (model, runtime) == ("base", "csharp"):
        pytest.skip("The C# program takes frozen graphs, and the shipped models are ONNX files.")
    folders = {
        "base": base_reader.FOLDER,
        "crops": exported("reader"),
        "frames": frames_run / "training/inference_graph_pb",
    }
    pictures = [
        frame("A27-4K8", degrees=31),
        255 - frame("A27-4K8", dots=True, degrees=-100),
        np.rot90(frame("K45A7", "12/28"), 2),
        frame("A27-4K", pitch=75),
        frame("OO27"),
        frame("7"),
        frame("0968"),
        frame("A27-4K8")[:, :400],
        np.hstack([frame("A27-4K8"), frame("K45A7")[::-1, ::-1]]),
        frame(),
        line_picture("A27-4K8")[::-1, ::-1],
    ]
    paths = [save(tmp_path / f"{number}.png", pixels) for number, pixels in enumerate(pictures)]
    words, _, environment = RUNTIMES[runtime]
    words = {"cpp-opencv": [HOME / "read"], "javascript": ["node", EXAMPLES / "javascript/read.js"]}.get(runtime, words)
    words = [*words, folders[model], *paths, *(word for pattern in patterns for word in ("--pattern", pattern))]
    output = subprocess.check_output(words, env={**os.environ, **environment}, encoding="utf-8")
    reader = Reader(folders[model], pattern=patterns)
    for line, path in zip(output.splitlines(), paths, strict=True):
        theirs, ours = json.loads(line), reader.read(path)
        assert (theirs["text"], theirs["status"], theirs["reason"]) == (ours.text, ours.status, ours.reason), path.name
        assert theirs["confidence"] == pytest.approx(ours.confidence, abs=0.02)
        for character in ours.characters:
            box, (left, top, width, height) = theirs["boxes"][character.line], character.box
            distance = np.hypot(left + width / 2 - box["x"], top + height / 2 - box["y"])
            assert distance <= box["length"] / 2 + box["height"]


@pytest.mark.parametrize("is_damaged", [False, True])
def test_decoding_300_pictures_leaves_a_csharp_host_no_threads_or_memory(tmp_path, csharp_host, is_damaged):
    path = save(tmp_path / "part.png", noise(0, (480, 640, 3)))
    if is_damaged:
        path.write_bytes(path.read_bytes()[:-1000])
    growth = csharp_host(path)
    assert growth["threads"] < 10
    assert growth["megabytes"] < 100  # One leaked copy of each file would be 270.


def test_a_csharp_hosts_own_library_is_not_taken_for_tensorflow(tmp_path, csharp_host):
    assert csharp_host(save(tmp_path / "part.png", noise(0)))["camera"] == "not found"


@pytest.fixture(scope="module")
def csharp_host(tmp_path_factory):
    """Takes a picture, and gives the host's report after it has decoded that many times."""
    folder = tmp_path_factory.mktemp("host")
    for name in ("Classify.csproj", "nuget.config", "FrozenGraph.cs", "Inputs.cs"):
        shutil.copy(EXAMPLES / "csharp" / name, folder)
    shutil.copy(Path(__file__).with_name("Host.cs"), folder)
    (dotnet, _), _, environment = RUNTIMES["csharp"]
    environment = {**os.environ, **environment, "DOTNET_CLI_TELEMETRY_OPTOUT": "1"}
    build = [dotnet, "build", "--disable-build-servers", "--output", "out"]
    subprocess.run(build, cwd=folder, env=environment, check=True)
    return lambda path: json.loads(
        subprocess.check_output([dotnet, folder / "out/Classify.dll", path], env=environment)
    )


@pytest.fixture(scope="module")
def grey_export(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grey")
    for number in range(20):
        save(folder / f"images/{'ab'[number % 2]}/{number}.png", noise(number, (20, 28)))
    pack(folder / "x.record", "--images_path", folder / "images")
    run("train", "--record_path", folder / "x.record", "--logdir", folder / "run", "--num_steps", 20)
    run("export_inference_graph", "--trained_checkpoint_prefix", folder / "run", "--formats", "pb,onnx")
    return folder / "run/inference_graph_pb"
