"""Writing a format, running it in its own runtime, and keeping it only if it gives the checkpoint's answers."""

import gc
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from slimheads.export.formats import Format
from slimheads.export.graphs import InferenceGraph
from slimheads.inference.predictor import Predictor
from slimheads.support.errors import UserError
from slimheads.support.tf import tf

_LARGE_BYTES = 10**7  # The converters' copies of such a file are worth collecting at once.


@dataclass(frozen=True)
class CheckedFile:
    name: str
    size: int
    latency: float  # Seconds for one input.
    difference: float  # The largest, from the checkpoint's outputs.


class _FormatError(Exception):
    """The message completes a sentence that starts with the file's name."""


class Writer:
    """Writes into `stage`. Each file must agree with `reference` on `inputs`."""

    def __init__(self, stage: Path, reference: InferenceGraph, inputs: np.ndarray) -> None:
        self._stage, self._objective, self._inputs = stage, reference.objective, inputs
        self.description = reference.description
        self._expected = reference.run(reference.outputs, inputs)
        self.checked: dict[Format, CheckedFile] = {}
        self.failures: dict[Format, str] = {}  # Why a format cannot hold this model. It leaves no file.

    def write(self, one: Format, graph: InferenceGraph) -> None:
        try:
            self._convert(one, graph)
            checked = self._check(one)
            if not checked.difference <= one.tolerance:
                raise _FormatError(f"differs from the checkpoint by {checked.difference:.2g}, over {one.tolerance}")
        except _FormatError as error:
            self.failures[one] = f"{one.file_name} {error}"
            for name in one.files:
                (self._stage / name).unlink(missing_ok=True)
            return
        self.checked[one] = checked
        if checked.size > _LARGE_BYTES:
            gc.collect()

    def _convert(self, one: Format, graph: InferenceGraph) -> None:
        try:
            one.write(graph, self._stage / one.file_name)
        except (OSError, UserError, MemoryError, ImportError, tf.errors.ResourceExhaustedError):
            raise  # These would stop every format.
        except Exception as error:  # Each converter has errors of its own.
            raise _FormatError(f"could not be made ({' '.join(str(error).split())[:200]})") from error

    def _check(self, one: Format) -> CheckedFile:
        try:
            predictor = Predictor(self._stage / one.file_name)
            difference = self._objective.disagreement(self._expected, predictor.outputs(self._inputs))
        except (UserError, RuntimeError) as error:
            raise _FormatError(f"does not run ({error.__cause__ or error})") from error
        timings: list[float] = []
        while len(timings) < 3 or (len(timings) < 200 and sum(timings) < 0.03):
            started = time.perf_counter()
            predictor.outputs(self._inputs[:1])
            timings.append(time.perf_counter() - started)
        size = sum((self._stage / part).stat().st_size for part in one.files)
        return CheckedFile(one.file_name, size, statistics.median(timings), difference)
