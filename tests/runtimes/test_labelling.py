"""From inputs without labels to a trained model, in a real browser."""

import csv
import shutil

import numpy as np
import pytest
from helpers import COLOURS, colour_picture, defect_picture, everything, frame, made_up_texts, pack, run, save
from pages import add_class, card, choose, download

from slimheads import Predictor, Reader

pytestmark = pytest.mark.runtimes
MODEL = "training/inference_graph_pb"


def opened(page, folder, command="predict", *flags):
    run(command, folder / "new", "--review_dir", folder / "review", *flags)
    page.goto((folder / "review/review.html").as_uri())


def colours(folder, each, names=("red", "blue")):
    rng = np.random.default_rng(0)
    for number in range(each):
        for name in names:
            save(folder / f"new/{name}{number:02}.png", colour_picture(COLOURS[name], rng))


def label_all(page, words, key):
    page.fill("#search", words)
    page.locator("#labelling figure:visible").first.click()
    page.keyboard.press("Control+a")
    page.keyboard.press(key)
    page.fill("#search", "")


def labels_in(path):
    rows = csv.DictReader(path.read_text("utf-8-sig").splitlines())
    return {row["file"].replace("\\", "/").rpartition("/")[2]: row["label"] for row in rows}


def test_classes_from_nothing_through_a_reload(tmp_path, page):
    colours(tmp_path, 20)
    opened(page, tmp_path)
    add_class(page, "red")
    label_all(page, "/red", "1")
    page.reload()
    assert page.inner_text("#done") == "20 of 40 done"
    add_class(page, "blue")
    label_all(page, "/blue", "2")
    table = download(page, tmp_path / "labels.csv")
    flags = "--num_steps", 60, "--formats", "onnx", "--nogroup_similar", "--work_dir", tmp_path
    run("run_pipeline", "--images_path", tmp_path / "new", "--labels_path", table, *flags)
    pictures = [colour_picture(COLOURS[name], np.random.default_rng(7)) for name in ("red", "blue")]
    assert [one.label for one in Predictor(tmp_path / MODEL).predict(pictures)] == ["red", "blue"]


def test_inspection_from_nothing_and_its_next_review_shows_verdicts_and_heat(tmp_path, page):
    for number in range(24):
        save(tmp_path / f"new/{'spot' if number < 2 else 'fine'}{number}.png", defect_picture(number, number < 2)[0])
    opened(page, tmp_path)
    assert all("spot" in text for text in page.locator("#labelling figure").all_inner_texts()[:2])
    add_class(page, "good")
    label_all(page, "/fine", "1")
    page.reload()
    source = "--images_path", tmp_path / "new", "--labels_path", download(page, tmp_path / "labels.csv")
    run(
        "run_pipeline",
        *source,
        "--good_class",
        "good",
        "--nogroup_similar",
        "--formats",
        "onnx",
        "--work_dir",
        tmp_path,
    )

    opened(page, tmp_path, "predict", "--model_path", tmp_path / MODEL)
    assert "reject: unfamiliar" in card(page, "spot0").inner_text()
    card(page, "spot0").click()
    page.keyboard.press("Space")
    page.locator("#viewer .heat").wait_for()  # It has no size until the picture has loaded.
    page.uncheck("#heat-switch input")
    assert not page.is_visible("#viewer .heat")


def test_two_line_strings_from_nothing_through_a_reload(tmp_path, page):
    codes = made_up_texts(12, "A2457K")
    for number, code in enumerate(codes):
        save(tmp_path / f"new/n{number:02}.png", frame(code, f"{number}/28"))
    opened(page, tmp_path, "read_strings")
    assert card(page, "n03.png").locator(".line").bounding_box()["height"] > 90
    for _ in codes:
        page.keyboard.press("Enter")
    field = card(page, "n03.png").locator("textarea")
    field.fill(codes[3])
    field.press("Shift+Enter")
    page.keyboard.type("3/29")
    page.reload()
    assert field.input_value() == f"{codes[3]}\n3/29"
    source = "--images_path", tmp_path / "new", "--strings_path", download(page, tmp_path / "labels.csv")
    run("run_pipeline", *source, "--num_steps", 4, "--formats", "onnx", "--work_dir", tmp_path)
    assert Reader(tmp_path / MODEL).read(frame("K45A7", "12/28")).text == "K45A7\n12/28"


def test_texts_that_are_alike_stand_together_and_stay_text(tmp_path, page):
    texts = [f"{words} {number}" for number in range(9) for words in ("<b>card was lost</b>", "=change my address")]
    (tmp_path / "new").write_text("\n".join(texts))
    opened(page, tmp_path)
    shown = page.locator("#labelling .text").all_inner_texts()
    assert len({text[:9] for text in shown[:9]}) == 1
    for name, last in (("a", 8), ("b", 17)):
        add_class(page, name)
        page.locator("#labelling figure").nth(last).click(modifiers=["Shift"])
        page.keyboard.press(name)
    data = pack(tmp_path / "x.record", "--text_path", download(page, tmp_path / "labels.csv")).data
    assert sorted(everything(data).values()) == [("a",)] * 9 + [("b",)] * 9


def test_work_stays_with_its_picture_when_the_page_is_made_again(tmp_path, page):
    colours(tmp_path, 3)
    opened(page, tmp_path)
    add_class(page, "mine")
    choose(page, "red00", "mine")
    choose(page, "red01", "mine")
    (tmp_path / "new/red00.png").rename(tmp_path / "new/moved.png")
    shutil.copy(tmp_path / "new/blue00.png", tmp_path / "new/red01.png")  # Before its label was downloaded.
    opened(page, tmp_path)
    assert page.locator(".done small").all_inner_texts() == ["moved.png"]
    table = download(page, tmp_path / "labels.csv")
    assert labels_in(table) == {"moved.png": "mine", "red01.png": "mine"}
    page.reload()
    assert labels_in(download(page, table)) == {"moved.png": "mine", "red01.png": "mine"}
    opened(page, tmp_path, "read_strings")
    assert page.inner_text("#count") == "0"


def test_a_moved_folder_goes_on_from_a_table_and_packs_without_the_originals(tmp_path, page):
    colours(tmp_path, 2)
    opened(page, tmp_path)
    add_class(page, "=甲")
    label_all(page, "/red", "1")
    table = download(page, tmp_path / "labels.csv")
    moved = (tmp_path / "review").rename(tmp_path / "另一台 PC")
    shutil.rmtree(tmp_path / "new")
    page.evaluate("localStorage.clear()")
    page.goto((moved / "review.html").as_uri())
    page.set_input_files("#load", table)
    page.get_by_text("2 of 4 done").wait_for()
    assert card(page, "red00").locator("img").evaluate("image => image.naturalWidth") > 0
    add_class(page, "blue")
    label_all(page, "/blue", "2")
    data = pack(tmp_path / "x.record", "--images_path", moved, "--labels_path", download(page, table)).data
    assert sorted(everything(data).values()) == [("=甲",)] * 2 + [("blue",)] * 2


def test_undo_the_filter_and_a_slip_of_the_keys(tmp_path, page):
    colours(tmp_path, 2)
    opened(page, tmp_path)
    for name in ("Red", "red "):
        add_class(page, name)
    page.keyboard.type("xyz11")
    assert page.locator("#classes button").count() == 1
    assert page.inner_text("#done") == "2 of 4 done"
    page.keyboard.press("Control+z")
    page.select_option("#filter", "open")
    assert page.locator("#labelling figure:visible").count() == 3


def test_a_large_picture_opens_pixel_for_pixel(tmp_path, page):
    save(tmp_path / "new/large.png", np.tile(frame("A27"), (4, 3)))
    opened(page, tmp_path)
    card(page, "large").locator("img").dblclick()
    page.get_by_text("%").wait_for()
    page.click("#zoom")
    assert page.locator("#viewer img").bounding_box()["width"] == pytest.approx(2400, abs=1)
    assert page.locator("#download").bounding_box()["y"] >= 0
