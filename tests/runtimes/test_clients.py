"""The libraries, as built packages in programs of their own. `build.sh` makes those."""

import json
import shutil
import subprocess

import harness
import numpy as np
import onnx
import pytest
from harness import DOTNET, ENVIRONMENT, HOME, RUNNERS
from helpers import COLOURS, colour_picture, defect_picture, frame, line_picture, save

from slimheads import Predictor
from slimheads.kinds.lines import base_reader

pytestmark = pytest.mark.runtimes
PARTS = harness.FOLDER / "models/parts"
EXAMPLES = {
    "dotnet": [DOTNET, HOME / "built/dotnet/example/out/Example.dll"],
    "cpp": [HOME / "built/cpp/example/out/example"],
    "js": ["node", HOME / "built/js/main.mjs"],
}


def differences(runner, cases, scratch):
    got = harness.library_answers(runner, [harness.request_for(case, scratch) for case in cases], scratch)
    return list(harness.differences([case.get("answers") or harness.python_answers(case) for case in cases], got))


def case(model, reads=False, options=None, **inputs):
    return {"model": model, "reads": reads, "options": options or {}, **inputs}


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_library_gives_the_stored_answers(tmp_path, runner):
    assert differences(runner, harness.stored_cases(), tmp_path) == []


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_library_judges_parts_as_python_does(tmp_path, probe_export, region_export, runner):
    pictures = [defect_picture(1000 + number, number % 2)[0] for number in range(4)]
    pictures += [np.zeros((96, 96), np.uint8), colour_picture(COLOURS["red"], np.random.default_rng(0), (500, 700))]
    paths = [save(tmp_path / f"{number}.png", pixels) for number, pixels in enumerate(pictures)]
    cases = [case(model, options={"heat_maps": True}, pictures=paths) for model in (probe_export, region_export)]
    assert {answer["reason"] for answer in harness.python_answers(cases[0])} == {None, "defect", "unfamiliar"}
    assert differences(runner, cases, tmp_path) == []


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_library_reads_with_tuned_models_as_python_does(tmp_path, exported, frames_run, runner):
    pictures = [frame("K45A7", "12/28", degrees=3), frame("A27K", dots=True)[::-1, ::-1], line_picture("K27-4481A5")]
    paths = [save(tmp_path / f"{number}.png", pixels) for number, pixels in enumerate(pictures)]
    models = exported("reader"), exported("ppocr"), frames_run / "training/inference_graph_pb"
    assert differences(runner, [case(model, True, pictures=paths) for model in models], tmp_path) == []


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_library_takes_texts_and_only_javascript_a_sentence_encoder(tmp_path, exported, runner):
    cases = [case(exported(network), texts=["goal team 足球 good", "股票 bad!"]) for network in ("ngrams", "minilm")]
    if runner != "js":
        cases[1]["answers"] = {"error": "refused"}
    assert differences(runner, cases, tmp_path) == []


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_wrong_buffer_is_refused_and_the_others_are_answered(tmp_path, runner):
    request = harness.request_for(case(PARTS, pictures=["inputs/part0.png"]), tmp_path)
    [sound] = request["inputs"]
    changes = {"height": 97}, {"format": "rgb", "stride": 0}, {"stride": 95}, {"width": 0}, {"height": 50}
    request["inputs"] = [*(sound | change for change in changes), {"text": "a"}, sound]
    [[*refused, answered]] = harness.library_answers(runner, [request], tmp_path)
    causes = "buffer has 9216 bytes", "buffer has", "stride 95", "0x96", "does not fit", "classifies pictures"
    assert [cause in one["error"] for cause, one in zip(causes, refused, strict=True)] == [True] * 6
    assert answered["verdict"] == "pass"


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_model_that_cannot_be_used_is_refused_with_the_cause(tmp_path, runner):
    newer, damaged = (shutil.copytree(PARTS, tmp_path / name) for name in ("较新 model", "damaged"))
    description = json.dumps(json.loads((PARTS / "model.json").read_text("utf-8")) | {"format_version": 2, "input": 7})
    model = onnx.load(PARTS / "model.onnx")
    onnx.helper.set_model_props(model, {"model_json": description})
    onnx.save(model, newer / "model.onnx")
    (damaged / "model.onnx").write_bytes((PARTS / "model.onnx").read_bytes()[:5000])
    causes = {newer: "newer slimheads", damaged: "damaged,", tmp_path / "no": "not exist", base_reader.FOLDER: "Reader"}
    answers = harness.library_answers(runner, [harness.request_for(case(one), tmp_path) for one in causes], tmp_path)
    assert [cause in one["error"] for cause, one in zip(causes.values(), answers, strict=True)] == [True] * 4


@pytest.mark.parametrize("language", EXAMPLES)
def test_an_example_gets_a_verdict_and_a_string(tmp_path, language):
    pixels = frame("LOTA17")
    pixels.tofile(tmp_path / "frame.raw")
    words = *EXAMPLES[language], PARTS, tmp_path / "frame.raw", "800", "500"
    output = subprocess.check_output(words, env=ENVIRONMENT, text=True)
    assert output.split() == [Predictor(PARTS).predict(pixels)[0].verdict, "LOTA17", "ok"]


def test_the_dotnet_program_ships_in_60_mb():
    assert sum(path.stat().st_size for path in EXAMPLES["dotnet"][1].parent.rglob("*")) < 60e6


def test_the_javascript_package_reads_in_a_browser(tmp_path, page, served):
    modules = served(HOME / "built/js/node_modules")
    imports = {
        "slimheads": f"{modules}/slimheads/dist/index.js",
        "#files": f"{modules}/slimheads/dist/web-files.js",
        "onnxruntime-web": f"{modules}/onnxruntime-web/dist/ort.wasm.min.mjs",
    }
    html = f'<link rel="icon" href="data:,"><script type="importmap">{json.dumps({"imports": imports})}</script>'
    page.route(f"{modules}/", lambda route: route.fulfill(body=html, content_type="text/html"))
    page.goto(f"{modules}/")
    script = """async () => {
        const pen = new OffscreenCanvas(400, 200).getContext("2d");
        pen.fillStyle = "white";
        pen.fillRect(0, 0, 400, 200);
        pen.fillStyle = "navy";
        pen.font = "40px sans-serif";
        pen.fillText("K27-485", 110, 110);
        const reader = await (await import("slimheads")).Reader.open();
        return (await reader.read(pen.getImageData(0, 0, 400, 200))).text;
    }"""
    assert page.evaluate(script) == "K27-485"
