"""Do every step in turn, printing each command. With no source, it draws captchas first."""

import argparse
from importlib import import_module
from pathlib import Path
from typing import Any

from slimheads.commands import export_inference_graph, generate_tfrecord, generate_train_data, train
from slimheads.commands.console import CommandWatcher, say
from slimheads.commands.flags import as_words
from slimheads.commands.process import spell


class _StepPrinter(CommandWatcher):
    def begin_step(self, step: str, options: dict[str, list[str]]) -> None:
        say(f"\n$ {spell(step, *as_words(options))}")

    def end_step(self, step: str, result: Any) -> None:
        import_module(f"slimheads.commands.{step}").show(result)


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--work_dir", type=Path, default=".", help="gets datasets/ and training/ (default: here)")
    parser.add_argument("--seed", help="for drawing, splitting and training (default: 0)")
    generate_train_data.add_drawing_flags(parser)
    generate_tfrecord.add_source_flags(parser)
    train.add_training_flags(parser)
    export_inference_graph.add_format_flags(parser)


def run(flags: argparse.Namespace) -> None:
    from slimheads.api import fit

    fit(None, watcher=_StepPrinter(), **vars(flags))
