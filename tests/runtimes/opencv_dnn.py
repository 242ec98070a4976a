"""Prints what the examples print, through OpenCV 4.14's Python package."""

import json
import sys
from pathlib import Path

import cv2

assert cv2.__version__.startswith("4.14"), cv2.__version__
folder = Path(sys.argv[1])
model = json.loads((folder / "model.json").read_text("utf-8"))
spec, picture = model["input"], cv2.imread(sys.argv[2])
picture = picture if spec["channels"] == 3 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
picture = cv2.resize(picture, (spec["width"], spec["height"]), interpolation=cv2.INTER_AREA)
net = cv2.dnn.readNetFromONNX(str(folder / "model.onnx"))
net.setInput(cv2.dnn.blobFromImage(picture, swapRB=True))
for head in model["heads"]:
    print(head["tensor"], *net.forward(head["tensor"]).ravel())
print("answer:", model["classes"][int(net.forward("classes").item())])
