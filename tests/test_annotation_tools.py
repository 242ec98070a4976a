"""Exports of labelling tools, and the folder layouts of public data sets."""

import json

import cv2
import numpy as np
import pytest
from helpers import gather, line_table, made_up_texts, noise, pack, refused, save

from slimheads import UserError
from slimheads.data.sources.cell_formats import shown


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "pictures"


@pytest.fixture
def listed(tmp_path, folder):
    """Saves the named pictures, and lists them. A table is given as (file name, content)."""

    def listed(*names, **options):
        for seed, name in enumerate(names):
            save(folder / name, noise(seed))
        for option, value in options.items():
            if isinstance(value, tuple):
                name, content = value
                options[option] = tmp_path / name
                options[option].write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        listing = gather(images_path=folder, **options)
        assert not listing.problems
        return listing

    return listed


def labels(listing):
    return [example.labels for example in listing.examples]


def mask(level=255):
    return cv2.circle(np.zeros((64, 64), np.uint8), (20, 30), 9, level, cv2.FILLED)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("mask/bad/1.png", mask()),
        ("ground_truth/bad/1_mask.png", mask(1)),
        ("DefectMasks/1.jpg", cv2.blur(mask(), (3, 3))),
        ("labels/1.png", 255 - mask()),
        ("bad/1_GT.png", mask()),
        ("annotations/1.png", mask().astype(np.uint16) * 257),
    ],
)
def test_masks_are_no_examples(folder, listed, name, pixels):
    save(folder / name, pixels)
    assert labels(listed("bad/1.png", "good/1.png")) == [("bad",), ("good",)]


def test_masks_may_lie_beside_the_split_folders(folder, listed):
    save(folder / "ground_truth/bad/1_mask.png", mask())
    assert labels(listed("test/bad/1.png", "train/good/1.png")) == [("bad",), ("good",)]


@pytest.mark.parametrize("pixels", [noise(9), noise(9).astype(np.uint16) * 16])
def test_photos_in_a_class_called_mask_stay(folder, listed, pixels):
    save(folder / "mask/1.png", pixels)
    assert labels(listed("none/1.png")) == [("mask",), ("none",)]


def test_likely_masks_under_an_unknown_name_are_refused(folder, listed):
    save(folder / "outlines/7.png", mask())
    with pytest.raises(UserError, match="looks like a mask of bad/7.png"):
        listed("bad/7.png", "good/1.png")


def test_merged_subfolders_are_named(listed):
    assert "bad (chip, dent)" in listed("bad/chip/1.png", "bad/dent/1.png", "good/1.png").notes[0]


@pytest.mark.parametrize("layout", ["{0}/images/{1}", "{0}/{0}_pictures/{1}", "all/{0}/raw/rgb/{1}"])
def test_a_wrapper_inside_a_split_is_no_class(listed, layout):
    wanted = [("test", "bad"), ("test", "good"), ("train", "good")]
    listing = listed(*(layout.format(*pair) + "/1.png" for pair in wanted))
    assert [(example.split, *example.labels) for example in listing.examples] == wanted


def test_a_splits_only_class_is_no_wrapper(listed):
    listing = listed("test/bad/lot1/1.png", "test/good/lot1/1.png", "train/good/lot1/1.png")
    assert labels(listing) == [("bad",), ("good",), ("good",)]


def test_roboflows_copies_share_a_group_with_their_original(listed):
    names = "a/p 1.jpg", "a/p-1_jpg.rf.0a1b2c3d.jpg", "a/p-1_jpg.rf.9f8e7d6c.jpg", "b/p-2_jpg.rf.0a1b2c3e.jpg"
    assert [example.groups for example in listed(*names).examples] == [("copies of p_1_jpg",)] * 3 + [()]


def cvat(*images):
    body = "".join(f'<image name="{n}.png" {rest}</image>' for n, rest in enumerate(images))
    return "annotations.xml", f"<annotations><version>1.1</version>{body}</annotations>"


def test_cvats_tags_attributes_and_subsets_are_read(listed):
    tag = '<tag label="{}"><attribute name="side">{}</attribute></tag><box label="x" xtl="1" ytl="1" xbr="2" ybr="2"/>'
    table = cvat('subset="Train">' + tag.format("chip", "top"), 'subset="Test">' + tag.format("good", "rim"))
    listing = listed("Train/0.png", "Test/1.png", "Test/0.png", labels_path=table)
    assert labels(listing) == [("chip", "top"), ("good", "rim")]
    assert [example.split for example in listing.examples] == ["train", "test"]


@pytest.mark.parametrize(("separator", "last"), [(None, (None,)), (";", ("no", "no"))])
def test_a_picture_with_no_cvat_tag_is_unlabelled_unless_the_user_says_otherwise(listed, separator, last):
    table = cvat('><tag label="chip"/>', '><tag label="dent"/>', ">")
    assert labels(listed("0.png", "1.png", "2.png", labels_path=table, tag_separator=separator))[-1] == last


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (cvat('><box label="chip" xtl="1" ytl="1" xbr="2" ybr="2"/>'), "holds boxes"),
        (("a.xml", '<annotations><track label="chip"/></annotations>'), "CVAT for images"),
        (("a.csv", "file,label\nfile,label\n"), "no table in it"),
        (("a.xml", "<annotations><image"), "not valid XML"),
        (("a.json", [{"file": "0.png", "label": [{"name": "chip"}]}]), "nested data"),
    ],
)
def test_a_file_with_no_label_for_whole_pictures_is_refused(listed, table, words):
    with pytest.raises(UserError, match=words):
        listed("0.png", labels_path=table)


def task(number, *annotations, name=None):
    """Each annotation is a list of values."""
    return {
        "id": number,
        "data": {"image": f"/data/upload/1/0123abcd-{name or number}.png"},
        "annotations": [{"result": [{"from_name": "q", "value": value} for value in one]} for one in annotations],
    }


def short(number, **answers):
    return {"image": f"/data/upload/1/0123abcd-{number}.png", "id": number, "annotator": 1, "lead_time": 2} | answers


def ticked(*names):
    return [{"choices": list(names)}]


@pytest.mark.parametrize(
    "tasks",
    [
        [task(0, ticked("chip", "dent")), task(1, []), task(2)],
        [short(0, q=ticked("chip", "dent")[0]), short(1), short(2, annotator="", lead_time="")],
    ],
)
@pytest.mark.parametrize("separator", [None, ";"])
def test_nothing_ticked_is_an_example_only_if_it_was_submitted(listed, tasks, separator):
    listing = listed("0.png", "1.png", "2.png", labels_path=("a.json", tasks), tag_separator=separator)
    assert labels(listing) == [("yes", "yes"), ("no", "no")]


def test_a_lone_tag_is_a_yes_or_no(listed):
    table = "a.json", [task(0, ticked("chip")), task(1, [])]
    assert labels(listed("0.png", "1.png", labels_path=table)) == [("yes",), ("no",)]


@pytest.mark.parametrize(("answer", "last"), [(";", ("no", "no")), ("none", (None,))])
def test_nothing_ticked_among_single_choices_is_asked_about(listed, answer, last):
    table = "a.json", [task(0, ticked("chip")), task(1, ticked("dent")), task(2, [])]
    with pytest.raises(UserError, match="nothing is chosen for 1 example"):
        listed("0.png", "1.png", "2.png", labels_path=table)
    assert labels(listed(labels_path=table, tag_separator=answer))[-1] == last


def test_an_upload_matches_the_file_whose_name_was_cleaned(listed):
    table = "a.json", [task(0, ticked("a"), name="lid_2_b")]
    assert listed("lid (2) #b.png", labels_path=table).examples[0].name.endswith("lid (2) #b.png")


def test_an_upload_that_fits_two_files_is_refused(listed):
    with pytest.raises(UserError, match="could be"):
        listed("lid (2).png", "lid_2.png", labels_path=("a.json", [task(0, ticked("a"), name="lid_2")]))


TAXONOMY = [{"taxonomy": [["bad", "chip"]]}]


@pytest.mark.parametrize("one", [task(0, TAXONOMY), short(0, q=TAXONOMY)])
def test_a_taxonomys_path_is_a_class(listed, one):
    assert labels(listed("0.png", labels_path=("a.json", [one]))) == [("bad/chip",)]


@pytest.mark.parametrize(
    "tasks",
    [
        [task(0, *map(ticked, "aab")), task(1, *map(ticked, "bb"))],
        [*(short(0, q=name) for name in "aab"), *(short(1, q=name) for name in "bb")],
    ],
)
def test_a_task_counts_once_and_a_dispute_is_named(listed, tasks):
    listing = listed("0.png", "1.png", labels_path=("a.json", tasks))
    assert labels(listing) == [("a",), ("b",)]
    assert listing.notes[0].endswith(": /data/upload/1/0123abcd-0.png.")


WORDS = [("EXP9", 10, 40), ("42", 45, 11), ("LOT", 10, 10)]  # With the left and top of a box of 30 by 10.
BOXES = [{"x": x, "y": y, "width": 30, "height": 10} for _, x, y in WORDS]
PADDLE = [{"transcription": word, "points": [[x, y], [x + 30, y + 10]]} for word, x, y in [*WORDS, ("###", 0, 80)]]
CVAT_BOX = '<box xtl="{1}" ytl="{2}" xbr="{3}" ybr="{4}"><attribute name="words">{0}</attribute></box>'


@pytest.mark.parametrize(
    "table",
    [
        ("Label.txt", f"0.png\t{json.dumps(PADDLE)}\n"),
        ("a.json", [task(0, [box | {"text": [word]} for box, (word, _, _) in zip(BOXES, WORDS, strict=True)])]),
        ("a.json", [short(0, bbox=BOXES, transcription=[word for word, _, _ in WORDS])]),
        cvat(">" + "".join(CVAT_BOX.format(word, x, y, x + 30, y + 10) for word, x, y in WORDS)),
    ],
)
def test_the_texts_of_boxes_come_in_reading_order(listed, table):
    assert labels(listed("0.png", strings_path=table)) == [("LOT42\nEXP9",)]


@pytest.mark.parametrize("text", ["|A1", ",5", ";", "[12]"])
@pytest.mark.parametrize("gap", "\t ")
def test_a_listed_text_may_start_with_punctuation(listed, text, gap):
    table = "a.txt", f"0.png{gap}{text}\n1.png{gap}B2\n2.png{gap}{text}\n"
    assert labels(listed("0.png", "1.png", "2.png", strings_path=table)) == [(text,), ("B2",), (text,)]


@pytest.mark.parametrize("picture", ["a.png", "a.bin.png"])
def test_a_gt_txt_beside_a_picture_is_its_text(folder, listed, picture):
    (folder / "test").mkdir(parents=True)
    (folder / "test/a.gt.txt").write_bytes(b"\xef\xbb\xbf007 K\r\n")
    assert [(one.split, *one.labels) for one in listed(f"test/{picture}").examples] == [("test", "007K")]


def test_plain_text_files_are_read_only_when_asked_for(folder, listed):
    folder.mkdir()
    (folder / "a.txt").write_text("K7")
    with pytest.raises(UserError, match="strings_path"):
        listed("a.png")
    assert labels(listed(strings_path=folder)) == [("K7",)]


def test_row_numbers_in_place_of_texts_are_refused_unless_the_user_insists(tmp_path):
    table = line_table(tmp_path, made_up_texts(12, "AEHKMRTW"))
    table.write_text("".join(f"{number}.png {number}\n" for number in range(12)))
    flags = "--output_path", tmp_path / "x.record", "--images_path", tmp_path / "crops", "--strings_path", table
    assert "resemble their print" in refused("generate_tfrecord", *flags)
    assert "resemble their print" in pack(*flags[1:], "--print_in", "crops").err


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [(12.5, "0", "13"), (-2.5, "00", "-03"), (1.005, "0.00", "1.01"), (0.145, "0%", "15%"), (-0.2, "0", "0")],
)
def test_a_cell_is_rounded_as_excel_shows_it(value, code, text):
    assert shown(value, code) == text
