"""Generates the inputs, trains any model that is missing, and stores Python's answers.

python clients/conformance/make.py
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

sys.path[:0] = [str(Path(__file__).resolve().parents[2] / name) for name in ("", "tests")]

from harness import FOLDER, Json, python_answers
from helpers import COLOURS, colour_picture, defect_picture, frame, line_picture, save

import slimheads

TEXTS = "足球比赛 today", "Ｂａｎｋ shares, 股票!", "ΣΟΦΟΣ. İstanbul ❤️ok", "สวัสดี 𠀀Team", "", "cafe\u0301 soup " * 30
PATTERNS = (
    [r"[A-Z]\d{2}.?\d[A-Z]\d"],
    [r"[A-Z0-9]+", r"\d+[./-]\d{2}"],
    [r"(?:A|K|OO)+\d{2}(\-\w{2,3})?"],
    [r"[^0-9]*[]:\d$&-]{2,}\\?\D*\d*"],
    [r"[ØA-ZÄ]\d+\n\d\d/\d\d"],
    [r"[\_A-Z\d]+[+-\-][--9A-Z]+"],
    [r"\d{3,2}"],
    [r"(A"],
    [r"山\d"],
)


def print_pictures() -> dict[str, np.ndarray]:
    """Without their grain, which would only make the files large."""
    frames = {
        "tilted": frame("A27-4K8", degrees=31),
        "dots": 255 - frame("A27-4K8", dots=True, degrees=-100),
        "two_rows": np.rot90(frame("K45A7", "12/28"), 2),
        "gaps": frame("A27-4K", pitch=75),
        "twins": frame("OO27"),
        "lone": frame("7"),
        "turnable": frame("0968"),
        "at_edge": frame("A27-4K8")[:, :400],
        "two_codes": np.hstack([frame("A27-4K8"), frame("K45A7")[::-1, ::-1]]),
        "blot": cv2.circle(frame("A27-4K8"), (250, 220), 22, 30, cv2.FILLED),
        "accents": frame("Ø76", "12/28"),
        "empty": frame(),
    }
    pictures = {
        name: cv2.resize(one, None, fx=0.55, fy=0.55, interpolation=cv2.INTER_AREA) for name, one in frames.items()
    }
    pictures = {name: cv2.medianBlur(one, 3) & 0xF0 for name, one in pictures.items()}
    ink = pictures["tilted"][..., None] < 90
    pictures["crop"] = line_picture("A27-4K8")[::-1, ::-1]
    pictures["small_crop"] = line_picture("K27-4A5", 18)
    pictures["red_on_green"] = np.where(ink, (200, 60, 60), (60, 131, 60)).astype(np.uint8)
    pictures["blue_on_yellow"] = np.where(ink, (20, 30, 150), (250, 230, 90)).astype(np.uint8)
    pictures["colour_crop"] = np.dstack([pictures["crop"], pictures["crop"] // 2, 255 - pictures["crop"] // 4])
    for name, row in {
        "half_a_row": frame("K45A7", "12/28")[262:286],
        "small_print": frame("KEEP DRY")[196:248:2, ::2],
    }.items():
        pictures[name] = frame("K45A7")
        pictures[name][262:, : row.shape[1]][: len(row)][row < 70] = 30
        pictures[name] = cv2.medianBlur(pictures[name][120:400], 3) & 0xF0
    return pictures


def part_pictures() -> dict[str, np.ndarray]:
    rng, sizes = np.random.default_rng(1), ((24, 40), (48, 80), (13, 57), (61, 75), (72, 40), (30, 33))
    colours = [*COLOURS.values(), (128, 128, 128), (210, 120, 30)]
    pictures = {f"colour{at}": colour_picture(colours[at], rng, size) for at, size in enumerate(sizes)}
    return pictures | {f"part{at}": defect_picture(1000 + at, at % 2 == 1)[0] for at in range(4)}


def training_sets() -> Iterator[tuple[str, Any, Any, Json]]:
    """Each model's name, inputs, labels and options."""
    rng, names = np.random.default_rng(0), list(COLOURS) * 40
    pictures = [colour_picture(COLOURS[name], rng) for name in names]
    heads = {"colour": names, "is warm": [str(name in ("red", "=1+1")) for name in names]}
    yield "colours", pictures, heads, {"network": "compact", "num_steps": 80}
    parts = [defect_picture(number, number % 3 == 0)[0] for number in range(120)]
    options = {"network": "compact", "good_class": "good", "roi": "3,2,90,91", "folds": 2, "num_steps": 100}
    yield "parts", parts, ["good" if number % 3 else "spot" for number in range(120)], options
    words = "足球 比赛 bank 股票 σοφος i̇stanbul สวัสดี 𠀀 café".split()  # noqa: SIM905
    texts = [" ".join(rng.choice(words, 3)) + f" {number}" for number in range(200)]
    tags = [";".join(tag for tag in ("bank", "足球", "café") if tag in text) or "other" for text in texts]
    yield "tags", texts, tags, {"tag_separator": ";", "network": "textcnn", "nongrams": True, "num_filters": 8}


def train_missing_models() -> None:
    for name, inputs, labels, options in training_sets():
        if not (folder := FOLDER / "models" / name).exists():
            with tempfile.TemporaryDirectory() as work:
                fitted = slimheads.fit(inputs, labels, work_dir=work, formats="onnx", nogroup_similar=True, **options)
                folder.mkdir(parents=True)
                for file in ("model.onnx", "model.json"):
                    shutil.copy(fitted.model_path.with_name(file), folder)


def saved(pictures: dict[str, np.ndarray]) -> list[str]:
    return [save(FOLDER / f"inputs/{name}.png", one).relative_to(FOLDER).as_posix() for name, one in pictures.items()]


def deep(pixels: np.ndarray) -> np.ndarray:
    return (pixels * (4095 / 255)).astype(np.uint16) ^ 3


def cases() -> Iterator[tuple[str | None, bool, Json, Json]]:
    lines, parts = print_pictures(), part_pictures()
    frames, photos = saved(lines), saved(parts)
    deep_frames = saved({"deep_two_rows": deep(lines["two_rows"]), "deep_crop": deep(lines["crop"])})
    deep_photos = saved({f"deep_{name}": deep(parts[name]) for name in ("part0", "part1")})
    yield None, True, {}, {"pictures": frames}
    yield None, True, {"upright": True, "min_confidence": 0.5}, {"pictures": frames[2:8]}
    yield None, True, {"roi": [40, 60, 360, 150]}, {"pictures": frames[2:]}
    for pattern in PATTERNS:
        yield None, True, {"pattern": pattern}, {"pictures": [*frames[:5], *frames[9:11], frames[12]]}
    for expect in (["A27-4K8"], ["K45 A7", "12/28"], ["山"], []):
        yield None, True, {"expect": expect}, {"pictures": frames[:4]}
    for depth in ({}, {"bit_depth": 10}, {"bit_depth": 12}):
        yield None, True, depth, {"pictures": deep_frames}
        yield "models/parts", False, depth, {"pictures": deep_photos}
    yield "models/parts", False, {"heat_maps": True}, {"pictures": photos[3:]}
    yield "models/colours", False, {"top_k": 2, "min_confidence": 0.7}, {"pictures": photos}
    yield "models/tags", False, {}, {"texts": TEXTS}
    yield "models/colours", True, {}, {"pictures": frames[:1]}
    for version in ("v1", "v2"):
        yield f"../../tests/fixtures/{version}/images/export", False, {}, {"pictures": photos[:7]}
        yield f"../../tests/fixtures/{version}/texts/export", False, {}, {"texts": TEXTS}


def main() -> None:
    train_missing_models()
    lines = []
    for model, reads, options, inputs in cases():
        case = {"model": model, "reads": reads, "options": options, **inputs}
        answers = python_answers(case)
        answers = {"error": "refused"} if isinstance(answers, dict) else answers
        rounded = json.loads(json.dumps(answers), parse_float=lambda digits: round(float(digits), 4))
        lines.append(json.dumps(case | {"answers": rounded}, ensure_ascii=False))
    (FOLDER / "cases.json").write_text("[\n" + ",\n".join(lines) + "\n]\n", "utf-8")


if __name__ == "__main__":
    main()
