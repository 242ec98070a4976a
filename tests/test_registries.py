"""What every network, objective and input kind must do, and that a new kind or network takes one entry."""

import json
import re

import numpy as np
import pytest
from helpers import ROOT, colour_folders, pack, run, save, seeded_resnet, weight_flags

from slimheads import Predictor, Task, Watcher, fit
from slimheads.commands.flags import parser_for
from slimheads.core.registry import KINDS, Kind, gathered
from slimheads.core.task import Head
from slimheads.kinds.lines.inputs import LineSpec
from slimheads.kinds.pictures.inputs import ImageSpec
from slimheads.kinds.texts import tokens
from slimheads.kinds.texts.inputs import TextSpec
from slimheads.kinds.texts.settings import TextArchitecture, TextSettings
from slimheads.modeling.network import networks
from slimheads.modeling.objective import objective_for
from slimheads.modeling.runs import Run
from slimheads.modeling.trunk import Trunk
from slimheads.support.tf import tf
from slimheads.training.features import FeatureCache

SPECS = {
    "image": ImageSpec(56, 70, 3),
    "line": LineSpec(32, 48, 1),
    "text": TextSpec(9, tokens.MIXED_PATTERN, (*tokens.RESERVED, "a", "b")),
}
TEXT = TextSettings(vocabulary_size=4, ngram_buckets=11, characters=6, ngram_rows=5, encoder="english", piece_count=7)

INPUTS = [spec.kind for spec in gathered("inputs", "INPUT")]
# Outside `kinds/`, only these may name a kind or test for one: the registry, stored and public names, and commands.
NAMES_A_KIND = {
    "__init__.py",
    "commands/generate_train_data.py",
    "commands/read_strings.py",
    "core/registry.py",
    "core/task.py",
    "inference/answers.py",
}


def brightness(count, seed):
    rng = np.random.default_rng(seed)
    levels = rng.uniform(0, 1, count)
    return [(40 + 170 * level + rng.normal(0, 5, (16, 16))).astype(np.uint8) for level in levels], levels


def test_a_kind_that_predicts_a_number_takes_one_folder_and_one_entry(tmp_path, monkeypatch):
    monkeypatch.setitem(KINDS, "numbers", Kind("toy_kind", lambda task: task.objective == "number"))
    pictures, levels = brightness(300, seed=0)
    fitted = fit(pictures, levels, work_dir=tmp_path, numbers=True, network="shallow", num_steps=300, watcher=Watcher())
    assert fitted.metrics["mean_error"] < 0.05
    assert f"Mean error {fitted.metrics['mean_error']:.3f}" in fitted.report_path.read_text()

    [picture], [level] = brightness(1, seed=1)
    for name in ("model.onnx", "frozen_inference_graph.pb", "model.tflite"):
        flags = "--model_path", fitted.model_path.with_name(name), "--format", "jsonl"
        answer = json.loads(run("predict", *flags, save(tmp_path / "new.png", picture)).out)
        assert float(answer["label"]) == pytest.approx(level, abs=0.1)
    assert "--numbers" in parser_for("run_pipeline", "").format_help()


@pytest.mark.parametrize("name", ["reader", "ngrams", "shallow"])
def test_a_network_trains_under_another_name(tmp_path, monkeypatch, colours, texts, lines, name):
    [own] = (one for one in gathered("networks.catalog", "NETWORKS") if name in one)
    monkeypatch.setitem(own, "copy", own[name])
    records = {"reader": lines, "ngrams": texts, "shallow": colours}[name]
    run("train", "--record_path", records, "--logdir", tmp_path, "--network", "copy", "--num_steps", 2)
    run("export_inference_graph", "--trained_checkpoint_prefix", tmp_path, "--formats", "pb")
    assert Predictor(tmp_path / "inference_graph_pb").description.network == "copy"


def test_the_engine_names_no_kind():
    marks = r"kinds\.(pictures|texts|inspection|lines|classes)|(Image|Line|Frame|Text)Spec|needs_finder|\.good_class"
    marks += r"|\.verdict|verdict:|\.(kind|objective) [!=]= \"|Text(Settings|Architecture)"
    package = ROOT / "slimheads"
    sources = {path.relative_to(package).as_posix(): path.read_text("utf-8") for path in package.rglob("*.py")}
    assert {name for name, text in sources.items() if re.search(marks, text) and "kinds/" not in name} <= NAMES_A_KIND


@pytest.mark.parametrize("kind", INPUTS)
def test_an_input_kind_restores_what_it_stores(kind):
    spec = SPECS[kind]
    content, source = spec.sample()
    prepared = spec.prepare(source)
    assert (prepared.shape, prepared.dtype) == (spec.shape, spec.dtype)
    assert len(np.unique(prepared)) > 2
    restored, texts = spec.from_features(spec.to_features(content if spec.comes_in_files else source)[spec.content_key])
    assert np.array_equal(spec.convert(restored, texts)[0], prepared)
    task = Task(spec, (Head("label", ("a", "b")),), exclusive=True)
    assert Task.from_json(task.to_json()) == task
    assert spec.extended_by(spec) == spec
    assert not spec.differences(spec)


@pytest.mark.parametrize("name", networks())
def test_a_trunk_gives_a_feature_map_and_names_its_parameter_groups(name):
    network = networks()[name]
    spec, architecture = (
        SPECS[network.input_kind],
        TextArchitecture(name, text=TEXT, working_size=(2 * getattr(network, "side_step", 1),) * 2),
    )
    task = Task(spec, (Head("label", ("a", "b")),), exclusive=True)
    if network.input_kind == "line":
        task, architecture = network.training.example(name, 32, 48, 1)
        spec = task.input
    with tf.Graph().as_default():
        trunk = Trunk(architecture, is_training=False)
        frozen = trunk.frozen_features(trunk.preprocess(tf.placeholder(spec.dtype, [None, *spec.shape])))
        assert not tf.trainable_variables()
        feature_map = trunk.feature_map(frozen)
        assert network.input_kind == "line" or feature_map.shape[1:].is_fully_defined()
        assert feature_map.shape.rank == 4
        assert network.input_kind == "line" or trunk.pool(feature_map).shape.rank == 2
        assert all(variable.name.startswith(f"{name}/") for variable in tf.global_variables())
        objective_for(task, architecture).predict(frozen, is_training=False)
        names = [variable.name for variable in tf.trainable_variables()]
    assert all(any(one.startswith(scopes) for one in names) for scopes in network.parameter_groups.values())


@pytest.mark.parametrize("name", ["classes", "sequence"])
def test_an_objective_scores_its_own_measures_and_agrees_with_itself(name):
    heads, network, shape, labels, output = {
        "classes": ((Head("a b", ("x", "y")), Head("c", ("z",))), "compact", [56, 70, 4], [[0, -1], [-1, 0]], "a_b"),
        "sequence": ((Head("text", ("x", "y")),), "reader", [32, 48, 1], [[0, 1], [-1, -1]], "probabilities"),
    }[name]
    task = Task(SPECS[networks()[network].input_kind], heads, exclusive=name == "classes", objective=name)
    architecture = networks()[network].architecture(network)
    objective, recipe, counts = objective_for(task, architecture), networks()[network].recipe, [[1, 0], [1]]
    with tf.Graph().as_default(), tf.Session() as session:
        prediction, labels = objective.predict(tf.zeros([2, *shape]), is_training=True), tf.constant(labels)
        fetches = objective.loss(prediction, labels, recipe, counts), objective.measures(prediction, labels)
        session.run(tf.global_variables_initializer())
        loss, measures, outputs = session.run([*fetches, objective.outputs(prediction)])
    assert 0 < loss < np.inf
    assert objective.score([measures], recipe, counts).accuracy == 0.5
    assert objective.disagreement(outputs, outputs) == 0
    assert output in outputs


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * bool(network.pretrained))
        for name, network in networks().items()
        if network.input_kind == "image"
    ],
)
def test_every_image_network_learns_the_colours(tmp_path, colours, name):
    flags = ["--network", name, "--num_steps", 60, "--batch_size", 16, "--evaluate_every", 60]
    flags += ["--optimizer", "adam", "--learning_rate", 0.002, "--schedule", "linear"]
    flags += [*weight_flags(name, tmp_path), "--folds", 0, "--pooling", "global"]
    run("train", "--record_path", colours, "--logdir", tmp_path / "run", *flags)
    assert Run.open(tmp_path / "run").progress().best_accuracy >= 0.9


@pytest.mark.slow
def test_cached_features_train_the_same_weights_as_fresh_ones(tmp_path, monkeypatch):
    data = pack(tmp_path / "x.record", "--images_path", colour_folders(tmp_path / "i", each=6)).data
    flags = "--record_path", data.path, "--network", "resnet18", "--norouter", "--optimizer", "sgd", "--num_steps", 1
    run("train", *flags, "--logdir", tmp_path / "start", "--weights", seeded_resnet(tmp_path / "w.safetensors", 18))
    monkeypatch.setattr("slimheads.kinds.pictures.networks.resnet.dropout", lambda net, *_: net)
    cache, calls = FeatureCache.pool_for, []
    monkeypatch.setattr(FeatureCache, "pool_for", lambda *arguments: calls.append(1) or cache(*arguments))
    run("train", *flags, "--init_from", tmp_path / "start", "--logdir", tmp_path / "cached")
    monkeypatch.setattr("slimheads.training.setup.can_cache", lambda *_: False)
    run("train", *flags, "--init_from", tmp_path / "start", "--logdir", tmp_path / "fresh")
    start, cached, fresh = (
        Run.open(tmp_path / name).values(1)["heads/label/weights"] for name in ("start", "cached", "fresh")
    )
    assert len(calls) == 1
    assert np.abs(cached - fresh).max() < 0.02 * np.abs(fresh - start).max()
