"""Running commands, and small made-up data."""

import contextlib
import csv
import io
import random
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
from PIL import Image

from slimheads.commands import execute
from slimheads.data.records import DataSet

ROOT = Path(__file__).parent.parent
COLOURS = {"red": (200, 40, 40), "=1+1": (220, 200, 30), "blue": (40, 60, 210), "绿": (40, 170, 60)}
TOPICS = {
    "sport": ["goal", "team", "足球", "比赛"],
    "财经": ["bank", "shares", "股票", "基金"],
    "food": ["soup", "café", "面条"],
}


def run(command, *arguments, status=0):
    """In this process, which saves importing TensorFlow again."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        got = execute(command, [str(argument) for argument in arguments])
    assert got == status, err.getvalue()
    return SimpleNamespace(out=out.getvalue(), err=err.getvalue())


def refused(command, *arguments):
    """The message of a command that must end as a user's mistake."""
    return run(command, *arguments, status=2).err


def script(command, *arguments, **options):
    words = [sys.executable, ROOT / f"{command}.py", *map(str, arguments)]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8", **options)


def pack(output, *flags):
    result = run("generate_tfrecord", "--output_path", output, *flags)
    result.data = DataSet.open(output)
    return result


def contents(data, part):
    """A part's examples as {file name: labels by name}."""
    return {
        Path(name).name: tuple(
            head.classes[one] if one >= 0 else None for head, one in zip(data.task.heads, row, strict=True)
        )
        for batch in data.batches(part)
        for name, row in zip(batch.names, batch.labels, strict=True)
    }


def everything(data):
    return {name: labels for part in ("train", "validation", "test") for name, labels in contents(data, part).items()}


def noise(seed, shape=(16, 16)):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def colour_picture(colour, rng, size=(24, 40)):
    pixels = np.full((*size, 3), 235.0)
    top, left = rng.integers(0, size[0] // 2), rng.integers(0, size[1] // 2)
    pixels[top : top + size[0] // 2, left : left + size[1] // 2] = colour
    return (pixels + rng.normal(0, 6, pixels.shape)).clip(0, 255).astype(np.uint8)


def colour_folders(folder, names=tuple(COLOURS), each=40, seed=0):
    rng = np.random.default_rng(seed)
    for name in names:
        for number in range(each):
            save(folder / name / f"{name}{number}.png", colour_picture(COLOURS[name], rng))
    return folder


def text_table(path):
    """Two independent heads, the second with gaps."""
    rng = random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "topic", "tone"])
        for number in range(450):
            topic, tone = rng.choice(list(TOPICS)), rng.choice(["good", "bad"])
            words = [
                *rng.sample(TOPICS[topic], 2),
                tone,
                *rng.choices(["the", "a", "今天", "new", "!"], k=3),
                str(number),
            ]
            writer.writerow([" ".join(rng.sample(words, len(words))), topic, tone if number % 3 else ""])
    return path


def seeded_resnet(path, depth):
    """Random weights under timm's names and shapes. RandomState's stream is the same in every NumPy version."""
    from safetensors.numpy import save_file

    rng, tensors = np.random.RandomState(depth), {}

    def layer(conv, norm, width, channels, kernel):
        tensors[f"{conv}.weight"] = rng.randn(width, channels, kernel, kernel) / np.sqrt(channels * kernel**2)
        for name, (low, high) in {
            "weight": (-1.2, 1.2),
            "bias": (0, 0.2),
            "running_mean": (-0.2, 0.2),
            "running_var": (0.5, 1.5),
        }.items():
            tensors[f"{norm}.{name}"] = rng.uniform(low, high, width)

    layer("conv1", "bn1", 64, 3, 7)
    channels = 64
    for stage, blocks in enumerate({18: (2, 2, 2, 2), 50: (3, 4, 6, 3)}[depth]):
        width = 64 * 2**stage
        for block in range(blocks):
            name, entering = f"layer{stage + 1}.{block}", channels
            shapes = [(width, 3), (width, 3)] if depth == 18 else [(width, 1), (width, 3), (4 * width, 1)]
            for number, (out, kernel) in enumerate(shapes, 1):
                layer(f"{name}.conv{number}", f"{name}.bn{number}", out, channels, kernel)
                channels = out
            if entering != channels:
                layer(f"{name}.downsample.0", f"{name}.downsample.1", channels, entering, 1)
    save_file({name: value.astype(np.float32) for name, value in tensors.items()}, str(path))
    return path


def texture(seed, size=96):
    """A surface of its own for each seed, as a part has."""
    rng = np.random.default_rng(seed)
    layers = (
        cv2.resize(rng.normal(size=(side, side)), (size, size), interpolation=cv2.INTER_CUBIC) for side in (5, 14)
    )
    return (128 + 22 * sum(layers)).clip(0, 255).astype(np.uint8)


def another_shot(pixels, rng):
    """Shifted, in other light, at another size, and at times mirrored."""
    moved = np.roll(pixels, rng.integers(-2, 3, 2), axis=(0, 1)) * rng.uniform(0.5, 1.3)
    moved = cv2.resize(moved + rng.normal(0, 2, moved.shape), None, fx=rng.uniform(0.7, 1.2), fy=rng.uniform(0.7, 1.2))
    return np.ascontiguousarray(moved[:, :: rng.choice([1, -1])]).clip(0, 255).astype(np.uint8)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
