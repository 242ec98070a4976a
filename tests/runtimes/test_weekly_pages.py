"""docs/weekly.md in a real browser, with a camera that refills one folder under the same names."""

from pathlib import Path

import numpy as np
import pytest
from helpers import COLOURS, colour_folders, colour_picture, everything, frame, frame_table, pack, run, save, snapshot
from pages import card, choose, download

from slimheads.core.task import SPLITS
from slimheads.data.records import DataSet

pytestmark = pytest.mark.runtimes
MODEL, RECORDS = "training/inference_graph_pb", "datasets/train.record"


def review(page, folder, model):
    run("predict", "--model_path", model, folder / "new", "--review_dir", folder / "review")
    page.goto((folder / "review/review.html").as_uri())
    assert page.inner_text("#done").startswith("0 of")


def test_three_weeks_of_classes_end_with_the_labels_that_were_given(tmp_path, page):
    parts = colour_folders(tmp_path / "parts", names=("red", "blue", "=1+1"), each=30)
    for number in range(3):
        (parts / f"red/red{number}.png").rename(parts / f"blue/red{number}.png")
    before = snapshot(parts)
    flags = ["--images_path", parts, "--folds", 3, "--num_steps", 60, "--formats", "onnx", "--nogroup_similar"]
    run("run_pipeline", *flags, "--work_dir", tmp_path / "week1")

    page.goto((tmp_path / "week1/training/report/report.html").as_uri())
    card(page, "red0.png").locator("button").click()
    choose(page, "red1.png", "red")
    card(page, "red2.png").locator(".label").click()
    page.keyboard.press("Delete")
    flags += ["--corrections_path", download(page, tmp_path / "corrections.csv")]

    given = {}
    for week, colour in ((1, "=1+1"), (2, "red")):
        rng = np.random.default_rng(90 + week)
        pictures = [colour_picture(COLOURS[colour], rng) for _ in range(4)]
        for number, pixels in enumerate(pictures):
            save(tmp_path / f"new/n{number}.png", pixels)
        review(page, tmp_path, tmp_path / f"week{week}" / MODEL)
        card(page, "n0.png").click()
        page.keyboard.press("Enter")
        choose(page, "n1.png", "blue")
        card(page, "n2.png").click()
        page.click("#omit")
        given |= {pictures[0].tobytes(): colour, pictures[1].tobytes(): "blue"}
        flags += ["--add_path", download(page, tmp_path / f"labels{week}.csv")]
        earlier = "--keep_split_of", tmp_path / f"week{week}" / RECORDS
        run("run_pipeline", *flags, *earlier, "--work_dir", tmp_path / f"week{week + 1}")

    data = DataSet.open(tmp_path / "week3" / RECORDS)
    added = {
        pixels.tobytes(): data.task.classes[label]
        for split in SPLITS
        for batch in data.batches(split)
        for name, pixels, [label] in zip(batch.names, batch.inputs, batch.labels, strict=True)
        if Path(name).name.startswith("n")
    }
    assert added == given
    assert [everything(data).get(f"red{number}.png") for number in range(3)] == [("red",), ("red",), None]
    assert snapshot(parts) == before
    assert "'=1+1" in (tmp_path / "labels1.csv").read_text("utf-8")
    alone = pack(tmp_path / "y.record", "--images_path", tmp_path / "new", "--labels_path", tmp_path / "labels1.csv")
    assert everything(alone.data) == {"n0.png": ("=1+1",), "n1.png": ("blue",)}


def test_three_weeks_of_two_line_texts_end_with_the_labels_that_were_given(tmp_path, page):
    table = frame_table(tmp_path, 16)
    table.write_text(table.read_text().replace("\\n3/28", "\\n8/28").replace("\\n5/28", "\\n9/28"))
    given = {
        name: text.replace("\\n", "\n") for name, text in (row.split(",") for row in table.read_text().split()[1:])
    }
    flags = ["--images_path", tmp_path / "frames", "--strings_path", table, "--num_steps", 4, "--formats", "onnx"]
    flags += ["--test_fraction", 0.3]
    run("run_pipeline", *flags, "--work_dir", tmp_path / "week1")

    page.goto((tmp_path / "week1/training/report/report.html").as_uri())
    assert page.inner_text("#count") == "0"
    given["3.png"] = given["3.png"].replace("8/28", "3/28")
    card(page, "frames/3.png").locator("textarea").fill(given["3.png"])
    flags += ["--corrections_path", download(page, tmp_path / "corrections.csv")]

    expected = list(given.items())
    for week in (1, 2):
        for number in range(3):
            save(tmp_path / f"new/n{number}.png", frame(f"K{week}47{number}", "12/28"))
        review(page, tmp_path, tmp_path / f"week{week}" / MODEL)
        card(page, "n0.png").locator("textarea").press("Enter")
        card(page, "n1.png").locator("textarea").fill(f"K{week}471\n12/29")
        expected += [("n0.png", f"K{week}470\n12/28"), ("n1.png", f"K{week}471\n12/29")]
        flags += ["--add_path", download(page, tmp_path / f"labels{week}.csv")]
        earlier = "--keep_split_of", tmp_path / f"week{week}" / RECORDS
        run("run_pipeline", *flags, *earlier, "--work_dir", tmp_path / f"week{week + 1}")

    data = DataSet.open(tmp_path / "week3" / RECORDS)
    assert sorted(
        (Path(one["name"]).name, one["text"]) for split in SPLITS for one, _ in data.originals(split)
    ) == sorted(expected)
