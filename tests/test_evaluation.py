import csv
import json
import os
import shutil

import numpy as np
import pytest
from helpers import COLOURS, colour_folders, colour_picture, pack, refused, run, save
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from slimheads.core.statistics import examples_needed, interval
from slimheads.evaluation.metrics import Metrics

HEADS = "--heads", "classes=blue|绿|<.*", "warm / 暖色=red|=1\\+1"
QUIET = ["--disable-background-networking", "--disable-component-update"]
HOSTILE = "<img src=x onerror=alert(1)>"


def measured(truths, answers, confidences):
    metrics = Metrics()
    for rows in np.array_split(np.arange(len(truths)), 3):
        metrics.add(truths[rows], answers[rows], confidences[rows])
    return metrics


def report(folder, model, *flags):
    result = run("evaluate", "--model_path", model, "--report_dir", folder, *flags)
    result.metrics = json.loads((folder / "metrics.json").read_text("utf-8"))
    result.rows = list(csv.DictReader((folder / "predictions.csv").read_text("utf-8-sig").splitlines()))
    return result


@given(st.integers(0, 999), st.integers(1, 300))
def test_metrics_equal_scikit_learns(seed, count):
    rng = np.random.default_rng(seed)
    truths, answers, confidences = rng.integers(0, 5, count), rng.integers(1, 6, count), rng.random(count)
    metrics = measured(truths, answers, confidences)
    ours = [[row[name] for row in metrics.by_class().values()] for name in ("precision", "recall", "f1", "count")]
    assert np.allclose(ours, reference.precision_recall_fscore_support(truths, answers, zero_division=0))
    assert metrics.accuracy == pytest.approx(reference.accuracy_score(truths, answers))
    matrix = [[metrics.pairs[truth, answer] for answer in range(6)] for truth in range(6)]
    assert matrix == reference.confusion_matrix(truths, answers, labels=range(6)).tolist()
    accuracy, confidence = calibration_curve(truths == answers, confidences, n_bins=10)
    assert np.allclose([row[:2] for row in metrics.reliability()], np.column_stack([confidence, accuracy]))


@given(st.integers(0, 50), st.integers(1, 50))
def test_the_interval_is_wilsons(right, wrong):
    expected = stats.binomtest(right, right + wrong).proportion_ci(method="wilson")
    assert interval(right / (right + wrong), right + wrong) == pytest.approx(tuple(expected), abs=1e-6)


def test_a_threshold_is_promised_only_with_enough_evidence():
    def threshold(sure, unsure):
        answers = np.array([0] * sure + [1] * unsure)
        cut = measured(np.zeros_like(answers), answers, np.where(answers, 0.5, 0.875)).threshold_for(0.01)
        return cut and cut.threshold

    assert examples_needed(0.01) == 299
    assert (threshold(298, 0), threshold(299, 5)) == (None, 0.875)
    assert stats.binom.cdf(4, 1000, 0.01) < 0.05 < stats.binom.cdf(5, 1000, 0.01)
    assert (threshold(996, 4), threshold(995, 5)) == (0.5, 0.875)


def test_a_captcha_model_alone_is_scored_on_fresh_captchas(tmp_path, captcha_export):
    alone = shutil.copy(captcha_export / "frozen_inference_graph.pb", tmp_path)
    result = report(tmp_path / "report", alone, "--num_images", 200, "--max_error", 0.001)
    metrics = result.metrics
    assert metrics["count"] == 200 == sum(head["count"] for head in metrics["heads"].values())
    assert metrics["accuracy"] == np.mean([row["truth"] == row["answer"] for row in result.rows])
    assert metrics["accuracy"] < metrics["accuracy_with_head_given"]
    assert "digits head" in result.out
    assert "too few examples" in result.out


def test_scoring_what_was_trained_on_warns_even_from_other_records(tmp_path, exported, colours):
    assert report(tmp_path / "a", exported("compact")).metrics["warnings"] == []
    pack(tmp_path / "x.record", "--images_path", colours.parent / "images", *HEADS, "--seed", 5)
    for flags in (("--split", "train"), ("--record_path", tmp_path / "x.record")):
        assert "was trained on" in report(tmp_path / "a", exported("compact"), *flags).err
        assert "was trained on" in (tmp_path / "a/report.html").read_text("utf-8")


def test_independent_heads_count_only_their_labels(tmp_path, exported):
    result = report(tmp_path, exported("textcnn"))
    heads = result.metrics["heads"]
    assert heads["tone"]["count"] == sum(row["head"] == "tone" for row in result.rows) < heads["topic"]["count"]
    assert result.metrics["accuracy"] == (heads["tone"]["accuracy"] + heads["topic"]["accuracy"]) / 2 > 0.9


def test_another_task_or_an_empty_part_is_refused(tmp_path, exported, captchas, texts, colours):
    def refusal(records):
        return refused("evaluate", "--model_path", exported("compact"), "--record_path", records)

    assert "digits, letters" in refusal(captchas / "train.record")
    assert "texts" in refusal(texts)
    pack(tmp_path / "x.record", "--images_path", colours.parent / "images", *HEADS, "--test_fraction", 0)
    assert "--split validation" in refusal(tmp_path / "x.record")


@pytest.fixture
def awkward_report(tmp_path, exported):
    """Heads and classes in another order, a wrong label, and a class that the model lacks."""
    colour_folders(tmp_path / "i/train", each=1, seed=1)
    colour_folders(tmp_path / "i/test", each=2, seed=2)
    for seed, name in enumerate([f"{HOSTILE}/x.png", f"绿/{HOSTILE}.png"]):
        save(tmp_path / "i/test" / name, colour_picture(COLOURS["red"], np.random.default_rng(seed + 9)))
    pack(tmp_path / "x.record", "--images_path", tmp_path / "i", *HEADS)
    return report(tmp_path / "report", exported("compact"), "--record_path", tmp_path / "x.record")


@pytest.mark.skipif(os.name == "nt", reason="such file names are not allowed")
def test_classes_are_matched_by_name_and_an_unseen_one_is_an_error(awkward_report):
    assert awkward_report.metrics["accuracy"] == 8 / 10
    wrong = {(row["truth"], row["answer"]) for row in awkward_report.rows if row["result"] == "wrong"}
    assert wrong == {(HOSTILE, "red"), ("绿", "red")}
    assert "'=1+1" in {row["truth"] for row in awkward_report.rows}


@pytest.mark.runtimes
def test_an_inspection_report_shows_its_charts_in_a_browser(tmp_path, inspection_export):
    from playwright.sync_api import sync_playwright

    report(tmp_path, inspection_export)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        page.goto((tmp_path / "report.html").as_uri())
        assert page.inner_text("#escapes") == "0.0%"
        assert page.locator("#inspection svg").count() == 2
        assert page.locator("rect.good").count()
        assert page.locator("rect.wrong").count()


@pytest.mark.runtimes
def test_the_report_opens_offline_in_a_browser_with_names_as_text(tmp_path, awkward_report):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        requests, problems = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: problems.append(message.text))
        page.goto((tmp_path / "report/report.html").as_uri())
        assert page.inner_text("#accuracy") == "80.00%"
        assert set(page.locator(".classes td.name").all_inner_texts()) == {*COLOURS, HOSTILE}
        assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [40, 40]
        assert f"{HOSTILE}.png" in page.inner_text(".mistakes")
        assert page.locator("svg").count() == 2
        assert page.locator(".matrix td").count() == 25
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert not problems
        assert len([url for url in requests if not url.startswith("data:")]) == 1


def test_a_promise_is_wrong_in_one_trial_of_twenty_at_most():
    def promises(true_error, seed):
        rng = np.random.default_rng(seed)
        answers = (rng.random(5000) < true_error).astype(int)
        return measured(np.zeros(5000, int), answers, rng.uniform(0.9, 1, 5000)).threshold_for(0.01) is not None

    assert sum(promises(0.0101, seed) for seed in range(300)) <= 20
    assert sum(promises(0.002, seed) for seed in range(50)) >= 40


def test_a_promise_counts_groups():
    metrics = measured(np.zeros(600, int), np.zeros(600, int), np.full(600, 0.99))
    assert metrics.threshold_for(0.01, effective=300)
    assert not metrics.threshold_for(0.01, effective=100)
