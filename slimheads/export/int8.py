"""The int8 version of the ONNX file, and what it gains and loses."""

import re
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from slimheads.export.formats import FORMATS, Format
from slimheads.export.graphs import InferenceGraph
from slimheads.export.writer import CheckedFile
from slimheads.inference.answers import Request
from slimheads.inference.predictor import Predictor
from slimheads.inference.runtimes import import_onnxruntime, onnx_input
from slimheads.modeling.runs import Run, Samples
from slimheads.support.tf import muted

NAME, _SOURCE = "model.int8.onnx", FORMATS["onnx"].file_name
_AROUND_THE_TRUNK = ("preprocess/", "postprocess", "answer/", "heads/", "router/")
_WORTHWHILE = 1.5  # Times as fast.


def format_for(run: Run, samples: Samples) -> Format:
    return Format(NAME, partial(_write, run, samples), planar=True, tolerance=run.objective.int8_tolerance)


def _write(run: Run, samples: Samples, _: InferenceGraph, path: Path) -> None:
    """Quantises the trunk, with ranges taken from the training samples."""
    import_onnxruntime()
    import onnx
    from onnxruntime import quantization

    if not path.with_name(_SOURCE).exists():
        raise ValueError(f"it is made from {_SOURCE}")
    spec, inputs = run.task.input, samples.training_inputs
    batches = [piece for at in range(0, len(inputs), 16) for piece in spec.pieces(inputs[at : at + 16])]

    class Batches(quantization.CalibrationDataReader):
        feeds = ({spec.tensor: onnx_input(batch)} for batch in batches)

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.feeds, None)

    def stays_float(name: str) -> bool:
        return name.startswith(_AROUND_THE_TRUNK) or not re.search(run.network.int8_layers, name)

    model = onnx.load(path.with_name(_SOURCE))
    with muted():
        quantization.quantize_static(
            model,
            path,
            Batches(),
            op_types_to_quantize=["Conv", "MatMul", "Gemm", "MaxPool", "Relu"],
            nodes_to_exclude=[node.name for node in model.graph.node if stays_float(node.name)],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # Processors without VNNI would saturate, and give other answers than those with it.
        )


def remarks(folder: Path, checked: list[CheckedFile], run: Run, samples: Samples) -> Iterator[str]:
    latencies = {file.name: file.latency for file in checked}
    if NAME not in latencies:
        return
    if (speed := latencies[_SOURCE] / latencies[NAME]) < _WORTHWHILE:
        yield (
            f"On this processor, {NAME} gains little or nothing in speed: it is {speed:.1f} times as fast. "
            f"Ship {_SOURCE}, unless the size matters."
        )
    if len(samples.validation_inputs):
        yield from _accuracies(folder, run, samples)


def _accuracies(folder: Path, run: Run, samples: Samples) -> Iterator[str]:
    """Each file's validation accuracy; or their agreement, where the run trained on those examples."""
    inputs, answered = run.task.input.as_loaded(samples.validation_inputs), {}
    for name in (_SOURCE, NAME):
        answers = Predictor(folder / name).answers
        predictions = answers.of([""] * len(inputs), inputs, Request())
        answered[name] = [{head: answer.label for head, answer in one.answers.items()} for one in predictions]
    if run.recipe.folds:
        agreement = statistics.mean(exact == rough for exact, rough in zip(*answered.values(), strict=True))
        yield f"The int8 file answers {agreement:.2%} of the validation examples as the float one does."
        return
    truths = answers.truths(run.task, samples.validation_labels)
    for name, given in answered.items():
        right = [one[head] == label for one, truth in zip(given, truths, strict=True) for head, label in truth.items()]
        yield f"Validation accuracy of {name}: {np.mean(right):.2%}"
