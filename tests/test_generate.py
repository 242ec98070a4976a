import captcha.image
import numpy as np
import pytest
from helpers import everything, noise, pack, refused, run, save
from PIL import Image

from slimheads.data.options import GenerateOptions
from slimheads.kinds.lines.inputs import spelled_text
from slimheads.kinds.pictures.generating import captchas
from slimheads.kinds.pictures.inputs import DEFAULT_ALPHABET


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.jpg")}


def test_a_seed_gives_the_same_files_on_any_number_of_cores(tmp_path):
    for workers in (1, 3):
        captchas.generate(tmp_path / str(workers), GenerateOptions(num_images=1300, seed=7), workers=workers)
    captchas.generate(tmp_path / "other", GenerateOptions(num_images=20, seed=8))
    assert len(files_in(tmp_path / "1")) == 1300
    assert files_in(tmp_path / "1") == files_in(tmp_path / "3")
    assert not set(files_in(tmp_path / "other").values()) & set(files_in(tmp_path / "1").values())


def test_the_files_are_what_the_library_draws_in_its_own_colours(tmp_path, monkeypatch):
    run("generate_train_data", "--output_dir", tmp_path, "--num_images", 60)
    plain = captcha.image.ImageCaptcha(28, 28, font_sizes=(24,))
    for number, (drawn, text) in enumerate([captchas.draw(number, 0, DEFAULT_ALPHABET) for number in range(60)]):
        source = captchas._SeededSecrets(f"0/{number}")
        monkeypatch.setattr(captcha.image, "secrets", source)
        expected = np.asarray(plain.generate_image(DEFAULT_ALPHABET[source.randbelow(34)]), int)
        assert np.array_equal(drawn, expected)
        label = DEFAULT_ALPHABET.index(text)
        assert np.abs((Image.open(tmp_path / f"image{number}_{label}.jpg") - expected).mean(axis=(0, 1))).max() < 1


def test_a_second_run_replaces_the_first_and_spares_other_files(tmp_path):
    run("generate_train_data", "--output_dir", tmp_path, "--num_images", 30, "--style", "print")
    (tmp_path / "notes.txt").write_text("mine")
    run("generate_train_data", "--output_dir", tmp_path, "--num_images", 10, "--seed", 1)
    assert len(files_in(tmp_path)) == 10
    assert not list(tmp_path.glob("*.png"))
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["image99_3.jpg", None])
def test_an_image_that_the_command_did_not_write_stops_it(tmp_path, name):
    run("generate_train_data", "--output_dir", tmp_path, "--num_images", 5)
    mine = save(tmp_path / (name or min(files_in(tmp_path))), noise(0))
    before = files_in(tmp_path)
    assert mine.name in refused("generate_train_data", "--output_dir", tmp_path, "--num_images", 5)
    assert files_in(tmp_path) == before


@pytest.mark.parametrize("style", ["captcha", "print"])
def test_any_alphabet_survives_a_case_blind_file_system(tmp_path, style):
    run(
        "generate_train_data",
        "--output_dir",
        tmp_path / "i",
        "--num_images",
        150,
        "--alphabet",
        "aA/:.7",
        "--style",
        style,
    )
    names = [path.name for path in (tmp_path / "i").iterdir()]
    assert len({name.lower() for name in names}) == len(names)
    assert not any(":" in name for name in names)
    data = pack(tmp_path / "x.record", "--images_path", tmp_path / "i").data
    if style == "print":
        assert set(spelled_text(next(data.listings("train")).labels.ravel(), data.task.classes)) == set("aA/:.7")
        return
    assert {head.name: "".join(head.classes) for head in data.task.heads} == {
        "digits": "7",
        "letters": "aA",
        "symbols": "/:.",
    }
    assert {label for labels in everything(data).values() for label in labels} == {*"aA/:.7", None}


@pytest.mark.parametrize("style", ["captcha", "print"])
def test_a_missing_glyph_is_an_error(tmp_path, style):
    assert "no glyph for 中" in refused(
        "generate_train_data", "--output_dir", tmp_path, "--alphabet", "A中", "--style", style
    )
