"""Runs the frozen graph with plain TensorFlow, 1.15 or 2.x. It needs nothing from slimheads.

python classify.py frozen_inference_graph.pb picture.png
python classify.py frozen_inference_graph.pb "a text to classify"
"""

import itertools
import json
import os
import re
import sys
import unicodedata

import cv2
import numpy as np

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # Or the lack of a GPU is logged as an error.
import tensorflow.compat.v1 as tf  # noqa: E402


def read_picture(path: str, spec: dict) -> np.ndarray:
    order = cv2.COLOR_BGR2RGB if spec["channels"] == 3 else cv2.COLOR_BGR2GRAY
    pixels = cv2.cvtColor(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR), order)
    if "roi" in spec:
        left, top, width, height = spec["roi"]
        if left + width > pixels.shape[1] or top + height > pixels.shape[0]:
            raise ValueError("The model's roi does not fit in the picture.")
        pixels = pixels[top : top + height, left : left + width]
    width = spec["width"]
    if spec["kind"] == "line":
        steps = int(pixels.shape[1] * spec["stretch"] * spec["height"] / pixels.shape[0] / spec["step"] + 0.5)
        width = min(max(steps * spec["step"], spec["min_width"]), spec["max_width"])
    pixels = cv2.resize(pixels, (width, spec["height"]), interpolation=cv2.INTER_AREA)
    return pixels.reshape(1, spec["height"], width, spec["channels"])


def spell(probabilities: np.ndarray, alphabet: list) -> str:
    """A line model's likeliest column at each step, without repeats and then without blanks."""
    return "".join(alphabet[column - 1] for column, _ in itertools.groupby(probabilities.argmax(axis=1)) if column)


def token_ids(text: str, spec: dict) -> np.ndarray:
    places = {token: place for place, token in enumerate(spec["vocabulary"])}
    tokens = re.findall(spec["token_pattern"], unicodedata.normalize("NFKC", text).lower())
    ids = [places.get(token, 1) for token in tokens] + [0] * spec["length"]
    ids = ids[: spec["length"]]
    if spec.get("encoder"):  # A sentence encoder's ids follow. A text that is cut keeps its last one.
        from tokenizers import Tokenizer

        *pieces, last = Tokenizer.from_str(spec["encoder"]["tokenizer"]).compile().encode(text).ids
        length = spec["encoder"]["length"]
        ids += (pieces[: length - 1] + [last] + [-1] * length)[:length]
    return np.array([ids], np.int32)


def main(model_path: str, source: str) -> None:
    with tf.Graph().as_default(), tf.Session() as session, open(model_path, "rb") as file:
        tf.import_graph_def(tf.GraphDef.FromString(file.read()), name="")
        model = json.loads(session.run("model_json:0"))
        spec = model["input"]
        batch = token_ids(source, spec) if spec["kind"] == "text" else read_picture(source, spec)
        feed = {spec["tensor"] + ":0": batch}
        for head in model["heads"]:
            print(head["tensor"], *session.run(head["tensor"] + ":0", feed).ravel())
        if "alphabet" in model:
            print("answer:", spell(session.run("probabilities:0", feed)[0], model["alphabet"]))
        if model["exclusive"]:
            probabilities = session.run("probabilities:0", feed)[0]
            print("answer:", model["classes"][probabilities.argmax()], probabilities.max())
        if model.get("inspection"):
            score = session.run("reject_score:0", feed)[0]
            print("verdict:", "pass" if score < model["inspection"]["threshold"] else "reject", score)


if __name__ == "__main__":
    main(*sys.argv[1:])
