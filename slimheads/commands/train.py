"""Train a network on packed records. Run the same command again to resume."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from slimheads.commands import process
from slimheads.commands.console import WATCHER, say
from slimheads.commands.flags import add_options
from slimheads.training.options import TrainOptions

if TYPE_CHECKING:
    from slimheads.training.train import Outcome


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--record_path", type=Path, default="datasets/train.record", help="default: %(default)s")
    parser.add_argument("--logdir", type=Path, default="training", help="the run folder (default: %(default)s)")
    parser.add_argument("--open_port", action="store_true", help="under TF_CONFIG, listen on every interface")
    add_options(parser, TrainOptions)


def run(flags: argparse.Namespace) -> int:
    options = TrainOptions.pick(vars(flags))
    from slimheads.inference.description import DEFAULT_FOLDER
    from slimheads.training.train import train
    from slimheads.training.workers import Workers

    workers = Workers.from_environment(flags.open_port)
    outcome = train(flags.record_path, flags.logdir, options, WATCHER, workers)
    if outcome.signal:
        WATCHER.note(f"Stopped and saved at step {outcome.progress.step:,}. Run the same command to resume.")
        return 128 + outcome.signal
    if workers and not workers.is_chief:
        say(f"Done. The checkpoints are on the chief, {workers.addresses[0]}.")
        return 0
    show(outcome)
    if outcome.advice:
        WATCHER.note(outcome.advice)
    following = "--trained_checkpoint_prefix", flags.logdir, "--output_directory", flags.logdir / DEFAULT_FOLDER
    process.print_next("export_inference_graph", *following)
    return 0


def show(outcome: "Outcome") -> None:
    progress = outcome.progress
    score = "" if progress.best_accuracy is None else f", validation accuracy {progress.best_accuracy:.2%}"
    say(f"Best checkpoint: {outcome.run.prefix(progress.best_step or progress.step)}{score}")
    say(f"Curves: {process.quoted('tensorboard', '--logdir', outcome.run.folder)}")
