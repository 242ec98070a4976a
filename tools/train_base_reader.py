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
from base_fonts import listed_fonts, listed_words

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from slimheads.core.settings import Recipe
from slimheads.core.task import Head, Task
from slimheads.core.watcher import ConsoleWatcher
from slimheads.export.exporter import export
from slimheads.export.options import ExportOptions
from slimheads.kinds.lines import base_reader
from slimheads.kinds.lines.generating.pens import Script
from slimheads.kinds.lines.generating.print_lines import draw_batch
from slimheads.kinds.lines.inputs import UNREADABLE, LineSpec
from slimheads.kinds.lines.networks import reader
from slimheads.kinds.lines.objective import LineArchitecture
from slimheads.modeling.network import Values
from slimheads.modeling.runs import Run, Samples
from slimheads.support import files, speed
from slimheads.support.parallel import ahead, cores
from slimheads.support.tf import tf
from slimheads.training import schedules
from slimheads.training.cluster import Cluster
from slimheads.training.graph import TrainingGraph

STEPS = 80_000
SPEC = LineSpec(height=32, width=384, channels=1)
TASK = Task(SPEC, (Head("text", tuple(base_reader.ALPHABET)),), exclusive=False, objective="sequence")
HEIGHTS = (32,) * 17 + (40, 48, 56)  # Tuned models may be taller than the base.
WIDTHS = (32, 48, 64, 64, 96, 96, 96, 128, 128, 128, 160, 160, 160, 192, 192, 224, 256, 384)
PIXELS_A_BATCH = 96 * 32 * 144


def generated_batch(seed: str, script: Script, heights: tuple[int, ...] = HEIGHTS) -> tuple[np.ndarray, np.ndarray]:
    random = Random(seed)
    height, width = random.choice(heights), random.choice(WIDTHS)
    count = 2 * round(min(PIXELS_A_BATCH / height / width, 128) / 2)
    return draw_batch(count, (height, width), (*TASK.classes, UNREADABLE), script, random)


def train(run: Run, script: Script, start: Values, uses_bfloat16: bool = True) -> None:
    recipe, progress, watcher = run.recipe, run.progress(), ConsoleWatcher()
    validation = [generated_batch(f"validation {number}", script, (SPEC.height,)) for number in range(8)]
    lines = SPEC.padded([line for inputs, _ in validation for line in inputs])
    labels = np.concatenate([labels for _, labels in validation])
    run.begin(progress, Samples(lines[::10], lines, labels, np.arange(len(lines))))
    batches = ahead(lambda step: generated_batch(f"step {step}", script), itertools.count(progress.step))
    config = tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=cores())
    # TensorFlow leaves the graph as it is on a processor without bfloat16.
    rewriting = config.graph_options.rewrite_options
    rewriting.auto_mixed_precision_onednn_bfloat16 = rewriting.ON if uses_bfloat16 else rewriting.OFF
    with tf.Graph().as_default(), closing(Cluster(tf.distribute.get_strategy(), config, slices=cores())) as cluster:
        graph = TrainingGraph(run, cluster, [], None)
        graph.load(run.values(progress.step) if progress.step else start)
        for step in range(progress.step, recipe.num_steps):
            graph.step(next(batches), schedules.learning_rate(recipe, step, recipe.num_steps, 1), recipe.weight_decay)
            if (step + 1) % 500 == 0 or step + 1 == recipe.num_steps:
                progress = run.save(graph.session, graph.saver, step + 1, progress, keep=2)
                watcher.note(f"Step {step + 1:,}: {graph.validate(validation).curves}")


def publish(run: Run) -> None:
    exported = export(run.folder, run.folder / "export", ExportOptions.pick({"formats": "onnx"})).folder
    for name in ("model.onnx", "model.json"):
        files.write_whole(base_reader.FOLDER / name, (exported / name).read_bytes())


def main() -> None:
    flags = parse_flags(__doc__, STEPS)
    recipe = Recipe(optimizer="muon", learning_rate=0.002, batch_size=96, weight_decay=0.03, num_steps=flags.num_steps)
    run = Run(
        flags.work_dir,
        TASK,
        LineArchitecture("reader", revision=reader.REVISION),
        recipe,
        flags.work_dir / "none.record",
        "drawn",
        [],
    )
    speed.keep_freed_memory()
    with speed.one_blas_thread():
        start = base_reader.weights() if flags.from_shipped else {}
        train(run, Script(base_reader.ALPHABET, listed_fonts(), listed_words()), start, not flags.float32)
    publish(run)


if __name__ == "__main__":
    main()
