"""One made-up input with the outputs it must give, so that a caller in any language can check its preprocessing."""

import json
from pathlib import Path

from slimheads.export.graphs import InferenceGraph

EXPECTED = "sample_expected.json"


def write_sample(folder: Path, reference: InferenceGraph) -> None:
    spec = reference.description.task.input
    content, source = spec.sample()
    (folder / spec.sample_name).write_bytes(content)
    prepared = spec.prepare(source)
    outputs = {name: value[0].tolist() for name, value in reference.run(reference.outputs, prepared[None]).items()}
    expected = {"input": spec.sample_name, "outputs": outputs, "prepared_input": prepared.tolist()}
    (folder / EXPECTED).write_text(json.dumps(expected) + "\n", encoding="utf-8")
