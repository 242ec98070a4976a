"""Between flags and the library's options, which have the same names and check their own values."""

import argparse
import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

COMMANDS = {
    "generate_train_data": "draw captcha or printed characters, or cut them out of labelled frames",
    "generate_tfrecord": "pack images or texts into training, validation and test records",
    "train": "train a network on the records",
    "export_inference_graph": "freeze a checkpoint to .pb, SavedModel, ONNX and TFLite",
    "evaluate": "score an exported model and write a report",
    "predict": "classify files with an exported model",
    "read_strings": "read whole strings from camera frames",
    "run_pipeline": "do every step in turn",
    "model": "print a network's layers, shapes and sizes",
}


def checked(name: str, annotated: Any) -> Callable[[str], Any]:
    """An argparse type from one of the types in `core.options`, for a flag that belongs to no options class."""
    return lambda text: annotated.__metadata__[0].check(name, text)


def as_flags(message: str) -> str:
    """Spells the options that a message of the library names, such as `bit_depth`, as flags."""
    return re.sub(r"`([a-z_0-9]+)`", lambda name: f"--{name[1]}" if name[1] in _flag_names() else name[0], message)


def as_words(options: dict[str, list[str]]) -> list[str]:
    """A command line's words for options and their values in words."""
    words = []
    for name, values in options.items():
        looks_like_a_flag = len(values) == 1 and values[0].startswith("-")
        words += [f"--{name}={values[0]}"] if looks_like_a_flag else [f"--{name}", *values]
    return words


@cache
def _flag_names() -> set[str]:
    names: set[str] = set()
    for command in COMMANDS:
        parser = argparse.ArgumentParser()
        import_module(f"slimheads.commands.{command}").add_flags(parser)
        names.update(re.findall(r"--(\w+)", parser.format_usage()))
    return names
