"""Reads the given plates with RapidOCR and Tesseract, and prints JSON. RapidOCR brings another OpenCV package, so
this runs in an environment of its own."""

import json
import os
import subprocess
import sys
import time

import cv2
import numpy as np
from rapidocr import RapidOCR

ENGINE = RapidOCR(params={"EngineConfig.onnxruntime.intra_op_num_threads": len(os.sched_getaffinity(0))})


def rapidocr(path: str) -> str:
    """The tallest line: every box nearly as tall as the tallest, from the left."""
    result = ENGINE(path)
    if result.boxes is None:
        return ""
    heights = [np.linalg.norm(box[3] - box[0]) for box in result.boxes]
    found = zip(result.boxes, result.txts, heights, strict=True)
    return "".join(
        text for _, text in sorted((box[0][0], text) for box, text, tall in found if tall > 0.75 * max(heights))
    )


def tesseract(path: str) -> str:
    """The middle band, as one line of capitals and digits."""
    grey = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
    band = cv2.imencode(".png", grey[round(0.22 * len(grey)) : round(0.82 * len(grey))])[1].tobytes()
    words = "tesseract", "-", "-", "--psm", "7", "-c", "tessedit_char_whitelist=0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    environment = {**os.environ, "OMP_THREAD_LIMIT": "1"}  # Its threads only slow a small picture down.
    return subprocess.run(words, input=band, capture_output=True, env=environment).stdout.decode()


if __name__ == "__main__":
    results = {}
    for name, read in (("RapidOCR", rapidocr), ("Tesseract", tesseract)):
        read(sys.argv[1])  # Loads the models.
        started = time.perf_counter()
        results[name] = {"texts": [read(path) for path in sys.argv[1:]], "seconds": time.perf_counter() - started}
    print(json.dumps(results))
