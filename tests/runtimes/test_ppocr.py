"""The pretrained recogniser, with the copy of its weights that the rapidocr wheel holds."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
import yaml
from helpers import PPOCR, frame, line_picture, line_table, made_up_texts, refused, run, save
from PIL import Image, ImageDraw, ImageFont

from slimheads import Predictor, Reader, UserError
from slimheads.core.settings import Architecture
from slimheads.data.records import DataSet
from slimheads.inference.runtimes import onnx_session
from slimheads.kinds.lines.inputs import spelled_text
from slimheads.kinds.lines.networks import ppocr, ppocr_weights
from slimheads.kinds.lines.reading.recogniser import SOURCE
from slimheads.modeling.variables import assign, variables_by_name
from slimheads.support import files
from slimheads.support.tf import tf

pytestmark = pytest.mark.runtimes
CHINESE_FONT = "/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc"


def chinese(text):
    picture = Image.new("L", (36 * len(text) + 12, 48), 230)
    ImageDraw.Draw(picture).text((6, 24), text, 30, ImageFont.truetype(CHINESE_FONT, 36), anchor="lm")
    return np.asarray(picture.crop((0, 0, 12 + ImageFont.truetype(CHINESE_FONT, 36).getlength(text), 48)))


def untuned(**options):
    return Reader(network="ppocr", weights=PPOCR, **options)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """Laid out as the makers' is: the alphabet lies beside the model, whose tensors have other names."""
    folder, model = tmp_path_factory.mktemp("repository"), onnx.load(PPOCR)
    characters = model.metadata_props.pop().value.strip("\n").split("\n")
    onnx.save(onnx.compose.add_prefix(model, "other."), folder / "inference.onnx")
    settings = {"PostProcess": {"name": "CTCLabelDecode", "character_dict": characters}}
    (folder / "inference.yml").write_text(yaml.safe_dump(settings, allow_unicode=True), "utf-8")
    return folder


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    texts = [f"{word}{number}" for number in range(20, 35) for word in ("生产日期", "批号")]
    for number, text in enumerate(texts):
        save(folder / f"crops/{number}.png", chinese(text))
    rows = "".join(f"{number}.png,{text}\n" for number, text in enumerate(texts))
    (folder / "texts.csv").write_text(f"file,text\n{rows}", "utf-8")
    flags = "--network", "ppocr", "--weights", PPOCR, "--num_steps", 200, "--formats", "onnx", "--work_dir", folder
    run("run_pipeline", "--images_path", folder / "crops", "--strings_path", folder / "texts.csv", *flags)
    return folder / "training/inference_graph_pb"


def test_the_slim_network_gives_the_original_files_outputs(repository):
    lines = np.stack([cv2.resize(pixels, (264, 48)) for pixels in (line_picture("K27-4481A5"), chinese("合格 No.7"))])
    [expected] = onnx_session(PPOCR.read_bytes()).run(None, {"x": np.stack([lines / np.float32(127.5) - 1] * 3, 1)})
    with tf.Graph().as_default(), tf.Session() as session:
        with tf.variable_scope("ppocr"):
            features = ppocr.frozen(ppocr.preprocess(lines[..., None]), Architecture())
        assign(session, variables_by_name(), values := ppocr_weights.values(repository / "inference.onnx", "ppocr"))
        last = session.run(features)[:, 0, :, : ppocr.WIDTH]
    odds = np.exp(last @ values["heads/text/weights"][:-1] + values["heads/text/biases"], dtype=np.float64)[..., :-1]
    # The space, which is the last column, is left out.
    without_space = expected[..., :-1] / expected[..., :-1].sum(axis=2, keepdims=True)
    assert np.abs(odds / odds.sum(axis=2, keepdims=True) - without_space).max() < 1e-3


def test_it_reads_crops_frames_and_chinese_with_no_training():
    pictures = line_picture("K27-4481A5"), frame("K45A7", "12/28", degrees=160), chinese("生产日期2027年")
    readings = [untuned().read(pixels) for pixels in pictures]
    assert [reading.text for reading in readings] == ["K27-4481A5", "K45A7\n12/28", "生产日期2027年"]
    assert {reading.status for reading in readings} == {"ok"}


def test_patterns_hold_for_it():
    assert untuned(pattern=r"批号\d{3}").read(chinese("批号207")).status == "ok"
    assert untuned(pattern=r"批号\d{4}").read(chinese("批号207")).reason == "pattern"


@pytest.mark.parametrize("text", ["EKP", "BEST BEFURE", "PRODUCT1ON", "EXPIRV DATE", "MANUFACTRED", "BATCCH"])
def test_a_misprint_is_not_mended_into_a_word(tuned, text):
    for reader in (untuned(), Reader(tuned)):
        reading = reader.read(line_picture(text))
        assert reading.text == text.replace(" ", "") or reading.status != "ok"


@pytest.mark.parametrize("place", range(1, 5))
def test_a_blot_is_not_passed_over(tuned, place):
    latin = cv2.ellipse(line_picture("455747").copy(), (16 + 22 * place, 20), (13, 17), 0, 0, 360, 40, cv2.FILLED)
    han = cv2.circle(chinese("生产日期批号").copy(), (24 + 36 * place, 24), 19, 30, cv2.FILLED)
    statuses = [reader.read(pixels).status for reader in (untuned(), Reader(tuned)) for pixels in (latin, han)]
    assert "ok" not in statuses


def test_a_tuned_model_has_the_scripts_of_its_texts_and_no_others(tuned):
    assert Reader(tuned).read(chinese("有效期至58")).text == "有效期至58"
    assert [character in Predictor(tuned).task.classes for character in "龙é€あΩ"] == [True, True, True, False, False]
    assert SOURCE.repository in (tuned / "NOTICE").read_text()


def test_the_weights_are_downloaded_and_checked(tmp_path, repository, served, monkeypatch):
    shutil.copytree(repository, tmp_path / "hub" / SOURCE.repository / "resolve" / SOURCE.revision)
    monkeypatch.setenv("HF_ENDPOINT", served(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
    path = save(tmp_path / "line.png", line_picture("K27-4481A5"))
    assert "SHA-256" in refused("read_strings", path, "--network", "ppocr")
    for name in SOURCE.sha256:
        monkeypatch.setitem(SOURCE.sha256, name, files.sha256(repository / name))
    assert "K27-4481A5" in run("read_strings", path, "--network", "ppocr").out


def test_weights_that_read_wrongly_are_refused(tmp_path, repository):
    shutil.copy(repository / "inference.onnx", tmp_path)
    with pytest.raises(UserError, match=r"inference\.yml does not exist"):
        Reader(network="ppocr", weights=tmp_path)
    settings = (repository / "inference.yml").read_text("utf-8")
    (tmp_path / "inference.yml").write_text(settings.replace("  - '!'\n", ""), "utf-8")
    with pytest.raises(UserError, match="reads a test line"):
        Reader(network="ppocr", weights=tmp_path)


def test_the_teacher_adds_only_sure_new_lines_that_fit_the_pattern(tmp_path):
    texts = made_up_texts(30, "2345789AK")
    table = line_table(tmp_path, texts)
    more = shutil.copytree(tmp_path / "crops", tmp_path / "more")
    new = ["K2745", "A9938", "R5574"]
    for number, text in enumerate([*texts, *new, "K2-45"]):
        save(more / f"again{number}.png", line_picture(text, 44)[:: (-1) ** number, :: (-1) ** number])
    save(more / "blank.png", np.full((40, 100), 200, np.uint8))
    (more / "damaged.png").write_text("no picture")
    flags = "--unlabelled_path", more, "--pattern", r"\w+", "--weights", PPOCR, "--num_steps", 10, "--formats", "onnx"
    result = run(
        "run_pipeline", "--images_path", tmp_path / "crops", "--strings_path", table, *flags, "--work_dir", tmp_path
    )

    def texts_of(path, *splits):
        data = DataSet.open(tmp_path / path)
        rows = (row for split in splits for batch in data.listings(split) for row in batch.labels)
        return [spelled_text(row, data.task.classes) for row in rows]

    taught, own = (texts_of(path, "train") for path in ("training/teacher/taught.record", "datasets/train.record"))
    assert set(taught) == {*own, *new}
    assert len(taught) <= 2 * len(own) + len(new)
    assert texts_of("datasets/train.record", "validation", "test")
    assert "damaged.png" in result.err
    export = Path(tmp_path, "training/inference_graph_pb")
    assert Predictor(export).description.network == "reader"
    assert "Only in a teacher" in (export / "NOTICE").read_text()
