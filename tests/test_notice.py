"""The source and licence of an export's weights."""

import hashlib
import shutil
from dataclasses import replace

import pytest
from helpers import ROOT, refused, run, weight_flags

from slimheads.modeling.network import networks
from slimheads.modeling.provenance import notice
from slimheads.modeling.runs import Run


def trained(records, folder, *flags):
    return run("train", "--record_path", records, "--logdir", folder, "--num_steps", 2, "--folds", 0, *flags)


def exported_notice(folder):
    run("export_inference_graph", "--trained_checkpoint_prefix", folder, "--formats", "pb")
    return (folder / "inference_graph_pb/NOTICE").read_text("utf-8")


def test_a_model_from_scratch_states_that_it_has_no_outside_weights(tmp_path, colours):
    trained(colours, tmp_path, "--network", "shallow")
    assert "no outside weights" in exported_notice(tmp_path)


def test_a_users_own_notice_is_not_replaced(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/v1/images", tmp_path / "old")
    (folder / "export/NOTICE").write_text("Mine")
    flags = "--trained_checkpoint_prefix", folder / "run", "--output_directory", folder / "export"
    assert "NOTICE is in the way" in refused("export_inference_graph", *flags)


def test_a_model_of_lines_names_the_shipped_reader_and_finder(tmp_path, lines):
    run("train", "--record_path", lines, "--logdir", tmp_path, "--num_steps", 2)
    assert "The reader and the finder that ship with slimheads" in notice(Run.open(tmp_path))


def test_given_weights_are_not_passed_off_as_the_repositorys(tmp_path, colours):
    flags = weight_flags("resnet18", tmp_path)
    printed = trained(colours, tmp_path / "run", "--network", "resnet18", *flags).err
    text = notice(Run.open(tmp_path / "run"))
    assert "weights.safetensors" in text
    assert "licence slimheads does not know" in text
    assert str(tmp_path) not in text
    assert "ImageNet" in text
    assert "ImageNet" in printed


def test_a_copy_of_the_repositorys_file_gets_the_repositorys_notice(tmp_path):
    (tmp_path / "copy").write_bytes(b"weights")
    sha256 = {"model.safetensors": hashlib.sha256(b"weights").hexdigest()}
    source = replace(networks()["dinov2"].pretrained, sha256=sha256)
    assert source.notice(tmp_path / "copy").startswith("https://huggingface.co/facebook/dinov2-small at revision ed25")


def test_sources_outlive_the_run_and_the_file_that_they_came_from(tmp_path, texts):
    (tmp_path / "glove.txt").write_text("goal 1 2 3 4\n")
    trained(texts, tmp_path / "first", "--embeddings", tmp_path / "glove.txt")
    (tmp_path / "glove.txt").unlink()
    trained(texts, tmp_path / "second", "--init_from", tmp_path / "first")
    shutil.rmtree(tmp_path / "first")
    assert "glove.txt" in exported_notice(tmp_path / "second")


def test_a_run_without_a_record_of_its_sources_says_so():
    assert "kept no record" in notice(Run.open(ROOT / "tests/fixtures/v2/texts/run"))


@pytest.mark.runtimes
def test_a_distilled_model_names_its_teachers_encoder(tmp_path, texts):
    (tmp_path / "more.txt").write_text("the team scored a goal\n股票 基金 bank\n", "utf-8")
    trained(texts, tmp_path / "run", "--network", "minilm", "--unlabelled_path", tmp_path / "more.txt")
    source = exported_notice(tmp_path / "run").splitlines()[-1]
    assert source.startswith("Only in a teacher model")
    assert "paraphrase-multilingual-MiniLM-L12-v2" in source
    assert "Apache-2.0" in source
