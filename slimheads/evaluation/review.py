"""A page for labelling new inputs: the least sure and most varied first, each with the model's answer filled in."""

import math
import os
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from slimheads.data.sketches import sketch
from slimheads.data.sources import reviewed
from slimheads.evaluation.pages import render_page
from slimheads.inference.answers import Prediction
from slimheads.inference.predictor import Predictor
from slimheads.support import files
from slimheads.support.ledger import PREFIX, Ledger, refuse_others

PAGE = "review.html"
MOST_SHOWN, _MOST_CANDIDATES = 300, 1200
_KEPT = f"{PREFIX}pictures"  # Searches for pictures pass over a folder of such a name.


@dataclass(frozen=True)
class _Item:
    name: str  # The whole path, or the text.
    answers: dict[str, str]
    confidence: float  # That all the answers are right.
    remarks: list[str]  # The other cells that `predict` prints for it.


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
        answers = self._predictor.answers.suggestion(prediction)
        confidence = math.prod(one.confidence for one in prediction.answers.values())
        own = self._predictor.answers.to_row(replace(prediction, answers={}), as_csv=False)
        self._items[name] = _Item(name, answers, confidence, list(own.values())[1:])
        self._count += 1
        if len(self._items) >= 2 * _MOST_CANDIDATES:
            self._items = {item.name: item for item in self._least_sure()}

    def write(self) -> Path:
        items = self._least_sure()
        sketches = np.array([sketch(self._shown(item.name)) for item in items])
        doubts = np.array([1 - item.confidence for item in items])
        shown = []
        for item in (items[row] for row in most_telling(doubts, sketches, MOST_SHOWN)):
            kept = self._keep(Path(item.name)) if self._predictor.spec.comes_in_files else []
            shown.append((item, self._shown(kept[1] if kept else item.name), kept))
        values = {"items": shown, "count": self._count, "kept_titles": list(reviewed.TITLES)}
        page = render_page(
            Path(__file__).with_name(PAGE),
            task=self._predictor.task,
            is_typed=self._predictor.answers.is_typed,
            **values,
        )
        with files.staging(self._folder, "review") as stage:
            files.write_whole(stage / PAGE, page)
            self._ledger.add_to(stage)
            files.publish(stage, PAGE)
        return self._folder / PAGE

    def _least_sure(self) -> list[_Item]:
        return sorted(self._items.values(), key=lambda item: item.confidence)[:_MOST_CANDIDATES]

    def _keep(self, picture: Path) -> list[str]:
        """Copies a picture, which the camera may overwrite. Returns its cells under `reviewed.TITLES`."""
        content = picture.read_bytes()
        identity = reviewed.file_id(content)
        copy = self._folder.resolve() / _KEPT / identity / picture.name  # `group_pattern` needs its name.
        copy.parent.mkdir(parents=True, exist_ok=True)
        files.write_whole(copy, content)
        return [identity, str(copy)]

    def _shown(self, name: str) -> np.ndarray | str:
        pixels = self._predictor.spec.shown(name)
        if isinstance(pixels, str):
            return pixels
        scale = min(1, 400 / max(pixels.shape[:2]))
        size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
        return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).reshape(*size[::-1], -1)


def most_telling(doubts: np.ndarray, sketches: np.ndarray, most: int) -> list[int]:
    """Rows in turn, each with the highest doubt times its distance from those before it. Sketches have unit length."""
    order: list[int] = []
    distances = np.ones(len(doubts))
    for _ in range(min(most, len(doubts))):
        priority = (doubts + 0.01) * (distances + 0.001)
        priority[order] = -1
        order.append(int(priority.argmax()))
        distances = np.minimum(distances, (1 - sketches @ sketches[order[-1]]).clip(0))
    return order
