"""Freeze a checkpoint, convert it to the other formats, and check every file against it."""

import argparse
from pathlib import Path

from slimheads.commands import flags as types
from slimheads.commands.process import print_next


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trained_checkpoint_prefix",
        type=Path,
        default="training",
        help="such as training/model.ckpt-5265, or a run folder for its best checkpoint (default: %(default)s)",
    )
    parser.add_argument("--output_directory", type=Path, help="default: inference_graph_pb in the run folder")
    parser.add_argument("--record_path", type=Path, help="only if the run's records have moved")
    add_format_flags(parser)


def add_format_flags(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    add = parser.add_argument_group("formats").add_argument
    return [
        add("--formats", type=types.listed(str), help="any of pb,saved_model,onnx,tflite (default: all)"),
        add("--quantize", action="store_true", help="add model.int8.onnx, calibrated on the training records"),
    ]


def run(flags: argparse.Namespace) -> None:
    from slimheads.commands.console import WATCHER, print_table
    from slimheads.export.exporter import export
    from slimheads.export.formats import FORMATS

    checkpoint = flags.trained_checkpoint_prefix
    folder = flags.output_directory or (checkpoint if checkpoint.is_dir() else checkpoint.parent) / "inference_graph_pb"
    result = export(checkpoint, folder, flags.formats or tuple(FORMATS), flags.quantize, flags.record_path, WATCHER)
    print(f"Exported {result.description.checkpoint} to {folder}")
    rows = [
        (file.name, f"{file.size / 1e6:.2f} MB", f"{file.latency * 1e3:.3f} ms", f"{file.difference:.1e}")
        for file in result.files
    ]
    print_table(("file", "size", "latency", "largest difference"), rows, numbers_from=1)
    for name, accuracy in result.accuracies.items():
        print(f"Validation accuracy of {name}: {accuracy:.2%}")
    print_next("evaluate", "--frozen_graph_path", folder / result.files[0].name)
