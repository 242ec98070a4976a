"""One input with the outputs it must give, so that a caller in any language can check its own preprocessing."""

import json
from pathlib import Path
from typing import Any

import cv2

from slimheads.export.graphs import InferenceGraph
from slimheads.inputs import images
from slimheads.records import Batch
from slimheads.task import ImageSpec

PICTURE, TEXT, EXPECTED = "sample_input.png", "sample_input.txt", "sample_expected.json"


def write_sample(folder: Path, reference: InferenceGraph, examples: Batch) -> None:
    spec = reference.description.task.input
    if isinstance(spec, ImageSpec):
        # Enlarged unevenly, so that a wrong resize rule, or swapped sides, shows. Odd sides leave no mean to round
        # from exactly one half, where ports of the rule may differ.
        size = round(spec.width * 2.3) | 1, round(spec.height * 1.6) | 1
        enlarged = cv2.resize(examples.inputs[0], size, interpolation=cv2.INTER_CUBIC).reshape(*size[::-1], -1)
        (folder / PICTURE).write_bytes(images.encode_png(enlarged))
        name, prepared = PICTURE, images.prepare(folder / PICTURE, spec)
    else:
        assert examples.texts
        (folder / TEXT).write_text(" ".join(examples.texts[0].splitlines()) + "\n", encoding="utf-8", newline="\n")
        name, prepared = TEXT, examples.inputs[0]
    outputs = {name: value[0].tolist() for name, value in reference.run(reference.outputs, prepared[None]).items()}
    expected: dict[str, Any] = {"input": name, "outputs": outputs, "prepared_input": prepared.tolist()}
    (folder / EXPECTED).write_text(json.dumps(expected) + "\n", encoding="utf-8")
