import json
import subprocess
import sys

import numpy as np
import pytest
from helpers import COLOURS, ROOT, TOPICS, colour_folders, colour_picture, contents
from PIL import Image

import slimheads
from slimheads import UserError, Watcher, fit
from slimheads.commands.flags import as_words
from slimheads.core.options import spelled
from slimheads.data.records import DataSet
from slimheads.pipeline import PipelineOptions

QUICK = {"formats": "onnx", "watcher": Watcher(), "evaluate_every": 1000}

SCRIPT = """
import signal, sys, threading
import numpy as np, tensorflow as tf
import slimheads

{mode}
before = tf.executing_eagerly(), signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
rng = np.random.default_rng(0)
labels = np.arange(3000) % 2
pictures = (rng.integers(0, 100, (3000, 12, 12)) + 150 * labels[:, None, None]).astype(np.uint8)
results = []
def work():
    results.append(slimheads.fit(pictures, labels, work_dir=sys.argv[1], num_steps=30, network="shallow"))
{call}
assert before == (tf.executing_eagerly(), signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM))
assert not tf.compat.v1.get_default_graph().get_operations()
print(results[0].metrics["accuracy"], results[0].predictor.predict(pictures[1])[0].label)
"""


@pytest.mark.parametrize(
    ("mode", "call"),
    [
        ("", "thread = threading.Thread(target=work); thread.start(); thread.join()"),
        ("tf.compat.v1.disable_eager_execution()", "work()"),
    ],
    ids=["eager-thread", "graph-main"],
)
def test_a_script_with_no_main_guard_trains_and_keeps_its_own_state(tmp_path, mode, call):
    (tmp_path / "script.py").write_text(
        f"import sys; sys.path.append({str(ROOT)!r})" + SCRIPT.format(mode=mode, call=call)
    )
    result = subprocess.run([sys.executable, tmp_path / "script.py", tmp_path / "work"], capture_output=True, text=True)
    assert result.stdout == "1.0 1\n", result.stderr
    assert "left out" not in result.stderr
    assert "deprecated" not in result.stderr
    assert (tmp_path / "work/training/inference_graph_pb/model.tflite").exists()


def test_pil_images_with_two_heads_and_gaps(tmp_path):
    rng, names = np.random.default_rng(0), [name for name in COLOURS for _ in range(25)]
    pictures = [Image.fromarray(colour_picture(COLOURS[name], rng)).convert("CMYK") for name in names]
    labels = {
        "colour": names,
        "is red": [None if place % 5 == 0 else name == "red" for place, name in enumerate(names)],
    }
    fitted = fit(pictures, labels, work_dir=tmp_path, num_steps=60, **QUICK)
    answers = fitted.predictor.predict(pictures[0])[0].answers
    assert {name: answer.label for name, answer in answers.items()} == {"colour": "red", "is red": "True"}
    assert (
        json.loads((fitted.report_path.parent / "metrics.json").read_text("utf-8"))["accuracy"]
        == fitted.metrics["accuracy"]
    )


def test_texts_in_memory(tmp_path):
    rng = np.random.default_rng(0)
    labels = list(TOPICS) * 40
    texts = [" ".join([*rng.choice(TOPICS[label], 3), *rng.choice(list("abcdefgh"), 2)]) for label in labels]
    fitted = fit(texts, labels, work_dir=tmp_path, num_steps=40, **QUICK)
    assert fitted.metrics["accuracy"] == 1
    assert fitted.predictor.predict("soup")[0].label == "food"


def test_a_folder_a_table_and_paths_give_the_same_examples(tmp_path, monkeypatch):
    paths = sorted(colour_folders(tmp_path / "i", ("red", "blue"), each=8).rglob("*.png"))
    (tmp_path / "i/t.csv").write_text("file,label\n" + "".join(f"{path.name},{path.parent.name}\n" for path in paths))
    fingerprints = set()

    class StopAfterPacking(Watcher):
        def end_step(self, step, result):
            fingerprints.add(result.fingerprint)
            raise InterruptedError

    sources = [[tmp_path / "i"], [tmp_path / "i/t.csv"], [tmp_path / "i", tmp_path / "i/t.csv"]]
    for number, source in enumerate([*sources, [list(map(str, paths)), [path.parent.name for path in paths]]]):
        with pytest.raises(InterruptedError):
            fit(*source, work_dir=tmp_path / str(number), watcher=StopAfterPacking())
    assert len(fingerprints) == 1


@pytest.mark.parametrize(
    ("labels", "options", "words"),
    [
        ("ab", {"schedule": "linaer"}, "`schedule` must be one of linear, cosine"),
        ("ab", {"num_steps": 2.5}, "`num_steps` must be a whole number"),
        ("ab", {"steps": 5}, "no option 'steps'"),
        ("abc", {}, "2 inputs, but 3 values"),
        (None, {}, "with their labels"),
        ([[0, 1], [1, 0]], {}, "not one label"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(tmp_path, labels, options, words):
    with pytest.raises(UserError, match=words):
        fit(["one", "two"], labels, work_dir=tmp_path / "work", **options)
    assert not any(tmp_path.iterdir())


def test_python_values_are_spelled_as_the_flags_that_give_them_again():
    import argparse

    from slimheads.commands import run_pipeline

    values = {
        "heads": {"a": "=1|b"},
        "image_size": (24, 40),
        "label_columns": ["x", "y"],
        "missing": "-",
        "class_weights": {"=1": 3},
        "filter_sizes": [2, 3],
        "flip": True,
        "formats": ["pb"],
        "seed": np.int64(3),
    }
    options, parser = PipelineOptions.pick(values), argparse.ArgumentParser()
    run_pipeline.add_flags(parser)
    flags = vars(parser.parse_args([word for step in vars(options).values() for word in as_words(spelled(step))]))
    del flags["work_dir"]
    assert PipelineOptions.pick(flags) == options
    assert flags.keys() == {name for step in vars(options).values() for name in step.rules()}


def test_the_version_is_printed():
    result = subprocess.run([sys.executable, "-m", "slimheads", "--version"], cwd=ROOT, capture_output=True, text=True)
    assert result.stdout == f"slimheads {slimheads.__version__}\n"


def test_a_run_that_starts_from_another_holds_out_nothing_that_one_trained_on(tmp_path):
    options = {**QUICK, "num_steps": 1, "formats": "pb"}
    fit(colour_folders(tmp_path / "i", each=25), work_dir=tmp_path / "a", seed=3, network="shallow", **options)
    later = fit(tmp_path / "i", work_dir=tmp_path / "b", init_from=tmp_path / "a", **options)
    first, second = (DataSet.open(tmp_path / name / "datasets/train.record") for name in "ab")
    assert contents(second, "test") == contents(first, "test")
    assert not [one for one in later.metrics["warnings"] if "trained on" in one]
