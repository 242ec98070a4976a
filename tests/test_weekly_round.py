"""Mending labels, labelling what is new, and comparing two models."""

import csv
import json
import shutil

import numpy as np
import pytest
from helpers import COLOURS, colour_folders, colour_picture, everything, pack, refused, run, save, snapshot
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from slimheads.evaluation.comparison import sign_test
from slimheads.evaluation.review import most_telling

QUICK = "--num_steps", 60, "--formats", "onnx", "--nogroup_similar"
MODEL = "training/inference_graph_pb"


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.fixture(scope="module")
def week1(tmp_path_factory):
    """Three red pictures are filed as blue."""
    folder = tmp_path_factory.mktemp("week")
    colour_folders(folder / "parts", names=("red", "blue", "=1+1"), each=30)
    for number in range(3):
        (folder / f"parts/red/red{number}.png").rename(folder / f"parts/blue/red{number}.png")
    flags = "--folds", 3, "--test_fraction", 0.4, *QUICK
    run("run_pipeline", "--images_path", folder / "parts", "--work_dir", folder / "week1", *flags)
    return folder


def test_the_wrong_labels_lead_the_suspects_of_every_split(week1):
    first = rows_of(week1 / "week1/training/report/suspects.csv")[:3]
    assert {(row["input"][-8:], row["label"], row["answer"]) for row in first} == {
        (f"red{number}.png", "blue", "red") for number in range(3)
    }
    assert "train" in {row["split"] for row in first}


def test_corrections_change_or_drop_a_label_and_yield_to_a_newer_source(tmp_path):
    (tmp_path / "t.csv").write_text("text,a,b\none,x,p\ntwo,y,q\nthree,x,q\nfour,y,p\nfive,y,p\n")
    name = tmp_path / "t.csv"
    (tmp_path / "c.csv").write_text(
        f"input,head,was,label\n{name}:2,a,x,y\n{name}:3,b,q,\n{name}:4,b,z,p\n{name}:5,a,,\n{name}:5,b,,\nnone,a,,x\n"
    )
    result = pack(tmp_path / "x.record", "--text_path", name, "--corrections_path", tmp_path / "c.csv")
    expected = {"t.csv:2": ("y", "p"), "t.csv:3": ("y", None), "t.csv:4": ("x", "q"), "t.csv:6": ("y", "p")}
    assert everything(result.data) == expected and "source lacks: none" in result.err and "keep it" in result.err
    flags = "--text_path", name, "--output_path", tmp_path / "y.record", "--corrections_path", name
    assert "not a table of corrections" in refused("generate_tfrecord", *flags)


def test_a_review_puts_a_twin_behind_a_surer_input_that_differs():
    sketches = np.array([[1, 0], [1, 0], [0, 1], [0.6, 0.8]])
    assert most_telling(np.array([0.5, 0.49, 0.2, 0]), sketches, 3) == [0, 2, 3]


@given(st.integers(0, 60), st.integers(1, 60))
def test_the_paired_test_is_the_exact_binomial_one(wins, losses):
    assert sign_test(wins, losses) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


def test_a_comparison_leaves_out_what_either_trained_on_and_names_what_breaks_callers(tmp_path, week1):
    shutil.copytree(week1 / "parts", tmp_path / "parts")
    colour_folders(tmp_path / "parts", names=("绿",), each=30, seed=1)
    flags = "--image_size", 20, "--seed", 5, "--test_fraction", 0.45, *QUICK
    run("run_pipeline", "--images_path", tmp_path / "parts", "--work_dir", tmp_path, *flags)
    run(
        "evaluate",
        "--model_path",
        tmp_path / MODEL,
        "--compare_to",
        week1 / "week1" / MODEL,
        "--report_dir",
        tmp_path / "r",
    )
    found = json.loads((tmp_path / "r/metrics.json").read_text("utf-8"))["comparison"]

    def tested(folder):
        return {row["input"].rpartition("/")[2] for row in rows_of(folder / "training/report/predictions.csv")}

    added = {name for name in tested(tmp_path) if name.startswith("绿")}
    assert found["count"] == len(added | (tested(tmp_path) & tested(week1 / "week1"))) and found["left_out"] > 0
    assert found["verdict"] == "better" and {row["input"].rpartition("/")[2] for row in found["fixed"]} >= added
    assert found["changes"] == ["The input size went from 24x40x3 to 20x20x3.", "'label' gained the classes 绿."]


@pytest.mark.runtimes
def test_the_whole_round_in_a_browser(tmp_path, week1):
    from playwright.sync_api import sync_playwright

    for number in range(4):
        save(tmp_path / f"new/n{number}.png", colour_picture(COLOURS["=1+1"], np.random.default_rng(90 + number)))
    run("predict", "--model_path", week1 / "week1" / MODEL, tmp_path / "new", "--review_dir", tmp_path / "review")
    before, problems = snapshot(week1 / "parts"), []
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        page.on("console", lambda message: problems.append(message.text))

        def download():
            with page.expect_download() as coming:
                page.click("#download")
            coming.value.save_as(tmp_path / coming.value.suggested_filename)

        page.goto((week1 / "week1/training/report/report.html").as_uri())
        page.locator("#labelling figure[title$='red0.png'] button").click()
        page.locator("#labelling figure[title$='red1.png'] select").select_option("red")
        page.locator("#labelling figure[title$='red2.png'] select").select_option("")
        download()
        page.goto((tmp_path / "review/review.html").as_uri())
        page.locator("figure", has_text="n1.png").locator("select").select_option("blue")
        page.locator("figure", has_text="n2.png").locator("select").select_option("")
        download()
    assert not problems and "'=1+1" in (tmp_path / "labels.csv").read_text("utf-8")

    moved = shutil.copytree(week1 / "parts", tmp_path / "moved")
    tables = "--corrections_path", tmp_path / "corrections.csv", "--add_path", tmp_path / "labels.csv"
    packed = everything(pack(tmp_path / "x.record", "--images_path", moved, *tables).data)
    assert [packed.get(f"red{number}.png") for number in range(3)] == [("red",), ("red",), None]
    assert [packed.get(f"n{number}.png") for number in range(4)] == [("=1+1",), ("blue",), None, ("=1+1",)]
    assert snapshot(week1 / "parts") == before
    alone = pack(tmp_path / "y.record", "--images_path", tmp_path / "new", "--labels_path", tmp_path / "labels.csv")
    assert len(everything(alone.data)) == 3
