"""Videos, watched folders, and the rows of inputs that cannot be read."""

import csv
import io
import json
import os
import queue
import signal
import threading

import cv2
import pytest
from harness import FOLDER
from helpers import defect_picture, frame, line_picture, noise, refused, run, save, script

from slimheads.core.inputs import streams
from slimheads.core.inputs.spec import BadInput

PARTS, COLOURS, TAGS = (FOLDER / "models" / name for name in ("parts", "colours", "tags"))


def video(path, pictures):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 5, pictures[0].shape[::-1], False)
    for pixels in pictures:
        writer.write(pixels)
    writer.release()
    return path


def json_lines(result):
    return [json.loads(line) for line in result.out.splitlines()]


def test_each_frame_of_a_video_gets_a_verdict_and_an_overlay(tmp_path):
    path = video(tmp_path / "产线 1.avi", [defect_picture(1000 + number, number % 2)[0] for number in range(4)])
    lines = json_lines(run("predict", "--model_path", PARTS, path, "--format", "jsonl", "--heat_dir", tmp_path / "h"))
    assert [line["input"] for line in lines] == [f"{path}#{number}" for number in range(4)]
    assert [line["verdict"] for line in lines] == ["pass", "reject"] * 2
    assert len(os.listdir(tmp_path / "h")) == 4


def test_each_frame_of_a_video_is_read(tmp_path):
    path = video(tmp_path / "line.avi", [frame("K27-4"), frame(), frame("A45K7")])
    assert [line["text"] for line in json_lines(run("read_strings", path, "--format", "jsonl"))] == [
        "K27-4",
        "",
        "A45K7",
    ]


def test_a_video_that_is_cut_off_ends_in_an_error(tmp_path):
    path = video(tmp_path / "cut.avi", [noise(number, (96, 96)) for number in range(40)])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    *whole, (name, error) = streams.pictures([path])
    assert (len(whole) > 5, name, "cut off" in str(error)) == (True, str(path), True)


@pytest.mark.parametrize("name", ["missing.mp4", "rtsp://localhost/a.mp4"])
def test_a_video_must_be_a_file(name):
    [(_, error)] = streams.pictures([name])
    assert "No such file" in str(error)


@pytest.mark.parametrize("model", [PARTS, COLOURS, None])
@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_an_unreadable_picture_gets_a_row_with_the_usual_columns(tmp_path, model, form):
    (tmp_path / "a.png").write_text("no picture")
    save(tmp_path / "b.png", defect_picture(1000, False)[0])
    words = ("predict", "--model_path", model, "--top_k", 3) if model else ("read_strings",)
    result = run(*words, tmp_path, "--format", form, status=2)
    bad, good = json_lines(result) if form == "jsonl" else csv.DictReader(io.StringIO(result.out))
    assert (bad["input"], "not a JPEG" in bad["error"]) == (str(tmp_path / "a.png"), True)
    assert not good.get("error")
    assert bad.keys() - {"error"} == good.keys() - {"error", "top_k"}
    assert None not in good
    if model != COLOURS:
        assert (bad.get("verdict") or bad["status"], bad["reason"]) == ("reject" if model else "no_text", "unreadable")


def test_a_missing_file_of_texts_gets_a_row(tmp_path):
    [line] = json_lines(run("predict", "--model_path", TAGS, tmp_path / "a.txt", "--format", "jsonl", status=2))
    assert (line["tags"], "No such file" in line["error"]) == ([], True)


class Watch:
    """Takes a folder's pictures on a thread. A marker file shows that all earlier ones have had their turn."""

    def __init__(self, folder):
        self.folder, self._names, self._markers = folder, queue.Queue(), 0
        self._thread = threading.Thread(target=self._run, args=[streams.watched([folder])])
        self._thread.start()

    def _run(self, pictures):
        for name, pixels in pictures:
            self._names.put(os.path.basename(name) + " (bad)" * isinstance(pixels, BadInput))
            if name.endswith("stop.png"):
                return

    def new(self, marker=None):
        self._markers += 1
        marker = save(self.folder / (marker or f"z{self._markers}.png"), noise(0)).name
        return list(iter(lambda: self._names.get(timeout=60), marker))


@pytest.fixture
def watch(tmp_path):
    save(tmp_path / "before.png", noise(1))
    started = Watch(tmp_path)
    assert started.new() == ["before.png"]
    yield started
    assert started.new("stop.png") == []


@pytest.mark.parametrize("ending", ["png", "jpg", "bmp", "tif"])
@pytest.mark.parametrize("is_preallocated", [False, True])
def test_a_file_is_answered_once_it_is_whole(tmp_path, watch, monkeypatch, ending, is_preallocated):
    monkeypatch.setattr(streams, "_ZEROS_SECONDS", 600)
    content = cv2.imencode(f".{ending}", noise(2, (300, 300)))[1].tobytes()
    with (tmp_path / f"slow.{ending}").open("wb", buffering=0) as file:
        file.truncate(len(content) * is_preallocated)
        for part in (b"", content[: len(content) // 2]):
            file.write(part)
            assert watch.new() == []
        file.write(content[len(content) // 2 :])
    assert watch.new() == [f"slow.{ending}"]


def test_a_file_that_is_renamed_or_dated_is_not_new_but_one_with_other_pixels_is(tmp_path, watch):
    draft = save(tmp_path / "part.tmp", noise(3), format="PNG")
    assert watch.new() == []
    path = draft.rename(tmp_path / "part.png")
    assert watch.new() == ["part.png"]
    os.utime(path, (1e9, 1e9))
    assert watch.new() == []
    (tmp_path / "done").mkdir()
    path = path.rename(tmp_path / "done/part.png")
    assert watch.new() == []
    save(path, noise(4))
    assert watch.new() == ["part.png"]


def test_a_folder_that_goes_away_holds_up_no_other(tmp_path):
    (tmp_path / "a").mkdir()
    path = save(tmp_path / "b/part.png", noise(0))
    pictures = streams.watched([tmp_path / "a", tmp_path / "b"])
    (tmp_path / "a").rmdir()
    assert next(pictures)[0] == str(path)


def test_a_file_that_moves_between_two_watched_folders_is_not_new(tmp_path):
    path = save(tmp_path / "a/part.png", noise(0))
    (tmp_path / "b").mkdir()
    pictures = streams.watched([tmp_path / "a", tmp_path / "b"])
    assert next(pictures)[0] == str(path)
    path.rename(tmp_path / "b/part.png")
    later = save(tmp_path / "b/z.png", noise(1))
    assert next(pictures)[0] == str(later)


def test_a_file_that_stays_damaged_gets_its_error(tmp_path, watch, monkeypatch):
    (tmp_path / "bad.png").write_text("no picture")
    assert watch.new() == []
    monkeypatch.setattr(streams, "_PATIENCE_SECONDS", 0)
    assert watch.new() == ["bad.png (bad)"]


@pytest.mark.skipif(os.name == "nt", reason="Ctrl+C cannot be sent to one process there.")
@pytest.mark.parametrize("words", [("read_strings",), ("predict", "--model_path", COLOURS)])
def test_a_watching_command_prints_each_row_at_once(tmp_path, words):
    with script(*words, tmp_path, "--watch", "--format", "csv") as process:
        for name in ("a.png", "b.png"):
            save(tmp_path / name, line_picture("K27"))
            row = process.stdout.readline()
            assert name in (process.stdout.readline() if name == "a.png" else row)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130


def test_what_cannot_be_watched_is_refused(tmp_path):
    assert "is not a folder" in refused("read_strings", tmp_path / "no", "--watch")
    assert "--review_dir" in refused("read_strings", tmp_path, "--watch", "--review_dir", tmp_path)
    assert "classifies texts" in refused("predict", "--model_path", TAGS, tmp_path, "--watch")
