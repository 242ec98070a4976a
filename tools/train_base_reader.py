"""Trains the reader that ships with the package, on generated print alone. Run it again to resume.

python tools/train_base_reader.py --work_dir base_run
"""

import itertools
import sys
from contextlib import closing
from pathlib import Path
from random import Random

import numpy as np
from base_flags import parse_flags
from base_fonts import listed_fonts

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from slimheads.core.settings import Architecture, Recipe
from slimheads.core.task import Head, Task
from slimheads.core.watcher import ConsoleWatcher
from slimheads.export.exporter import export
from slimheads.export.options import ExportOptions
from slimheads.kinds.lines import base_reader
from slimheads.kinds.lines.generating.print_lines import draw_batch
from slimheads.kinds.lines.inputs import LineSpec
from slimheads.modeling.runs import Run, Samples
from slimheads.support import files, speed
from slimheads.support.parallel import ahead
from slimheads.support.stored import npz_bytes
from slimheads.support.tf import tf
from slimheads.training import schedules
from slimheads.training.cluster import find_cluster
from slimheads.training.graph import TrainingGraph

STEPS = 40_000
SPEC = LineSpec(height=32, width=192, channels=1)
TASK = Task(SPEC, (Head("text", tuple(base_reader.ALPHABET)),), exclusive=False, objective="sequence")
# Tuned models may be taller than the base. Long lines would teach nothing more to a network that sees 130 columns.
HEIGHTS = (32,) * 9 + (40, 48, 56)
WIDTHS = (24, 48, 64, 64, 96, 96, 96, 128, 128, 128, 160, 160, 192)
PIXELS_A_BATCH = 48 * 32 * 112


def generated_batch(
    seed: str, fonts: tuple[str, ...], heights: tuple[int, ...] = HEIGHTS
) -> tuple[np.ndarray, np.ndarray]:
    random = Random(seed)
    height, width = random.choice(heights), random.choice(WIDTHS)
    count = 2 * round(min(PIXELS_A_BATCH / height / width, 80) / 2)
    return draw_batch(count, (height, width), TASK.classes, base_reader.ALPHABET, fonts, random)


def train(run: Run, fonts: tuple[str, ...]) -> None:
    recipe, progress, watcher = run.recipe, run.progress(), ConsoleWatcher()
    validation = [generated_batch(f"validation {number}", fonts, (SPEC.height,)) for number in range(30)]
    lines = SPEC.padded([line for inputs, _ in validation for line in inputs])
    labels = np.concatenate([labels for _, labels in validation])
    run.begin(progress, Samples(lines[::10], lines, labels, np.arange(len(lines))))
    batches = ahead(lambda step: generated_batch(f"step {step}", fonts), itertools.count(progress.step))
    with tf.Graph().as_default(), closing(find_cluster(None, 64, True, watcher)) as cluster:
        graph = TrainingGraph(run, cluster, [], None)
        graph.load(run.values(progress.step) if progress.step else {})
        for step in range(progress.step, recipe.num_steps):
            graph.step(next(batches), schedules.learning_rate(recipe, step, recipe.num_steps, 1), recipe.weight_decay)
            if (step + 1) % 1000 == 0 or step + 1 == recipe.num_steps:
                progress = run.save(graph.session, graph.saver, step + 1, progress, keep=2)
                watcher.note(f"Step {step + 1:,}: {graph.validate(validation).curves}")


def publish(run: Run) -> None:
    exported = export(run.folder, run.folder / "export", ExportOptions.pick({"formats": "onnx"})).folder
    for name in ("model.onnx", "model.json"):
        files.write_whole(base_reader.FOLDER / name, (exported / name).read_bytes())
    values = run.values(run.progress().step)
    kept = {name: value.astype(np.float16) for name, value in values.items() if name.endswith(("weights", "biases"))}
    files.write_whole(base_reader.WEIGHTS, npz_bytes(kept))


def main() -> None:
    flags = parse_flags(__doc__, STEPS)
    recipe = Recipe(optimizer="muon", learning_rate=0.0025, batch_size=48, weight_decay=0.03, num_steps=flags.num_steps)
    run = Run(flags.work_dir, TASK, Architecture("reader"), recipe, flags.work_dir / "none.record", "drawn", [])
    speed.keep_freed_memory()
    with speed.one_blas_thread():
        train(run, listed_fonts())
    publish(run)


if __name__ == "__main__":
    main()
