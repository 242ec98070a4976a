"""Folders and tables that must be read whole, or refused with the cause."""

import datetime
import json
import os
import shutil
import zipfile

import openpyxl
import pytest
from helpers import gather, noise, pack, refused, save

from slimheads import UserError
from slimheads.kinds.lines.options import LineSource
from slimheads.kinds.lines.sources import _string_table


def rows(listing):
    return [(one.content, *one.labels) for one in listing.examples]


def texts(tmp_path, content, name="t.tsv", **options):
    (tmp_path / name).write_text(content, "utf-8")
    return gather(text_path=tmp_path / name, **options)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save(path)
    return book


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(name, change(content))


def folder(tmp_path, *names, **options):
    for seed, name in enumerate(names):
        save(tmp_path / "i" / name, noise(seed), format="PNG")
    return gather(images_path=tmp_path / "i", **options)


PAIRS = [(f"text {number}", "ab"[number % 2]) for number in range(8)]
STRAY = [*PAIRS[:2], ('"best ever', "a"), *PAIRS[2:], ('a 15"', "b")]


def lines(pairs, separator="\t"):
    return "".join(separator.join(pair) + "\n" for pair in pairs)


def test_stray_quotes_swallow_no_rows_and_real_line_breaks_stay(tmp_path):
    assert rows(texts(tmp_path, lines([("text", "label"), *STRAY]))) == STRAY
    with pytest.raises(UserError, match="line 4: a quotation mark joins it"):
        texts(tmp_path, lines([("text", "label"), *STRAY], ","), "t.csv")
    assert rows(texts(tmp_path, 'text,label\n"Hi,\nthanks",a\nno,b\n', "t.csv")) == [("Hi,\nthanks", "a"), ("no", "b")]
    assert rows(texts(tmp_path, 'text\tlabel\n"Hi\nthanks"\ta\nno\tb\n')) == [("Hi\nthanks", "a"), ("no", "b")]


@pytest.mark.parametrize("header", [[], [("tweet", "mood")], [("the whole review", "Label")]])
@pytest.mark.parametrize("order", [1, -1])
def test_two_columns_are_read_in_either_order_with_any_header(tmp_path, header, order):
    listing = texts(tmp_path, lines(pair[::order] for pair in header + PAIRS))
    assert rows(listing) == PAIRS
    assert len(listing.passed_over) == len(header)


def test_pairs_with_every_cell_quoted_lose_their_quotes(tmp_path):
    assert rows(texts(tmp_path, lines((f'"{text}"', f'"{label}"') for text, label in PAIRS))) == PAIRS


def test_a_split_column_is_no_head(tmp_path):
    table = "text,label,{}\none,a,train\ntwo,b,Test\nthree,a,dev\nfour,b,{}\n"
    for title, options in (("split", {}), ("usage", {}), ("usage", {"split_column": "USAGE"})):
        listing = texts(tmp_path, table.format(title, ""), "t.csv", **options)
        assert listing.columns == ("label",)
        assert [one.split for one in listing.examples] == ["train", "test", "validation", "train"]
    with pytest.raises(UserError, match="line 5: 'later'"):
        texts(tmp_path, table.format("split", "later"), "t.csv")
    assert texts(tmp_path, table.format("split", "later"), "t.csv", label_columns="split").columns == ("split",)


def test_half_an_emoji_packs(tmp_path):
    (tmp_path / "t.jsonl").write_text(
        "".join(json.dumps({"text": f"cut {text} \ud83d", "label": f"{label}\ud83d"}) + "\n" for text, label in PAIRS)
    )
    assert pack(tmp_path / "x.record", "--text_path", tmp_path / "t.jsonl").data.task.classes == ("a\ufffd", "b\ufffd")


def test_every_visible_sheet_with_the_header_is_read(tmp_path):
    path, header = tmp_path / "t.xlsx", ("text", "label")
    book = workbook(
        path,
        old=[header, ("stale", "z")],
        notes=[("who", "when"), ("me", "today")],
        jan=[header, *PAIRS[:4]],
        test=[pair[::-1] for pair in (header, *PAIRS[4:])],
    )
    book["old"].sheet_state, book.active = "hidden", 2
    book.save(path)
    listing = gather(text_path=path)
    assert rows(listing) == PAIRS
    assert [one.split for one in listing.examples] == ["train"] * 4 + ["test"] * 4
    assert sorted(name.split("'")[1] for names in listing.passed_over.values() for name in names) == ["notes", "old"]


def test_merged_labels_errors_and_line_breaks_are_read_as_shown(tmp_path):
    path = tmp_path / "t.xlsx"
    cells = [("Title",), ("text", "label"), ("a_x000D_\nb", "x"), ("c",), ("d", "#REF!"), ("#N/A", "x"), ("e", "y")]
    book = workbook(path, one=cells)
    book["one"].merge_cells("A1:B1")
    book["one"].merge_cells("B3:B4")
    book.save(path)
    listing = gather(text_path=path)
    assert rows(listing) == [("a\nb", "x"), ("c", "x"), ("d", None), ("e", "y")]
    assert [name.split()[-1] for names in listing.passed_over.values() for name in names] == ["#REF!", "#N/A"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"schemas.openxmlformats.org/spreadsheetml/2006/main", b"purl.oclc.org/ooxml/spreadsheetml/main"),
        (b"<fill><patternFill /></fill>", b"<fill/>"),
    ],
)
def test_other_writers_workbooks_open(tmp_path, old, new):
    workbook(tmp_path / "t.xlsx", one=[("text", "label"), *PAIRS])
    rewrite(tmp_path / "t.xlsx", lambda content: content.replace(old, new))
    assert rows(gather(text_path=tmp_path / "t.xlsx")) == PAIRS


def test_a_printed_text_is_taken_as_shown_or_refused(tmp_path):
    path, day = tmp_path / "t.xlsx", datetime.date(2031, 7, 4)
    cells = [(day, "mm/yyyy", "07/2031"), (day, "d.m.yy", "4.7.31"), (3.5, "0.00", "3.50"), (42, "00000", "00042")]
    book = workbook(path, one=[("file", "text"), *(("a.png", value) for value, _, _ in cells)])
    for line, (_, code, _) in enumerate(cells, 2):
        book["one"][f"B{line}"].number_format = code
    book.save(path)
    assert [row.cells[1] for row in _string_table(path, LineSource())[0].rows] == [shown for _, _, shown in cells]
    book["one"]["B3"].number_format = "dd mmm yyyy"
    book.save(path)
    with pytest.raises(UserError, match="line 3.*Format the column as text"):
        _string_table(path, LineSource())


def test_input_past_a_limit_is_refused(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="line 2: over 1,000,000 characters"):
        texts(tmp_path, "one\ta\n" + "x" * 1_100_000)
    book = workbook(tmp_path / "t.xlsx", one=[("text", "label"), *PAIRS])
    book["one"]["XFD1048576"] = "stray"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(UserError, match="spans more than"):
        gather(text_path=tmp_path / "t.xlsx")
    monkeypatch.setattr("slimheads.data.sources.workbooks.MAX_UNPACKED_BYTES", 2**20)
    rewrite(tmp_path / "t.xlsx", lambda content: content + b" " * 2**19)
    with pytest.raises(UserError, match="unpacks to more than"):
        gather(text_path=tmp_path / "t.xlsx")


def test_a_label_table_loses_no_row_and_names_the_unlisted(tmp_path):
    def listed(table):
        (tmp_path / "t.csv").write_text(table)
        return folder(tmp_path, "7.png", "8.png", "9.png", labels_path=tmp_path / "t.csv")

    for ending in ("", ".png"):
        listing = listed(f"scan,kind\n7{ending},passport\n8{ending},id\n")
        assert [one.labels for one in listing.examples] == [("passport",), ("id",)]
        assert listing.passed_over == {"not listed in the table": [f"{tmp_path}/i/9.png"]}
    with pytest.raises(UserError, match="no header row"):
        listed("7,a\n8,b\n9,a\n")


def test_odd_folder_names_and_file_endings_are_kept_and_the_rest_accounted_for(tmp_path):
    (tmp_path / "i/c").mkdir(parents=True)
    (tmp_path / "i/c/notes.doc").write_text("mine")
    listing = folder(tmp_path, ".5 mm/1.png", ".NET/2.jpe", "c/3", "c/4.dat", ".thumbs/5.png", "c/._6.png")
    assert [one.labels[0] for one in listing.examples] == [".5 mm", ".NET", "c", "c"]
    assert listing.passed_over == {"hidden": [f"{tmp_path}/i/.thumbs"], "not a picture": [f"{tmp_path}/i/c/notes.doc"]}


@pytest.mark.parametrize("layout", ["{}_set/{}", "seg_{}/{}", "{}Data/{}", "{1}/{0}"])
def test_split_folders_under_other_names_are_no_classes(tmp_path, layout):
    wanted = [(split, name) for split in ("test", "train") for name in ("cat", "dog")]
    listing = folder(tmp_path, *(layout.format(*pair) + "/1.png" for pair in wanted))
    assert sorted((one.split, one.labels[0]) for one in listing.examples) == wanted


def test_classes_named_like_splits_stay_classes(tmp_path):
    listing = folder(tmp_path, "test_tube/1.png", "train_station/2.png", "flask/3.png")
    assert {(one.split, one.labels[0]) for one in listing.examples} == {
        ("train", name) for name in os.listdir(tmp_path / "i")
    }


@pytest.mark.skipif(os.name == "nt", reason="makes a symbolic link")
def test_a_run_an_export_and_a_link_loop_inside_the_folder_are_not_data(tmp_path, captcha_export):
    shutil.copytree(captcha_export.parent, tmp_path / "i/training")
    shutil.copytree(captcha_export, tmp_path / "i/shipped")
    shutil.copytree(captcha_export.parents[1] / "images", tmp_path / "i/work/datasets/images")
    (tmp_path / "i/loop").symlink_to(tmp_path / "i")
    listing = folder(tmp_path, "a/1.png", "b/2.png", "b/0000_2.overlay.png")
    assert len(listing.examples) == 2
    assert len(listing.passed_over["written by slimheads"]) == 3


def test_a_shard_does_not_replace_a_users_file(tmp_path, colours):
    (tmp_path / "x.test.record").write_text("mine")
    source = "--images_path", colours.parent / "images"
    assert "x.test.record is in the way" in refused(
        "generate_tfrecord", *source, "--output_path", tmp_path / "x.record"
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
