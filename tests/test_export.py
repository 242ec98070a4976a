import json
import shutil

import cv2
import numpy as np
import pytest
from helpers import noise, refused, run, snapshot
from hypothesis import given
from hypothesis import strategies as st

from slimheads import Predictor
from slimheads.core.task import tensor_names
from slimheads.data.records import DataSet
from slimheads.export import graphs
from slimheads.kinds.classes.calibration import fit_temperature, fit_trunk_temperature
from slimheads.modeling.network import networks
from slimheads.support.tf import tf, tf2

FILES = ("frozen_inference_graph.pb", "model.ckpt.meta", "saved_model", "model.onnx", "model.tflite")


def sample_of(folder):
    return json.loads((folder / "sample_expected.json").read_text("utf-8"))


# The pretrained networks are slow to export, so they run beside the other runtimes, which need those exports anyway.
@pytest.mark.parametrize(
    "network",
    [pytest.param(name, marks=[pytest.mark.runtimes] * bool(networks()[name].pretrained)) for name in networks()],
)
def test_every_file_gives_the_checkpoints_outputs(exported, network, colours, texts):
    folder, is_text = exported(network), networks()[network].input_kind == "text"
    sample, data = sample_of(folder), DataSet.open(texts if is_text else colours)
    others = (data.converted_to(Predictor(folder).spec) if is_text else data).head("train", 4)[0]
    if networks()[network].input_kind == "line":
        others = np.array([sample["prepared_input"]] * 2, np.uint8)[:, :, ::-1] // np.uint8(2)
    batch = np.concatenate([others, np.array([sample["prepared_input"]], others.dtype)])
    reference = Predictor(folder / "model.ckpt.meta")
    one_by_one = [reference.outputs(row[None]) for row in batch]
    results = [Predictor(folder / name).outputs(batch) for name in FILES]
    if not is_text and network != "dinov2":
        net, names = cv2.dnn.readNetFromONNX(str(folder / "model.onnx")), list(sample["outputs"])
        net.setInput(cv2.dnn.blobFromImages([image[..., ::-1] for image in batch], swapRB=True))
        results.append(dict(zip(names, net.forward(names), strict=True)))
    for outputs in results:
        for name, expected in sample["outputs"].items():
            rows = np.reshape(outputs[name], (len(batch), -1))
            assert rows[-1] == pytest.approx(np.ravel(expected), abs=1e-3)
            assert rows == pytest.approx(np.array([np.ravel(one[name]) for one in one_by_one]), abs=1e-3)


def test_the_frozen_graph_is_clean_and_keeps_the_tensor_contract(captcha_export):
    graph_def = tf.GraphDef.FromString((captcha_export / "frozen_inference_graph.pb").read_bytes())
    assert not [
        node.op for node in graph_def.node if any(word in node.op for word in ("BatchNorm", "Random", "Switch", "Var"))
    ]
    assert not [node.name for node in graph_def.node if "explicit_paddings" in node.attr]
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    contract = {
        "image_tensor": (tf.uint8, [None, 28, 28, 3]),
        "digits": (tf.float32, [None, 10]),
        "letters": (tf.float32, [None, 24]),
        "probabilities": (tf.float32, [None, 34]),
        "classes": (tf.int32, [None]),
        "heat_map": (tf.float32, [None, 3, 3]),
    }
    tensors = {name: graph.get_tensor_by_name(f"{name}:0") for name in contract}
    assert {name: (tensor.dtype, tensor.shape.as_list()) for name, tensor in tensors.items()} == contract


def test_the_saved_model_serves_through_its_signature(captcha_export):
    sample, model = sample_of(captcha_export), tf2.saved_model.load(str(captcha_export / "saved_model"))
    outputs = model.signatures["serving_default"](image_tensor=tf2.constant([sample["prepared_input"]], tf2.uint8))
    assert outputs["digits"].numpy()[0] == pytest.approx(sample["outputs"]["digits"], abs=1e-3)


def test_the_int8_model_is_smaller_and_close(captcha_export, captchas):
    paths = [captcha_export / name for name in ("model.onnx", "model.int8.onnx")]
    inputs = DataSet.open(captchas / "train.record").head("train", 400)[0]
    exact, rough = (Predictor(path).answers.probabilities(inputs) for path in paths)
    assert paths[1].stat().st_size < paths[0].stat().st_size / 2
    assert len(set(exact.argmax(axis=1))) > 2
    assert np.abs(exact - rough).max() < 0.1
    assert np.mean(exact.argmax(axis=1) == rough.argmax(axis=1)) > 0.85


def test_awkward_head_names_are_mapped_to_tensor_names(exported):
    heads = json.loads((exported("compact") / "model.json").read_text("utf-8"))["heads"]
    assert {head["name"]: head["tensor"] for head in heads} == {"warm / 暖色": "warm", "classes": "classes_head"}


@given(st.lists(st.text() | st.sampled_from(["a", "A", "a_head", "head_0", "classes"]), unique=True))
def test_tensor_names_are_legal_and_unique(heads):
    names = list(tensor_names(heads).values())
    assert len({name.lower() for name in names} - {"classes"}) == len(heads)
    assert all(name.isascii() and name[0].isalnum() and name.replace("_", "").isalnum() for name in names)


def test_a_disagreeing_export_fails_and_leaves_the_previous_one(tmp_path, captcha_export, monkeypatch):
    folder = shutil.copytree(captcha_export, tmp_path / "export")
    (folder / "notes.txt").write_text("mine")
    before, flags = (
        snapshot(folder),
        ("--trained_checkpoint_prefix", captcha_export.parent, "--output_directory", folder),
    )
    with monkeypatch.context() as patch:
        fold = graphs.fold
        patch.setattr(graphs, "fold", lambda values: {name: value * 1.01 for name, value in fold(values).items()})
        assert "differs from" in refused("export_inference_graph", *flags)
    assert snapshot(folder) == before
    run("export_inference_graph", *flags, "--formats", "pb")
    assert snapshot(folder).keys() == before.keys()
    assert (folder / "notes.txt").read_text() == "mine"


def test_norouter_exports_raw_logits(tmp_path, captchas):
    run("train", "--record_path", captchas / "train.record", "--logdir", tmp_path, "--num_steps", 1, "--norouter")
    run("export_inference_graph", "--trained_checkpoint_prefix", tmp_path / "model.ckpt-1", "--formats", "pb")
    outputs = Predictor(tmp_path / "inference_graph_pb").outputs(noise(0, (1, 28, 28, 3)))
    odds = np.exp(np.hstack([outputs["digits"], outputs["letters"]]))
    assert odds.max() > 1
    assert np.allclose(outputs["probabilities"], odds / odds.sum(), atol=1e-5)


def test_a_wrong_checkpoint_is_named(tmp_path, captcha_export):
    def refusal(prefix):
        return refused(
            "export_inference_graph", "--trained_checkpoint_prefix", prefix, "--output_directory", tmp_path / "out"
        )

    assert "not a run folder" in refusal(tmp_path)
    assert "model.ckpt-7 does not exist" in refusal(captcha_export.parent / "model.ckpt-7")
    folder = shutil.copytree(captcha_export.parent, tmp_path / "run")
    next(folder.glob("model.ckpt-40.data*")).write_text("cut")
    assert "model.ckpt-40 is missing, cut off or damaged" in refusal(folder / "model.ckpt-40")


def test_calibration_finds_the_temperature_and_a_perfect_score_does_no_harm():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (5000, 5))
    truths = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(logits * 2, truths) == pytest.approx(2, rel=0.06)
    perfect = np.tile([3.0, 0], (48, 1))
    assert 1 / (1 + np.exp(-3 / fit_temperature(perfect, np.zeros(48, int)))) == pytest.approx(49 / 50, abs=1e-3)


@pytest.mark.parametrize("exaggeration", [0.5, 1, 4])
def test_a_trunk_that_is_too_sure_of_itself_gets_a_smaller_say(exaggeration):
    rng = np.random.default_rng(0)
    truths = rng.integers(4, size=8000)
    # Under unit noise, these are exact logits, and those of independent witnesses add up.
    trunk, linear = np.eye(4)[truths] + rng.normal(size=(2, 8000, 4))
    assert fit_trunk_temperature([(exaggeration * trunk, linear, truths)]) == pytest.approx(exaggeration, rel=0.1)
    assert fit_trunk_temperature([(exaggeration * trunk[:50], linear[:50], truths[:50])]) == 1
