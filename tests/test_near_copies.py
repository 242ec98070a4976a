import csv
import json
import shutil

import cv2
import numpy as np
import pytest
from helpers import COLOURS, another_shot, colour_picture, contents, noise, pack, run, save, texture
from hypothesis import given
from hypothesis import strategies as st

from slimheads.core.statistics import effective_count, interval
from slimheads.data.packing import groups
from slimheads.kinds.pictures import near_copies

SPLITS = ("train", "validation", "test")


def grouped(pictures, labels=None):
    thumbnails = np.array([list(near_copies.thumbnail(one[..., None])) for one in pictures], np.uint8).reshape(
        -1, 32, 32
    )
    links = near_copies.find_links(len(pictures), lambda rows: thumbnails[rows], lambda _: None)
    return groups.from_links(links, np.array([0] * len(pictures) if labels is None else labels)[:, None])


def bursts(objects, shots):
    rng = np.random.default_rng(0)
    numbers = rng.permutation(np.repeat(np.arange(objects), shots))
    return [another_shot(texture(number), rng) for number in numbers], numbers


def objects_by_split(data):
    return [{name.split("_")[0] for name in contents(data, split)} for split in SPLITS]


@pytest.mark.parametrize(("objects", "shots"), [(8, 3), (100, 4), (10, 40)])
def test_the_shots_of_each_object_are_one_group(objects, shots):
    pictures, numbers = bursts(objects, shots)
    found = grouped(pictures)
    assert len(set(zip(numbers, found, strict=True))) == objects
    assert len(set(found)) >= 0.95 * objects


def test_shots_are_found_among_thousands_of_other_pictures():
    pictures, numbers = bursts(200, 4)
    found = grouped(pictures + [texture(1000 + seed, 32) for seed in range(4000)])
    assert len(set(found[:800])) >= 190
    assert len(set(zip(numbers, found[:800], strict=True))) <= 210
    assert len(set(found[800:])) >= 3900


def test_different_parts_under_one_camera_do_not_fuse():
    rng, pictures = np.random.default_rng(0), []
    for number in range(300):
        frame = texture(0) // 3
        cv2.circle(frame, (48 + rng.integers(-3, 4, 2)).tolist(), 30, 180, cv2.FILLED)
        if number % 3 == 0:
            cv2.circle(frame, rng.integers(32, 64, 2).tolist(), 2, 40, cv2.FILLED)
        pictures.append((frame + rng.normal(0, 3, frame.shape)).clip(0, 255).astype(np.uint8))
    assert np.bincount(grouped(pictures, np.arange(300) % 3 == 0)).max() <= 20


def test_strokes_that_lean_ever_further_do_not_chain():
    leans = np.random.default_rng(0).uniform(-9, 9, 300)
    ones = [
        cv2.line(np.zeros((28, 28), np.uint8), (int(224 + 16 * lean), 64), (int(224 - 16 * lean), 384), 255, 2, 16, 4)
        for lean in leans
    ]
    assert np.bincount(grouped(ones + [texture(seed) for seed in range(100)], [0] * 300 + [1] * 100)).max() <= 50


def test_what_a_whole_class_looks_like_is_no_group():
    pictures, numbers = bursts(4, 25)
    assert np.bincount(grouped(pictures, numbers)).max() <= 17


def test_packing_keeps_shots_together_unless_told_not_to(tmp_path):
    pictures, numbers = bursts(40, 4)
    for shot, (pixels, number) in enumerate(zip(pictures, numbers, strict=True)):
        save(tmp_path / f"i/{'ab'[number % 2]}/{number}_{shot}.jpg", pixels)
    result = pack(tmp_path / "x.record", "--images_path", tmp_path / "i")
    assert "They form 40 groups" in result.err
    assert all(objects_by_split(result.data))
    assert sum(map(len, objects_by_split(result.data))) == 40
    stored = {
        (name.split("/")[-1].split("_")[0], group)
        for batch in result.data.batches("train")
        for name, group in zip(batch.names, batch.groups, strict=True)
    }
    assert len(stored) == len(dict(stored)) == len({group for _, group in stored})
    loose = pack(tmp_path / "y.record", "--images_path", tmp_path / "i", "--nogroup_similar").data
    assert sum(map(len, objects_by_split(loose))) > 50
    # Grouping that comes later must not pull a trained picture into a held-out split.
    trained = set(contents(loose, "train"))
    assert trained <= set(contents(pack(tmp_path / "y.record", "--images_path", tmp_path / "i").data, "train"))


def test_near_copies_in_a_users_test_split_are_scored_apart(tmp_path, exported):
    rng, names = np.random.default_rng(0), list(COLOURS)

    def part(number):
        surface = texture(number)[:24, :40, None] // 4
        return (colour_picture(COLOURS[names[number % 4]], np.random.default_rng(number)) * 0.8 + surface).clip(0, 255)

    for number in range(60):
        save(tmp_path / f"i/train/{names[number % 4]}/{number}.png", part(number).astype(np.uint8))
    for number in [*range(6), *range(100, 104), *range(100, 104)]:
        darker = (part(number) * rng.uniform(0.9, 0.99)).astype(np.uint8)
        save(tmp_path / f"i/test/{names[number % 4]}/{number}_{rng.integers(1e6)}.png", darker)
    source = "--images_path", tmp_path / "i", "--heads", "warm / 暖色=red|=1\\+1", "classes=blue|绿"
    assert (
        "6 of the 14 test examples have a near-copy"
        in pack(tmp_path / "x.record", *source, "--validation_fraction", 0).err
    )
    flags = "--model_path", exported("compact"), "--record_path", tmp_path / "x.record", "--report_dir", tmp_path / "r"
    assert "Left out: 6 near-copies" in run("evaluate", *flags).out
    metrics = json.loads((tmp_path / "r/metrics.json").read_text("utf-8"))
    assert (metrics["count"], metrics["groups"], metrics["near_copies"]["count"]) == (8, 4, 6)
    assert metrics["interval"] == pytest.approx(interval(metrics["accuracy"], 4))
    rows = csv.DictReader((tmp_path / "r/predictions.csv").read_text("utf-8-sig").splitlines())
    assert sorted(row["near_copy_of"][-5:] for row in rows) == [""] * 8 + [f"{number}.png" for number in range(6)]
    page = (tmp_path / "r/report.html").read_text("utf-8")
    assert 'id="near-copies"' in page
    assert page.count('class="cases group"') == 4


def test_texts_that_differ_in_a_number_or_punctuation_share_a_split(tmp_path):
    words = [f"{a}{b}x" for a in "bcdfgh" for b in "aeiou"]
    forms = ("{} order {} is late", "{}: order #{} is late!!", "{}，order {}.5 is late")
    lines = [
        f"{form.format(word, 17 * place + 100 * n)}\t{'ab'[n % 2]}\n"
        for n, word in enumerate(words)
        for place, form in enumerate(forms)
    ]
    (tmp_path / "t.txt").write_text("".join(lines), "utf-8")
    data = pack(tmp_path / "x.record", "--text_path", tmp_path / "t.txt").data
    seen = [{text[:3] for batch in data.batches(split) for text in batch.texts} for split in SPLITS]
    assert all(seen)
    assert sum(map(len, seen)) == 30


def test_a_pattern_and_a_column_both_hold(tmp_path):
    lines = ["file,label,lot\n"]
    for number in range(120):  # The name ties 0 to 1, the lot 1 to 2, and the name 2 to 3.
        save(tmp_path / f"i/p{number // 2}_{number}.png", noise(number))
        lines.append(
            f"p{number // 2}_{number},{'ab'[number % 2]},{f'lot{number // 4}' if number % 4 in (1, 2) else ''}\n"
        )
    (tmp_path / "t.csv").write_text("".join(lines))
    flags = "--labels_path", tmp_path / "t.csv", "--group_pattern", r"(p\d+)_", "--group_column", "lot"
    data = pack(tmp_path / "x.record", "--images_path", tmp_path / "i", *flags).data
    seen = [{int(name.split("_")[1][:-4]) // 4 for name in contents(data, split)} for split in SPLITS]
    assert all(seen)
    assert sum(map(len, seen)) == 30


@pytest.mark.parametrize("path", ["x.record", "elsewhere.record"])
def test_one_bright_picture_moves_nothing_and_the_old_model_is_warned(tmp_path, path):
    for number in range(80):
        save(tmp_path / f"i/{'ab'[number % 2]}/{number}.png", noise(number).astype(np.uint16) * (2 + number % 2 * 12))
    before = pack(tmp_path / "x.record", "--images_path", tmp_path / "i").data
    trained = set(contents(before, "train"))
    if path == "x.record":
        run(
            "train",
            "--record_path",
            before.path,
            "--logdir",
            tmp_path / "run",
            "--num_steps",
            1,
            "--network",
            "shallow",
        )
    save(tmp_path / "i/a/hot.png", np.full((16, 16), 60_000, np.uint16))
    after = pack(tmp_path / path, "--images_path", tmp_path / "i").data
    assert (before.task.input.bit_depth, after.task.input.bit_depth) == (12, 16)
    assert set(contents(after, "train")) - {"hot.png"} == trained
    if path == "x.record":
        run("export_inference_graph", "--trained_checkpoint_prefix", tmp_path / "run", "--formats", "pb")
        assert "--bit_depth 12" in run("evaluate", "--model_path", tmp_path / "run/inference_graph_pb").err
        shutil.rmtree(tmp_path / "run")


@given(st.integers(1, 30), st.integers(1, 9))
def test_equal_groups_count_once_each(count, size):
    assert effective_count(np.repeat(np.arange(count), size)) == pytest.approx(count)


@pytest.mark.parametrize("count", [40, 200, 600])
def test_likeness_does_not_hang_on_rounding(count):
    rng = np.random.default_rng(0)
    sample, others = (rng.normal(size=(size, 22, 22)).astype(np.float32) for size in (count, 20))
    # In another order, the sums are the same but for their rounding.
    one, other = (near_copies._fit(near_copies._VIEWS[0], rows)(others) for rows in (sample, sample[::-1]))
    assert one @ one.T == pytest.approx(other @ other.T, abs=1e-3)
