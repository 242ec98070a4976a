"""Mending labels, labelling what is new, and comparing two models."""

import csv
import json
import shutil

import numpy as np
import pytest
from helpers import (
    colour_folders,
    contents,
    defect_picture,
    everything,
    noise,
    pack,
    refused,
    run,
    save,
)
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import stats

from slimheads import Predictor
from slimheads.core.task import SPLITS
from slimheads.data.packing.corrections import example_id
from slimheads.data.packing.splits import digest
from slimheads.data.records import DataSet
from slimheads.data.sources.reviewed import file_id
from slimheads.evaluation.comparison import sign_test
from slimheads.evaluation.ordering import most_telling, side_by_side
from slimheads.evaluation.report_folder import _original
from slimheads.evaluation.review import Item
from slimheads.kinds.pictures.inputs import ImageSpec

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


@pytest.mark.parametrize("is_refilled", [False, True])
def test_a_report_shows_the_file_at_full_size_unless_another_picture_took_its_name(tmp_path, is_refilled):
    pixels, spec = np.full((900, 1200, 1), 200, np.uint8), ImageSpec(90, 120, 1)
    path = save(tmp_path / "part.png", pixels[..., 0])
    pixels[100:140, 100:140] = 0 if is_refilled else 200
    shown = _original(spec, str(path), spec.fit(pixels))
    assert len(shown) == (90 if is_refilled else 900)


def test_corrections_change_or_drop_a_label_and_yield_to_a_newer_source(tmp_path):
    (tmp_path / "t.csv").write_text("text,a,b\none,x,p\ntwo,y,q\nthree,x,q\nfour,y,p\nfive,y,p\n")
    name = tmp_path / "t.csv"
    (tmp_path / "c.csv").write_text(
        f"input,head,was,label\n{name}:2,a,x,y\n{name}:3,b,q,\n{name}:4,b,z,p\n{name}:5,a,,\n{name}:5,b,,\nnone,a,,x\n"
    )
    result = pack(tmp_path / "x.record", "--text_path", name, "--corrections_path", tmp_path / "c.csv")
    expected = {"t.csv:2": ("y", "p"), "t.csv:3": ("y", None), "t.csv:4": ("x", "q"), "t.csv:6": ("y", "p")}
    assert everything(result.data) == expected
    assert "source lacks: none" in result.err
    assert "keep it" in result.err
    flags = "--text_path", name, "--output_path", tmp_path / "y.record", "--corrections_path", name
    assert "not a table of corrections" in refused("generate_tfrecord", *flags)


def test_a_review_puts_a_twin_behind_a_surer_input_that_differs():
    sketches = np.array([[1, 0], [1, 0], [0, 1], [0.6, 0.8]])
    assert most_telling(np.array([0.5, 0.49, 0.2, 0]), sketches) == [0, 2, 3, 1]


@given(st.integers(0, 999))
def test_with_no_model_the_odd_one_comes_first_and_like_ones_follow_in_runs(seed):
    rng = np.random.default_rng(seed)
    kinds = rng.permutation([0, 1, 2] * 20 + [3])
    order = side_by_side(40 * np.eye(30)[kinds] + rng.normal(0, 1, (61, 30)))
    assert sorted(order) == list(range(61))
    assert kinds[order[0]] == 3
    assert np.count_nonzero(np.diff(kinds[order[-55:]])) == 2


@given(st.integers(0, 60), st.integers(1, 60))
def test_the_paired_test_is_the_exact_binomial_one(wins, losses):
    assert sign_test(wins, losses) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


@pytest.mark.slow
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
    assert found["count"] == len(added | (tested(tmp_path) & tested(week1 / "week1")))
    assert found["left_out"] > 0
    assert found["verdict"] == "better"
    assert {row["input"].rpartition("/")[2] for row in found["fixed"]} >= added
    assert found["changes"] == ["The input size went from 24x40x3 to 20x20x3.", "'label' gained the classes 绿."]


def corrected(folder, source, *tables):
    (folder / "t.csv").write_text(f"text,label\n{source}\nthree,x\nfour,y\n")
    flags = []
    for number, rows in enumerate(tables):
        (folder / f"c{number}.csv").write_text(f"id,was,label\n{rows}\n".replace("ONE", example_id(digest(b"one"))))
        flags += ["--corrections_path", folder / f"c{number}.csv"]
    return pack(folder / "x.record", "--text_path", folder / "t.csv", *flags)


@pytest.mark.parametrize("was", ["x", "y"])
def test_of_two_corrections_the_later_wins(tmp_path, was):
    result = corrected(tmp_path, "one,x", "ONE,x,y", f"ONE,{was},z")
    assert everything(result.data)["t.csv:2"] == ("z",)
    assert "keep it" not in result.err


def test_leaving_out_one_of_two_identical_examples_blames_nobody(tmp_path):
    result = corrected(tmp_path, "one,x\none,y", "ONE,y,")
    assert everything(result.data).keys() == {"t.csv:2", "t.csv:4", "t.csv:5"}
    assert "keep it" not in result.err


@pytest.mark.parametrize(
    "flags",
    [
        ("read_strings", "x.png", "--roi", "0,0,9,9", "--roi", "5,5,9,9"),
        ("evaluate", "--model_path", "a", "--frozen_graph_path", "b"),
        ("run_pipeline", "--seed", 1, "--seed", 2),
    ],
)
def test_a_flag_with_two_values_is_refused(flags):
    assert "given twice" in refused(*flags)


def test_lists_that_are_given_twice_add_up(tmp_path):
    (tmp_path / "t.csv").write_text("text,a,b,c\none,x,p,1\ntwo,y,q,2\n")
    flags = "--label_columns", "a", "--label_columns", "b", "--seed", 1, "--seed", 1
    for number in range(2):
        (tmp_path / f"{number}.csv").write_text(
            f"text,a,b\nnew {'ab'[number]},x,q\nagain,{'xy'[number]},{'p'[number:]}\n"
        )
        flags += "--add_path", tmp_path / f"{number}.csv"
    packed = everything(pack(tmp_path / "x.record", "--text_path", tmp_path / "t.csv", *flags).data)
    added = {name: labels for name, labels in packed.items() if not name.startswith("t.csv")}
    assert added == {"0.csv:2": ("x", "q"), "1.csv:2": ("x", "q"), "1.csv:3": ("y", "p")}


@pytest.mark.parametrize("grouping", [("--group_pattern", r"(p\d+)_"), ("--group_column", "lot")])
def test_added_pictures_join_their_groups(tmp_path, grouping):
    for shot, folder in enumerate(("old", "new")):
        rows = ["file,label,lot\n"]
        for part in range(60):
            path = save(tmp_path / f"{folder}/p{part}_{shot}.png", noise(2 * part + shot))
            rows.append(f"{path},{'ab'[part % 2]},lot{part}\n")
        text = "".join(rows if "lot" in grouping else (row.rpartition(",")[0] + "\n" for row in rows))
        (tmp_path / f"{folder}.csv").write_text(text)
    flags = "--images_path", tmp_path / "old", "--labels_path", tmp_path / "old.csv", "--add_path", tmp_path / "new.csv"
    data = pack(tmp_path / "x.record", *flags, *grouping).data
    assert sum(len({name.split("_")[0] for name in contents(data, split)}) for split in SPLITS) == 60


def test_a_label_never_lands_on_another_picture_of_the_same_name(tmp_path, week1):
    picture = save(tmp_path / "n.png", noise(0))
    (tmp_path / "labels.csv").write_text(
        f"file,label,id,kept_copy\n{picture},red,{file_id(picture.read_bytes())},gone\n"
    )
    save(picture, noise(1))
    flags = (
        "--images_path",
        week1 / "parts",
        "--add_path",
        tmp_path / "labels.csv",
        "--output_path",
        tmp_path / "x.record",
    )
    assert "no longer the picture that was labelled" in refused("generate_tfrecord", *flags)


def test_pictures_that_were_saved_again_keep_their_split_and_count_as_seen(tmp_path, week1):
    for path in (week1 / "parts").glob("*/*"):
        save(tmp_path / "parts" / path.parent.name / f"{path.stem}.jpg", np.asarray(Image.open(path)), quality=70)
    old = DataSet.open(week1 / "week1/datasets/train.record")

    def stems(data, *splits):
        return {name[:-4] for split in splits for name in contents(data, split)}

    flags = "--images_path", tmp_path / "parts", "--test_fraction", 0.4, "--nogroup_similar"
    kept = pack(tmp_path / "kept.record", *flags, "--keep_split_of", old.path)
    assert stems(kept.data, "test") == stems(old, "test")
    assert "90 were saved again" in kept.err

    fresh = pack(tmp_path / "fresh.record", *flags).data
    model = week1 / "week1" / MODEL
    result = run("evaluate", "--model_path", model, "--compare_to", model, "--record_path", fresh.path)
    assert f"the {len(stems(fresh, 'test') & stems(old, 'test'))} examples that neither trained on" in result.out
    assert "The model was trained on about" in result.err


def test_a_review_never_suggests_the_good_class_for_a_rejected_part(tmp_path, inspection_export):
    predictor = Predictor(inspection_export)
    predictor.answers.threshold = 0
    [prediction] = predictor.predict(save(tmp_path / "part.png", defect_picture(500, has_defect=False)[0]))
    assert prediction.label == "good"
    assert Item.of(predictor, prediction).guesses != ["good"]
