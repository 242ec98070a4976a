"""Train a network on packed records. Run the same command again to resume."""

import argparse
from pathlib import Path

from slimheads.commands import flags as types
from slimheads.commands import process
from slimheads.settings import Augmentation, Recipe, TextSettings


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--record_path", type=Path, default="datasets/train.record", help="default: %(default)s")
    parser.add_argument("--logdir", type=Path, default="training", help="the run folder (default: %(default)s)")
    parser.add_argument("--seed", type=types.whole, help="default: 0")
    add_training_flags(parser)


def add_training_flags(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    model = parser.add_argument_group("model").add_argument
    group = parser.add_argument_group("recipe", "The defaults depend on the network and the data.")
    recipe, budget = group.add_argument, group.add_mutually_exclusive_group().add_argument
    images = parser.add_argument_group("augmentation", "The largest random change; 0 turns it off.").add_argument
    text = parser.add_argument_group("textcnn").add_argument
    keep = types.bounded(float, 0.01, 1, "a share from 0.01 to 1")
    rate = types.bounded(float, 0, 0.9, "a share from 0 to 0.9")
    networks = "compact (default), wide, vgg6, lenet, shallow, resnet18, resnet50; for text, textcnn"
    return [
        model("--network", help=networks),
        model("--norouter", action="store_true", help="train the masked loss alone, and export raw logits"),
        model("--init_from", type=Path, help="start from this run folder or checkpoint; classes may differ"),
        model("--weights", type=Path, help="a ResNet's model.safetensors, instead of downloading it"),
        budget("--num_steps", type=types.count, help="a budget that is run to its end"),
        budget("--epochs", type=types.positive, help="the same, in passes over the training part"),
        recipe("--batch_size", type=types.count, help="across replicas, the total"),
        recipe("--learning_rate", type=types.positive, help="the schedule's peak"),
        recipe("--optimizer", choices=("muon", "adam", "momentum", "sgd")),
        recipe("--schedule", choices=("linear", "cosine", "step", "constant")),
        recipe("--label_smoothing", type=rate),
        recipe("--patience", type=types.whole, help="stop after this many validations below the best; 0 for never"),
        recipe("--class_weights", nargs="+", type=types.named(types.non_negative), metavar="CLASS=WEIGHT"),
        recipe("--balance_classes", action="store_true", help="weight each class by its rarity"),
        recipe("--head_weights", nargs="+", type=types.named(types.non_negative), metavar="HEAD=WEIGHT"),
        recipe("--evaluate_every", type=types.count, metavar="STEPS", help="default: a tenth of the budget"),
        recipe("--checkpoint_every", type=types.count, metavar="STEPS", help="default: a tenth of the budget"),
        recipe("--num_checkpoints", type=types.count, help="latest ones kept, beside the best (default: 5)"),
        images("--shift", type=types.share, help="as a share of the side"),
        images("--scale", type=rate, help="as a share of the size"),
        images("--rotation", type=types.bounded(float, 0, 180, "0 to 180"), help="in degrees"),
        images("--contrast", type=types.share, help="as a share of the contrast"),
        images("--flip", action="store_true", default=None, help="mirror left to right; never for characters"),
        text("--embedding_dim", type=types.count, help=f"default: {TextSettings.embedding_dim}"),
        text("--filter_sizes", type=types.listed(types.count), help=f"default: {TextSettings.filter_sizes}"),
        text("--num_filters", type=types.count, help=f"of each size (default: {TextSettings.num_filters})"),
        text("--dropout_keep_prob", type=keep, help=f"default: {TextSettings.dropout_keep_prob}"),
        text("--token_dropout", type=rate, help=f"of tokens and their vectors (default: {TextSettings.token_dropout})"),
        text("--l2_reg_lambda", type=types.non_negative, help=f"on the heads (default: {TextSettings.l2_reg_lambda})"),
        text("--nongrams", dest="ngrams", action="store_false", default=None, help="leave out the n-gram path"),
        text("--embeddings", type=Path, help="start from vectors in word2vec text format"),
    ]


def run(flags: argparse.Namespace) -> int:
    from slimheads.commands.console import WATCHER
    from slimheads.training.loop import train
    from slimheads.training.plan import TrainOptions
    from slimheads.training.workers import Workers

    process.keep_freed_memory()
    options = TrainOptions(
        **types.given(flags, TrainOptions),
        router=not flags.norouter,
        recipe=types.given(flags, Recipe),
        augmentation=types.given(flags, Augmentation),
        text=types.given(flags, TextSettings),
    )
    workers = Workers.from_environment()
    outcome = train(flags.record_path, flags.logdir, options, WATCHER, workers)
    progress = outcome.progress
    if outcome.signal:
        WATCHER.note(f"Stopped and saved at step {progress.step:,}. Run the same command to resume.")
        return 128 + outcome.signal
    if workers and workers.address != workers.addresses[0]:
        print(f"Done. The checkpoints are on the chief, {workers.addresses[0]}.")
        return 0
    score = "" if progress.best_accuracy is None else f", validation accuracy {progress.best_accuracy:.2%}"
    print(f"Best checkpoint: {outcome.run.prefix(progress.best_step or progress.step)}{score}")
    print(f"Curves: {process.quoted('tensorboard', '--logdir', flags.logdir)}")
    following = "--trained_checkpoint_prefix", flags.logdir, "--output_directory", flags.logdir / "inference_graph_pb"
    process.print_next("export_inference_graph", *following)
    return 0
