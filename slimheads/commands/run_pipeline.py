"""Do every step in turn, printing each command. With no source, it draws captchas first."""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from slimheads import files
from slimheads.commands import export_inference_graph, generate_tfrecord, generate_train_data, train
from slimheads.commands import flags as types
from slimheads.commands.process import IN_PIPELINE, spell
from slimheads.errors import UserError

_RECORDS = "datasets/train.record"
_Steps = dict[str, list[str | Path]]


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--work_dir", type=Path, default=".", help="gets datasets/ and training/ (default: here)")
    parser.add_argument("--seed", type=types.whole, help="for drawing, splitting and training (default: 0)")
    actions = {
        "generate_train_data": generate_train_data.add_drawing_flags(parser),
        "generate_tfrecord": generate_tfrecord.add_source_flags(parser),
        "train": train.add_training_flags(parser),
        "export_inference_graph": export_inference_graph.add_format_flags(parser),
    }
    for action in (action for step in actions.values() for action in step if action.type):
        action.type = _checked_text(action.type)
    parser.set_defaults(actions=actions)


def run(flags: argparse.Namespace) -> int:
    from slimheads.records import DataSet
    from slimheads.training.workers import Workers

    if Workers.from_environment():
        raise UserError("TF_CONFIG lists several workers. Unset it; or pack once, and run train on each worker.")
    records, logdir = flags.work_dir / _RECORDS, flags.work_dir / "training"
    exported = logdir / "inference_graph_pb"
    is_trained_on = records.exists() and any(logdir.glob("model.ckpt*"))
    status = _check_same_data(flags, records, logdir) if is_trained_on else _make_records(flags, flags.work_dir)
    steps: _Steps = {
        "train": ["--record_path", records, "--logdir", logdir, *_seed(flags)],
        "export_inference_graph": ["--trained_checkpoint_prefix", logdir, "--output_directory", exported],
    }
    if status := status or _run_steps(flags, steps):
        return status

    data = DataSet.open(records)
    part = "test" if data.count("test") else "validation"
    if part != "test":
        print("The test part is empty, so this report is on the validation part.", file=sys.stderr)
    frozen = exported / "frozen_inference_graph.pb"
    model = frozen if frozen.exists() else exported
    words = ["--frozen_graph_path", model, "--record_path", records, "--split", part, "--report_dir", logdir / "report"]
    return _run_step("evaluate", words)


def _make_records(flags: argparse.Namespace, work: Path) -> int:
    images, seed = work / "datasets/images", _seed(flags)
    packing = ["--output_path", work / _RECORDS, *seed]
    if not (flags.images_path or flags.text_path or flags.labels_path):
        drawing = ["--output_dir", images, *seed]
        return _run_steps(
            flags, {"generate_train_data": drawing, "generate_tfrecord": ["--images_path", images, *packing]}
        )
    if for_drawing := _words(flags, flags.actions["generate_train_data"]):
        raise UserError(f"{for_drawing[0]} is for drawn images. Leave it out, or the source.")
    return _run_steps(flags, {"generate_tfrecord": packing})


def _check_same_data(flags: argparse.Namespace, records: Path, logdir: Path) -> int:
    """A run needs its records to resume and to export, so new ones are packed aside and only compared."""
    from slimheads.records import DataSet, index_path

    earlier = DataSet.open(records)
    print(f"{logdir} holds a run. Checking that the data is still the same.", file=sys.stderr)
    with files.staging(flags.work_dir, "check") as scratch:
        (scratch / _RECORDS).parent.mkdir()
        shutil.copy(index_path(records), index_path(scratch / _RECORDS))  # It bears on the split.
        status = _make_records(flags, scratch)
        if not status and DataSet.open(scratch / _RECORDS).fingerprint != earlier.fingerprint:
            raise UserError(f"{logdir} was trained on other data. Choose another --work_dir, or delete {logdir}.")
    return status


def _seed(flags: argparse.Namespace) -> list[str | Path]:
    return [] if flags.seed is None else ["--seed", str(flags.seed)]


def _run_steps(flags: argparse.Namespace, steps: _Steps) -> int:
    """Each with the user's flags for it, until one fails."""
    statuses = (_run_step(step, [*words, *_words(flags, flags.actions[step])]) for step, words in steps.items())
    return next(filter(None, statuses), 0)


def _run_step(step: str, words: list[str | Path]) -> int:
    """In a process of its own, which gives its memory back and saves on Ctrl+C as it would alone."""
    print(f"\n$ {spell(step, *words)}", flush=True)
    package_parent = str(Path(files.__file__).parent.parent)  # A checkout need not be installed.
    start = f"import sys; sys.path.append({package_parent!r}); from slimheads.commands import main; main({step!r})"
    with files.stop_requests() as signals:
        child = subprocess.Popen([sys.executable, "-P", "-c", start, *words], env={**os.environ, IN_PIPELINE: "1"})
        while child.poll() is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(0.2)
            # A terminal sends Ctrl+C to the child as well; a signal from elsewhere reaches this process only.
            if signals and os.name == "posix":
                child.send_signal(signals[0])
                child.wait()
    return 128 + signals[0] if signals else child.returncode


def _checked_text(parse: Any) -> Callable[[str], str]:
    """Checks a value as its step will, but keeps the text, to be handed on as typed."""

    def check(text: str) -> str:
        parse(text)
        return text

    return check


def _words(flags: argparse.Namespace, actions: list[argparse.Action]) -> list[str]:
    words = []
    for action in actions:
        flag, value = action.option_strings[0], getattr(flags, action.dest)
        if value == action.default:
            continue
        if action.nargs == 0:
            words.append(flag)
            continue
        values = value if isinstance(value, list) else [value]
        words += [f"{flag}={values[0]}"] if len(values) == 1 and values[0].startswith("-") else [flag, *values]
    return words
