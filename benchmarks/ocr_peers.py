"""Reads the given pictures with RapidOCR, and prints JSON. It brings another OpenCV package, so this runs in an
environment of its own. The first argument is `lines` for its recogniser alone, or `frames` for its whole pipeline."""

import json
import os
import sys
import time

import cv2
import numpy as np
from rapidocr import RapidOCR

ENGINE = RapidOCR(params={"EngineConfig.onnxruntime.intra_op_num_threads": len(os.sched_getaffinity(0))})


def line(pixels: np.ndarray) -> str:
    return "".join(ENGINE(pixels, use_det=False, use_cls=False).txts or ())


def tallest_line(pixels: np.ndarray) -> str:
    """Every box nearly as tall as the tallest, from the left."""
    result = ENGINE(pixels)
    if result.boxes is None:
        return ""
    heights = [np.linalg.norm(box[3] - box[0]) for box in result.boxes]
    found = zip(result.boxes, result.txts, heights, strict=True)
    return "".join(
        text for _, text in sorted((box[0][0], text) for box, text, tall in found if tall > 0.75 * max(heights))
    )


if __name__ == "__main__":
    read, pictures = {"lines": line, "frames": tallest_line}[sys.argv[1]], [cv2.imread(path) for path in sys.argv[2:]]
    read(pictures[0])  # Loads the models.
    started = time.perf_counter()
    print(json.dumps({"texts": [read(pixels) for pixels in pictures], "seconds": time.perf_counter() - started}))
