"""Do every step in turn, printing each command. Run again, it resumes. Give one of these:

nothing                                          a demonstration on generated characters
--images_path pictures/                          sort pictures; each class has a folder
--images_path parts/ --good_class good           pass or reject parts
--images_path frames/ --strings_path texts.csv   read lines of print
--text_path tickets.csv                          sort short texts
"""

import argparse
import re
from importlib import import_module
from pathlib import Path
from typing import Any

from slimheads.commands.console import CommandWatcher, say
from slimheads.commands.flags import add_options, as_words
from slimheads.commands.process import spell
from slimheads.data.options import GenerateOptions, PackOptions, SourceOptions
from slimheads.export.options import ExportOptions
from slimheads.training.options import TrainOptions


class _StepPrinter(CommandWatcher):
    def begin_step(self, step: str, options: dict[str, list[str]]) -> None:
        say(f"\n$ {spell(step, *as_words(options))}")

    def end_step(self, step: str, result: Any) -> None:
        import_module(f"slimheads.commands.{step}").show(result)


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--work_dir", type=Path, default=".", help="gets datasets/ and training/ (default: here)")
    first = re.findall(r"--(\w+)", __doc__) + ["labels_path", "network", "num_steps", "formats", "seed"]
    add_options(parser, GenerateOptions, SourceOptions, PackOptions, TrainOptions, ExportOptions, first=first)


def run(flags: argparse.Namespace) -> None:
    from slimheads.api import fit

    model = fit(None, watcher=_StepPrinter(), **vars(flags)).model_path
    names = [one.name for one in map(model.with_name, ("frozen_inference_graph.pb", "model.onnx")) if one.exists()]
    names = names or [model.name]
    beside = [one.name for one in model.parent.glob("finder.onnx")]
    say(f"\nTo ship, from {model.parent}: {' or '.join(names)}, with {', '.join([*beside, 'model.json'])} and NOTICE.")
