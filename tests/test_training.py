import json
import math
import os
import shutil
import signal
import time
from dataclasses import replace

import numpy as np
import pytest
from helpers import colour_folders, noise, overridden, pack, refused, run, save, script
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from slimheads import Predictor
from slimheads.core.settings import Augmentation, Recipe
from slimheads.data.records import DataSet
from slimheads.kinds.pictures.augment import augment
from slimheads.kinds.pictures.generating import junk
from slimheads.kinds.pictures.networks.catalog import NETWORKS
from slimheads.modeling.network import networks
from slimheads.modeling.runs import Run
from slimheads.training.graph import TrainingGraph
from slimheads.training.schedules import learning_rate

posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


@pytest.fixture
def flags(tmp_path, captchas):
    return "--record_path", captchas / "train.record", "--logdir", tmp_path / "run", "--batch_size", 16


def at_step(monkeypatch, wanted, action):
    """Calls `action(graph)` before that update."""
    original, calls = TrainingGraph.step, iter(range(1, 10**6))

    def step(graph, *arguments):
        if next(calls) == wanted:
            action(graph)
        return original(graph, *arguments)

    monkeypatch.setattr(TrainingGraph, "step", step)


def trained_on(tmp_path, folder, steps):
    pack(tmp_path / "x.record", "--images_path", folder)
    run("train", "--record_path", tmp_path / "x.record", "--logdir", tmp_path / "run", "--num_steps", steps)
    run("export_inference_graph", "--trained_checkpoint_prefix", tmp_path / "run", "--formats", "onnx")
    return Predictor(tmp_path / "run/inference_graph_pb")


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_stopped_run_resumes_to_the_same_weights(tmp_path, flags, monkeypatch, number):
    run("train", *overridden(*flags, "--num_steps", 12, "--logdir", tmp_path / "whole"))
    at_step(monkeypatch, 3, lambda _: signal.raise_signal(number))
    assert "saved at step 4" in run("train", *flags, "--num_steps", 12, status=128 + number).err
    assert "num_steps 12, not 3" in refused("train", *flags, "--num_steps", 3)
    assert "Resuming from step 4" in run("train", *flags, "--num_steps", 12).err
    whole, resumed = (Run.open(tmp_path / name).values(12) for name in ("whole", "run"))
    assert all(np.allclose(whole[name], resumed[name], atol=1e-4) for name in whole)


def test_a_later_second_signal_does_not_wait_for_the_step(flags, monkeypatch):
    monkeypatch.setattr("slimheads.support.signals._ECHO_SECONDS", 0.01)
    at_step(monkeypatch, 2, lambda _: [(signal.raise_signal(signal.SIGINT), time.sleep(0.05)) for _ in range(2)])
    assert "Interrupted" in run("train", *flags, "--num_steps", 12, status=130).err


@posix
@pytest.mark.slow
def test_a_run_killed_while_saving_resumes(tmp_path, flags):
    process = script("train", *flags, "--num_steps", 5000, "--checkpoint_every", 1)
    folder = tmp_path / "run"
    while not (
        (folder / "progress.json").exists()
        and list(folder.glob(".model.ckpt*.draft"))
        and Run.open(folder).progress().step
    ):
        assert process.poll() is None, process.communicate()
        time.sleep(0.001)
    process.send_signal(signal.SIGSTOP)
    assert "Another training" in refused("train", *flags)
    process.kill()
    process.communicate()
    step = Run.open(folder).progress().step
    (folder / f"model.ckpt-{step + 1}.index").write_text("half")
    assert f"Resuming from step {step}." in run("train", *flags, "--num_steps", step + 3).err
    assert Run.open(folder).progress().finished


def test_the_best_and_the_latest_checkpoints_are_kept(tmp_path, flags):
    result = run("train", *flags, "--num_steps", 20, "--num_checkpoints", 2)
    events = EventAccumulator(str(tmp_path / "run/validation")).Reload()
    scores = zip(events.Scalars("accuracy"), events.Scalars("balanced_accuracy"), strict=True)
    best = max((plain.value + balanced.value, plain.step) for plain, balanced in scores)[1]
    assert {int(path.stem.split("-")[1]) for path in (tmp_path / "run").glob("*.index")} == {best, 18, 20}
    assert f"model.ckpt-{best}," in result.out
    assert "export_inference_graph" in result.out
    assert "already trained" in run("train", *flags, "--num_steps", 20).err


def test_another_runs_folder_is_refused_untouched(captcha_export, captchas, colours):
    folder = captcha_export.parent
    before = {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    same = "--logdir", folder, "--record_path", captchas / "train.record", "--num_steps", 40
    assert "other records" in refused("train", "--logdir", folder, "--record_path", colours)
    assert "network compact, not vgg6" in refused("train", *same, "--network", "vgg6")
    assert "learning_rate" in refused("train", *same, "--learning_rate", 0.5)
    assert {path: path.read_bytes() for path in before} == before


def test_nan_stops_the_run_and_leaves_the_last_good_checkpoint(tmp_path, flags, monkeypatch):
    at_step(monkeypatch, 5, lambda graph: graph.load({"heads/letters/biases": np.full(24, np.nan, np.float32)}))
    message = refused("train", *flags, "--num_steps", 20)
    assert "NaN at step 5" in message
    assert "model.ckpt-4 is intact" in message
    assert "--learning_rate" in message
    assert all(np.isfinite(value).all() for value in Run.open(tmp_path / "run").values(4).values())


@posix
@pytest.mark.parametrize("command", ["generate_tfrecord", "train", "export_inference_graph"])
def test_a_failing_disk_names_the_file_and_leaves_nothing_usable(tmp_path, captchas, captcha_export, command):
    import resource

    out = tmp_path / "out"
    flags = {
        "generate_tfrecord": ("--images_path", captchas / "images", "--output_path", out / "x.record"),
        "train": ("--record_path", captchas / "train.record", "--logdir", out, "--num_steps", 2),
        "export_inference_graph": ("--trained_checkpoint_prefix", captcha_export.parent, "--output_directory", out),
    }
    process = script(
        command, *flags[command], preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000,) * 2)
    )
    message = process.communicate()[1]
    assert process.returncode == 2
    assert f"error: Cannot write {out}" in message
    assert "Traceback" not in message
    assert not [
        path for pattern in ("*.record", "*.index", "*.pb", "*.partial", "*.draft") for path in out.glob(pattern)
    ]


def test_tensorboard_gets_curves_pictures_and_a_scoped_graph(captcha_export):
    train, validation = (
        EventAccumulator(str(captcha_export.parent / part)).Reload() for part in ("train", "validation")
    )
    curves = {f"{kind}{head}" for kind in ("loss", "accuracy") for head in ("", "/digits", "/letters")}
    curves.add("balanced_accuracy")
    assert set(train.Tags()["scalars"]) == curves | {"learning_rate"}
    assert set(validation.Tags()["scalars"]) == curves
    assert train.Tags()["images"] == ["samples/augmented"]
    assert "heads/digits/weights" in train.Tags()["histograms"]
    assert set(validation.Tags()["images"]) == {"confusion/label", "mistakes/label"}
    assert validation.PluginTagToContent("hparams")
    assert {"preprocess", "compact", "heads", "router", "loss"} <= {
        node.name.split("/")[0] for node in train.Graph().node
    }


def test_init_from_keeps_what_it_knew_when_a_class_is_added(tmp_path, exported):
    earlier = Run.open(exported("compact").parent)
    folder = colour_folders(tmp_path / "images", ("red", "blue"), each=10)
    save(folder / "black/0.png", np.zeros((24, 40, 3), np.uint8))
    pack(tmp_path / "x.record", "--images_path", folder, "--heads", "classes=bl.*", "new=red")
    start = "--init_from", earlier.prefix(120), "--num_steps", 1, "--learning_rate", 1e-9
    assert (
        "2 of 3 classes are new"
        in run("train", "--record_path", tmp_path / "x.record", "--logdir", tmp_path / "run", *start).err
    )
    old, new = earlier.values(120), Run.open(tmp_path / "run").values(1)
    assert np.allclose(new["compact/top2/weights"], old["compact/top2/weights"], atol=1e-6)
    assert np.allclose(new["heads/classes_head/weights"][:, 1], old["heads/classes_head/weights"][:, 0], atol=1e-6)


def test_brightness_is_a_learnable_label_and_blank_pictures_stay_a_real_class(tmp_path):
    for number in range(50):
        save(
            tmp_path / f"images/{('dark', 'light')[number % 2]}/{number}.png",
            noise(number) // 32 + (90, 150)[number % 2],
        )
    predictor = trained_on(tmp_path, tmp_path / "images", 100)
    answers = predictor.predict([noise(99) // 32 + level for level in (90, 150)], min_confidence=0.9)
    assert [answer.label for answer in answers] == ["dark", "light"]


def test_blanks_and_noise_are_declined(exported):
    nothing = [np.full((24, 40, 3), 235, np.uint8), noise(0, (24, 40, 3))]
    assert [one.label for one in Predictor(exported("compact")).predict(nothing, min_confidence=0.5)] == [None, None]


def test_junk_is_not_taught_where_a_real_class_looks_like_it(captchas):
    real = DataSet.open(captchas / "train.record").head("train", 100)[0]
    classes = np.repeat([0, 1], 100)
    for kind in ("blank", "noise", "specks"):
        images = np.concatenate([real, junk.draw_junk([kind], real, 100, np.random.default_rng(0))])
        assert kind not in junk.kinds_to_teach(images, classes)
    assert junk.kinds_to_teach(real, classes[:100]) == ["blank", "noise", "specks"]


def test_a_run_at_chance_says_so_and_patience_stops_it(tmp_path):
    for number in range(200):
        save(tmp_path / f"images/{'ab'[number % 2]}/{number}.png", noise(number))
    pack(tmp_path / "x.record", "--images_path", tmp_path / "images")
    flags = "--record_path", tmp_path / "x.record", "--logdir", tmp_path / "run", "--evaluate_every", 3
    notes = run("train", *flags, "--patience", 2).err
    assert "not clearly better than chance" in notes
    assert "Stopping early" in notes


def test_a_run_moved_with_its_records_finds_them(tmp_path, captcha_export, captchas):
    shutil.copytree(captchas, tmp_path / "moved", ignore=shutil.ignore_patterns("images", "inference_graph_pb"))
    assert Run.open(tmp_path / "moved/run").records == tmp_path / "moved/train.record"


def test_word_vectors_start_the_embedding_and_the_projector_gets_tokens(tmp_path, texts):
    (tmp_path / "v.txt").write_text("3 2\nGoal 0.5 -2\n股 3 4\nabsent 1 1\n", "utf-8")
    flags = (
        "--embeddings",
        tmp_path / "v.txt",
        "--num_steps",
        1,
        "--learning_rate",
        1e-9,
        "--nongrams",
        "--filter_sizes",
        "2,30",
    )
    run("train", "--record_path", texts, "--logdir", tmp_path / "run", *flags, "--l2_reg_lambda", 0.1)
    tokens = (tmp_path / "run/tokens.tsv").read_text("utf-8").splitlines()
    embedding = Run.open(tmp_path / "run").values(1)["textcnn/embedding"]
    assert np.allclose(embedding[[tokens.index("goal"), tokens.index("股")]], [[0.5, -2], [3, 4]])
    assert "textcnn/embedding" in (tmp_path / "run/projector_config.pbtxt").read_text()
    assert json.loads((tmp_path / "run/run.json").read_text("utf-8"))["architecture"]["text"]["filter_sizes"] == [2, 30]


def test_weights_given_as_flags_reach_the_loss(tmp_path, colours):
    weights = "--balance_classes", "--class_weights", "red=3", "--head_weights", "classes=0"
    flags = "--record_path", colours, "--logdir", tmp_path, "--epochs", 1, "--optimizer", "sgd", "--schedule", "cosine"
    assert "names 'pink'" in refused("train", *flags, "--class_weights", "pink=1")
    run("train", *flags, *weights, "--flip", "--evaluate_every", 100)
    trained, data = Run.open(tmp_path), DataSet.open(colours)
    values, reds = trained.values(math.ceil(data.count("train") / 32)), data.class_counts["train"][0][1]
    assert not values["heads/classes_head/biases"].any()
    assert values["heads/warm/biases"].any()
    assert trained.objective.class_weights(trained.recipe, data.class_counts["train"])["warm / 暖色"][
        1
    ] == pytest.approx(3 * data.count("train") / 4 / reds)


def test_schedules():
    def rates(schedule, *steps):
        return [
            learning_rate(
                Recipe(optimizer="adam", learning_rate=1e-3, batch_size=100, schedule=schedule),
                step,
                10_000,
                steps_per_epoch=500,
            )
            for step in steps
        ]

    assert rates("step", 999, 1000, 2000, 9000) == pytest.approx([1e-3, 1e-4, 1e-5, 1e-6])
    assert rates("linear", 250, 500, 5250, 9999) == pytest.approx([5e-4, 1e-3, 5e-4, 0], abs=2e-6)
    assert rates("cosine", 500, 2875, 9999) == pytest.approx([1e-3, 8.536e-4, 0], abs=2e-6)


@given(st.integers(0, 99), st.sampled_from([1, 3]))
def test_augmentation_neither_mirrors_nor_brightens_unasked(seed, channels):
    images = np.full((8, 20, 30, channels), 80, np.uint8)
    images[:, 6:14, 6:12] = 160
    changed = augment(images.copy(), Augmentation(0.06, 0.08, 6, 0.15), 1, np.random.default_rng(seed))
    assert (changed[:, :, :15].mean(axis=(1, 2, 3)) > changed[:, :, 15:].mean(axis=(1, 2, 3))).all()
    assert np.abs(changed.mean(axis=(1, 2, 3)) - images.mean()).max() < 2
    assert not np.array_equal(changed, images)


def test_a_run_resumes_with_its_own_settings_whatever_the_defaults(tmp_path, captchas, monkeypatch):
    flags = "--record_path", captchas / "train.record", "--logdir", tmp_path
    at_step(monkeypatch, 2, lambda _: signal.raise_signal(signal.SIGINT))
    run("train", *flags, "--network", "shallow", "--num_steps", 6, "--batch_size", 8, status=130)
    changed = replace(networks()["shallow"].recipe, optimizer="sgd", learning_rate=9)
    monkeypatch.setitem(NETWORKS, "shallow", replace(networks()["shallow"], recipe=changed))
    assert "Training shallow on" in run("train", *flags).err
    resumed = Run.open(tmp_path)
    assert (resumed.recipe.optimizer, resumed.recipe.batch_size, resumed.progress().step) == ("adam", 8, 6)


def test_init_from_keeps_the_input_size_and_the_record_of_what_it_trained_on(tmp_path, exported):
    earlier = Run.open(exported("compact").parent)
    for number in range(12):
        save(tmp_path / f"i/{'ab'[number % 2]}/{number}.png", noise(number, (90, 90)))
    data = pack(tmp_path / "x.record", "--images_path", tmp_path / "i").data
    run(
        "train",
        "--record_path",
        data.path,
        "--logdir",
        tmp_path / "run",
        "--init_from",
        earlier.folder,
        "--num_steps",
        1,
    )
    later = Run.open(tmp_path / "run")
    assert later.task.input == earlier.task.input
    assert set(later.training_sketch) == {*earlier.training_sketch, *data.training_sketch}


def test_init_from_keeps_a_text_models_answers_under_new_tokens_and_classes(tmp_path, exported):
    lines = [
        f"aaa zebra {word},{topic},{tone}\n"
        for word, topic, tone in (("x", "art", "good"), ("y", "sport", "bad"), ("z", "food", "bad"))
    ]
    (tmp_path / "t.csv").write_text("text,topic,tone\n" + "".join(lines))
    pack(tmp_path / "x.record", "--text_path", tmp_path / "t.csv")
    start = (
        "--init_from",
        exported("textcnn").parent,
        "--num_steps",
        1,
        "--schedule",
        "constant",
        "--head_weights",
        "topic=0",
        "tone=0",
    )
    run("train", "--record_path", tmp_path / "x.record", "--logdir", tmp_path / "run", *start)
    run("export_inference_graph", "--trained_checkpoint_prefix", tmp_path / "run", "--formats", "pb")
    old, new = (Predictor(folder) for folder in (exported("textcnn"), tmp_path / "run/inference_graph_pb"))
    assert new.spec.vocabulary == (*old.spec.vocabulary, "aaa", "zebra")

    def margin(predictor):
        tone = predictor.outputs(predictor.spec.prepare("the good team, a new goal")[None])["tone"][0]
        return (tone[1] - tone[0]) * predictor.description.temperatures.get("tone", 1)

    assert margin(new) == pytest.approx(margin(old), rel=1e-3)


@pytest.mark.parametrize(("network", "rank"), [("textcnn", 1), ("ngrams", 2)])
def test_very_many_text_classes_get_a_narrow_table_that_still_learns(tmp_path, texts, monkeypatch, network, rank):
    monkeypatch.setattr("slimheads.kinds.texts.training._RANK", rank)
    run("train", "--record_path", texts, "--logdir", tmp_path, "--num_steps", 60, "--network", network, "--folds", 0)
    trained = Run.open(tmp_path)
    assert trained.values(60)["ngrams/table"].shape[1] == rank
    assert trained.progress().best_accuracy > 0.8
