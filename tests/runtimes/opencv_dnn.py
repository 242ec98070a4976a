"""Prints what the examples print, through OpenCV 4.14's Python package."""

import itertools
import json
import sys
from pathlib import Path

import cv2

assert cv2.__version__.startswith("4.14"), cv2.__version__
folder = Path(sys.argv[1])
model = json.loads((folder / "model.json").read_text("utf-8"))
spec, picture = model["input"], cv2.imread(sys.argv[2])
if "roi" in spec:
    left, top, width, height = spec["roi"]
    picture = picture[top : top + height, left : left + width]
picture = picture if spec["channels"] == 3 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
if spec["kind"] == "line":
    spec["width"] = (
        int(picture.shape[1] * spec["stretch"] * spec["height"] / picture.shape[0] / spec["step"] + 0.5) * spec["step"]
    )
picture = cv2.resize(picture, (spec["width"], spec["height"]), interpolation=cv2.INTER_AREA)
net = cv2.dnn.readNetFromONNX(str(folder / "model.onnx"))
net.setInput(cv2.dnn.blobFromImage(picture, swapRB=True))
for head in model["heads"]:
    print(head["tensor"], *net.forward(head["tensor"]).ravel())
if "alphabet" in model:
    path = itertools.groupby(net.forward("probabilities")[0].argmax(axis=1))
    print("answer:", "".join(model["alphabet"][column - 1] for column, _ in path if column))
else:
    print("answer:", model["classes"][int(net.forward("classes").item())])
