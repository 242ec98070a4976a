import json
import re
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from helpers import LEFT, PITCH, frame, line_picture, made_up_texts, pack, refused, run, save, snapshot
from hypothesis import given, settings
from hypothesis import strategies as st

from slimheads import Reader, UserError
from slimheads.kinds.lines.reading import decoding
from slimheads.kinds.lines.reading.patterns import Pattern

CODE = "A27-4K8"


@pytest.mark.parametrize("dots", [False, True])
@pytest.mark.parametrize(("degrees", "inverted"), [(0, False), (14, False), (-14, True)])
def test_lines_are_read_at_a_skew_in_either_polarity(dots, degrees, inverted):
    pixels = frame(CODE, "EX: 35", dots=dots, degrees=degrees)
    assert Reader().read(255 - pixels if inverted else pixels).text == f"{CODE}\nEX:35"


def test_touching_characters_are_told_apart():
    assert Reader().read(frame("A2X4K8", pitch=29)).text == "A2X4K8"


def test_borders_screws_and_smaller_print_are_left_out():
    pixels = frame(CODE)
    cv2.rectangle(pixels, (110, 120), (520, 300), 30, 5)
    cv2.circle(pixels, (480, 220), 14, 50, cv2.FILLED)
    cv2.putText(pixels, "AXE 2345 KEA 87", (150, 170), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 30, 2)
    assert Reader().read(pixels).text == CODE


def test_boxes_are_in_the_frame_even_with_a_region():
    reading = Reader(roi=(100, 250, 500, 100)).read(frame(CODE, "8452"))
    assert reading.text == "8452"
    for place, character in enumerate(reading.characters):
        left, top, width, height = character.box
        assert (left + width / 2, top + height / 2) == pytest.approx((LEFT + place * PITCH + 17, 285), abs=5)


def test_the_expected_text_may_be_a_list_of_lines():
    pixels = frame("K45A7", "12/28")
    assert Reader(expect=["K45A7", "12/28"], min_confidence=0).read(pixels).status == "ok"
    assert Reader(expect=["K45A7", "12/29"], min_confidence=0).read(pixels).status == "no_match"


@pytest.mark.parametrize("dots", [False, True])
@pytest.mark.parametrize("pattern", [None, r"[A-Z]\d{2}-\d[A-Z]\d", CODE])
def test_a_misprint_is_never_ok_for_the_expected_text(dots, pattern):
    reader = Reader(pattern=pattern, expect=CODE)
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


def test_a_frame_with_no_print_has_no_text():
    rng, scratched = np.random.default_rng(0), frame()
    cv2.line(scratched, (100, 50), (130, 400), 40, 3)
    stains = cv2.resize(rng.integers(120, 255, (12, 40), np.uint8), (800, 500), interpolation=cv2.INTER_CUBIC)
    frames = frame(), scratched, stains, rng.integers(0, 256, (200, 300), np.uint8), np.zeros((1, 1), np.uint8)
    assert {Reader().read(pixels).status for pixels in frames} == {"no_text"}


def test_the_command_scores_draws_overlays_and_exits_with_0(tmp_path):
    for name, text in (("a", CODE), ("b", "K2 45"), ("c", "")):
        save(tmp_path / f"frames/{name}.png", frame(text))
    (tmp_path / "texts.csv").write_text(f"file,text\na.png,{CODE}\nb,K245\nc.png,A\n")
    flags = "--labels_path", tmp_path / "texts.csv", "--debug_dir", tmp_path / "debug", "--pattern", r"\w+-\w+"
    result = run("read_strings", tmp_path / "frames", *flags, "--format", "jsonl")
    rows = [json.loads(line) for line in result.out.splitlines()]
    assert [(row["text"], row["status"]) for row in rows] == [(CODE, "ok"), ("K245", "no_match"), ("", "no_text")]
    assert "2 of 3" in result.err
    assert "91.67%" in result.err
    assert len(list((tmp_path / "debug").iterdir())) == 3


def test_a_frame_that_is_upside_down_gives_the_same_lines_in_order():
    reading = Reader().read(frame(CODE, "EX: 35")[::-1, ::-1])
    assert reading.text == f"{CODE}\nEX:35"
    assert reading.characters[0].box[0] > 550


@pytest.mark.parametrize("turned", [False, True])
def test_a_crop_is_read_whole_either_way_up(turned):
    pixels = line_picture("Lot 7A/2031")
    reading = Reader().read(pixels[::-1, ::-1] if turned else pixels)
    assert (reading.text, reading.status) == ("Lot7A/2031", "ok")
    lefts = [character.box[0] for character in reading.characters]
    assert lefts == sorted(lefts, reverse=turned)


def test_a_tight_crop_of_two_lines_gives_both():
    assert Reader().read(frame(CODE, "EX: 35")[190:316, 135:460]).text == f"{CODE}\nEX:35"


def test_labelled_frames_become_lines_that_pack_beside_drawn_ones(tmp_path):
    texts = {f"f{number}": f"{code}\\n{number}/28" for number, code in enumerate(made_up_texts(8, "A247K"))}
    for number, (name, text) in enumerate(texts.items()):
        save(tmp_path / f"frames/{name}.png", frame(*text.split("\\n"), degrees=number - 4))
    rows = {**texts, "f0": "55555555555"}
    (tmp_path / "texts.csv").write_text("file,text\n" + "".join(f"{name},{text}\n" for name, text in rows.items()))
    source = "--frames_path", tmp_path / "frames", "--labels_path", tmp_path / "texts.csv"
    out = run("generate_train_data", *source, "--output_dir", tmp_path / "cut").out
    assert "in 1;" in out
    assert "f0.png" in out
    assert Reader().read(tmp_path / "cut/f3@3-1_3%2F28.png").text == "3/28"
    run("generate_train_data", "--style", "print", "--num_images", 20, "--output_dir", tmp_path / "drawn")
    data = pack(tmp_path / "x.record", "--images_path", tmp_path / "cut", "--synthetic_path", tmp_path / "drawn").data
    assert data.task.input.kind == "line"
    assert sum(map(data.count, data.shards)) == 14 + 20


def test_unusable_patterns_and_models_are_refused(exported):
    for pattern, words in (
        ("(?=A)B", "cannot be used from"),
        ("(A|B", "its end"),
        ("A)", "cannot be used from"),
        ("山", "no character for 山"),
        ("A{3,1}", "reversed"),
        ("A{999999999}", "200"),
        ("(((( ){99}){99}){99}){99}", "200"),
        ("(" * 2000, "200"),
    ):
        with pytest.raises(UserError, match=words):
            Reader(pattern=pattern)
    assert "--strings_path" in refused("read_strings", "--model_path", exported("compact"), "x.png")


def steps(*rows):
    """A line model's output, with a blank step after each row of the alphabet's shares."""
    return np.array([step for row in rows for step in ([1 - sum(row), *row], [1] + [0] * len(row))])


def repeated(parts):
    return st.tuples(parts, st.sampled_from(["", "", "?", "*", "+", "{2}", "{0,2}", "{2,}"])).map("".join)


def joined(parts, between=""):
    return st.lists(parts, min_size=1, max_size=2).map(between.join)


atoms = repeated(st.sampled_from(["A", "7", "[7B]", ".", "[^7]"]))
patterns = joined(joined(atoms | repeated(joined(joined(atoms), "|").map("({})".format))), "|")


@settings(max_examples=400)
@given(patterns, st.text("A7B", min_size=1, max_size=5))
def test_a_sure_text_fits_a_pattern_exactly_when_the_regular_expression_matches(pattern, text):
    probabilities = steps(*([float(name == character) for name in "A7B"] for character in text))
    decoded = decoding.under(Pattern.parse(pattern, "A7B"), probabilities, "A7B")
    assert (decoded and decoded.text) == (text if re.fullmatch(pattern, text) else None)


def test_a_pattern_settles_o_against_0_only_where_the_model_wavers():
    def confidence(*shares):
        decoded = decoding.under(Pattern.parse("0", "0OB"), steps(shares), "0OB")
        return decoded and decoded.confidence

    assert [confidence(0.3, 0.7, 0), confidence(0.3, 0, 0.7)] == pytest.approx([1, 0.3])
    assert confidence(0.001, 0.999, 0) is None


def test_one_wide_character_does_not_pass_for_two():
    probabilities = np.array([[0, 1, 0], [0, 1, 0], [0, 1, 0], [1, 0, 0]], float)
    assert decoding.under(Pattern.parse("77", "7A"), probabilities, "7A") is None


def test_ctrl_c_while_frames_are_cut_leaves_the_earlier_crops(tmp_path, monkeypatch):
    run("generate_train_data", "--output_dir", tmp_path / "cut", "--num_images", 5)
    before = snapshot(tmp_path / "cut")
    monkeypatch.setattr("slimheads.kinds.lines.placing.cut_strip", Mock(side_effect=KeyboardInterrupt))
    save(tmp_path / "frames/a.png", frame("A247"))
    (tmp_path / "texts.csv").write_text("file,text\na,A247\n")
    source = "--frames_path", tmp_path / "frames", "--labels_path", tmp_path / "texts.csv"
    run("generate_train_data", *source, "--output_dir", tmp_path / "cut", status=130)
    assert snapshot(tmp_path / "cut") == before
