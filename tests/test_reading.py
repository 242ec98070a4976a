import json
import re
import signal

import captcha.image
import cv2
import numpy as np
import pytest
from helpers import contents, pack, refused, run, save, snapshot
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from slimheads import Reader, UserError
from slimheads.data.synthesis import dot_font
from slimheads.inference.reading.chains import best_chain
from slimheads.inference.reading.patterns import Pattern
from slimheads.training.graph import TrainingGraph

ALPHABET, PITCH, LEFT = "234578AEKX:-", 42, 150
CODE = "A27-4K8"


def frame(*lines, dots=False, degrees=0, pitch=PITCH):
    """Print about 42 pixels high under uneven light, drawn without the generator's pens."""
    picture = Image.new("L", (800, 500), 235)
    pen, font = ImageDraw.Draw(picture), ImageFont.truetype(captcha.image.DEFAULT_FONTS[0], 58)
    for row, line in enumerate(lines):
        for place, character in enumerate(line):
            left, top = LEFT + place * pitch, 200 + 64 * row
            if not dots:
                pen.text((left, top + 42), character, 40, font, anchor="ls")
            for y, x in np.argwhere(dot_font.shapes(character)[0]) if dots and character != " " else ():
                pen.circle((left + 3 + 7 * x, top + 6.6 * y), 2.4, 30)
    turned = np.asarray(picture.rotate(degrees, Image.Resampling.BILINEAR, fillcolor=235))
    grain = np.random.default_rng(0).normal(0, 3, turned.shape)
    return (turned * np.linspace(0.55, 1, 800) + grain).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    work = tmp_path_factory.mktemp("print")
    run(
        "generate_train_data",
        "--style",
        "print",
        "--alphabet",
        ALPHABET,
        "--num_images",
        12_000,
        "--output_dir",
        work / "i",
    )
    pack(work / "x.record", "--images_path", work / "i")
    run("train", "--record_path", work / "x.record", "--logdir", work, "--num_steps", 900, "--evaluate_every", 900)
    run("export_inference_graph", "--trained_checkpoint_prefix", work, "--formats", "onnx")
    return work / "inference_graph_pb/model.onnx"


@pytest.mark.parametrize("dots", [False, True])
@pytest.mark.parametrize(("degrees", "inverted"), [(0, False), (14, False), (-14, True)])
def test_lines_are_read_at_a_skew_in_either_polarity(model, dots, degrees, inverted):
    pixels = frame(CODE, "EX: 35", dots=dots, degrees=degrees)
    assert Reader(model).read(255 - pixels if inverted else pixels).text == f"{CODE}\nEX:35"


def test_touching_characters_are_cut_apart(model):
    assert Reader(model).read(frame("A2X4K8", pitch=29)).text == "A2X4K8"


def test_borders_screws_and_smaller_print_are_left_out(model):
    pixels = frame(CODE)
    cv2.rectangle(pixels, (110, 120), (520, 300), 30, 5)
    cv2.circle(pixels, (480, 220), 14, 50, cv2.FILLED)
    cv2.putText(pixels, "AXE 2345 KEA 87", (150, 170), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 30, 2)
    assert Reader(model).read(pixels).text == CODE


def test_boxes_are_in_the_frame_even_with_a_region(model):
    reading = Reader(model, roi=(100, 250, 500, 100)).read(frame(CODE, "8452"))
    assert reading.text == "8452"
    for place, character in enumerate(reading.characters):
        left, top, width, height = character.box
        assert (left + width / 2, top + height / 2) == pytest.approx((LEFT + place * PITCH + 17, 285), abs=5)


@pytest.mark.parametrize("dots", [False, True])
@pytest.mark.parametrize("pattern", [None, r"[A-Z]\d{2}-\d[A-Z]\d", CODE])
def test_a_misprint_is_never_ok_for_the_expected_text(model, dots, pattern):
    reader = Reader(model, pattern=pattern, expect=CODE)
    assert reader.read(frame(CODE, dots=dots)).status == "ok"
    misprints = [
        frame(text, dots=dots) for text in ("A27-4K3", "A27-AK8", "A2 -4K8", "A27-4K", " 27-4K8", "A27-4K85", "A27 4K8")
    ]
    for place in (0, 4, 6):
        region = np.s_[192:250, LEFT + place * PITCH - 3 : LEFT + (place + 1) * PITCH - 3]
        for smear in (cv2.blur(frame(CODE, dots=dots), (29, 15))[region], 45):
            misprints.append(frame(CODE, dots=dots))
            misprints[-1][region] = smear
    assert [number for number, pixels in enumerate(misprints) if reader.read(pixels).status == "ok"] == []


def test_a_frame_with_no_print_has_no_text(model):
    rng, scratched = np.random.default_rng(0), frame()
    cv2.line(scratched, (100, 50), (130, 400), 40, 3)
    stains = cv2.resize(rng.integers(120, 255, (12, 40), np.uint8), (800, 500), interpolation=cv2.INTER_CUBIC)
    frames = frame(), scratched, stains, rng.integers(0, 256, (200, 300), np.uint8), np.zeros((1, 1), np.uint8)
    assert {Reader(model).read(pixels).status for pixels in frames} == {"no_text"}


def test_the_command_scores_draws_overlays_and_exits_with_0(tmp_path, model):
    for name, text in (("a", CODE), ("b", "K2 45"), ("c", "")):
        save(tmp_path / f"frames/{name}.png", frame(text))
    (tmp_path / "texts.csv").write_text(f"file,text\na.png,{CODE}\nb,K245\nc.png,A\n")
    flags = "--labels_path", tmp_path / "texts.csv", "--debug_dir", tmp_path / "debug", "--pattern", r"\w+-\w+"
    result = run("read_strings", "--model_path", model, tmp_path / "frames", *flags, "--format", "jsonl")
    rows = [json.loads(line) for line in result.out.splitlines()]
    assert [(row["text"], row["status"]) for row in rows] == [(CODE, "ok"), ("K245", "no_match"), ("", "no_text")]
    assert "2 of 3" in result.err and "91.67%" in result.err and len(list((tmp_path / "debug").iterdir())) == 3


def test_labelled_frames_become_class_folders_whose_crops_stay_together(tmp_path, monkeypatch):
    monkeypatch.setattr("slimheads.frames._DRAWN", 2000)
    monkeypatch.setattr("slimheads.frames._FIRST_STEPS", 250)
    rng = np.random.default_rng(0)
    texts = {f"f{number}": "".join(rng.permutation(list("A247:"))) + "4A" for number in range(14)}
    for number, (name, text) in enumerate(texts.items()):
        save(tmp_path / f"frames/{name}.png", frame(text, degrees=number - 7))
    rows = {**texts, "f0": "22222222222"}
    (tmp_path / "texts.csv").write_text("file,text\n" + "".join(f"{name},{text}\n" for name, text in rows.items()))
    source = "--frames_path", tmp_path / "frames", "--labels_path", tmp_path / "texts.csv"
    out = run("generate_train_data", *source, "--output_dir", tmp_path / "cut").out
    assert "Could not align 1;" in out and "f0.png" in out
    data = pack(tmp_path / "x.record", "--images_path", tmp_path / "cut", "--test_fraction", 0.4).data
    assert (
        data.task.sizes == {"digits": 3, "letters": 1, "symbols": 1} and data.none_count("train") and data.count("test")
    )
    assert sum(len({name.split("@")[0] for name in contents(data, part)}) for part in data.shards) == 13


def test_unusable_patterns_and_models_are_refused(model, exported):
    for pattern, words in (
        ("(A|B)", "no groups"),
        ("Z", "no class for Z"),
        ("A{3,1}", "reversed"),
        ("A{999999999}", "200"),
    ):
        with pytest.raises(UserError, match=words):
            Reader(model, pattern=pattern)
    assert "single characters" in refused("read_strings", "--model_path", exported("compact"), "x.png")


atoms = st.tuples(
    st.sampled_from(["A", "7", r"\d", ".", "[^7]"]), st.sampled_from(["", "?", "*", "+", "{2}", "{0,2}", "{2,}"])
)


@given(st.lists(atoms.map("".join), min_size=1, max_size=3).map("".join), st.text("A7B", min_size=1, max_size=5))
def test_a_chain_spells_a_text_exactly_when_the_regular_expression_matches(pattern, text):
    spans = [(20 * place, 20 * place + 18) for place in range(len(text))]
    probabilities = np.array([[float(name == character) for name in "A7B"] for character in text])
    chain = best_chain(spans, probabilities, Pattern.parse(pattern, "A7B"), "A7B")
    assert ([link.confidence for link in chain] == [1] * len(text)) == bool(re.fullmatch(pattern, text))


def test_a_pattern_settles_o_against_0_only_where_the_model_wavers():
    def confidence(*probabilities):
        return best_chain([(0, 18)], np.array([probabilities]), Pattern.parse(r"\d", "0OB"), "0OB")[0].confidence

    assert [confidence(0.3, 0.7, 0), confidence(0.001, 0.999, 0), confidence(0.3, 0, 0.7)] == pytest.approx(
        [1, 0.001, 0.3]
    )


def test_the_two_dot_columns_of_a_colon_are_one_character():
    chain = best_chain([(0, 4), (0, 10), (6, 10)], np.array([[0.99], [0.95], [0.99]]), Pattern.parse(".+", ":"), ":")
    assert len(chain) == 1


def test_ctrl_c_while_frames_are_cut_leaves_the_earlier_crops(tmp_path, monkeypatch):
    monkeypatch.setattr("slimheads.frames._DRAWN", 200)
    run("generate_train_data", "--output_dir", tmp_path / "cut", "--num_images", 5)
    before, step = snapshot(tmp_path / "cut"), TrainingGraph.step
    monkeypatch.setattr(TrainingGraph, "step", lambda *a: signal.raise_signal(signal.SIGINT) or step(*a))
    save(tmp_path / "frames/a.png", frame("A247"))
    (tmp_path / "texts.csv").write_text("file,text\na,A247\n")
    source = "--frames_path", tmp_path / "frames", "--labels_path", tmp_path / "texts.csv"
    run("generate_train_data", *source, "--output_dir", tmp_path / "cut", status=130)
    assert snapshot(tmp_path / "cut") == before
