"""Packing decodes a camera's JPEGs at a reduced scale. Nothing else about them may change."""

import cv2
import numpy as np
import pytest
from helpers import noise, pack, refused, save
from PIL import Image

from slimheads.kinds.pictures.inputs import ImageSpec


def photo(seed, height=1280, width=1920):
    return cv2.resize(noise(seed, (40, 60, 3)), (width, height), interpolation=cv2.INTER_CUBIC)


def packed(tmp_path, *flags):
    flags = "--images_path", tmp_path / "photos", "--test_fraction", 0, "--validation_fraction", 0, *flags
    return next(pack(tmp_path / "x.record", *flags).data.batches("train"))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("size", ["160x240", "150x90"])
def test_the_records_follow_the_resize_rule(tmp_path, orientation, size):
    exif = Image.Exif()
    exif[0x0112] = orientation
    save(tmp_path / "photos/a/1.jpg", photo(1), exif=exif)
    save(tmp_path / "photos/b/2.jpg", photo(2, 1283, 1917)[..., 0], exif=exif, progressive=True)
    batch = packed(tmp_path, "--image_size", size)
    for name, pixels in zip(batch.names, batch.inputs, strict=True):
        assert np.abs(ImageSpec(*pixels.shape).prepare(name).astype(int) - pixels).mean() < 1.5


def test_a_photo_keeps_its_hash_at_any_size_and_with_new_tags(tmp_path):
    paths = [save(tmp_path / f"photos/{seed}/x.jpg", photo(seed)) for seed in range(2)]
    before = packed(tmp_path, "--image_size", 32).digests
    content = paths[0].read_bytes()
    paths[0].write_bytes(content[:2] + b"\xff\xfe\x00\x07stars" + content[2:])  # A comment.
    assert packed(tmp_path, "--image_size", 800).digests.tolist() == before.tolist()
    assert before[0] != before[1]


@pytest.mark.parametrize(("max_side", "expected"), [(200, (160, 240)), (256, (209, 314))])
def test_an_eighth_is_taken_only_where_it_is_nearly_the_size_wanted(tmp_path, max_side, expected):
    for seed in range(2):
        save(tmp_path / f"photos/{seed}/x.jpg", photo(seed))
    assert packed(tmp_path, "--max_side", max_side).inputs.shape[1:3] == expected


def test_one_that_is_cut_off_is_refused(tmp_path):
    paths = [save(tmp_path / f"photos/{seed}/x.jpg", photo(seed)) for seed in range(2)]
    paths[0].write_bytes(paths[0].read_bytes()[:50_000])
    flags = "--images_path", tmp_path / "photos", "--output_path", tmp_path / "x.record"
    assert "damaged image" in refused("generate_tfrecord", *flags)
