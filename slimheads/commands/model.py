"""Print a network's layers, shapes and sizes, with the digits and letters heads."""

import argparse
from dataclasses import dataclass
from typing import Annotated

from slimheads.commands.console import print_table
from slimheads.commands.flags import add_options
from slimheads.core.options import ImageSize, Options, Text, one_of, option


@dataclass(frozen=True)
class _ModelOptions(Options):
    network: Text = option("its name", "compact")
    image_size: ImageSize = option("of its input", (28, 28))
    channels: Annotated[int, one_of(1, 3)] = option("grey or colour", 3)


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_options(parser, _ModelOptions)


def run(flags: argparse.Namespace) -> None:
    options = _ModelOptions.pick(vars(flags))
    from slimheads.modeling.network import network_named
    from slimheads.modeling.objective import objective_for
    from slimheads.modeling.trunk import Trunk
    from slimheads.support.tf import tf

    task, architecture = network_named(options.network).training.example(
        options.network, *options.image_size, options.channels
    )
    with tf.Graph().as_default() as graph:
        trunk, shape = Trunk(architecture, is_training=False), [None, *task.input.shape]
        features = trunk.frozen_features(trunk.preprocess(tf.placeholder(task.input.dtype, shape)))
        objective_for(task, architecture).predict(features, is_training=False)
        sizes: dict[str, int] = {}
        for variable in tf.global_variables():
            layer = variable.name.rpartition("/")[0].removesuffix("/batch_norm")
            sizes[layer] = sizes.get(layer, 0) + variable.shape.num_elements()
    # A layer's shape is that of its last convolution, pool, product or lookup.
    shapes = {
        op.name.rpartition("/")[0].replace("_1/", "/").removesuffix("/pool"): op.outputs[0].shape.as_list()[1:]
        for op in graph.get_operations()
        if op.type in ("Conv2D", "MaxPool", "AvgPool", "MatMul", "ResourceGather")
        and "/" in op.name
        and not op.name.startswith("preprocess/")
    }
    rows = [(name, "x".join(map(str, output)), f"{sizes.get(name, 0):,}") for name, output in shapes.items()]
    rows = [("input", "x".join(map(str, shape[1:])), ""), *rows, ("total", "", f"{sum(sizes.values()):,}")]
    print_table(("layer", "output", "parameters"), rows, numbers_from=1)
