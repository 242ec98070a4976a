"""Running commands, and small made-up data."""

import contextlib
import csv
import io
import os
import random
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import captcha.image
import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from slimheads.commands import execute
from slimheads.data.options import PackOptions, SourceOptions
from slimheads.data.packing.base import packing_for
from slimheads.data.records import DataSet
from slimheads.kinds.lines.generating import dot_font

ROOT = Path(__file__).parent.parent
PPOCR = ROOT / ".runtimes/rapidocr/rapidocr/models/PP-OCRv6_rec_small.onnx"
PITCH, LEFT = 42, 150  # Of the print in `frame`.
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


def overridden(*words):
    """Of a flag that is given twice, only the later."""
    starts = [index for index, word in enumerate(words) if str(word).startswith("--")]
    flags = {words[start]: words[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)}
    return [word for flag in flags.values() for word in flag]


def refused(command, *arguments):
    """The message of a command that must end as a user's mistake."""
    return run(command, *arguments, status=2).err


def script(command, *arguments, **options):
    words = [sys.executable, ROOT / f"{command}.py", *map(str, arguments)]
    if os.name != "nt":  # A job in a shell's background ignores Ctrl+C, and so would its children.
        options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8", **options)


def pack(output, *flags):
    result = run("generate_tfrecord", "--output_path", output, *flags)
    result.data = DataSet.open(output)
    return result


def gather(**options):
    return packing_for(SourceOptions.pick(options), PackOptions.pick({})).gather()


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


def seeded_efficientnet(path):
    """Random weights under timm's names and shapes."""
    from safetensors.numpy import save_file

    rng, tensors = np.random.RandomState(0), {}

    def layer(conv, norm, width, channels, kernel=1, gain=1.7):
        tensors[f"{conv}.weight"] = gain * rng.randn(width, channels, kernel, kernel) / np.sqrt(channels * kernel**2)
        if norm is None:
            tensors[f"{conv}.bias"] = np.ones(width)
        for name, value in {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}.items() if norm else ():
            tensors[f"{norm}.{name}"] = value + rng.uniform(-0.05, 0.05, width)

    layer("conv_stem", "bn1", 32, 3, 3)
    channels = 32
    for stage, (kernel, width, blocks) in enumerate(
        [(3, 16, 1), (3, 24, 2), (5, 40, 2), (3, 80, 3), (5, 112, 3), (5, 192, 4), (3, 320, 1)]
    ):
        for block in range(blocks):
            name, inner = f"blocks.{stage}.{block}", channels * (6 if stage else 1)
            if stage:
                layer(f"{name}.conv_pw", f"{name}.bn1", inner, channels)
            layer(f"{name}.conv_dw", f"{name}.bn{2 if stage else 1}", inner, 1, kernel)
            layer(f"{name}.se.conv_reduce", None, channels // 4, inner, gain=0.1)
            layer(f"{name}.se.conv_expand", None, inner, channels // 4, gain=0.1)
            layer(
                f"{name}.conv_pw{'l' * bool(stage)}",
                f"{name}.bn{3 if stage else 2}",
                width,
                inner,
                gain=0.3 if block else 1.3,
            )
            channels = width
    layer("conv_head", "bn2", 1280, 320)
    save_file({name: value.astype(np.float32) for name, value in tensors.items()}, str(path))
    return path


def weight_flags(network, folder):
    """Random weights for a pretrained network. Tests of dinov2 and ppocr take real ones."""
    if network == "ppocr":
        return ["--weights", PPOCR]
    if network.startswith("resnet"):
        return ["--weights", seeded_resnet(folder / "weights.safetensors", int(network[6:]))]
    return ["--weights", seeded_efficientnet(folder / "weights.safetensors")] if network == "efficientnet" else []


def defect_picture(seed, has_defect):
    """A grainy surface, and where its dark spot is."""
    rng = np.random.default_rng(seed)
    pixels, place = (150 + rng.normal(0, 4, (96, 96))).astype(np.uint8), tuple(rng.integers(12, 84, 2).tolist())
    return cv2.circle(pixels, place, 3, 20, cv2.FILLED) if has_defect else pixels, place


def line_picture(text, size=37):
    """A tight crop, drawn without the generator's pens. A triangle and a square stand in for another script."""
    font = ImageFont.truetype(captcha.image.DEFAULT_FONTS[0], size)
    pitch = font.getlength("0")
    picture = Image.new("L", (round(pitch * len(text)) + 11, size + 4), 225)
    pen = ImageDraw.Draw(picture)
    for place, character in enumerate(text):
        left = 5 + place * pitch
        if character == "山":
            pen.polygon([(left + 2, size - 3), (left + pitch - 2, size - 3), (left + pitch / 2, 8)], 40)
        elif character == "田":
            pen.rectangle((left + 2, 12, left + pitch - 3, size - 3), None, 40, 3)
        else:
            pen.text((left, size - 3), character, 40, font, anchor="ls")
    return np.asarray(picture)


def made_up_texts(count, alphabet):
    rng = np.random.default_rng(0)
    return ["".join(rng.choice(list(alphabet), rng.integers(3, 8))) for _ in range(count)]


def line_table(folder, texts, turned=()):
    """Writes `crops/` and the table, whose path it returns."""
    for number, text in enumerate(texts):
        pixels = line_picture(text, 30 + number % 11)
        save(folder / f"crops/{number}.png", pixels[::-1, ::-1] if number in turned else pixels)
    rows = "".join(f"{number}.png,{text}\n" for number, text in enumerate(texts))
    (folder / "texts.csv").write_text(f"file,text\n{rows}", "utf-8")
    return folder / "texts.csv"


def frame(*lines, dots=False, degrees=0, pitch=PITCH):
    """Print about 42 pixels high under uneven light, drawn without the generator's pens."""
    picture = Image.new("L", (800, 500), 235)
    pen, font = ImageDraw.Draw(picture), ImageFont.truetype(captcha.image.DEFAULT_FONTS[0], 58)
    for row, line in enumerate(lines):
        for place, character in enumerate(line):
            left, top = LEFT + place * pitch, 200 + 64 * row
            if not dots:
                pen.text((left, top + 42), character, 40, font, anchor="ls")
            for y, x in np.argwhere(dot_font.shapes(character)[0]) if dots and character != " " else ():
                pen.circle((left + 3 + 7 * x, top + 6.6 * y), 2.4, 30)
    turned = np.asarray(picture.rotate(degrees, Image.Resampling.BILINEAR, fillcolor=235))
    grain = np.random.default_rng(0).normal(0, 3, turned.shape)
    return (turned * np.linspace(0.55, 1, 800) + grain).clip(0, 255).astype(np.uint8)


def frame_table(folder, count):
    """Writes `frames/` with two lines each, at any angle, and the table, whose path it returns."""
    texts = [f"{code}\\n{number}/28" for number, code in enumerate(made_up_texts(count, "A2457K"))]
    for number, text in enumerate(texts):
        pixels = frame(*text.split("\\n"), dots=number % 2, degrees=number % 9 - 4)
        save(folder / f"frames/{number}.png", np.rot90(pixels[::2, ::2] if number % 2 == 0 else pixels, number % 4))
    (folder / "texts.csv").write_text("file,text\n" + "".join(f"{n}.png,{text}\n" for n, text in enumerate(texts)))
    return folder / "texts.csv"
