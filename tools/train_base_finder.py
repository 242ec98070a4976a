"""Trains the finder that ships with the package, on generated frames alone. Run it again to resume.

python tools/train_base_finder.py --work_dir finder_run
"""

import itertools
import statistics
import sys
from contextlib import closing
from pathlib import Path
from random import Random

import numpy as np
from base_flags import parse_flags
from base_fonts import listed_fonts, listed_words

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from slimheads.core.settings import Recipe
from slimheads.kinds.lines import base_reader
from slimheads.kinds.lines.finder_files import finder_onnx
from slimheads.kinds.lines.finder_tuning import FinderGraph, batch_of
from slimheads.kinds.lines.generating.frames import draw_frame
from slimheads.kinds.lines.generating.pens import Script
from slimheads.kinds.lines.reading.finder import FINDER_ONNX
from slimheads.modeling.network import Values
from slimheads.support import files, speed
from slimheads.support.parallel import ahead
from slimheads.support.stored import npz_bytes, npz_values

STEPS = 34_000
# Rows and columns. Low ones are like the coarse copies of a frame, and like crops.
SIZES = ((128, 128),) * 3 + ((96, 176), (96, 176), (48, 160), (32, 112), (176, 96))
PIXELS_A_BATCH = 16 * 128 * 128
CHINESE_FONT = Path("/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc")


def generated_batch(seed: str, scripts: list[Script]) -> tuple[np.ndarray, np.ndarray]:
    random = Random(seed)
    rows, columns = random.choice(SIZES)
    count = min(PIXELS_A_BATCH // rows // columns, 24)
    return batch_of([draw_frame(rows, columns, scripts, random) for _ in range(count)])


def train(path: Path, num_steps: int, start: Values) -> Values:
    if not CHINESE_FONT.exists():
        sys.exit("Debian's fonts-noto-cjk is not installed.")
    chinese = Script("".join(map(chr, range(0x4E00, 0x9FA0, 37))) + "0123456789", (str(CHINESE_FONT),))
    scripts = [Script(base_reader.ALPHABET, listed_fonts(), listed_words())] * 15 + [chinese]
    values = npz_values(path.read_bytes()) if path.exists() else start
    first, losses = int(values.pop("step", 0)), []
    recipe = Recipe(optimizer="muon", learning_rate=0.002, batch_size=16, weight_decay=0.03, num_steps=num_steps)
    batches = ahead(lambda step: generated_batch(f"step {step}", scripts), itertools.count(first))
    with closing(FinderGraph(recipe, values)) as graph:
        for step in range(first, num_steps):
            losses.append(graph.step(next(batches), step))
            if (step + 1) % 500 == 0 or step + 1 == num_steps:
                files.write_whole(path, npz_bytes({"step": step + 1, **graph.values()}))
                print(f"Step {step + 1:,}: loss {statistics.mean(losses[-500:]):.4f}", flush=True)
        return graph.values()


def main() -> None:
    flags = parse_flags(__doc__, STEPS)
    speed.keep_freed_memory()
    with speed.one_blas_thread():
        start = npz_values(base_reader.FINDER_WEIGHTS.read_bytes()) if flags.from_shipped else {}
        values = train(flags.work_dir / "finder.npz", flags.num_steps, start)
    halved = {name: value.astype(np.float16) for name, value in values.items()}
    files.write_whole(base_reader.FINDER_WEIGHTS, npz_bytes(halved))
    files.write_whole(base_reader.FOLDER / FINDER_ONNX, finder_onnx(halved))


if __name__ == "__main__":
    main()
