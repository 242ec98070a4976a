"""Other tools' files, also as Windows and spreadsheets save them, and refusals whose advice is then followed."""

import json
import re
import shlex

import pytest
from helpers import colour_folders, everything, gather, line_table, made_up_texts, noise, pack, refused, run, save
from hypothesis import given
from hypothesis import strategies as st

from slimheads import Predictor, UserError
from slimheads.kinds.pictures.sources.image_finder import ImageFinder
from slimheads.support.spreadsheet import as_text, from_text
from slimheads.support.tf import tf


@pytest.fixture(params=["plain", "windows"])
def write(request, tmp_path):
    def write(name, text):
        saved = text if request.param == "plain" else "\ufeff" + text.replace("\n", "\r\n") + "\r\n"
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(saved.encode())
        return tmp_path / name

    return write


def pictures(folder, *names):
    for number, name in enumerate(names):
        save(folder / name, noise(number))
    return folder


def labels(**options):
    listing = gather(**options)
    assert not listing.problems
    return listing.columns, [example.labels for example in listing.examples]


@pytest.mark.parametrize(
    "line",
    [
        "__label__{} {}",
        "__label__{}\t{}",
        "{1} __label__{0}",
        "__label__{} , {}",
        '"__label__{} {}"',
        '__label__{},"{}"',
    ],
)
def test_fasttext_lines_give_texts_and_labels(write, line):
    rows = [("ink", "no toner, again"), ("bill", "2 charges")]
    listing = gather(text_path=write("a.txt", "".join(line.format(*row) + "\n" for row in rows)))
    assert [(*example.labels, example.content) for example in listing.examples] == rows


def test_several_fasttext_labels_are_tags(write):
    path = write("a.train", "__label__a __label__b both\n__label__b one\n")
    assert labels(text_path=path) == (("a", "b"), [("yes", "yes"), ("no", "yes")])


@pytest.mark.parametrize("gap", [" ", "\t", ",", ";", "   "])
def test_a_list_with_no_header_keeps_its_first_row_and_the_spaces_in_its_paths(tmp_path, write, gap):
    folder = pictures(tmp_path / "i", "my set/a 1.png", "b.png")
    path = write("list.txt", f"my set\\a 1.png{gap}007\nb.png{gap}big cat\n")
    assert labels(images_path=folder, labels_path=path) == (("label",), [("007",), ("big cat",)])
    assert labels(images_path=folder, strings_path=path) == (("text",), [("007",), ("bigcat",)])


def test_a_json_array_is_a_table_even_on_one_long_line(write):
    rows = [{"id": number, "text": f"t{number} " * 200, "label": "ab"[number % 2]} for number in range(1200)]
    assert labels(text_path=write("a.json", json.dumps(rows))) == (("label",), [("a",), ("b",)] * 600)
    with pytest.raises(UserError, match="line 3"):
        labels(text_path=write("b.json", '[\n{"text": "a"},\n{"text" "b"}\n]'))


def test_label_studios_three_exports_agree(tmp_path, write):
    folder = pictures(tmp_path / "i", "p 0.png", "0c9e2633-p1.png", "p2.png")
    urls = "/data/upload/3/a4d19314-p%200.png", "/data/upload/3/0c9e2633-p1.png", "https://x.test/b/p2.png?key=1/2"
    choices = "disc", "box", "disc"
    short = [
        {"annotation_id": n, "annotator": n % 2, "choice": choices[n], "created_at": f"2024-03-01T10:0{n}:11Z", "id": n}
        | {"image": urls[n], "lead_time": 1.5 + n}
        for n in range(3)
    ]
    table = "".join(
        ",".join(f'"{cell}"' for cell in row) + "\n" for row in [short[0], *(one.values() for one in short)]
    )

    def annotation(choice, **others):
        return {"result": [{"from_name": "choice", "type": "choices", "value": {"choices": [choice]}}], **others}

    full = [
        {"id": n, "data": {"image": urls[n], "lot": n % 2}}
        | {"annotations": [annotation("old"), annotation(choices[n]), annotation("x", was_cancelled=True)]}
        for n in range(3)
    ]
    for path in (
        write("a.csv", table),
        write("b.json", json.dumps(short)),
        write("c.json", json.dumps(full, indent=1)),
    ):
        assert labels(images_path=folder, labels_path=path) == (("choice",), [(choice,) for choice in choices])


def test_ids_and_times_are_no_heads_but_a_category_id_is(write):
    rows = "".join(f"t{n},{n},u{n},{n % 2},1/{n + 1}/2024 9:30,{'ab'[n % 2]}\n" for n in range(8))
    path = write("a.csv", f"text,id,userId,category_id,seen,kind\n{rows}")
    assert labels(text_path=path)[0] == ("category_id", "kind")
    assert labels(text_path=path, label_columns="seen")[0] == ("seen",)


def test_a_tail_never_stands_for_another_folders_picture(tmp_path):
    finder = ImageFinder(pictures(tmp_path / "i", "cats/1.png", "cats/2.png", "dogs/2.png", "3.png"))
    assert finder.find("D:\\old\\dogs\\2.png").endswith("i/dogs/2.png")
    assert finder.find("/a/lot1/3.png").endswith("i/3.png")
    for cell, words in (("/old/dogs/1.png", "no file"), ("/old/2.png", "could be"), ("/a/lot2/3.png", "both")):
        with pytest.raises(LookupError, match=words):
            finder.find(cell)


@pytest.mark.parametrize(
    ("last", "expected"), [("0, 1", (("label",), ("dog",))), ("1, 1", (("cat", "dog"), ("yes", "yes")))]
)
def test_roboflows_folders_give_one_head_or_tags_and_their_splits(tmp_path, write, last, expected):
    pictures(tmp_path / "r", "train/a.png", "train/b.png", "valid/a.png")
    write("r/train/_classes.csv", "filename, cat, dog\na.png, 1, 0\nb.png, 0, 1\n")
    write("r/valid/_classes.csv", f"filename, cat, dog\na.png, {last}\n")
    listing = gather(images_path=tmp_path / "r")
    assert (listing.columns, listing.examples[-1].labels) == expected
    assert [example.split for example in listing.examples] == ["train", "train", "validation"]


@pytest.mark.parametrize("header", ["", "file,attribute,value\n"])
def test_a_long_table_gives_a_masked_head_for_each_attribute(tmp_path, write, header):
    folder = pictures(tmp_path / "i", "0.png", "1.png", "2.png", "3.png")
    rows = "0.png,collar,nyn\n1.png,sleeve,ymnn\n0.png,sleeve,nnny\n2.png,collar,ynn\n3.png,collar,mmn\n"
    data = pack(tmp_path / "x.record", "--images_path", folder, "--labels_path", write("a.csv", header + rows)).data
    assert data.task.sizes == {"collar": 3, "sleeve": 4}
    assert everything(data) == {"0.png": ("1", "3"), "1.png": (None, "0"), "2.png": ("0", None)}


def test_a_long_table_survives_a_spreadsheet(tmp_path, write):
    folder = pictures(tmp_path / "i", "0.png", "1.png", "2.png")
    path = write("a.csv", "sep=;\nnyn;0.png;Collar;\nynn;1.png;collar;\nnnny;2.png;sleeve;\n")
    assert labels(images_path=folder, labels_path=path) == (
        ("Collar", "sleeve"),
        [("1", None), ("0", None), (None, "3")],
    )


@pytest.mark.parametrize("cells", [['"[""a"", ""b""]"', '"[""b""]"', "[]"], ["\"['b', 'a']\"", "['b']", "[]"]])
def test_lists_are_tags_with_no_flag(write, cells):
    path = write("a.csv", "text,tags\n" + "".join(f"t{n},{cell}\n" for n, cell in enumerate([*cells, ""])))
    assert labels(text_path=path) == (("a", "b"), [("yes", "yes"), ("no", "yes"), ("no", "no"), (None, None)])


def test_names_of_several_words_are_not_taken_for_tags(write):
    names = "Blue", "Navy Blue", "White", "Off White", "Red", "Red Wine", "Grey"
    path = write("a.csv", "text,colour\n" + "".join(f"t{n},{name}\n" for n, name in enumerate(names)))
    assert labels(text_path=path)[1] == [(name,) for name in names]


@pytest.mark.parametrize("separator", " |;")
def test_either_answer_to_the_question_about_tags_works(tmp_path, write, separator):
    cells = ["a", "b", f"a{separator}b", f"b{separator}a"]
    flags = "--text_path", write("a.csv", "text,tags\n" + "".join(f"t{n},{cell}\n" for n, cell in enumerate(cells)))
    message = refused("generate_tfrecord", "--output_path", tmp_path / "x.record", *flags)
    answers = [shlex.split(answer) for answer in re.findall(r'--tag_separator (?:".+?"|\w+)', message)]
    sizes = [pack(tmp_path / "x.record", *flags, *answer).data.task.sizes for answer in answers]
    assert sizes == [{"a": 2, "b": 2}, {"tags": 4}]


def test_the_advice_for_a_list_of_printed_texts_works(tmp_path):
    texts = made_up_texts(55, "0123456789")
    path = line_table(tmp_path, texts)
    path.write_text("".join(f"crops/{number}.png\t{text}\n" for number, text in enumerate(texts)))
    flags = "--output_path", tmp_path / "x.record", "--images_path", tmp_path
    assert "--strings_path" in refused("generate_tfrecord", *flags, "--labels_path", path)
    assert pack(*flags[1:], "--strings_path", path).data.task.input.kind == "line"


def test_tags_are_predicted_as_a_list_and_scored_one_by_one(tmp_path):
    words = "jam", "ink", "wifi"
    rows = [[word for place, word in enumerate(words) if number >> place & 1] for number in range(160)]
    lines = (json.dumps({"text": f"{' '.join(tags)} x{number}y", "tags": tags}) for number, tags in enumerate(rows))
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    flags = "--nogroup_similar", "--num_steps", 100, "--formats", "onnx", "--test_fraction", 0.3
    assert "precision" in run("run_pipeline", "--text_path", tmp_path / "a.jsonl", "--work_dir", tmp_path, *flags).out
    metrics = json.loads((tmp_path / "training/report/metrics.json").read_text())
    assert {name: (tag["precision"], tag["recall"]) for name, tag in metrics["tags"].items()} == dict.fromkeys(
        words, (1, 1)
    )
    model = tmp_path / "training/inference_graph_pb"
    assert [one.tags for one in Predictor(model).predict(["jam wifi z", "z"])] == [["jam", "wifi"], []]
    (tmp_path / "new.txt").write_text("jam ink z\n")
    assert "ink; jam" in run("predict", "--model_path", model, tmp_path / "new.txt").out


@pytest.mark.parametrize(("compression", "feature", "ending"), [("", "label", "record"), ("GZIP", "text", "tfrecord")])
def test_other_tools_records_give_names_and_splits(tmp_path, write, compression, feature, ending):
    folder = colour_folders(tmp_path / "i", names=("red", "blue"), each=2)
    write("r/labels.txt", "0:blue\n1:red\n")
    for number, split in enumerate(("train", "validation")):
        with tf.io.TFRecordWriter(str(tmp_path / f"r/x_{split}_00000-of-00001.{ending}"), compression) as writer:
            for label, name in enumerate(("blue", "red")):
                example = tf.train.Example()
                features = example.features.feature
                features["image/encoded"].bytes_list.value.append((folder / f"{name}/{name}{number}.png").read_bytes())
                features["image/class/label"].int64_list.value.append(label if feature == "label" else 7)
                features["image/class/text"].bytes_list.value.append(name.encode() * (feature == "text"))
                writer.write(example.SerializeToString())
    own = tmp_path / "r/x.record"
    for _ in range(2):  # The second time, its own records lie among the others.
        data = pack(own, "--records_path", tmp_path / "r").data
        assert data.task.classes == ("blue", "red")
        assert data.class_counts["train"] == data.class_counts["validation"] == [[1, 1]]
    assert "already" in refused("generate_tfrecord", "--records_path", own, "--output_path", tmp_path / "y")
    assert "not a TFRecord" in refused(
        "generate_tfrecord", "--records_path", tmp_path / "r/labels.txt", "--output_path", tmp_path / "y"
    )


def test_each_group_of_a_label_pattern_is_a_head(tmp_path):
    folder = pictures(tmp_path, "blue_1.png", "red_big_2.png")
    found = labels(images_path=folder, label_pattern=r"^(?P<colour>[a-z]+)_(?:([a-z]+)_)?")
    assert found == (("colour", "label2"), [("blue", None), ("red", "big")])


@given(st.text("=+-@ 1.a"))
def test_a_cell_that_was_made_safe_is_read_back_as_it_was(cell):
    assert from_text(as_text(cell)) == cell
