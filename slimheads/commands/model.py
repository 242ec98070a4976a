"""Print a network's layers, shapes and sizes, with the digits and letters heads."""

import argparse

from slimheads.commands.console import print_table
from slimheads.commands.flags import checked
from slimheads.core import options


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--network", default="compact", help="default: %(default)s")
    parser.add_argument(
        "--image_size",
        type=checked("image_size", options.ImageSize),
        default="28",
        metavar="SIDE|HxW",
        help="default: 28",
    )
    parser.add_argument("--channels", type=int, choices=(1, 3), default=3, help="default: 3")


def run(flags: argparse.Namespace) -> None:
    from slimheads.core.inputs import LineSpec
    from slimheads.core.settings import TextSettings
    from slimheads.core.task import DEFAULT_ALPHABET, Head, Task
    from slimheads.modeling.model import Model
    from slimheads.modeling.objectives.sequence import Sequence
    from slimheads.support.tf import tf

    text = TextSettings(vocabulary_size=10_000, ngram_buckets=100_001)
    model = Model(False, {"digits": 10, "letters": 24}, network=flags.network, text=text)
    with tf.Graph().as_default() as graph:
        is_text = model.trunk.network.input_kind == "text"
        shape = [None, 32] if is_text else [None, *flags.image_size, flags.channels]
        if model.trunk.network.input_kind == "line":
            spec = LineSpec(max(flags.image_size[0], 32), max(flags.image_size[1], 32), 1)
            shape, task = [None, *spec.shape], Task(spec, (Head("text", tuple(DEFAULT_ALPHABET)),), False)
            Sequence(task, model.architecture).predict(model.preprocess(tf.placeholder(tf.uint8, shape)), False)
        else:
            model.predict(model.preprocess(tf.placeholder(tf.int32 if is_text else tf.uint8, shape)))
        sizes: dict[str, int] = {}
        for variable in tf.global_variables():
            layer = variable.name.rpartition("/")[0].removesuffix("/batch_norm")
            sizes[layer] = sizes.get(layer, 0) + variable.shape.num_elements()
    # A layer's shape is that of its last convolution, pool, product or lookup.
    shapes = {
        op.name.rpartition("/")[0].replace("_1/", "/").removesuffix("/pool"): op.outputs[0].shape.as_list()[1:]
        for op in graph.get_operations()
        if op.type in ("Conv2D", "MaxPool", "AvgPool", "MatMul", "ResourceGather")
        and not op.name.startswith("preprocess/")
    }
    rows = [(name, "x".join(map(str, output)), f"{sizes.get(name, 0):,}") for name, output in shapes.items()]
    rows = [("input", "x".join(map(str, shape[1:])), ""), *rows, ("total", "", f"{sum(sizes.values()):,}")]
    print_table(("layer", "output", "parameters"), rows, numbers_from=1)
