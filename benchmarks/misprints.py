"""How often spoiled print is `ok` but wrong, and how often clean print is `ok`: shipped and tuned."""

from collections.abc import Callable
from pathlib import Path
from random import Random

import common
import cv2
import strings
from spoiled_print import IN_CROPS_TOO, IN_FRAMES, Scene

from slimheads import Reader

TUNED_ON = 50


def outcomes(
    reader: Reader, draw: Callable[[Scene], str], seed: str, count: int, crops: bool, rows: int = 1
) -> tuple[int, int]:
    """How many readings are `ok`, and how many of those are wrong. With `crops`, every other picture is one."""
    ok = wrong = 0
    for number in range(count):
        scene = Scene.new(Random(f"{seed} {number}"), rows)
        truth = draw(scene).replace(" ", "")
        reading = reader.read(scene.photograph(crops and number % 2 == 1))
        ok += reading.status == "ok"
        wrong += reading.status == "ok" and reading.text != truth
    return ok, wrong


def tuned(work: Path, is_crop: bool, flags: tuple[object, ...]) -> Reader:
    """On clean codes, some of which are upside down, so that the model may not take every line for upright."""
    pictures, texts = work / "pictures", {}
    pictures.mkdir(parents=True, exist_ok=True)
    for number in range(TUNED_ON):
        scene = Scene.new(Random(f"tuning {number}"))
        texts[path := pictures / f"{number}.png"] = scene.print()
        cv2.imwrite(
            path,
            cv2.rotate(scene.photograph(is_crop), cv2.ROTATE_180) if number % 5 == 0 else scene.photograph(is_crop),
        )
    return Reader(strings.trained(strings.Lines("drawn", texts, {}), work / "run", flags=flags)[0])


def main() -> None:
    parser = common.parser(__doc__, needs_data=False)
    parser.add_argument(
        "--models", nargs="+", choices=("shipped", "crops", "frames"), default=("shipped", "crops", "frames")
    )
    strings.add_network_flags(parser)
    parser.add_argument("--count", type=int, default=40, help="pictures of each kind")
    parser.add_argument("--seed", default="0")
    flags = parser.parse_args()
    work, count, rows = flags.work_dir / "misprints", flags.count, []
    network = strings.chosen_network(flags)
    readers = [
        Reader(**network) if name == "shipped" else tuned(work / name, name == "crops", strings.as_flags(network))
        for name in flags.models
    ]
    totals = [0] * len(readers)
    for name, draw in (IN_CROPS_TOO | IN_FRAMES).items():
        wrongs = [outcomes(one, draw, flags.seed + name, count, name in IN_CROPS_TOO)[1] for one in readers]
        totals = [total + wrong for total, wrong in zip(totals, wrongs, strict=True)]
        rows.append([name, *(f"{wrong} of {count}" for wrong in wrongs)])
    rows.append(["All spoiled print", *(f"{total / len(rows) / count:.1%}" for total in totals)])
    common.print_table(("ok but wrong", *flags.models), rows)
    rows = []
    for lines in (1, 2, 3):
        results = [outcomes(one, Scene.print, f"{flags.seed} {lines}", 5 * count, True, lines) for one in readers]
        rows.append([f"{lines} rows", *(f"{ok / (5 * count):.1%} ({wrong} wrong)" for ok, wrong in results)])
    common.print_table(("Clean print that is ok", *flags.models), rows)


if __name__ == "__main__":
    main()
