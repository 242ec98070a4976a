"""Runs a case in Python or in a library, and compares the answers. README.md has the format."""

import itertools
import json
import os
import subprocess
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from slimheads import Predictor, Reader, UserError
from slimheads.core.inputs import images

FOLDER = Path(__file__).resolve().parent
HOME = FOLDER.parents[1] / ".runtimes"  # tests/runtimes/build.sh fills it.
DOTNET = HOME / "dotnet/lib/dotnet/dotnet"
RUNNERS = {
    "dotnet": [DOTNET, HOME / "built/dotnet/runner/bin/Release/net8.0/Runner.dll"],
    "mono": ["mono", HOME / "built/dotnet/runner/bin/Release/net48/Runner.exe"],
    "cpp": [HOME / "built/cpp/runner/out/runner"],
    "js": ["node", HOME / "built/js/runner.mjs"],
}
ENVIRONMENT = {**os.environ, "LC_ALL": "C.UTF-8", "ORT_DISABLE_TELEMETRY": "1"}
_CHANNELS = {"rgb": [0, 1, 2], "bgr": [2, 1, 0], "bgra": [2, 1, 0, 1]}
_BOX = "left", "top", "width", "height"
Json = dict[str, Any]


def stored_cases() -> list[Json]:
    return json.loads((FOLDER / "cases.json").read_text("utf-8"))


def python_answers(case: Json) -> list[Json] | Json:
    """A case has a `model`, `reads`, `options`, and `pictures` or `texts`. Its paths start from this folder."""
    model, options = case["model"] and FOLDER / case["model"], dict(case["options"])
    inputs = case.get("texts") or [FOLDER / name for name in case["pictures"]]
    try:
        if case["reads"]:
            reader = Reader(model, **options)
            return [_or_error(lambda one: _reading(reader, one), one) for one in inputs]
        predictor = Predictor(model, bit_depth=options.pop("bit_depth", None))
        return [_or_error(lambda one: _prediction(predictor, one, options), one) for one in inputs]
    except UserError as error:
        return {"error": str(error)}


def request_for(case: Json, scratch: Path) -> Json:
    """Colour pictures come in each order of channels in turn, and some have padded rows."""
    pictures = zip(case.get("pictures", ()), itertools.cycle(_CHANNELS), itertools.cycle((0, 6, 0, 2, 64)))
    inputs = [{"text": text} for text in case.get("texts", ())]
    inputs += [_raw(images.load(FOLDER / name), order, padding, scratch) for name, order, padding in pictures]
    options = {
        name: dict(zip(_BOX, one, strict=True)) if name == "roi" else one for name, one in case["options"].items()
    }
    model = case["model"] and str(FOLDER / case["model"])
    return {"model": model, "reads": case["reads"], "options": options, "inputs": inputs}


def library_answers(runner: str, requests: list[Json], scratch: Path) -> list[Any]:
    (scratch / "requests.json").write_text(json.dumps(requests), "utf-8")
    output = subprocess.check_output([*RUNNERS[runner], scratch / "requests.json"], env=ENVIRONMENT)
    return [json.loads(line) for line in output.splitlines()]


def differences(expected: Any, got: Any, where: str = "") -> Iterator[str]:
    """Null, an empty text and an empty list count as the same. A refusal may be in other words."""
    if isinstance(expected, dict) and isinstance(got, dict) and expected.keys() <= got.keys():
        for key in expected.keys() - {"error"}:
            yield from differences(expected[key], got[key], f"{where}.{key}")
    elif isinstance(expected, list) and isinstance(got, list) and len(expected) == len(got):
        for index, pair in enumerate(zip(expected, got, strict=True)):
            yield from differences(*pair, f"{where}[{index}]")
    elif isinstance(expected, int | float) and isinstance(got, int | float):
        if abs(expected - got) > (5 if ".box." in where else 0.02 * max(abs(expected), 1)):
            yield f"{where}: {got} for {expected}"
    elif (expected or None) != (got or None):
        yield f"{where}: {got!r:.200} for {expected!r:.200}"


def _raw(pixels: np.ndarray, order: str, padding: int, scratch: Path) -> Json:
    height, width, channels = pixels.shape
    form = order if channels == 3 else f"mono{8 * pixels.itemsize}"
    rows = np.ascontiguousarray(pixels[..., _CHANNELS.get(form, [0])]).reshape(height, -1).view(np.uint8)
    file = scratch / f"{len(os.listdir(scratch))}.raw"
    np.pad(rows, ((0, 0), (0, padding)), constant_values=255).tofile(file)
    return {"file": str(file), "width": width, "height": height, "format": form, "stride": rows.shape[1] + padding}


def _or_error(answer: Any, one: Any) -> Json:
    try:
        return answer(one)
    except UserError as error:
        return {"error": str(error).replace(f"{FOLDER}{os.sep}", "")}


def _reading(reader: Reader, path: Path) -> Json:
    reading = asdict(reader.read(path))
    characters = [one | {"box": dict(zip(_BOX, one["box"], strict=True))} for one in reading["characters"]]
    return reading | {"characters": characters}


def _prediction(predictor: Predictor, source: Any, options: Json) -> Json:
    [one] = predictor.predict([source], **options)
    answers = {
        name: asdict(answer) | {"top": [{"label": label, "confidence": value} for label, value in answer.top]}
        for name, answer in one.answers.items()
    }
    heat_map = None if one.heat_map is None else one.heat_map.ravel().tolist()
    rest = {name: getattr(one, name) for name in ("tags", "verdict", "reject_score", "reason", "defect")}
    return {"answers": answers, "heat_map": heat_map, **rest}
