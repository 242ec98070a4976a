import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from helpers import noise, save
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from slimheads import UserError
from slimheads.core.inputs import image_files, images
from slimheads.core.inputs.spec import BadInput
from slimheads.kinds.pictures.inputs import ImageSpec
from slimheads.kinds.texts import tokens
from slimheads.kinds.texts.inputs import TextSpec

CLEAN = cv2.resize(noise(0, (3, 4, 3)), (48, 32), interpolation=cv2.INTER_LINEAR)
SPEC = ImageSpec(16, 24, 3)
EXPECTED = cv2.resize(CLEAN, (24, 16), interpolation=cv2.INTER_AREA)


def prepare(source, spec):
    return spec.prepare(source)


def distance(path, spec=SPEC, expected=EXPECTED):
    return np.abs(prepare(path, spec).astype(int) - expected).max()


@pytest.mark.parametrize(
    ("name", "mode", "options", "allowed"),
    [
        ("图片 é.png", "RGB", {}, 0),
        ("really_png.JPG", "RGB", {"format": "PNG"}, 0),
        ("a.bmp", "RGB", {}, 0),
        ("a.tiff", "RGB", {"compression": "tiff_lzw"}, 0),
        ("a.webp", "RGB", {"lossless": True}, 0),
        ("opaque.png", "RGBA", {}, 0),
        ("a.jpg", "RGB", {"quality": 100, "subsampling": 0}, 3),
        ("progressive.jpg", "RGB", {"quality": 100, "subsampling": 0, "progressive": True}, 3),
        ("cmyk.jpg", "CMYK", {"quality": 100}, 3),
        ("cmyk.tiff", "CMYK", {}, 0),
    ],
)
def test_every_format_gives_the_clean_pixels(tmp_path, name, mode, options, allowed):
    Image.fromarray(CLEAN).convert(mode).save(tmp_path / name, **options)
    assert distance(tmp_path / name) <= allowed


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.bmp"])
def test_a_palette_gives_its_colours(tmp_path, name):
    palette, image = noise(2, (256, 3)), Image.fromarray(CLEAN[..., 0])
    image.putpalette(palette.tobytes())
    image.save(tmp_path / name)
    assert distance(tmp_path / name, ImageSpec(32, 48, 3), palette[CLEAN[..., 0]]) == 0


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("name", "deep"), [("a.jpg", 0), ("a.png", 0), ("a.tiff", 0), ("a.png", 1), ("a.tiff", 1)])
def test_exif_orientation_is_applied_once(tmp_path, orientation, name, deep):
    stored = Image.fromarray(CLEAN[..., 0])
    stored.getexif()[0x0112] = orientation
    upright = np.asarray(ImageOps.exif_transpose(stored))[..., None]
    path = save(tmp_path / name, CLEAN[..., 0] * (np.uint16(257) if deep else 1), exif=stored.getexif(), quality=100)
    assert distance(path, ImageSpec(*upright.shape), upright) <= 2


@pytest.mark.parametrize("name", ["a.png", "a.tiff", "a.ppm"])
@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_colour_gives_the_clean_pixels(tmp_path, name, bits):
    cv2.imwrite(str(tmp_path / name), np.rint(CLEAN[..., ::-1] * ((2**bits - 1) / 255)).astype(np.uint16))
    assert distance(tmp_path / name, ImageSpec(16, 24, 3, bits)) == 0


def test_a_dark_frame_stays_dark_and_an_unsettled_depth_is_asked_for():
    dark = np.full((8, 8), 250, np.uint16)
    assert prepare(dark, ImageSpec(8, 8, 1, bit_depth=12)).max() == round(250 / 4095 * 255)
    with pytest.raises(BadInput, match="`bit_depth`"):
        prepare(dark, ImageSpec(8, 8, 1))
    with pytest.raises(BadInput, match="need 16 bits"):
        prepare(dark * 200, ImageSpec(8, 8, 1, bit_depth=12))


@pytest.mark.parametrize("ink", [0, 255])
@pytest.mark.parametrize("channels", [1, 3])
def test_ink_on_transparency_lands_on_the_opposite_ground(tmp_path, ink, channels):
    alpha = CLEAN[..., :1]
    path = save(tmp_path / "a.png", np.dstack([np.full((32, 48, channels), ink, np.uint8), alpha]))
    assert distance(path, ImageSpec(32, 48, 1), alpha if ink else 255 - alpha) == 0


def test_a_transparent_level_in_deep_grey_lands_on_white(tmp_path):
    path = save(tmp_path / "a.png", np.array([[0, 2570]], np.uint16), transparency=0)
    assert prepare(path, ImageSpec(1, 2, 1, 16)).ravel().tolist() == [255, 10]


def test_a_picture_past_the_limit_is_refused_from_its_header(tmp_path):
    png = bytearray(image_files.encode_png(CLEAN))
    png[16:24] = struct.pack(">II", 9000, 9000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    jpeg = bytearray(cv2.imencode(".jpg", CLEAN)[1])
    size = jpeg.index(b"\xff\xc0") + 5
    jpeg[size : size + 4] = struct.pack(">HH", 30000, 30000)
    for content in (png, jpeg):
        (tmp_path / "huge").write_bytes(content)
        with pytest.raises(BadInput, match="80,000,000 pixels"):
            prepare(tmp_path / "huge", SPEC)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".tiff", ".webp"])
@pytest.mark.parametrize("share", [0, 0.01, 0.7])
def test_a_cut_off_file_is_refused(tmp_path, suffix, share):
    path = save(tmp_path / f"a{suffix}", noise(1, (64, 64, 3)))
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(BadInput):
        prepare(path, SPEC)


@given(st.integers(1, 50), st.integers(1, 50), st.sampled_from(["L", "RGB", "CMYK"]), st.integers(0, 2), st.booleans())
def test_small_jpegs_give_pillows_pixels(tmp_path_factory, height, width, mode, subsampling, progressive):
    path = tmp_path_factory.getbasetemp() / "small.jpg"
    picture = Image.fromarray(noise(height, (height, width, 3))).convert(mode)
    picture.save(path, subsampling=subsampling, progressive=progressive)
    with Image.open(path) as saved:
        assert np.array_equal(images.load(path), np.atleast_3d(saved.convert("L" if mode == "L" else "RGB")))


def test_a_small_jpeg_is_turned_by_its_xmp_too(tmp_path):
    path = save(tmp_path / "a.jpg", noise(0, (10, 20)), xmp=b'<rdf:Description tiff:Orientation="6"/>')
    assert images.load(path).shape == (20, 10, 1)


@given(st.integers(1, 80), st.integers(1, 80), st.sampled_from([1, 3]))
def test_records_hold_pixels_exactly(height, width, channels):
    pixels = noise(height, (height, width, channels))
    assert np.array_equal(image_files.decode_png(image_files.encode_png(pixels)), pixels)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't PANIC!", "don ' t panic !"),
        ("同步Ａ股：iPhone12发布", "同 步 a 股 : iphone12 发 布"),
        ("Cafe\u0301\u00a0ПРИВЕТ 👍", "café привет 👍"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
    ],
)
def test_the_token_rule(text, expected):
    assert tokens.tokenise(text, tokens.MIXED_PATTERN) == expected.split()


@given(st.text())
def test_any_text_encodes_to_known_ids_then_padding(text):
    ids = TextSpec(6, tokens.MIXED_PATTERN, (*tokens.RESERVED, "a", "0")).prepare(text).tolist()
    assert len(ids) == 6
    assert set(ids) <= {0, 1, 2, 3}
    assert ids == sorted(ids, key=lambda one: one == tokens.PAD)


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("form", ["planar", "padded", "white", "alpha"])
def test_a_deep_tiff_of_any_layout_gives_the_clean_pixels(tmp_path, form, compression):
    deep, nothing = CLEAN.astype(np.uint16) * 257, np.zeros((32, 48, 1), np.uint16)
    stored, options = {
        "planar": (deep.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}),
        "padded": (np.dstack([deep, nothing]), {"photometric": "rgb", "extrasamples": ["unspecified"]}),
        "alpha": (np.dstack([deep, ~nothing]), {"photometric": "rgb", "extrasamples": ["assocalpha"]}),
        "white": (~deep[..., 0], {"photometric": "miniswhite"}),
    }[form]
    tifffile.imwrite(tmp_path / "a.tif", stored, compression=compression, **options)
    expected = CLEAN[..., :1] if form == "white" else CLEAN
    assert distance(tmp_path / "a.tif", ImageSpec(*expected.shape), expected) == 0


@pytest.mark.parametrize("maximum", [1023, 4095])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_pnm_file_states_its_own_depth(tmp_path, maximum, channels):
    values = np.rint(CLEAN[..., :channels] * (maximum / 255)).astype(">u2")
    (tmp_path / "a.pnm").write_bytes(f"P{5 if channels == 1 else 6} 48 32 {maximum}\n".encode() + values.tobytes())
    assert distance(tmp_path / "a.pnm", ImageSpec(32, 48, channels), CLEAN[..., :channels]) == 0


@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.png", "a.webp"])
def test_several_pages_or_frames_are_refused(tmp_path, name):
    save(tmp_path / name, CLEAN, save_all=True, append_images=[Image.fromarray(255 - CLEAN)])
    with pytest.raises(BadInput, match="several"):
        prepare(tmp_path / name, SPEC)


def test_avif_is_read(tmp_path):
    assert distance(save(tmp_path / "a.avif", CLEAN, quality=100, subsampling="4:4:4")) <= 3


def test_a_tag_of_the_wrong_type_does_not_stop_the_turning(tmp_path):
    # Orientation 6, then a resolution given as text.
    entries = struct.pack("<HHII", 0x0112, 3, 1, 6) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    path = save(tmp_path / "a.jpg", CLEAN, exif=b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + bytes(4))
    assert images.load(path).shape == (48, 32, 3)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "RGBa", "RGBX", "CMYK", "YCbCr", "HSV", "LAB", "P", "PA"])
def test_a_pil_image_in_any_colour_mode_gives_its_colours(mode):
    image = Image.fromarray(CLEAN)
    image = (
        image.quantize(256).convert(mode)
        if "P" in mode
        else image.convert("RGBA" if mode == "RGBa" else "RGB").convert(mode)
    )
    assert np.abs(prepare(image, SPEC).astype(int) - EXPECTED).mean() < 3


def test_grey_pil_images_are_read_and_floats_refused():
    grey, spec = CLEAN[..., :1], ImageSpec(32, 48, 1)
    image, deep = Image.fromarray(grey[..., 0]), Image.fromarray(grey[..., 0].astype(np.uint16) * 257)
    assert [distance(one, spec, grey) for one in (image, image.convert("LA"), deep, deep.convert("I"))] == [0] * 4
    assert distance(image.convert("1", dither=0), spec, (grey > 127) * 255) == 0
    with pytest.raises(BadInput, match="floating"):
        prepare(image.convert("F"), spec)


def test_channels_first_arrays_are_refused():
    with pytest.raises(UserError, match="channels first"):
        list(SPEC.enumerate(CLEAN.transpose(2, 0, 1)))
    with pytest.raises(BadInput, match="channels first"):
        prepare(CLEAN.transpose(2, 0, 1), SPEC)
