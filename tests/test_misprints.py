"""A reading that is `ok` is all of the print, before tuning and after it."""

import cv2
import numpy as np
import pytest
from helpers import LEFT, PITCH, frame, line_picture, line_table, made_up_texts, pack, refused, run, save

from slimheads import Reader, UserError

CODE = "A27-4K8"


def blotted(place):
    return cv2.ellipse(frame(CODE), (LEFT + place * PITCH + 17, 221), (17, 25), 0, 0, 360, 35, cv2.FILLED)


def with_wiped_row():
    pixels = frame(CODE, "EX2035")
    pixels[256:320] = cv2.GaussianBlur(pixels, (0, 0), 9)[256:320]
    return pixels


def with_half_a_row():
    pixels = frame(CODE, "EX2035")
    pixels[286:320] = frame()[286:320]
    return pixels


def with_second_code(degrees):
    return np.hstack([frame(CODE), frame("K45A7", degrees=degrees)])


@pytest.mark.parametrize(
    "pixels",
    [
        pytest.param(blotted(2), id="a blot on a character"),
        pytest.param(blotted(7), id="a blot after the last"),
        pytest.param(with_wiped_row(), id="a wiped row"),
        pytest.param(with_half_a_row(), id="half a row"),
        pytest.param(with_second_code(180), id="a second code upside down"),
        pytest.param(with_second_code(70), id="a second code at a slant"),
        pytest.param(frame(CODE)[:, ::-1], id="mirrored"),
        pytest.param(frame("A27Ж4K8"), id="another script"),
        pytest.param(frame(CODE)[:, : LEFT + 5 * PITCH], id="cut by the edge between two characters"),
    ],
)
def test_print_that_cannot_all_be_read_is_not_ok(pixels):
    reading = Reader().read(np.ascontiguousarray(pixels))
    assert reading.status != "ok"
    assert reading.reason in ("low_confidence", "unread_print", "at_edge", "too_short", "no_print")


@pytest.mark.parametrize(
    "rows", [(CODE, "7"), ("K", CODE), ("A27      4",), ("- 1.37",), ("ÄÉ27€",), ("ÑÉ27€",), ("K±47Ø",)]
)
def test_short_rows_gaps_accents_and_signs_are_read(rows):
    assert Reader().read(frame(*rows)).text == "\n".join(rows).replace(" ", "")


def test_a_clean_reading_has_no_reason():
    reading = Reader().read(frame(CODE, "EX: 35"))
    assert (reading.status, reading.reason) == ("ok", None)


@pytest.mark.parametrize("size", [0.45, 0.5, 0.55, 0.6])
def test_smaller_print_below_a_code_does_not_count(size):
    pixels = frame(CODE)
    small = cv2.resize(frame("KEEP DRY")[190:260, 140:500], None, fx=size, fy=size, interpolation=cv2.INTER_AREA)
    below = pixels[262:, 145:][: len(small), : small.shape[1]]
    below[small < 90] = 30
    reading = Reader().read(pixels)
    assert (reading.text, reading.status) == (CODE, "ok")


def test_doubt_about_the_whole_print_outlasts_a_low_threshold():
    reading = Reader(min_confidence=0).read(with_second_code(180))
    assert (reading.status, reading.reason) == ("uncertain", "unread_print")


def test_digits_that_read_as_well_upside_down_need_to_be_called_upright(tmp_path):
    pixels = frame("0699", dots=True)
    assert Reader().read(pixels).reason == "either_way_up"
    assert ",0699,ok," in run("read_strings", save(tmp_path / "a.png", pixels), "--upright", "--format", "csv").out


def test_print_that_differs_only_in_colour_is_read():
    ink = frame(CODE)[..., None] < 80
    assert Reader().read(np.where(ink, np.uint8([200, 40, 40]), np.uint8([40, 121, 40]))).text == CODE


@pytest.fixture(scope="module")
def one_week(tmp_path_factory):
    """Tuned on three texts, narrowed to the characters that they may ever have."""
    folder = tmp_path_factory.mktemp("one_week")
    table = line_table(folder, [f"EXP A{17 + number % 3}/28" for number in range(33)])
    flags = "--alphabet", "0123456789/ABEKPX", "--num_steps", 30, "--formats", "onnx", "--work_dir", folder
    source = "--images_path", folder / "crops", "--strings_path", table, "--test_fraction", 0.4
    result = run("run_pipeline", *source, *flags)
    return folder / "training/inference_graph_pb", result.out + result.err


@pytest.mark.parametrize("text", ["EKPA17/28", "EXPB47/05", "EXP9063/5"])
def test_a_tuned_model_reads_other_texts_than_this_weeks(one_week, text):
    assert Reader(one_week[0]).read(line_picture(text)).text == text


@pytest.mark.parametrize("text", ["EXPH17/28", "-EXPA17/28", "EXPA17/2.8"])
def test_a_character_outside_the_alphabet_is_not_passed_over(one_week, text):
    assert Reader(one_week[0]).read(line_picture(text)).status == "uncertain"


def test_a_pattern_may_not_name_what_the_model_lacks(one_week):
    assert Reader(one_week[0], pattern=r"EXP[AB]\d+.\w+").read(line_picture("EXPB47/05")).status == "ok"
    with pytest.raises(UserError, match="no character for C, D"):
        Reader(one_week[0], pattern=r"EXP[A-Z]\d+.\d+")


def test_upright_training_lines_settle_the_way_up(one_week):
    assert Reader(one_week[0], min_confidence=0).read(line_picture("0699")).status == "ok"


def test_the_pipeline_sets_the_shipped_score_beside_its_own_and_warns_of_few_texts(one_week):
    assert "The reader that ships with slimheads, on the same pictures: 100.00%" in one_week[1]
    assert "vary too little" in one_week[1]


def test_patience_stops_a_run_that_gets_worse(tmp_path):
    table = line_table(tmp_path, made_up_texts(30, "A2457K"))
    pack(tmp_path / "x.record", "--images_path", tmp_path / "crops", "--strings_path", table)
    flags = "--num_steps", 60, "--batch_size", 8, "--learning_rate", 0.03, "--patience", 1
    assert (
        "Stopping early"
        in run("train", "--record_path", tmp_path / "x.record", "--logdir", tmp_path / "run", *flags).err
    )


def refusal_of(folder, picture_of):
    texts = made_up_texts(9, "A2457K")
    table = line_table(folder, texts)
    for number, text in enumerate(texts):
        save(folder / f"crops/{number}.png", picture_of(text))
    return refused(
        "generate_tfrecord", "--images_path", folder / "crops", "--strings_path", table, "--output_path", folder / "x"
    )


def test_texts_that_run_over_two_rows_must_say_so(tmp_path):
    assert "Write \\n between the rows" in refusal_of(tmp_path, lambda text: frame(text[0], text[1:]))


def test_characters_one_below_the_other_are_refused(tmp_path):
    assert "one below the other" in refusal_of(
        tmp_path, lambda text: np.vstack([line_picture(one) for one in text * 2])
    )
