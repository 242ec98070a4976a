import json
import math
from pathlib import Path

import numpy as np
import pytest
from helpers import run, seeded_resnet
from hypothesis import given, settings
from hypothesis import strategies as st

from slimheads.kinds.classes.model import ROUTER, Model
from slimheads.kinds.pictures.networks import dinov2, efficientnet, imagenet, resnet
from slimheads.kinds.texts.networks import textcnn
from slimheads.kinds.texts.settings import TextSettings
from slimheads.modeling import patches
from slimheads.modeling.network import networks
from slimheads.modeling.variables import assign, variables_by_name
from slimheads.support.tf import tf

SIZES = {"digits": 10, "letters": 24}
LN2, LN3 = math.log(2), math.log(3)


@pytest.fixture
def session():
    with tf.Graph().as_default(), tf.Session() as session:
        yield session


def constants(**logits):
    return {ROUTER if name == "router" else name: tf.constant(value, tf.float32) for name, value in logits.items()}


def test_each_heads_loss_is_the_mean_over_its_own_examples(session):
    logits = constants(a=[[LN3, 0], [0, 0], [9, 0]], b=[[5, 0, 0], [5, 0, 0], [0, LN2, 0]])
    by_hand = -(math.log(3 / 4) + math.log(1 / 2)) / 2 - math.log(2 / 4)
    model = Model(True, {"a": 2, "b": 3}, router=False)
    assert session.run(model.loss(logits, tf.constant([0, 1, 3]))) == pytest.approx(by_hand)
    assert session.run(model.loss(logits, tf.constant([[0, -1], [1, -1], [-1, 1]]))) == pytest.approx(by_hand)


@settings(max_examples=10)
@given(st.integers(3, 7), st.integers(3, 7), st.integers(1, 5))
def test_the_patch_convolution_has_tensorflows_values_and_gradients(rows, columns, channels):
    rng = np.random.default_rng(rows)
    with tf.Graph().as_default(), tf.Session() as session:
        inputs = tf.constant(rng.normal(size=(2, rows, columns, channels)), tf.float32)
        ours, [weights] = patches.conv2d(inputs, 4, 3, "conv"), tf.trainable_variables()
        upstream = tf.constant(rng.normal(size=ours.shape), tf.float32)
        both = [
            [net, *tf.gradients(net, [inputs, weights], upstream)]
            for net in (ours, tf.nn.conv2d(inputs, weights, 1, "VALID"))
        ]
        session.run(weights.initializer)
        assert all(np.allclose(got, expected, atol=1e-4) for got, expected in zip(*session.run(both), strict=True))


def test_the_router_learns_the_head_and_none(session):
    logits = constants(a=[[0, 0], [7, 0]], b=[[0, 0], [7, 0]], router=[[0, LN2, 0], [0, 0, LN3]])
    by_hand = -math.log(1 / 2) - (math.log(2 / 4) + math.log(3 / 5)) / 2
    loss = Model(True, {"a": 2, "b": 2}, none=True).loss(logits, tf.constant([[-1, 0], [-1, -1]]))
    assert session.run(loss) == pytest.approx(by_hand)


def test_weights_and_smoothing_follow_the_hand_calculation(session):
    model, logits, labels = Model(True, {"a": 2}), constants(a=[[LN3, 0], [LN3, 0]]), tf.constant([0, 1])
    weighted = model.loss(logits, labels, head_weights={"a": 2}, class_weights={"a": [1, 5]})
    assert session.run(weighted) == pytest.approx(-2 * (math.log(3 / 4) + 5 * math.log(1 / 4)) / 2)
    smoothed = model.loss(logits, tf.constant([0, 0]), label_smoothing=0.2)
    assert session.run(smoothed) == pytest.approx(-0.9 * math.log(3 / 4) - 0.1 * math.log(1 / 4))


def test_a_batch_of_letters_is_finite_and_sends_no_gradient_into_the_digits_head(session):
    model = Model(True, SIZES)
    prediction = model.predict(model.preprocess(np.random.default_rng(0).integers(0, 256, (4, 28, 28, 3), np.uint8)))
    labels, variables = tf.constant([10, 17, 33, 20]), tf.trainable_variables()
    gradients = dict(
        zip((v.name for v in variables), tf.gradients(model.loss(prediction, labels), variables), strict=True)
    )
    session.run(tf.global_variables_initializer())
    gradients, losses = session.run([gradients, model.losses(prediction, labels)])
    assert losses["digits"] == 0 < losses["letters"]
    assert all(np.isfinite(gradient).all() for gradient in gradients.values())
    assert not gradients["heads/digits/weights:0"].any()
    assert not gradients["heads/digits/biases:0"].any()
    assert gradients["heads/letters/weights:0"].any()
    assert gradients["compact/stage1/weights:0"].any()


def test_the_router_and_not_the_label_chooses_the_head(session):
    logits = constants(a=[[9, 0]], b=[[0, LN3]], router=[[0, math.log(8), 0]])
    model = Model(False, {"a": 2, "b": 2}, none=True)
    outputs = model.postprocess(logits)
    assert session.run(model.probabilities(outputs))[0] == pytest.approx([0.1, 0, 0.2, 0.6], abs=1e-4)
    assert session.run([model.accuracy(outputs, tf.constant([label])) for label in (0, 3)]) == [0, 1]


def test_independent_accuracy_is_the_mean_over_heads_and_skips_gaps(session):
    outputs = constants(a=[[1, 0], [1, 0], [1, 0]], b=[[0, 1], [0, 1], [0, 1]])
    accuracy = Model(False, {"a": 2, "b": 2}, exclusive=False).accuracy(
        outputs, tf.constant([[0, 1], [1, -1], [-1, -1]])
    )
    assert session.run(accuracy) == (1 / 2 + 1) / 2


@pytest.mark.parametrize("size", [(8, 8), (9, 200), (20, 20), (33, 47), (128, 128), (224, 160)])
def test_compact_adapts_to_the_input_size(session, size):
    model = Model(False, SIZES)
    assert model.predict(model.preprocess(tf.zeros([2, *size, 1])))["letters"].shape == [2, 24]


def test_lenet_has_the_published_number_of_weights(session):
    model = Model(False, {"digits": 10}, network="lenet")
    model.predict(model.preprocess(tf.zeros([1, 28, 28, 1])))
    assert sum(v.shape.num_elements() for v in tf.trainable_variables() if "weights" in v.name) == 3_273_504


def test_the_model_command_lists_layers_with_shapes_and_sizes():
    rows = [line.split() for line in run("model", "--network", "vgg6").out.splitlines()]
    assert ["vgg6/conv1/conv1_1", "28x28x32", str(3 * 3 * 3 * 32 + 32)] in rows
    assert ["heads/letters", "24", "12,312"] in rows


def assert_features_match_pytorch(session, depth, weights, key):
    """The expected numbers are every 16th pooled feature of timm's model, in PyTorch 2.13, for the same picture."""
    picture = np.random.RandomState(0).randint(0, 256, (1, 75, 96, 3)).astype(np.uint8)
    net = resnet.early_stages(depth, imagenet.preprocess(tf.constant(picture)), None)
    features = resnet.pool(resnet.last_stage(depth, net, False, None), False, None)
    assign(session, variables_by_name(), networks()[f"resnet{depth}"].pretrained.load(weights))
    expected = json.loads((Path(__file__).parent / "fixtures/resnet_features.json").read_text())[key]
    assert max(expected) > 0.1
    assert session.run(features)[0, ::16] == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("depth", [18, 50])
def test_resnet_features_match_pytorch(session, tmp_path, depth):
    assert_features_match_pytorch(session, depth, seeded_resnet(tmp_path / "w.safetensors", depth), f"seeded{depth}")


@pytest.mark.runtimes
@pytest.mark.parametrize("depth", [18, 50])
def test_downloaded_resnet_features_match_pytorch(session, depth):
    assert_features_match_pytorch(session, depth, None, f"imagenet{depth}")


@pytest.mark.runtimes
@pytest.mark.parametrize(("name", "size", "tolerance"), [("efficientnet", (75, 96), 2e-4), ("dinov2", (84, 112), 0.02)])
def test_downloaded_probe_features_match_pytorch(session, name, size, tolerance):
    """Every 16th pooled feature of timm's model and of Hugging Face's, whose GELU is the exact one."""
    inputs = imagenet.preprocess(tf.constant(np.random.RandomState(0).randint(0, 256, (1, *size, 3)).astype(np.uint8)))
    if name == "efficientnet":
        features = tf.reduce_mean(efficientnet.stages(inputs)[-1][0], axis=[0, 1])
    else:
        tokens = dinov2.tokens(inputs)[-1][0]
        features = tf.concat([tokens[0], tf.reduce_mean(tokens[1:], axis=0)], axis=0)
    assign(session, variables_by_name(), networks()[name].pretrained.load())
    expected = json.loads((Path(__file__).parent / "fixtures/probe_features.json").read_text())[name]
    assert session.run(features)[::16] == pytest.approx(expected, abs=tolerance)


@given(st.lists(st.integers(0, 49_999), min_size=2, max_size=6).map(lambda ids: [49_999, 49_999, *ids]))
def test_ngram_ids_never_overflow_int32(ids):
    settings = TextSettings(vocabulary_size=50_000, ngram_buckets=999_999)
    exact = textcnn.ngram_ids(np.array([ids], object), settings)
    assert textcnn.ngram_ids(np.array([ids], np.int32), settings).tolist() == exact.tolist()
