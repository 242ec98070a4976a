import json

import openpyxl
import pytest
from helpers import contents, everything, noise, pack, refused, save

ROWS = [
    ["file", "code", "colour"],
    ["1.png", "007", "red, dark"],
    ["2.png", "12", ""],
    ["3.png", "", "绿"],
    ["4.png", "12", "Red"],
]
CLEAN = 'file,code,colour\n1.png,007,"red, dark"\n2.png,12,\n3.png,,绿\n4.png,12,Red\n'
EXPECTED = {"1.png": ("007", "red, dark"), "2.png": ("12", None), "3.png": (None, "绿"), "4.png": ("12", "Red")}


def joined(separator):
    return "".join(separator.join(row) + "\n" for row in ROWS)


@pytest.fixture
def flags(tmp_path):
    for number in range(1, 5):
        save(tmp_path / f"images/{number}.png", noise(number))

    def write(content, name="labels.csv", encoding="utf-8"):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode(encoding))
        return tmp_path / "x.record", "--images_path", tmp_path / "images", "--labels_path", tmp_path / name

    return write


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        joined(";"),
        joined("\t"),
        joined(" ; "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,\n"),
        "Labels, spring; final\n\n" + CLEAN,
        "sep=;\n" + joined(";"),
        CLEAN.replace("file,code", " FILE , Code"),
        CLEAN.replace(".png", "").replace("file", "sku"),
        CLEAN.replace("\n1.png", "\nC:\\shots\\images\\1.PNG"),
        "".join(f"{number or ''},{line}\n" for number, line in enumerate(CLEAN.splitlines())),
        CLEAN.replace("2.png,12,", "2.png,12"),
        CLEAN.replace(" dark", "\u00a0dark"),
        CLEAN.replace('"red, dark"', ' "red, dark" '),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_labels(flags, content):
    data = pack(*flags(content)).data
    assert everything(data) == EXPECTED
    assert not data.task.exclusive


def test_a_workbook_gives_the_labels_that_the_user_sees(tmp_path, flags):
    book = openpyxl.Workbook()
    for row in [["Spring labels"], [], ROWS[0], [1, 7, "red, dark"], [2.0, 12.0], [3, None, "绿"], [4, "12", "Red"]]:
        book.active.append(row)
    book.active["B4"].number_format = "000"
    book.save(tmp_path / "labels.xlsx")
    assert everything(pack(*flags(None, "labels.xlsx")).data) == EXPECTED


def test_a_group_column_is_no_head_and_a_test_table_may_order_its_columns_otherwise(tmp_path, flags):
    (tmp_path / "test.csv").write_text("LOT,Size,colour,file\n9,big,red,4\n")
    table = "file,colour,size,lot\n1,red,big,7\n2,blue,small,7\n3,red,big,7\n"
    data = pack(
        *flags(table), "--group_column", "lot", "--test_path", tmp_path / "test.csv", "--image_size", "8x12"
    ).data
    assert data.count("train") == 3
    assert contents(data, "test") == {"4.png": ("red", "big")}
    assert data.task.input.shape == (8, 12, 1)


def test_labels_that_differ_in_case_are_reported_and_kept_apart(flags):
    result = pack(*flags("file,letter\n1,a\n2,A\n3,NA\n"), "--missing", "NA")
    assert result.data.task.classes == ("A", "a")
    assert "A / a" in result.err


@pytest.mark.parametrize(
    ("content", "encoding", "words"),
    [
        (CLEAN, "gbk", "line 4: not utf-8 text"),
        (CLEAN, "utf-16", "--encoding"),
        (CLEAN + "9.png,1,red\n", "utf-8", "line 6: no file '9.png'"),
        (CLEAN.replace('"', ""), "utf-8", "line 2: more cells"),
        (CLEAN.replace('dark"', "dark"), "utf-8", "line 2: broken quoting"),
        (CLEAN.replace("007", "12"), "utf-8", "'code' has one value only"),
        ("", "utf-8", "no table"),
    ],
)
def test_a_table_that_cannot_be_trusted_names_the_cause(flags, content, encoding, words):
    assert words in refused("generate_tfrecord", "--output_path", *flags(content, encoding=encoding))


TEXTS = [('"Quoted start', "a"), ('say "hi", then\u2028go', "b"), ("中文标题", "a")]


def texts_of(data):
    batches = (batch for part in data.shards for batch in data.batches(part))
    return sorted(
        (text, data.task.classes[row[0]]) for one in batches for text, row in zip(one.texts, one.labels, strict=True)
    )


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("t.txt", "".join(f"{text}\t{label}\r\n" for text, label in TEXTS), "utf-8-sig"),
        ("t.tsv", "".join(f"{text}\t{label}\n" for text, label in TEXTS), "utf-16"),
        ("t.tsv", "label\tText\n" + "".join(f"{label}\t{text}\n" for text, label in TEXTS), "gb18030"),
        (
            "t.csv",
            "text,label\n" + "".join('"' + text.replace('"', '""') + f'",{label}\n' for text, label in TEXTS),
            "utf-8",
        ),
        ("t.jsonl", "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in TEXTS), "utf-8"),
    ],
)
def test_every_text_source_gives_the_same_examples(tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content.encode(encoding))
    data = pack(tmp_path / "x.record", "--text_path", tmp_path / name, "--encoding", encoding.removesuffix("-sig")).data
    assert texts_of(data) == sorted(TEXTS)


@pytest.mark.parametrize("names", [("neg.txt", "pos.txt"), ("reviews.neg", "reviews.pos")])
def test_a_file_a_class_counts_its_empty_texts(tmp_path, names):
    (tmp_path / "t").mkdir()
    for name, content in zip(names, ("awful\n \n", "fine"), strict=True):
        (tmp_path / "t" / name).write_text(content)
    result = pack(tmp_path / "x.record", "--text_path", tmp_path / "t")
    assert texts_of(result.data) == [("awful", "neg"), ("fine", "pos")]
    assert "Passed over 1 (empty text)" in result.err


def test_the_vocabulary_comes_from_training_and_copies_leave_the_test_part(tmp_path):
    (tmp_path / "train.txt").write_text("北京 大学\ta\nGood day\tb\n大学 北京 4111\ta\nday good\tb\n", "utf-8")
    (tmp_path / "test.txt").write_text("secret secret\ta\nＧOOD   day\tb\n", "utf-8")
    source = "--text_path", tmp_path / "train.txt", "--test_path", tmp_path / "test.txt"
    data = pack(tmp_path / "x.record", *source, "--keep_words").data
    assert set(data.task.input.vocabulary[2:]) == {"北京", "大学", "good", "day"}
    assert data.count("test") == 1


def test_a_header_without_a_text_column_is_not_taken_for_an_example(tmp_path):
    (tmp_path / "t.tsv").write_text("sentence\tlabel\ngood\t1\nbad\t0\n")
    flags = tmp_path / "x.record", "--text_path", tmp_path / "t.tsv"
    assert texts_of(pack(*flags).data) == [("bad", "0"), ("good", "1")]
    assert texts_of(pack(*flags, "--text_column", "Sentence").data) == [("bad", "0"), ("good", "1")]


def test_lines_with_a_third_column_are_refused(tmp_path):
    (tmp_path / "t.txt").write_text("good\ta\tchecked\nbad\tb\tnew\n")
    assert "more than two columns" in refused(
        "generate_tfrecord", "--output_path", tmp_path / "x", "--text_path", tmp_path / "t.txt"
    )
