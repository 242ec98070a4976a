"""The memory of good parts. The network has random weights, which see a dark spot well enough."""

import json

import cv2
import numpy as np
import pytest
from helpers import defect_picture, pack, refused, run, save, weight_flags
from hypothesis import given, settings
from hypothesis import strategies as st

from slimheads import Predictor
from slimheads.core.watcher import SILENT
from slimheads.data.pool import Pool
from slimheads.data.records import DataSet
from slimheads.evaluation.review import Item
from slimheads.kinds.inspection import memory, thresholds
from slimheads.kinds.inspection.answers import Inspection
from slimheads.kinds.inspection.memory import Memory
from slimheads.kinds.inspection.rates import Inspected
from slimheads.modeling.objective import objective_for
from slimheads.modeling.runs import Run
from slimheads.support.tf import tf

EXPORT = "training/inference_graph_pb"
GOOD = [defect_picture(1000 + number, has_defect=False)[0] for number in range(20)]
SPOTTED = [defect_picture(2000 + number, has_defect=True)[0] for number in range(6)]
STRANGE = [np.zeros((96, 96), np.uint8), np.tile(np.uint8([60, 60, 220, 220]), (96, 24))]


def flags_for(folder, good, spotted):
    for number in range(good + spotted):
        save(
            folder / f"parts/{'good' if number < good else 'spot'}/{number}.png",
            defect_picture(number, number >= good)[0],
        )
    return "--images_path", folder / "parts", "--good_class", "good", "--nogroup_similar", "--work_dir", folder


@pytest.fixture(scope="module")
def good_only(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good_only")
    run("run_pipeline", *flags_for(folder, 30, 0), *weight_flags("efficientnet", folder), "--formats", "pb,onnx")
    return folder


def remembered(maps):
    return Memory.of(maps, np.arange(len(maps)), np.arange(len(maps)).astype(str), seed=0)


def assert_promise_holds(run_folder, folder):
    """The file scores no part lower than the model on which that part's escape was measured."""
    trained = Run.open(run_folder)
    flags = "--trained_checkpoint_prefix", trained.prefix(trained.steps_on_disk()[0]), "--output_directory", folder
    assert "95% confidence" in run("export_inference_graph", *flags, "--formats", "onnx", "--max_escapes", 0.3).out
    predictor = Predictor(folder)
    objective = objective_for(trained.task, trained.architecture, predictor.description.temperatures)
    measured = 1 - objective.probabilities(trained.folds().uncalibrated)[:, 0]
    inputs = Pool.of(DataSet.open(trained.records), None).inputs
    assert (predictor.outputs(inputs)["reject_score"] >= measured - 0.01).all()


def test_a_promise_holds_for_the_exported_file(tmp_path, inspection_export):
    assert_promise_holds(inspection_export.parent, tmp_path)


@pytest.mark.slow
def test_a_region_is_cut_out_for_training_and_for_use_and_masks_score_the_heat(tmp_path):
    def framed(pixels, number, around=None):
        frame = np.random.default_rng(number).integers(0, 256, (150, 200), np.uint8) if around is None else around
        frame[30:126, 50:146] = pixels
        return frame

    for number in range(24):
        pixels, place = defect_picture(number, has_defect=number >= 18)
        name = f"{'test' if number >= 14 else 'train'}/{'spot' if number >= 18 else 'good'}/{number}.png"
        save(tmp_path / "parts" / name, framed(pixels, number))
        if number >= 18:
            mask = framed(
                cv2.circle(np.zeros((96, 96), np.uint8), place, 10, 255, -1), 0, np.zeros((150, 200), np.uint8)
            )
            save(tmp_path / f"parts/ground_truth/spot/{number}_mask.png", mask)
    flags = *flags_for(tmp_path, 0, 0), *weight_flags("efficientnet", tmp_path), "--formats", "pb"
    assert "does not fit" in refused("run_pipeline", *flags, "--roi", "150,30,96,96")
    result = run("run_pipeline", *flags, "--roi", "50,30,96,96")
    assert "rejected 6 of 6 defects" in result.out
    assert "peaks on the defect in 6 of the 6 pictures" in result.out
    predictor = Predictor(tmp_path / EXPORT)
    one, other, cropped = predictor.stream([framed(GOOD[0], 1), framed(GOOD[0], 2), GOOD[0]])
    assert one.reject_score == pytest.approx(other.reject_score, abs=1e-5)
    assert "whole frames" in cropped.error


def test_packing_says_when_small_marks_are_lost(tmp_path):
    source = flags_for(tmp_path, 6, 0)[:-2]
    assert "shrunk 3.0 times" in pack(tmp_path / "small.record", *source, "--image_size", 32).err
    assert "shrunk" not in pack(tmp_path / "whole.record", *source).err


def test_good_parts_alone_give_a_model_that_rejects_the_rest(good_only):
    predictor = Predictor(good_only / EXPORT)
    assert sum(one.verdict == "pass" for one in predictor.predict(GOOD)) >= 18
    rejected = predictor.predict(SPOTTED + STRANGE)
    assert {(one.verdict, one.reason, one.defect) for one in rejected} == {("reject", "unfamiliar", None)}
    assert max(one.confidence for one in rejected) < 0.5
    assert (good_only / EXPORT / "model.onnx").exists()


def test_the_report_says_that_no_defect_was_tested(good_only):
    conclusion = json.loads((good_only / "training/report/metrics.json").read_text())["conclusion"]
    page = (good_only / "training/report/report.html").read_text("utf-8")
    assert "no defect was tested" in conclusion
    assert conclusion in page
    assert "Accuracy" not in page
    assert "The 8 oddest good parts" in page


def test_a_review_offers_no_label_for_an_unfamiliar_part(tmp_path, good_only):
    predictor = Predictor(good_only / EXPORT)
    item = Item.of(predictor, predictor.predict(save(tmp_path / "part.png", SPOTTED[0]))[0])
    assert (item.guesses, item.note) == ([""], "reject: unfamiliar")


@pytest.mark.slow
def test_a_threshold_or_a_rate_is_kept_by_later_exports(tmp_path, good_only):
    flags = "--trained_checkpoint_prefix", good_only, "--output_directory", tmp_path, "--formats", "pb"
    before = Predictor(good_only / EXPORT).predict(GOOD[0])[0].reject_score
    run("export_inference_graph", *flags, "--max_false_rejects", 0.3)
    assert Predictor(tmp_path).predict(GOOD[0])[0].reject_score > before
    run("export_inference_graph", *flags, "--threshold", 0.8)
    run("export_inference_graph", *flags)
    assert Predictor(tmp_path).answers.threshold == 0.8
    assert Predictor(tmp_path).predict(GOOD[0])[0].reject_score == pytest.approx(before, abs=1e-4)
    assert "Give one" in refused("export_inference_graph", *flags, "--threshold", 0.8, "--max_escapes", 0.1)


@pytest.mark.slow
def test_defects_that_come_later_get_a_head_beside_the_memory(tmp_path, good_only):
    flags = "--init_from", good_only, "--num_steps", 150, "--folds", 2, "--formats", "pb,onnx"
    run("run_pipeline", *flags_for(tmp_path, 40, 30), *flags)
    predictor = Predictor(tmp_path / EXPORT / "model.onnx")
    assert predictor.description.pooling == "local"
    assert sum(one.verdict == "pass" for one in predictor.predict(GOOD)) >= 17
    assert {(one.reason, one.defect) for one in predictor.predict(SPOTTED)} == {("defect", "spot")}
    assert {one.verdict for one in predictor.predict(STRANGE)} == {"reject"}
    assert_promise_holds(tmp_path / "training", tmp_path / "promised")


@pytest.mark.slow
def test_a_few_defects_leave_the_memory_as_it_was(tmp_path, good_only):
    flags = *flags_for(tmp_path, 30, 3), *weight_flags("efficientnet", tmp_path), "--pooling", "local"
    run("run_pipeline", *flags, "--num_steps", 2, "--formats", "pb")
    before, after = (Memory.in_run(folder / "training") for folder in (good_only, tmp_path))
    assert after.log_distances == pytest.approx(before.log_distances, abs=1e-3)


def test_a_plain_folder_counts_as_good_parts(tmp_path):
    flags_for(tmp_path, 6, 0)
    packed = pack(tmp_path / "x.record", "--images_path", tmp_path / "parts/good", "--good_class", "fine")
    assert "all of its pictures count as 'fine'" in packed.err
    assert packed.data.task.classes[0] == "fine"


@pytest.mark.parametrize("flag", ["--test_path", "--synthetic_path"])
def test_a_plain_folder_beside_the_training_one_does_not_count_as_good(tmp_path, flag):
    flags_for(tmp_path, 6, 0)
    save(tmp_path / "defects/1.png", defect_picture(99, has_defect=True)[0])
    flags = "--images_path", tmp_path / "parts/good", "--good_class", "fine", flag, tmp_path / "defects"
    assert "has no class folders" in refused("generate_tfrecord", "--output_path", tmp_path / "x.record", *flags)


def test_two_models_are_compared_by_their_verdicts(tmp_path, good_only):
    flags = "--trained_checkpoint_prefix", good_only / "training", "--formats", "pb", "--threshold", 1e-6
    run("export_inference_graph", *flags, "--output_directory", tmp_path / "strict")
    flags = "--compare_to", tmp_path / "strict", "--report_dir", tmp_path / "report"
    run("evaluate", "--model_path", good_only / EXPORT, *flags)
    comparison = json.loads((tmp_path / "report/metrics.json").read_text("utf-8"))["comparison"]
    assert {(one["old"], one["new"]) for one in comparison["fixed"]} == {("reject", "pass")}


def test_a_network_with_no_memory_refuses_good_parts_alone(tmp_path):
    assert "would pass everything" in refused("run_pipeline", *flags_for(tmp_path, 12, 0), "--network", "compact")


def test_defects_among_the_good_parts_are_not_remembered():
    maps = np.random.default_rng(0).normal(size=(60, 49, 16)).astype(np.float32)
    maps[[3, 17, 40], 5] += 6  # The same defect three times.
    learned = remembered(maps)
    assert sorted(learned.left_out) == ["17", "3", "40"]
    assert learned.patches.mean(axis=1).max() < 3


def test_the_graph_measures_what_the_limit_was_set_on():
    maps = np.random.default_rng(1).normal(size=(13, 16, 8)).astype(np.float32)
    learned = remembered(maps[:10])
    limit = learned.limit(0.02)
    expected = [memory._log_mean(memory._squared_distances(one, learned.patches), 16) for one in maps[10:]]
    with tf.Graph().as_default(), tf.Session() as session:
        excess = session.run(learned.excess(tf.constant(maps[10:].reshape(3, 4, 4, 8)), limit)[0])
    assert excess[:, 0] * learned.spread + limit == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("count", [5, 10, 100])
def test_the_limit_rejects_about_the_fraction_asked_for(count):
    rng = np.random.default_rng(0)
    limits = [Memory(np.empty(0), rng.normal(size=count), np.empty(0)).limit(0.02) for _ in range(1000)]
    assert 0.01 < np.mean(rng.normal(size=(500, 1000)) >= limits) < 0.025


scores = st.lists(st.floats(0.001, 0.999), min_size=1, max_size=40).map(np.array)


@settings(derandomize=True)
@given(scores, scores, st.floats(0.01, 0.9), st.booleans())
def test_a_limit_on_escapes_never_loosens_the_threshold(good, defects, rate, has_memory):
    inspected = Inspected(good, np.arange(len(good)), defects, np.arange(len(defects)))
    usual, limited = (thresholds.for_head(Inspection(0.5, one), inspected, has_memory, SILENT) for one in (None, rate))
    assert limited.threshold <= usual.threshold
