"""What every network, objective and input kind must do, and that a new one takes one entry."""

import numpy as np
import pytest
from helpers import colour_folders, pack, run, seeded_resnet, weight_flags

from slimheads import Predictor, Task, Watcher
from slimheads.core.inputs import INPUT_KINDS, ImageSpec, LineSpec, TextSpec, tokens
from slimheads.core.settings import Architecture, Budget, Recipe, TextSettings
from slimheads.core.task import Head
from slimheads.data.options import SourceOptions
from slimheads.data.sources.gather import gather
from slimheads.modeling.networks import NETWORKS
from slimheads.modeling.networks.network import Network
from slimheads.modeling.objectives import OBJECTIVES
from slimheads.modeling.objectives.objective import Measurements, Objective
from slimheads.modeling.runs import Run
from slimheads.modeling.trunk import Trunk, shared_scope
from slimheads.pipeline import PipelineOptions, run_pipeline
from slimheads.support.tf import slim, tf
from slimheads.training.features import FeatureCache

SPECS = {
    "image": ImageSpec(56, 70, 3),
    "line": LineSpec(32, 48, 1),
    "text": TextSpec(9, tokens.MIXED_PATTERN, (*tokens.RESERVED, "a", "b")),
}
TEXT = TextSettings(vocabulary_size=4, ngram_buckets=11, characters=6, ngram_rows=5, encoder="english", piece_count=7)

TOY_NETWORK = Network(
    input_kind="image",
    preprocess=lambda images: tf.cast(images, tf.float32) / 128 - 1,
    trunk=lambda inputs, *_: slim.conv2d(inputs, 16, 1, scope="colours"),
    pool=lambda net, *_: tf.reduce_max(net, axis=[1, 2]),
    recipe=Recipe(optimizer="adam", learning_rate=0.1, batch_size=32),
    budget=Budget(epochs=1, min_steps=80),
)


class OneAgainstTheRest(Objective):
    """A sigmoid for each class of a single head."""

    def predict(self, frozen_features, is_training, folded=False):
        trunk = Trunk(self.architecture, is_training, folded)
        features = trunk.pool(trunk.feature_map(frozen_features))
        with shared_scope("toy"):
            return {"logits": slim.fully_connected(features, len(self.task.classes), activation_fn=None, scope="out")}

    def loss(self, prediction, labels, recipe, counts):
        return tf.losses.sigmoid_cross_entropy(tf.one_hot(labels[:, 0], len(self.task.classes)), prediction["logits"])

    def outputs(self, prediction):
        return {"probabilities": tf.sigmoid(prediction["logits"])}

    def measures(self, prediction, labels):
        return {"right": tf.equal(tf.argmax(prediction["logits"], 1, output_type=tf.int32), labels[:, 0])}

    def score(self, batches, recipe, counts):
        accuracy = float(np.concatenate([batch["right"] for batch in batches]).mean())
        return Measurements(accuracy, accuracy, {"accuracy": accuracy})


def test_a_toy_network_and_a_toy_objective_go_through_the_whole_pipeline(tmp_path, monkeypatch):
    monkeypatch.setitem(NETWORKS, "toy", TOY_NETWORK)
    monkeypatch.setitem(OBJECTIVES, "toy", OneAgainstTheRest)
    listing = gather(SourceOptions(images_path=colour_folders(tmp_path / "i")))
    listing.objective = "toy"
    export, evaluation = run_pipeline(tmp_path, PipelineOptions.pick({"network": "toy"}), listing, Watcher())
    assert evaluation.metrics["accuracy"] == 1 and len(export.files) == 5
    assert "toy/out/weights" in Run.open(tmp_path / "training").values(80)
    assert Predictor(export.folder).predict(tmp_path / "i/red/red0.png")[0].label == "red"


@pytest.mark.parametrize("kind", INPUT_KINDS)
def test_an_input_kind_restores_what_it_stores(kind):
    spec = SPECS[kind]
    content, source = spec.sample()
    prepared = spec.prepare(source)
    assert (prepared.shape, prepared.dtype) == (spec.shape, spec.dtype) and len(np.unique(prepared)) > 2
    restored, texts = spec.from_features(spec.to_features(content if spec.comes_in_files else source)[spec.content_key])
    assert np.array_equal(spec.convert(restored, texts)[0], prepared)
    task = Task(spec, (Head("label", ("a", "b")),), exclusive=True)
    assert Task.from_json(task.to_json()) == task and spec.extended_by(spec) == spec and not spec.differences(spec)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_trunk_gives_a_feature_map_and_names_its_parameter_groups(name):
    network = NETWORKS[name]
    spec, architecture = (
        SPECS[network.input_kind],
        Architecture(name, text=TEXT, working_size=network.probe and (2 * network.probe.side_step,) * 2),
    )
    task = Task(spec, (Head("label", ("a", "b")),), exclusive=True)
    with tf.Graph().as_default():
        trunk = Trunk(architecture, is_training=False)
        frozen = trunk.frozen_features(trunk.preprocess(tf.placeholder(spec.dtype, [None, *spec.shape])))
        assert not tf.trainable_variables()
        feature_map = trunk.feature_map(frozen)
        assert feature_map.shape[1:].is_fully_defined() and feature_map.shape.rank == 4
        assert network.input_kind == "line" or trunk.pool(feature_map).shape.rank == 2
        assert all(variable.name.startswith(f"{name}/") for variable in tf.global_variables())
        OBJECTIVES["sequence" if network.input_kind == "line" else "classes"](task, architecture).predict(
            frozen, is_training=False
        )
        names = [variable.name for variable in tf.trainable_variables()]
    assert all(any(one.startswith(scopes) for one in names) for scopes in network.parameter_groups.values())


@pytest.mark.parametrize("name", OBJECTIVES)
def test_an_objective_scores_its_own_measures_and_agrees_with_itself(name):
    heads, network, shape, labels, output = {
        "classes": ((Head("a b", ("x", "y")), Head("c", ("z",))), "compact", [56, 70, 4], [[0, -1], [-1, 0]], "a_b"),
        "sequence": ((Head("text", ("x", "y")),), "reader", [32, 48, 1], [[0, 1], [-1, -1]], "probabilities"),
    }[name]
    task = Task(SPECS[NETWORKS[network].input_kind], heads, exclusive=name == "classes", objective=name)
    objective, recipe, counts = OBJECTIVES[name](task, Architecture(network)), NETWORKS[network].recipe, [[1, 0], [1]]
    with tf.Graph().as_default(), tf.Session() as session:
        prediction, labels = objective.predict(tf.zeros([2, *shape]), is_training=True), tf.constant(labels)
        fetches = objective.loss(prediction, labels, recipe, counts), objective.measures(prediction, labels)
        session.run(tf.global_variables_initializer())
        loss, measures, outputs = session.run([*fetches, objective.outputs(prediction)])
    assert 0 < loss < np.inf and objective.score([measures], recipe, counts).accuracy == 0.5
    assert objective.disagreement(outputs, outputs) == 0 and output in outputs


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.runtimes] * (name in ("dinov2", "resnet50")))
        for name, network in NETWORKS.items()
        if network.input_kind == "image"
    ],
)
def test_every_image_network_learns_the_colours(tmp_path, colours, name):
    flags = ["--network", name, "--num_steps", 60, "--batch_size", 16, "--evaluate_every", 60]
    flags += ["--optimizer", "adam", "--learning_rate", 0.002, "--schedule", "linear"]
    flags += [*weight_flags(name, tmp_path), "--folds", 0, "--pooling", "global"]
    run("train", "--record_path", colours, "--logdir", tmp_path / "run", *flags)
    assert Run.open(tmp_path / "run").progress().best_accuracy >= 0.9


def test_cached_features_train_the_same_weights_as_fresh_ones(tmp_path, monkeypatch):
    data = pack(tmp_path / "x.record", "--images_path", colour_folders(tmp_path / "i", each=6)).data
    flags = "--record_path", data.path, "--network", "resnet18", "--norouter", "--optimizer", "sgd", "--num_steps", 1
    run("train", *flags, "--logdir", tmp_path / "start", "--weights", seeded_resnet(tmp_path / "w.safetensors", 18))
    monkeypatch.setattr("slimheads.modeling.networks.resnet.dropout", lambda net, *_: net)
    cache, calls = FeatureCache.pool_for, []
    monkeypatch.setattr(FeatureCache, "pool_for", lambda *arguments: calls.append(1) or cache(*arguments))
    run("train", *flags, "--init_from", tmp_path / "start", "--logdir", tmp_path / "cached")
    monkeypatch.setattr("slimheads.training.setup.can_cache", lambda *_: False)
    run("train", *flags, "--init_from", tmp_path / "start", "--logdir", tmp_path / "fresh")
    start, cached, fresh = (
        Run.open(tmp_path / name).values(1)["heads/label/weights"] for name in ("start", "cached", "fresh")
    )
    assert len(calls) == 1 and np.abs(cached - fresh).max() < 0.02 * np.abs(fresh - start).max()
