"""Train a network on packed records. Run the same command again to resume."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from slimheads.commands import process
from slimheads.commands.console import WATCHER, say
from slimheads.core.settings import OPTIMIZERS, POOLINGS, SCHEDULES, TextSettings
from slimheads.training.options import TrainOptions

if TYPE_CHECKING:
    from slimheads.training.train import Outcome


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--record_path", type=Path, default="datasets/train.record", help="default: %(default)s")
    parser.add_argument("--logdir", type=Path, default="training", help="the run folder (default: %(default)s)")
    parser.add_argument("--seed", help="default: 0")
    parser.add_argument("--open_port", action="store_true", help="under TF_CONFIG, listen on every interface")
    add_training_flags(parser)


def add_training_flags(parser: argparse.ArgumentParser) -> None:
    model = parser.add_argument_group("model").add_argument
    group = parser.add_argument_group("recipe", "The defaults depend on the network and the data.")
    recipe, budget = group.add_argument, group.add_mutually_exclusive_group().add_argument
    images = parser.add_argument_group("augmentation", "The largest random change; 0 turns it off.").add_argument
    text = parser.add_argument_group("textcnn").add_argument
    networks = (
        "compact, wide, vgg6, lenet, shallow, efficientnet, dinov2, resnet18, resnet50, reader, ngrams, minilm, textcnn"
    )
    model("--network", help=f"auto (default), {networks}. ImageNet's terms may apply to efficientnet and the resnets")
    model("--pooling", choices=POOLINGS, help="how locations become one answer (default: from the data)")
    model("--norouter", action="store_true", help="train the masked loss alone, and export raw logits")
    model("--init_from", help="start from this run folder or checkpoint; classes may differ")
    model("--weights", help="a pretrained network's model.safetensors, instead of downloading it")
    model("--unlabelled_path", help="more texts, on which minilm teaches the small default network")
    budget("--num_steps", help="a budget that is run to its end")
    budget("--epochs", help="the same, in passes over the training split")
    recipe("--folds", metavar="K", help="cross-validate, then train on the validation split too; 0 for not")
    recipe("--batch_size", help="across replicas, the total")
    recipe("--learning_rate", help="the schedule's peak")
    recipe("--optimizer", choices=OPTIMIZERS)
    recipe("--schedule", choices=SCHEDULES)
    recipe("--label_smoothing")
    recipe("--patience", help="stop after this many validations below the best; 0 for never")
    recipe("--class_weights", nargs="+", metavar="CLASS=WEIGHT")
    recipe("--balance_classes", action="store_true", help="weight each class by its rarity")
    recipe("--head_weights", nargs="+", metavar="HEAD=WEIGHT")
    recipe("--evaluate_every", metavar="STEPS", help="default: a tenth of the budget")
    recipe("--checkpoint_every", metavar="STEPS", help="default: a tenth of the budget")
    recipe("--num_checkpoints", help="latest ones kept, beside the best (default: 5)")
    images("--shift", help="as a share of the side")
    images("--scale", help="as a share of the size")
    images("--rotation", help="in degrees")
    images("--contrast", help="as a share of the contrast")
    images("--flip", action="store_true", help="mirror left to right; never for characters")
    text("--embedding_dim", help=f"default: {TextSettings.embedding_dim}")
    text("--filter_sizes", metavar="SIZE,...", help=f"default: {TextSettings.filter_sizes}")
    text("--num_filters", help=f"of each size (default: {TextSettings.num_filters})")
    text("--dropout_keep_prob", help=f"default: {TextSettings.dropout_keep_prob}")
    text("--token_dropout", help=f"of tokens and their vectors (default: {TextSettings.token_dropout})")
    text("--l2_reg_lambda", help=f"on the heads (default: {TextSettings.l2_reg_lambda})")
    text("--nongrams", action="store_true", help="leave out the n-gram path")
    text("--embeddings", help="start from vectors in word2vec text format")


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
