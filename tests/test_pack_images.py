import gzip
import shutil
import struct

import cv2
import numpy as np
import pytest
from helpers import contents, everything, noise, pack, refused, run, save

from slimheads.data.records import DataSet
from slimheads.kinds.pictures.inputs import ImageSpec
from slimheads.support import files
from slimheads.support.tf import tf2


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "images"


@pytest.fixture
def packed(tmp_path, folder):
    return lambda *flags: pack(tmp_path / "out/x.record", "--images_path", folder, *flags)


@pytest.fixture
def refusal(tmp_path, folder):
    def refuse(*flags):
        message = refused(
            "generate_tfrecord", "--images_path", folder, "--output_path", tmp_path / "out/x.record", *flags
        )
        assert not (tmp_path / "out").exists()
        return message

    return refuse


def fill(folder, *names):
    for seed, name in enumerate(names):
        save(folder / name, noise(seed))


def test_another_scripts_flat_folder_means_the_default_classes(tmp_path, folder, packed):
    fill(folder, "image1_0.jpg", "image2_18.jpg", "image3_33.jpg")
    assert everything(packed().data) == {
        "image1_0.jpg": ("0", None),
        "image2_18.jpg": (None, "J"),
        "image3_33.jpg": (None, "Z"),
    }
    stored = [
        tf2.train.Example.FromString(one.numpy()).features.feature
        for one in tf2.data.TFRecordDataset(tmp_path / "out/x.record")
    ]
    assert sorted(one["image/class/label"].int64_list.value[0] for one in stored) == [0, 18, 33]
    assert tf2.io.decode_image(stored[0]["image/encoded"].bytes_list.value[0]).shape == (16, 16, 1)


def test_a_missing_or_empty_folder_is_named(folder, refusal):
    assert f"{folder} does not exist" in refusal()
    folder.mkdir()
    assert f"{folder} holds no images" in refusal()


def test_all_bad_files_are_listed_unless_skipped(folder, packed, refusal):
    fill(folder, "image1_0.jpg", "image2_1.jpg", "image3_34.jpg", "other.jpg")
    (folder / "image4_2.jpg").write_text("no picture")
    message = refusal()
    assert all(
        part in message for part in ("image3_34.jpg: label 34 is out of range", "other.jpg", "image4_2.jpg: not a")
    )
    assert set(everything(packed("--skip_bad_files").data)) == {"image1_0.jpg", "image2_1.jpg"}


def test_class_numbers_come_from_all_parts_and_litter_is_passed_over(folder, packed):
    fill(
        folder / "set",
        "train/b/1.png",
        "train/c/2.png",
        "Val/c/3.png",
        "test/a/4.png",
        "test/c/5.png",
        "train/_none/6.png",
    )
    for litter in ("set/.DS_Store", "set/train/b/Thumbs.db", "set/train/b/._1.png", "__MACOSX/set/x.png"):
        (folder / litter).parent.mkdir(parents=True, exist_ok=True)
        (folder / litter).write_text("litter")
    result = packed()
    assert result.data.task.classes == ("a", "b", "c")
    assert "no example of a" in result.err
    assert contents(result.data, "train") == {"1.png": ("b",), "2.png": ("c",), "6.png": (None,)}
    assert contents(result.data, "validation") == {"3.png": ("c",)}
    assert contents(result.data, "test") == {"4.png": ("a",), "5.png": ("c",)}


def test_a_class_called_train_is_no_part_and_a_stray_folder_beside_parts_is_no_class(folder, packed, refusal):
    fill(folder, "train/1.png", "car/2.png", "test/a/3.png", "val/a/4.png")
    assert f"{folder / 'car'} lies beside" in refusal()
    for part in ("test", "val"):
        shutil.rmtree(folder / part)
    assert packed().data.task.classes == ("car", "train")


def test_heads_must_take_each_class_exactly_once(folder, packed, refusal):
    fill(folder, "1/a.png", "10/b.png", "A/c.png")
    assert "'10'" in refusal("--heads", "digits=[0-9]", "letters=[A-Z]")
    assert "'A' (all and letters)" in refusal("--heads", "all=.*", "letters=[A-Z]")
    assert packed("--heads", "digits=[0-9]+", "letters=[A-Z]").data.task.sizes == {"digits": 2, "letters": 1}


def test_labels_from_file_names(folder, packed):
    fill(folder, "cat.1.png", "dog.2.png")
    assert everything(packed("--label_pattern", r"(\w+)\.\d$").data) == {"cat.1.png": ("cat",), "dog.2.png": ("dog",)}


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_idx_files_keep_their_test_part(folder, packed, suffix):
    folder.mkdir()
    for prefix, count in (("train", 30), ("t10k", 7)):
        arrays = {"images-idx3": noise(count, (count, 16, 18)), "labels-idx1": np.arange(count, dtype=np.uint8) % 3}
        for kind, array in arrays.items():
            content = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape) + array.tobytes()
            (folder / f"{prefix}-{kind}-ubyte{suffix}").write_bytes(gzip.compress(content) if suffix else content)
    data = packed().data
    assert data.task.input == ImageSpec(16, 18, 1)
    assert contents(data, "test") == {f"t10k-images-idx3-ubyte{suffix}#{n}": (str(n % 3),) for n in range(7)}


def test_a_class_that_the_test_split_lacks_is_named(folder, packed):
    fill(folder, "train/good/1.png", "train/crack/2.png", "test/good/3.png")
    assert "the test split has no example of crack," in packed().err
    save(folder / "test/crack/4.png", noise(9))
    assert "has no example" not in packed().err


def test_copies_in_a_users_split_are_counted_and_left_out(folder, packed):
    fill(folder, "train/a/1.png", "train/b/2.png", "val/a/3.png", "test/a/4.png")
    save(folder / "test/a/copy.bmp", np.dstack([noise(0)] * 3))
    shutil.copy(folder / "val/a/3.png", folder / "test/a/copy2.png")
    shutil.copy(folder / "train/a/1.png", folder / "train/b/conflict.png")
    result = packed()
    assert set(contents(result.data, "test")) == {"4.png"}
    assert "2 of the 3 test examples are copies (1 of train, 1 of validation)" in result.err
    assert "different labels" in result.err
    assert "conflict.png" in result.err


def test_groups_stay_together_and_synthetic_images_only_train(tmp_path, folder, packed):
    fill(folder, *(f"{'ab'[shot % 2]}/part{part}_{shot}.png" for part in range(40) for shot in range(3)))
    for number in range(40):
        save(tmp_path / f"drawn/a/drawn_{number}.png", noise(1000 + number))
    data = packed("--group_pattern", r"(part\d+)_", "--synthetic_path", tmp_path / "drawn").data
    groups = [{name.split("_")[0] for name in contents(data, part)} for part in ("train", "validation", "test")]
    assert all(groups)
    assert sum(map(len, groups)) == 41
    assert "drawn" in groups[0]


def test_colour_and_depth_are_settled_over_the_whole_set(folder, packed):
    for number in range(200):
        save(folder / f"{'ab'[number % 2]}/{number:03}.png", noise(number).astype(np.uint16))
    cv2.imwrite(str(folder / "a/002.png"), noise(2, (40, 30, 3)).astype(np.uint16) * 16)
    data = packed("--validation_fraction", 0, "--test_fraction", 0).data
    assert data.task.input == ImageSpec(16, 16, 3, bit_depth=12)
    assert np.median(data.head("train", 200)[0].max(axis=(1, 2, 3))) == 16


def test_a_file_in_the_way_is_not_overwritten(tmp_path, captchas):
    (tmp_path / "x.record").write_text("mine")
    refused("generate_tfrecord", "--images_path", captchas / "images", "--output_path", tmp_path / "x.record")
    assert (tmp_path / "x.record").read_text() == "mine"


@pytest.mark.parametrize(
    "damage", [lambda content: content[:-9], lambda content: content[:999] + b"flip" + content[1003:]]
)
def test_a_damaged_record_file_is_named(tmp_path, folder, packed, damage):
    fill(folder, *(f"{'ab'[number % 2]}/{number}.png" for number in range(20)))
    path = packed().data.path
    path.write_bytes(damage(path.read_bytes()))
    assert f"{path} is" in refused("train", "--record_path", path, "--logdir", tmp_path / "run")


def test_two_commands_never_write_the_same_set_at_once(tmp_path, colours):
    with files.staging(tmp_path, "x.record") as stage:
        flags = "--images_path", colours.parent / "images", "--output_path", tmp_path / "x.record"
        assert "Another command is writing" in refused("generate_tfrecord", *flags)
        assert stage.is_dir()
    assert not any(tmp_path.iterdir())


def test_a_large_set_is_sharded_and_trains_from_a_stream(tmp_path, colours, monkeypatch):
    monkeypatch.setattr("slimheads.data.records.SHARD_BYTES", 100_000)
    monkeypatch.setattr("slimheads.data.records._EXAMPLES_A_WRITER", 10)
    monkeypatch.setattr("slimheads.training.feed.MEMORY_BYTES", 0)
    pack(tmp_path / "x.record", "--images_path", colours.parent / "images")
    data = DataSet.open(tmp_path / "x.record")
    assert len(data.shards["train"]) == 4
    assert len(everything(data)) == 160
    assert all(len(np.unique(data.shard("train", number)[1])) == 4 for number in range(4))
    assert "100.00%" in run("train", "--record_path", data.path, "--logdir", tmp_path / "run", "--num_steps", 60).out
