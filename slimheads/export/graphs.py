"""Inference graphs: the checkpoint's own, as the reference, and the folded one that is exported."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from slimheads.inference.description import NODE_NAME, Description
from slimheads.modeling.conversion import frozen
from slimheads.modeling.layers import fold
from slimheads.modeling.network import Values
from slimheads.modeling.objective import Objective, Tensors, objective_for
from slimheads.modeling.runs import Run
from slimheads.modeling.variables import assign, variables_by_name
from slimheads.support.speed import never_alone
from slimheads.support.tf import Tensor, tf


@dataclass(frozen=True)
class InferenceGraph:
    session: Any
    input: Tensor
    outputs: Tensors  # By exported name.
    uncalibrated: Tensors
    description: Description
    objective: Objective

    @staticmethod
    def build(
        run: Run, values: Values, description: Description, *, folded: bool, planar: bool = False
    ) -> "InferenceGraph":
        """`planar` takes images as float32 `[N, channels, height, width]`, as ONNX callers expect."""
        objective = objective_for(run.task, run.architecture, description.temperatures)
        spec = run.task.input
        with tf.Graph().as_default():
            if planar and len(spec.shape) == 3:
                height, width, channels = spec.graph_shape
                placeholder = tf.placeholder(tf.float32, [None, channels, height, width], spec.tensor)
                inputs = tf.transpose(placeholder, [0, 2, 3, 1], name="preprocess/channels_last")
            else:
                inputs = placeholder = tf.placeholder(spec.dtype, [None, *spec.graph_shape], spec.tensor)
            prediction = objective.infer(run, inputs, folded)
            # The trailing slash asks for exactly this name, even where a scope has the same one.
            outputs = {name: tf.identity(tensor, f"{name}/") for name, tensor in objective.outputs(prediction).items()}
            with tf.name_scope("calibration"):
                uncalibrated = objective.uncalibrated(prediction)
            description = replace(description, outputs=tuple(outputs))
            tf.constant(description.to_json().encode(), name=NODE_NAME)
            session = tf.Session()
            assign(session, variables_by_name(), fold(values) if folded else values)
        return InferenceGraph(session, placeholder, outputs, uncalibrated, description, objective)

    def close(self) -> None:
        self.session.close()

    def run(self, tensors: Tensors, inputs: np.ndarray) -> Values:
        def graph(piece: np.ndarray) -> Values:
            return never_alone(lambda batch: self.session.run(tensors, {self.input: batch}), piece)

        spec = self.description.task.input
        size = spec.batch_size
        results = [spec.run(graph, inputs[at : at + size]) for at in range(0, len(inputs), size)]
        return {name: np.concatenate([result[name] for result in results]) for name in tensors}

    @cached_property
    def frozen(self) -> Any:
        return frozen(self.session, [*self.outputs, NODE_NAME])
