"""Writing a format, running it in its own runtime, and keeping it only if it gives the checkpoint's answers."""

import gc
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from slimheads.core.inputs.spec import Outputs
from slimheads.export.formats import Format
from slimheads.export.graphs import InferenceGraph
from slimheads.inference.predictor import Predictor
from slimheads.support.errors import UserError
from slimheads.support.tf import tf

_LARGE_BYTES = 10**7  # The converters' copies of such a file are worth collecting at once.
_Trial = tuple[Outputs, float]  # A file's outputs, and its seconds for one input.


@dataclass(frozen=True)
class CheckedFile:
    name: str
    size: int
    latency: float  # Seconds for one input.
    difference: float  # The largest, from the checkpoint's outputs.


class Writer:
    """Writes into `stage`. Each file must agree with `reference` on `inputs`. `helper` runs any `convert`."""

    def __init__(self, stage: Path, reference: InferenceGraph, inputs: np.ndarray, helper: Executor) -> None:
        self._stage, self._objective, self._inputs, self._helper = stage, reference.objective, inputs, helper
        self.description = reference.description
        self._expected = reference.run(reference.outputs, inputs)
        self._unchecked: dict[Format, Callable[[], _Trial]] = {}
        self._converting: list[Future[_Trial]] = []
        self.checked: dict[Format, CheckedFile] = {}
        self.failures: dict[Format, str] = {}  # Why a format cannot hold this model. It leaves no file.

    def write(self, one: Format, graph: InferenceGraph) -> None:
        path = self._stage / one.file_name
        with self._dropping(one, "could not be made"):
            one.write(graph, path)
            is_large = self._size(one) > _LARGE_BYTES
            if one.convert:
                job = self._helper.submit(_converted, one.convert, path, self.description.to_json(), self._inputs)
                self._converting.append(job)
            self._unchecked[one] = job.result if one.convert else partial(_trial, path, self._inputs)
            if is_large:
                gc.collect()

    def check(self) -> None:
        """Checks all that were written. They are timed too, so it waits until the helper is idle."""
        while wait(self._converting, timeout=0.2).not_done:  # On Windows, Ctrl+C ends no wait that is without a limit.
            pass
        while self._unchecked:
            one, trial = self._unchecked.popitem()
            with self._dropping(one, "could not be made" if one.convert else "does not run"):
                self._judge(one, *trial())

    def _judge(self, one: Format, outputs: Outputs, latency: float) -> None:
        difference = self._objective.disagreement(self._expected, outputs)
        if difference <= one.tolerance:
            self.checked[one] = CheckedFile(one.file_name, self._size(one), latency, difference)
        else:
            self._drop(one, f"differs from the checkpoint by {difference:.2g}, over {one.tolerance}")

    def _size(self, one: Format) -> int:
        return sum((self._stage / part).stat().st_size for part in one.files)

    @contextmanager
    def _dropping(self, one: Format, failure: str) -> Iterator[None]:
        try:
            yield
        except (OSError, MemoryError, ImportError, tf.errors.ResourceExhaustedError):
            raise  # These would stop every format.
        except BrokenExecutor:
            self._drop(one, f"{failure} (its library crashed)")
        except Exception as error:  # Each converter and runtime has errors of its own.
            self._drop(one, f"{failure} ({' '.join(str(error).split())[:200]})")

    def _drop(self, one: Format, reason: str) -> None:
        self.failures[one] = f"{one.file_name} {reason}"
        for name in one.files:
            (self._stage / name).unlink(missing_ok=True)


def _converted(convert: Callable[[Path, str], None], path: Path, description: str, inputs: np.ndarray) -> _Trial:
    convert(path, description)
    return _trial(path, inputs)


def _trial(path: Path, inputs: np.ndarray) -> _Trial:
    try:
        predictor = Predictor(path)
    except UserError as error:  # Its advice is for a file that a user gave.
        raise RuntimeError(str(error.__cause__ or error)) from None
    outputs, timings = predictor.outputs(inputs), list[float]()
    while len(timings) < 3 or (len(timings) < 200 and sum(timings) < 0.03):
        started = time.perf_counter()
        predictor.outputs(inputs[:1])
        timings.append(time.perf_counter() - started)
    return outputs, statistics.median(timings)
