"""What a release wrote must open in every later one. `fixtures` holds each format version's output."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import TOPICS, contents, everything, pack, refused, run, save

from slimheads import Predictor
from slimheads.data.packing.earlier import same_examples
from slimheads.data.records import DataSet
from slimheads.evaluation.seen import Seen

RELEASED = sorted(Path(__file__).parent.glob("fixtures/v*/*"))


@pytest.mark.parametrize("stored", RELEASED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_old_records_runs_and_exports_still_work(tmp_path, stored):
    folder = tmp_path / "copy"
    (shutil.copytree if stored.is_dir() else shutil.unpack_archive)(stored, folder)
    sample = json.loads((folder / "export/sample_expected.json").read_text("utf-8"))
    source = folder / "export" / sample["input"]
    source = source.read_text("utf-8") if source.suffix == ".txt" else source
    run("export_inference_graph", "--trained_checkpoint_prefix", folder / "run", "--formats", "pb")
    for model in (folder / "export/model.onnx", folder / "run/inference_graph_pb"):
        predictor = Predictor(model)
        got = predictor.outputs(predictor.spec.prepare(source)[None])["probabilities"][0]
        assert np.allclose(got, sample["outputs"]["probabilities"], atol=1e-4)
        [prediction] = predictor.predict(source)
        if predictor.task.input.kind != "line":
            assert prediction.confidence == pytest.approx(max(sample["outputs"]["probabilities"]), abs=1e-4)
    title = "Whole strings right" if predictor.task.input.kind == "line" else "Accuracy"
    assert title in run("evaluate", "--model_path", folder / "export", "--split", "train").out
    run(
        "export_inference_graph",
        "--trained_checkpoint_prefix",
        folder / "run",
        "--output_directory",
        folder / "export",
        "--formats",
        "pb",
    )
    assert (
        "Resuming"
        in run("train", "--record_path", folder / "x.record", "--logdir", folder / "run", "--num_steps", 22).err
    )


def test_old_records_give_each_example_its_label():
    images, texts = (DataSet.open(RELEASED[0].parent / kind / "x.record") for kind in ("images", "texts"))
    labelled = everything(images)
    assert len(labelled) == 16
    for name, labels in labelled.items():  # Each is named image<N>_<place in the alphabet>.jpg
        assert labels == [("1", None), ("2", None), (None, "A"), (None, "B")][int(name[-5])]
    batch = next(texts.batches("train"))
    assert len(batch.texts) == 10
    for text, ids, [label] in zip(batch.texts, batch.inputs, batch.labels, strict=True):
        assert text.split()[0] in TOPICS[texts.task.classes[label]]
        assert "".join(texts.task.input.vocabulary[number] for number in ids if number) == text.replace(" ", "")


def test_packing_over_old_records_keeps_their_training_examples_and_counts_as_the_same_data(tmp_path):
    folder = shutil.copytree(RELEASED[0].parent / "texts", tmp_path / "copy")
    old = DataSet.open(folder / "x.record")
    batches = [batch for split in old.shards for batch in old.batches(split)]
    rows = [
        (text, old.task.classes[label]) for one in batches for text, [label] in zip(one.texts, one.labels, strict=True)
    ]
    (tmp_path / "t.txt").write_text("".join(f"{text}\t{label}\n" for text, label in rows), "utf-8")
    flags = "--text_path", tmp_path / "t.txt", "--test_fraction", 0.45, "--keep_split_of", old.path
    new = pack(tmp_path / "x.record", *flags).data
    assert set(batches[0].texts) <= set(next(new.batches("train")).texts)
    assert same_examples(old, new)
    (tmp_path / "t.txt").write_text("".join(f"{text}\t{label}\n" for text, label in rows[1:]), "utf-8")
    assert not same_examples(old, pack(tmp_path / "x.record", *flags).data)


def test_large_jpegs_that_format_1_trained_on_are_known_by_their_look(tmp_path):
    old = RELEASED[0].parent / "images"
    data = DataSet.open(old / "x.record")
    pictures = {
        name: pixels
        for split in data.shards
        for batch in data.batches(split)
        for name, pixels in zip(batch.names, batch.inputs, strict=True)
    }
    names = list(pictures)
    for name, pixels in pictures.items():
        save(tmp_path / name, pixels.repeat(45, 0).repeat(60, 1))
    flags = "--images_path", (tmp_path / names[0]).parent, "--image_size", 28, "--test_fraction", 0.45
    flags += ("--nogroup_similar",)
    kept = pack(tmp_path / "kept.record", *flags, "--keep_split_of", data.path).data
    assert contents(data, "train").keys() <= contents(kept, "train").keys()
    fresh = pack(tmp_path / "fresh.record", *flags).data
    assert contents(data, "train").keys() & contents(fresh, "test").keys()
    unseen = contents(fresh, "test").keys() - contents(data, "train").keys()
    model = Predictor(shutil.copytree(old / "export", tmp_path / "export"))
    (model.path / ".slimheads-records.txt").write_text(str(data.path))
    assert len(Seen.of(model, fresh).cleared(fresh) & fresh.digests("test")) == len(unseen)


def test_a_newer_format_is_refused(tmp_path):
    index = shutil.copytree(RELEASED[0], tmp_path / "copy") / "x.task.json"
    index.write_text(json.dumps({**json.loads(index.read_text("utf-8")), "format_version": 99}))
    assert "newer slimheads" in refused(
        "train", "--record_path", tmp_path / "copy/x.record", "--logdir", tmp_path / "run"
    )
