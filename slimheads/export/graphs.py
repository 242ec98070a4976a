"""Inference graphs: the checkpoint's own, as the reference, and the folded one that is exported."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from slimheads.description import NODE_NAME, Description
from slimheads.model import Model
from slimheads.networks.layers import fold
from slimheads.runs import Run, assign, variables_by_name
from slimheads.task import ImageSpec
from slimheads.tf import Tensor, tf


@dataclass(frozen=True)
class InferenceGraph:
    session: Any
    input: Tensor
    outputs: dict[str, Tensor]  # By exported name.
    logits: dict[str, Tensor]  # Uncalibrated, by head and ROUTER.
    description: Description

    @staticmethod
    def build(
        run: Run, values: dict[str, np.ndarray], description: Description, *, folded: bool, planar: bool = False
    ) -> "InferenceGraph":
        """`planar` takes images as float32 `[N, channels, height, width]`, as ONNX callers expect."""
        model = Model.for_task(False, run.task, run.architecture, folded=folded, temperatures=description.temperatures)
        spec, name = run.task.input, description.input_name
        with tf.Graph().as_default():
            if not isinstance(spec, ImageSpec):
                inputs = placeholder = tf.placeholder(tf.int32, [None, spec.length], name)
            elif planar:
                placeholder = tf.placeholder(tf.float32, [None, spec.channels, spec.height, spec.width], name)
                inputs = tf.transpose(placeholder, [0, 2, 3, 1], name="preprocess/channels_last")
            else:
                inputs = placeholder = tf.placeholder(tf.uint8, [None, *spec.shape], name)
            prediction = model.predict(model.preprocess(inputs))
            heads = model.postprocess(prediction)
            results = {tensor: heads[head] for head, tensor in description.head_tensors.items()}
            with tf.name_scope("answer"):
                if run.task.exclusive:
                    results["probabilities"] = model.probabilities(heads)
                    # By way of [N, 1], because OpenCV 4.14 leaves a one-dimensional ArgMax unwritten.
                    rows = tf.reshape(results["probabilities"], [-1, 1, len(run.task.classes)])
                    results["classes"] = tf.reshape(tf.argmax(rows, axis=2, output_type=tf.int32), [-1])
                logits = model.logits(prediction)
            # The trailing slash asks for exactly this name, even where a scope has the same one.
            outputs = {name: tf.identity(tensor, f"{name}/") for name, tensor in results.items()}
            tf.constant(description.to_json().encode(), name=NODE_NAME)
            session = tf.Session()
            assign(session, variables_by_name(), fold(values) if folded else values)
        return InferenceGraph(session, placeholder, outputs, logits, description)

    def run(self, tensors: dict[str, Tensor], inputs: np.ndarray) -> dict[str, np.ndarray]:
        results = [self.session.run(tensors, {self.input: inputs[at : at + 64]}) for at in range(0, len(inputs), 64)]
        return {name: np.concatenate([result[name] for result in results]) for name in tensors}

    @cached_property
    def frozen(self) -> Any:
        """A GraphDef of constants that TensorFlow 1.15 also accepts."""
        graph_def = tf.graph_util.convert_variables_to_constants(
            self.session, self.session.graph.as_graph_def(), [*self.outputs, NODE_NAME]
        )
        # Older versions refuse an attribute that they do not know, even at its default value.
        with self.session.graph.as_default():
            meta_graph = tf.train.export_meta_graph(graph_def=graph_def, strip_default_attrs=True, collection_list=[""])
        return meta_graph.graph_def
