"""The finder, and whole frames through packing, training, exporting and scoring."""

import csv
import json
import math
import shutil
from random import Random

import cv2
import numpy as np
import pytest
from helpers import LEFT, PITCH, frame, frame_table, line_picture, line_table, made_up_texts, pack, refused, run, save
from hypothesis import given
from hypothesis import strategies as st
from onnx import load as load_onnx

from slimheads import Predictor, Reader, UserError
from slimheads.data.records import DataSet
from slimheads.kinds.lines import base_reader
from slimheads.kinds.lines.finder_files import finder_values
from slimheads.kinds.lines.generating.frames import draw_frame
from slimheads.kinds.lines.generating.pens import Script
from slimheads.kinds.lines.geometry import Line, core_map
from slimheads.kinds.lines.inputs import spelled_text
from slimheads.kinds.lines.reading.finder import Finder, lines_in
from slimheads.kinds.pictures.generating.fonts import drawing_fonts
from slimheads.modeling.runs import Run
from slimheads.support.stored import npz_values

CODE = "A27-4K8"


@given(st.floats(40, 160), st.floats(12, 36), st.floats(-math.pi, math.pi))
def test_a_line_comes_back_out_of_its_core(length, height, angle):
    [line] = lines_in(core_map([Line(101, 98, length, height, angle)], 200, 200))
    assert (line.x, line.y, line.length) == pytest.approx((101, 98, length), abs=4)
    assert line.height == pytest.approx(height, abs=4.01)
    assert abs(math.sin(line.angle - angle)) < 0.06


def test_pieces_of_a_line_are_joined_and_a_line_below_is_not():
    pieces = Line(50, 41, 60, 20, 0), Line(140, 41, 40, 20, 0), Line(50, 65, 50, 20, 0)
    first, second = lines_in(core_map(pieces, 96, 200))
    assert (first.x, first.length, second.y) == pytest.approx((90, 140, 65), abs=1)


@given(st.integers(0, 10**6))
def test_a_generated_frame_has_the_size_that_was_asked_for(seed):
    pixels, lines = draw_frame(48, 96, [Script("0123ABC-", drawing_fonts(()))], Random(seed))
    assert (pixels.shape, pixels.dtype) == ((48, 96), np.uint8)
    assert all(7 <= line.height <= 46 for line in lines)


def test_the_base_finder_is_small():
    assert sum(path.stat().st_size for path in base_reader.FOLDER.glob("finder.*")) < 2_000_000


@pytest.mark.parametrize("degrees", [40, 90, 135, 200, 270])
def test_print_is_read_at_any_angle(degrees):
    assert Reader().read(frame(CODE, degrees=degrees)).text == CODE


def test_print_12_pixels_high_is_found_in_5_megapixels():
    pixels = np.full((2048, 2448), 180, np.uint8)
    small = cv2.resize(frame(CODE), None, fx=12 / 42, fy=12 / 42, interpolation=cv2.INTER_AREA)
    pixels[1500 : 1500 + len(small), 300 : 300 + small.shape[1]] = small
    reading = Reader().read(pixels)
    assert reading.text == CODE
    assert reading.characters[0].box[:2] == pytest.approx((343, 1557), abs=5)


def test_a_lone_character_in_a_frame_is_read_but_never_ok():
    reading = Reader().read(frame("A"))
    assert (reading.text, reading.status) == ("A", "uncertain")
    assert Reader(roi=(135, 190, 64, 62)).read(frame("A")).status == "ok"


def test_opencvs_own_text_detector_takes_the_finder():
    detector = cv2.dnn.TextDetectionModel_DB(cv2.dnn.readNetFromONNX(str(base_reader.FOLDER / "finder.onnx")))
    detector.setInputParams(1.0, (400, 248))
    [(middle, sides, _)] = detector.detectTextRectangles(frame(CODE))[0]
    assert middle == pytest.approx((295, 221), abs=10)
    assert min(sides) > 42
    assert max(sides) > 285


def test_crops_and_frames_are_told_apart_and_the_user_may_decide(tmp_path):
    texts = made_up_texts(9, "A2457K")
    crops = "--images_path", tmp_path / "crops", "--strings_path", line_table(tmp_path, texts)
    assert not pack(tmp_path / "a.record", *crops).data.task.input.needs_finder
    assert pack(tmp_path / "b.record", *crops, "--print_in", "frames").data.task.input.needs_finder
    for number, text in enumerate(texts):  # As loose as a plate.
        save(tmp_path / f"crops/{number}.png", np.pad(line_picture(text), ((12, 12), (0, 0)), "edge"))
    assert not pack(tmp_path / "plates.record", *crops).data.task.input.needs_finder
    for number, text in enumerate(texts):
        save(tmp_path / f"crops/{number}.png", frame(text))
    assert pack(tmp_path / "c.record", *crops).data.task.input.needs_finder


def test_several_lines_are_no_crop(tmp_path):
    source = "--images_path", tmp_path / "frames", "--strings_path", frame_table(tmp_path, 3)
    assert "several lines" in refused(
        "generate_tfrecord", *source, "--print_in", "crops", "--output_path", tmp_path / "x"
    )


def test_the_report_and_predict_give_a_crop_the_same_confidence(tmp_path):
    texts = made_up_texts(20, "A2457K")
    table = line_table(tmp_path, texts)
    for number, text in enumerate(texts):
        save(tmp_path / f"crops/{number}.png", cv2.resize(line_picture(text), None, fx=2, fy=1))
    flags = "--num_steps", 2, "--formats", "onnx", "--test_fraction", 0.4, "--work_dir", tmp_path
    run("run_pipeline", "--images_path", tmp_path / "crops", "--strings_path", table, *flags)
    predictor = Predictor(tmp_path / "training/inference_graph_pb")
    for row in csv.DictReader((tmp_path / "training/report/predictions.csv").read_text("utf-8-sig").splitlines()):
        assert float(row["confidence"]) == pytest.approx(predictor.predict(row["input"])[0].confidence, abs=1e-5)


def test_each_line_of_a_frame_is_a_record_in_its_frames_split(frames_run):
    data = DataSet.open(frames_run / "datasets/train.record")
    assert [data.example_count(split) for split in ("train", "validation", "test")] == [16, 3, 5]
    texts = {spelled_text(row, data.task.classes) for batch in data.listings("test") for row in batch.labels}
    assert data.count("test") == 8
    assert {"1/28", "4/28"} <= texts
    assert "5555555555" not in texts


def test_a_frame_that_could_not_be_placed_is_listed_and_still_counts_as_an_error(frames_run):
    folder = frames_run / "datasets/train.unplaced"
    [row] = csv.DictReader((folder / "frames.csv").read_text("utf-8-sig").splitlines())
    assert row["file"].endswith("0.png")
    assert "most like 5555555555 reads" in row["reason"]
    assert len(list(folder.glob("*.overlay.png"))) == 1
    metrics = json.loads((frames_run / "training/report/metrics.json").read_text("utf-8"))
    assert (metrics["count"], metrics["accuracy"]) == (5, 0.8)
    assert "5555555555" in (frames_run / "training/report/suspects.csv").read_text("utf-8")


def test_packing_again_replaces_the_list_of_unplaced_frames(tmp_path):
    table = frame_table(tmp_path, 4)
    source, right = ("--images_path", tmp_path / "frames", "--strings_path", table), table.read_text()
    table.write_text(right.replace("0/28", "XXXXXXXX"))
    pack(tmp_path / "x.record", *source)
    assert list((tmp_path / "x.unplaced").iterdir())
    table.write_text(right)
    pack(tmp_path / "x.record", *source)
    assert not list(tmp_path.glob("x.unplaced/*"))


def test_the_tuned_finder_is_exported_and_gives_the_same_map_in_both_files(frames_run):
    tuned, base = finder_values(Run.open(frames_run / "training")), npz_values(base_reader.FINDER_WEIGHTS.read_bytes())
    assert 0 < np.abs(tuned["finder/line0/weights"] - base["finder/line0/weights"]).max() < 0.1
    folder, pixels = frames_run / "training/inference_graph_pb", frame(CODE)[::2, ::2]
    onnx, frozen, untuned = (
        Finder(path).cores(pixels)
        for path in (folder / "finder.onnx", folder / "finder.pb", base_reader.FOLDER / "finder.onnx")
    )
    assert onnx == pytest.approx(frozen, abs=1e-3)
    assert np.abs(onnx - untuned).max() > 0.01


def test_tuning_brings_the_finders_map_closer_to_the_print_of_new_frames(frames_run):
    texts = "K45A7", "12/28"
    width = PITCH * len(texts[0])
    printed = [Line(LEFT + width / 2, 221 + 64 * row, width, 42, 0) for row in range(len(texts))]  # As `frame` puts it.

    def mean_intersection_over_union(path):
        finder, overlaps = Finder(path), []
        # As in `frame_table`: solid print is small and level, and dotted print is large and runs up or down.
        for dots, step, turns in ((False, 2, 0), (True, 1, 1), (False, 2, 2), (True, 1, 3)):
            pixels = frame(*texts, dots=dots)[:496:step, ::step]
            wanted = np.rot90(core_map([line.scaled(1 / step) for line in printed], *pixels.shape), turns)
            found = finder.cores(np.rot90(pixels, turns))
            overlaps.append(np.minimum(found, wanted).sum() / np.maximum(found, wanted).sum())
        return np.mean(overlaps)

    before = mean_intersection_over_union(base_reader.FOLDER / "finder.onnx")
    assert mean_intersection_over_union(frames_run / "training/inference_graph_pb/finder.onnx") > before + 0.02


def test_the_exported_finder_holds_none_of_the_converters_reshapes(frames_run):
    nodes = load_onnx(frames_run / "training/inference_graph_pb/finder.onnx").graph.node
    layers = {"Sub", "Mul", "Add", "Relu", "Conv", "ConvTranspose", "Sigmoid"}
    assert [node.name for node in nodes if node.op_type not in layers] == ["rows_first", "plain"]


def test_a_model_of_frames_uses_its_finder_in_predict_too_and_says_if_it_is_gone(tmp_path, frames_run):
    model = frames_run / "training/inference_graph_pb/model.onnx"
    assert Predictor(model).predict(frame("K45A7", "12/28"))[0].label == "K45A7\n12/28"
    with pytest.raises(UserError, match="finder.onnx"):
        Reader(shutil.copy(model, tmp_path))
