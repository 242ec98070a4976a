"""Running a network's frozen stages once, and keeping their output on disk."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from slimheads.core.settings import Augmentation
from slimheads.core.watcher import Watcher
from slimheads.data.pool import NonExamples, Pool
from slimheads.data.records import DataSet
from slimheads.inference.runtimes import onnx_session
from slimheads.modeling.conversion import converted, frozen
from slimheads.modeling.layers import fold
from slimheads.modeling.network import Values
from slimheads.modeling.runs import Run
from slimheads.modeling.trunk import Trunk
from slimheads.modeling.variables import assign, variables_by_name
from slimheads.support import files
from slimheads.support.errors import UserError
from slimheads.support.parallel import map_on_threads
from slimheads.support.tf import Tensor, tf


def can_cache(run: Run) -> bool:
    """Whether the frozen stages' output is needed, and is the same in every epoch."""
    changes = run.recipe.augmentation
    return run.network.frozen is not None and run.architecture.has_head and changes == Augmentation(flip=changes.flip)


class Extractor:
    """The frozen stages in ONNX Runtime, which is faster at them. Each core takes inputs of its own."""

    def __init__(
        self, run: Run, values: Values, layers: Callable[[Trunk, Tensor], Tensor] = Trunk.frozen_features
    ) -> None:
        self._run, self._values, self._layers = run, values, layers

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        session, network = self._session, self._run.network
        order = np.argsort(self._run.task.input.lengths(inputs), kind="stable")  # So that a part has little padding.
        size = network.frozen_batch
        parts = (inputs[order[at : at + size]] for at in range(0, len(inputs), size))
        results = map_on_threads(
            lambda part: session.run(None, {"inputs": part})[0].astype(network.feature_type), parts
        )
        return np.concatenate(results)[np.argsort(order)]

    @cached_property
    def _session(self) -> Any:
        trunk, spec = Trunk(self._run.architecture, is_training=False, folded=True), self._run.task.input
        with tf.Graph().as_default(), tf.Session() as session:
            count = 1 if trunk.network.frozen_batch == 1 else None
            inputs = tf.placeholder(spec.dtype, [count, *spec.graph_shape], "inputs")
            tf.identity(self._layers(trunk, trunk.preprocess(inputs)), "features")
            assign(session, variables_by_name(), fold(self._values))
            constants = frozen(session, ["features"])
        return onnx_session(converted(constants, ["inputs", "features"]).SerializeToString(), threads=1)


class FeatureCache:
    """Files in `folder`, which a run that was stopped finds again."""

    def __init__(
        self, folder: Path, data: DataSet, extra: NonExamples | None, values: Values, watcher: Watcher
    ) -> None:
        self._folder, self._data, self._extra, self._values, self._watcher = folder, data, extra, values, watcher

    def pool_for(self, run: Run) -> Pool:
        mirrored = run.recipe.augmentation.flip
        architecture = run.architecture
        # Global and grid pooling start from the same map.
        form = architecture.network, architecture.working_size, architecture.pooling == "local", mirrored
        key = hashlib.sha256(repr((form, run.fingerprint, run.task.input, run.recipe.seed)).encode())
        first_frozen = min(name for name in self._values if name.startswith(f"{architecture.network}/"))
        key.update(self._values[first_frozen].tobytes())
        path = self._folder / f"{key.hexdigest()[:16]}-{self._extra is not None:d}.npy"
        return Pool.of(self._data, self._extra, partial(self._store, Extractor(run, self._values), path), mirrored)

    def _store(self, extract: Extractor, path: Path, batches: Iterator[np.ndarray], count: int) -> np.ndarray:
        if not path.exists():
            draft = path.with_suffix(".draft")
            with files.writing(path), self._watcher.progress("Running the pretrained network", count) as advance:
                self._folder.mkdir(parents=True, exist_ok=True)
                with draft.open("wb") as file:
                    done = 0
                    for features in map(extract, batches):
                        if not done:
                            self._check_room(count * features[0].nbytes)
                            header = np.lib.format.header_data_from_array_1_0(features)
                            header["shape"] = count, *features.shape[1:]
                            np.lib.format.write_array_header_1_0(file, header)
                        file.write(features.tobytes())
                        done += len(features)
                        advance(done)
                files.move(draft, path)
        return np.load(path, mmap_mode="r")

    def _check_room(self, size: int) -> None:
        if size > shutil.disk_usage(self._folder).free:
            raise UserError(
                f"The features need {size / 1e9:.1f} GB in {self._folder}. Free some, or pack smaller inputs."
            )
