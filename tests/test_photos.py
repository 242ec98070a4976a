"""Frozen networks, folds, verdicts and heat maps. The defects are drawn."""

import json
import signal

import cv2
import numpy as np
import pytest
from helpers import defect_picture, noise, pack, refused, run, save, seeded_efficientnet, texture
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from slimheads import Predictor, Task, UserError
from slimheads.core.settings import Architecture
from slimheads.core.task import Head
from slimheads.core.watcher import SILENT
from slimheads.data.pool import Pool
from slimheads.data.records import DataSet
from slimheads.inference.runtimes import onnx_session
from slimheads.kinds.classes.scoring import Tally
from slimheads.kinds.inspection.rates import Inspected
from slimheads.kinds.pictures.choice import choose_network
from slimheads.kinds.pictures.inputs import ImageSpec
from slimheads.kinds.pictures.networks import imagenet
from slimheads.modeling.conversion import converted, frozen
from slimheads.modeling.pretrained import Pretrained
from slimheads.modeling.runs import Run
from slimheads.support.tf import tf
from slimheads.training.features import Extractor
from slimheads.training.folds import assign_folds
from slimheads.training.graph import TrainingGraph
from slimheads.training.options import TrainOptions


def inspected(good, defects):
    return Inspected(np.array(good), np.arange(len(good)), np.array(defects), np.arange(len(defects)))


@pytest.mark.runtimes
def test_small_defects_get_local_pooling_by_default(probe_export):
    description = Predictor(probe_export).description
    assert (description.network, description.pooling, description.cross_validation["folds"]) == (
        "efficientnet",
        "local",
        3,
    )


@pytest.mark.runtimes
def test_the_heat_peaks_on_the_defect(probe_export):
    made = [defect_picture(1000 + number, has_defect=True) for number in range(12)]
    predictions = Predictor(probe_export).predict([pixels for pixels, _ in made], heat_maps=True)
    for one, (pixels, place) in zip(predictions, made, strict=True):
        peak = cv2.minMaxLoc(cv2.resize(one.heat_map, pixels.shape[::-1]))[3]
        assert one.verdict == "reject"
        assert np.abs(np.subtract(peak, place)).max() <= 6


def test_defects_get_a_verdict_and_an_overlay(tmp_path, inspection_export):
    pictures = [defect_picture(1000 + number, has_defect=number % 2)[0] for number in range(12)]
    predictions = Predictor(inspection_export).predict(pictures, heat_maps=True)
    assert [one.verdict for one in predictions] == ["pass", "reject"] * 6
    path = save(tmp_path / "part.png", pictures[1])
    flags = "--model_path", inspection_export / "frozen_inference_graph.pb", path, "--heat_dir", tmp_path / "heat"
    line = json.loads(run("predict", *flags, "--format", "jsonl").out)
    assert line["verdict"] == "reject"
    assert line["reject_score"] == pytest.approx(predictions[1].reject_score, abs=1e-3)
    blue, _, red = cv2.split(cv2.imread(str(tmp_path / "heat/0000_part.overlay.png")).astype(np.int16))
    hottest = cv2.minMaxLoc(cv2.resize(predictions[1].heat_map, red.shape[::-1]))[3]
    assert (red - blue)[hottest[::-1]] > 100 > (red - blue).min()


def test_the_report_leads_with_escapes_and_thresholds_come_from_the_folds(tmp_path, inspection_export):
    result = run("evaluate", "--model_path", inspection_export, "--report_dir", tmp_path, "--max_error", 0.1)
    assert result.out.startswith("The model rejected 10 of 10 defects and 0 of 20 good parts; up to 28% of such")
    assert "False rejects: " in result.out.splitlines()[2]
    metrics, trained = json.loads((tmp_path / "metrics.json").read_text()), Run.open(inspection_export.parent)
    assert metrics["inspection"]["auroc"] == 1 == metrics["balanced_accuracy"]
    assert metrics["inspection"]["escapes"] == 0
    data = DataSet.open(trained.records)
    seen = data.count("train") + data.count("validation")
    assert (
        metrics["cross_validation"]["count"]
        == seen
        == metrics["max_error"]["questions"]["label"]["validation"]["count"]
    )
    assert "was trained on" in run("evaluate", "--model_path", inspection_export, "--split", "validation").err
    assert not metrics["warnings"]
    assert not list(trained.folder.glob(".slimheads-features"))


def test_a_rate_of_escapes_is_promised_only_with_enough_defects(tmp_path, inspection_export, captcha_export):
    flags = "--output_directory", tmp_path, "--formats", "pb", "--trained_checkpoint_prefix"
    assert (
        "too few defects" in run("export_inference_graph", *flags, inspection_export.parent, "--max_escapes", 0.01).err
    )
    assert "95% confidence" in run("export_inference_graph", *flags, inspection_export.parent, "--max_escapes", 0.3).out
    run("export_inference_graph", *flags, inspection_export.parent)
    assert Predictor(tmp_path).description.details["inspection"]["max_escapes"] == 0.3
    assert "--good_class" in refused("export_inference_graph", *flags, captcha_export.parent, "--max_escapes", 0.3)


def test_a_promised_rate_of_escapes_fails_in_one_trial_of_twenty_at_most():
    def true_escapes(seed):
        rng = np.random.default_rng(seed)
        threshold, is_proven = inspected(rng.random(2000), rng.random(200)).threshold_for(0.05)
        assert is_proven
        return threshold  # Of uniform scores, this share lies below it.

    rates = np.array([true_escapes(seed) for seed in range(400)])
    assert np.mean(rates > 0.05) <= 0.05
    assert np.median(rates) > 0.02


@given(st.lists(st.integers(0, 9), min_size=1, max_size=20), st.lists(st.integers(0, 9), min_size=1, max_size=20))
def test_auroc_is_scikit_learns(good, defects):
    expected = reference.roc_auc_score([0] * len(good) + [1] * len(defects), good + defects)
    assert inspected(good, defects).auroc == pytest.approx(expected)


@pytest.mark.parametrize(("sides", "size"), [((366, 549), (384, 576)), ((41, 47), (64, 128)), ((711, 282), (704, 256))])
def test_onnx_resizes_to_the_very_size(sides, size):
    pixels = np.random.default_rng(0).random((1, *sides, 3), np.float32)
    with tf.Graph().as_default(), tf.Session() as session:
        inputs = tf.placeholder(tf.float32, [None, *sides, 3], "inputs")
        resized = tf.identity(imagenet.resized(inputs, Architecture(working_size=size)), "resized")
        expected, model = (
            session.run(resized, {inputs: pixels}),
            converted(frozen(session, ["resized"]), ["inputs", "resized"]),
        )
    got = onnx_session(model.SerializeToString()).run(None, {"inputs": pixels})[0]
    np.testing.assert_allclose(got, expected, atol=1e-3)


def test_always_answering_good_has_no_merit():
    task = Task(ImageSpec(8, 8, 1), (Head("label", ("good", "crack")),), exclusive=True)
    labels = np.array([[0]] * 95 + [[1]] * 5)
    always, poor = (Tally.of(task, np.eye(2)[answers], labels) for answers in ([0] * 100, [1] * 40 + [0] * 59 + [1]))
    assert (always.accuracy, always.balanced_accuracy, always.merit) == (0.95, 0.5, 0)
    assert poor.merit > 0
    assert poor.balanced_accuracy == pytest.approx((55 / 95 + 1 / 5) / 2)


def test_a_class_that_is_mostly_missed_is_named(tmp_path):
    for number in range(200):
        save(
            tmp_path / f"i/{'test' if number % 2 else 'train'}/{'rare' if number < 20 else 'usual'}/{number}.png",
            noise(number),
        )
    flags = "--images_path", tmp_path / "i", "--work_dir", tmp_path, "--num_steps", 40, "--formats", "pb"
    result = run("run_pipeline", *flags, "--class_weights", "rare=0")
    assert "mostly missed: rare (" in result.err
    assert Run.open(tmp_path / "training").recipe.samples_rare_classes
    assert "the classes are rare, usual" in refused("run_pipeline", *flags, "--good_class", "fine")


def test_auto_chooses_from_the_pictures_and_falls_back_without_weights(tmp_path, captchas, monkeypatch):
    def chosen(name, pictures, classes):
        for number, pixels in enumerate(pictures):
            save(tmp_path / f"{name}/{classes[number % 2]}/{number}.png", pixels)
        return choose_network(
            pack(tmp_path / f"{name}.record", "--images_path", tmp_path / name).data, TrainOptions(), SILENT
        )

    def unreachable(*_):
        raise UserError("no network")

    downloads, photos = [], [texture(number) for number in range(8)]
    monkeypatch.setattr(Pretrained, "download", lambda self, *_: downloads.append(self.repository))
    printed = [cv2.putText(noise(n, (64, 64)) // 16, "XY"[n % 2], (10, 50), 0, 2, 220, 5) for n in range(8)]
    assert choose_network(DataSet.open(captchas / "train.record"), TrainOptions(), SILENT) == "compact"
    assert chosen("print", printed, "XY") == "compact"
    assert not downloads
    assert chosen("photos", photos, "01") == "efficientnet"
    monkeypatch.setattr(Pretrained, "download", unreachable)
    assert chosen("offline", photos, "01") == "compact"


def test_a_small_network_takes_large_records_smaller_unless_their_size_was_set(tmp_path):
    for number in range(6):
        save(tmp_path / f"i/{'ab'[number % 2]}/{number}.png", texture(number, 256))
    for name, flags, side in (("free", (), 128), ("set", ("--image_size", 160), 160)):
        data = pack(tmp_path / f"{name}.record", "--images_path", tmp_path / "i", *flags).data
        run("train", "--record_path", data.path, "--logdir", tmp_path / name, "--network", "compact", "--num_steps", 1)
        assert Run.open(tmp_path / name).task.input.shape == (side, side, 1)


def test_a_head_for_each_place_keeps_the_places(tmp_path):
    rng, lines = np.random.default_rng(0), ["file,p1,p2,p3,p4"]
    for number in range(500):
        code, pixels = rng.choice(list("147"), 4), noise(number, (24, 80)) // 8
        for place, digit in enumerate(code):
            cv2.putText(pixels, digit, (3 + 19 * place + rng.integers(3), 19), 0, 0.7, 230, 2)
        save(tmp_path / f"i/{number}.png", pixels)
        lines.append(f"{number},{','.join(code)}")
    (tmp_path / "t.csv").write_text("\n".join(lines))
    pack(
        tmp_path / "x.record", "--images_path", tmp_path / "i", "--labels_path", tmp_path / "t.csv", "--nogroup_similar"
    )
    run("train", "--record_path", tmp_path / "x.record", "--logdir", tmp_path / "run", "--num_steps", 80)
    assert Run.open(tmp_path / "run").progress().best_accuracy == 1


def test_folds_keep_groups_whole_and_learn_nothing_from_random_labels(tmp_path):
    for number in range(120):
        save(
            tmp_path / f"i/{'ab'[number // 3 % 2]}/g{number // 3}_{number}.png",
            noise(number // 3) // 2 + noise(1000 + number) // 16,
        )
    data = pack(tmp_path / "x.record", "--images_path", tmp_path / "i", "--group_pattern", r"(g\d+)_").data
    run(
        "train", "--record_path", data.path, "--logdir", tmp_path / "run", "--folds", 3, "--num_steps", 60, "--shift", 0
    )
    trained, pool = Run.open(tmp_path / "run"), Pool.of(data, None)
    folds = assign_folds(trained, pool, 3)
    assert len(set(zip(pool.groups, folds, strict=True))) == len(set(pool.groups))
    assert all(len(set(pool.labels[folds == fold, 0])) == 2 for fold in range(3))
    held_out = trained.folds()
    assert np.array_equal(held_out.labels, pool.labels)
    assert np.mean(held_out.uncalibrated["label"].argmax(axis=1) == pool.labels[:, 0]) < 0.75
    run("export_inference_graph", "--trained_checkpoint_prefix", tmp_path / "run", "--formats", "pb")
    assert (
        "100.00%" in run("evaluate", "--model_path", tmp_path / "run/inference_graph_pb", "--split", "validation").out
    )
    run("train", "--record_path", data.path, "--logdir", tmp_path / "run", "--num_steps", 62)
    again = Run.open(tmp_path / "run").folds().uncalibrated["label"]
    assert not np.array_equal(again, held_out.uncalibrated["label"])
    assert np.mean(again.argmax(axis=1) == pool.labels[:, 0]) < 0.75


@pytest.mark.runtimes
def test_a_stopped_run_finds_its_features_on_disk(tmp_path, colours, monkeypatch):
    weights = seeded_efficientnet(tmp_path / "w.safetensors")
    flags = (
        "--record_path",
        colours,
        "--logdir",
        tmp_path / "run",
        "--weights",
        weights,
        "--pooling",
        "global",
        "--folds",
        0,
    )
    with monkeypatch.context() as patch:
        step = TrainingGraph.step
        patch.setattr(TrainingGraph, "step", lambda *a: signal.raise_signal(signal.SIGINT) or step(*a))
        run("train", *flags, "--num_steps", 4, status=130)
    monkeypatch.setattr(Extractor, "__call__", None)
    assert "Resuming" in run("train", *flags, "--num_steps", 4).err
