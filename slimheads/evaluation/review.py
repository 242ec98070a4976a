"""A page for labelling new inputs: the least sure and most varied first, each with the model's answer filled in."""

import math
import os
import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from slimheads.core.inputs import images
from slimheads.evaluation.pages import render_page
from slimheads.inference.predictor import Prediction, Predictor
from slimheads.support import files
from slimheads.support.ledger import Ledger, refuse_others

PAGE = "review.html"
MOST_SHOWN, _MOST_CANDIDATES = 300, 1200
_SKETCH_SIDE, _TEXT_BUCKETS = 12, 512


@dataclass(frozen=True)
class _Item:
    name: str  # The whole path, or the text.
    answers: dict[str, str]
    confidence: float  # That all the answers are right.


class Review:
    def __init__(self, predictor: Predictor, folder: Path) -> None:
        self._predictor, self._folder, self._ledger = predictor, folder, Ledger(folder, "review")
        refuse_others(folder, [PAGE], self._ledger.own_files(), "review_dir")
        self._items: dict[str, _Item] = {}
        self._count = 0

    def add(self, prediction: Prediction) -> None:
        is_file = self._predictor.spec.comes_in_files
        name = os.path.abspath(prediction.input) if is_file else prediction.input.strip()
        if not name:
            return
        answers = {head: answer.top[0][0] for head, answer in prediction.answers.items()}
        self._items[name] = _Item(name, answers, math.prod(one.confidence for one in prediction.answers.values()))
        self._count += 1
        if len(self._items) >= 2 * _MOST_CANDIDATES:
            self._items = {item.name: item for item in self._least_sure()}

    def write(self) -> Path:
        items = self._least_sure()
        sketches = np.array([_sketch(self._content(item)) for item in items])
        doubts = np.array([1 - item.confidence for item in items])
        shown = [(items[row], self._content(items[row])) for row in most_telling(doubts, sketches, MOST_SHOWN)]
        page = render_page("review.html", task=self._predictor.task, items=shown, count=self._count)
        with files.staging(self._folder, "review") as stage:
            files.write_whole(stage / PAGE, page)
            self._ledger.add_to(stage)
            files.publish(stage, PAGE)
        return self._folder / PAGE

    def _least_sure(self) -> list[_Item]:
        return sorted(self._items.values(), key=lambda item: item.confidence)[:_MOST_CANDIDATES]

    def _content(self, item: _Item) -> np.ndarray | str:
        spec = self._predictor.spec
        if not spec.comes_in_files:
            return item.name
        pixels = images.flatten(images.load(item.name), getattr(spec, "bit_depth", None))
        scale = min(1, 400 / max(pixels.shape[:2]))
        size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
        return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).reshape(*size[::-1], -1)


def most_telling(doubts: np.ndarray, sketches: np.ndarray, most: int) -> list[int]:
    """Rows in turn, each with the highest doubt times its distance from those before it. Sketches have unit length."""
    order: list[int] = []
    distances = np.ones(len(doubts))
    for _ in range(min(most, len(doubts))):
        worth = (doubts + 0.01) * (distances + 0.001)
        worth[order] = -1
        order.append(int(worth.argmax()))
        distances = np.minimum(distances, (1 - sketches @ sketches[order[-1]]).clip(0))
    return order


def _sketch(content: np.ndarray | str) -> np.ndarray:
    """A picture's rough shapes, or a text's runs of three characters."""
    if isinstance(content, str):
        runs = (content.casefold()[at : at + 3].encode(errors="replace") for at in range(len(content)))
        values = np.bincount([zlib.crc32(run) % _TEXT_BUCKETS for run in runs], minlength=_TEXT_BUCKETS).astype(float)
    else:
        small = cv2.resize(content, (_SKETCH_SIDE,) * 2, interpolation=cv2.INTER_AREA).reshape(_SKETCH_SIDE**2, -1)
        values = np.broadcast_to(small, (len(small), 3)).ravel() - small.mean() + 1
    return values / np.linalg.norm(values)
