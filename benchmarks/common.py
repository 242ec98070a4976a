"""What the benchmarks share: running a command as a user would, and printing a table."""

import argparse
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import time
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float  # Peak resident memory of the largest process.
    output: str


class Row(NamedTuple):
    measure: str
    result: str
    runs: int
    against: str = ""
    ratio: str = ""


def parser(description: str | None, needs_data: bool = False) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--work_dir", type=Path, default=ROOT / "benchmarks/work", help="scratch space")
    if needs_data:
        result.add_argument("--data", type=Path, required=True, help="the folder described in docs/benchmarks.md")
    return result


def measure(*words: object) -> Measured:
    """Runs a program from start to exit."""
    print("$", *words, file=sys.stderr, flush=True)
    started = time.perf_counter()
    with subprocess.Popen([str(word) for word in words], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{words[:2]} failed")
    return Measured(time.perf_counter() - started, usage.ru_maxrss / 1024, output)


def command(name: str, *arguments: object) -> Measured:
    return measure(sys.executable, ROOT / f"{name}.py", *arguments)


def train(records: Path, logdir: Path, *flags: object) -> Measured:
    shutil.rmtree(logdir, ignore_errors=True)
    return command("train", "--record_path", records, "--logdir", logdir, *flags)


def step_times(logdir: Path) -> list[tuple[int, float]]:
    """Steps done and the time then, from a run's curves. The first is the moment before step 1."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(logdir / "train")).Reload()
    return [(0, events.FirstEventTimestamp()), *((event.step, event.wall_time) for event in events.Scalars("loss"))]


def export(logdir: Path, formats: str = "onnx") -> Path:
    command("export_inference_graph", "--trained_checkpoint_prefix", logdir, "--formats", formats)
    return logdir / "inference_graph_pb"


def evaluate(exported: Path, *flags: object) -> dict[str, Any]:
    command("evaluate", "--model_path", exported, "--report_dir", exported.parent / "report", *flags)
    return json.loads((exported.parent / "report/metrics.json").read_text("utf-8"))


def unpacked(archive: Path, work: Path) -> Path:
    folder = work / archive.stem
    if not folder.exists():
        zipfile.ZipFile(archive).extractall(folder)
    return folder


def table(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """In Markdown, below the hardware."""
    info = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", info)
    vectors = " (AVX-512)" if " avx512f" in info else " (AVX2)" if " avx2" in info else ""
    hardware = f"{name[1] if name else platform.machine()}{vectors}, cores: {len(os.sched_getaffinity(0))}."
    lines = (f"| {' | '.join(map(str, row))} |" for row in (titles, ["---"] * len(titles), *rows))
    return "\n".join([hardware, "", *lines])


def print_table(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n{table(titles, rows)}", flush=True)


def publish_table(name: str, titles: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Prints it, and puts it between the two comments of that name in docs/benchmarks.md."""
    print_table(titles, rows)
    page, marker = ROOT / "docs/benchmarks.md", f"<!-- {name} -->"
    before, _, after = page.read_text("utf-8").split(marker)
    page.write_text(f"{before}{marker}\n{table(titles, rows)}\n\n{marker}{after}", "utf-8")
