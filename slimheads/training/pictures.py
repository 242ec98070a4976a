"""The pictures shown in TensorBoard."""

from collections.abc import Sequence

import cv2
import numpy as np

_MOST_CLASSES = 80
_CARD = 348  # TensorBoard shrinks a wider picture to this until it is clicked, which blurs the lettering.
_TILE = _CARD // 4


def contact_sheet(images: np.ndarray, captions: Sequence[str] = ()) -> np.ndarray:
    """uint8 `[N, height, width, channels]` -> one RGB picture, four to a row."""
    height, width = (round(side * (_TILE - 3) / max(images.shape[1:3])) for side in images.shape[1:3])
    row_height = height + (34 if captions else 4)
    sheet = np.full((-(-len(images) // 4) * row_height, _CARD, 3), 255, np.uint8)
    for place, image in enumerate(images):
        top, left = place // 4 * row_height, place % 4 * _TILE
        tile = cv2.resize(image, (width, height), interpolation=cv2.INTER_NEAREST).reshape(height, width, -1)
        sheet[top : top + height, left : left + width] = tile
        for row, line in enumerate(captions[place].split("\n") if captions else ()):
            _write(sheet, line[:14], left, top + height + 13 * (row + 1))
    return sheet


def confusion_matrix(truths: np.ndarray, answers: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Rows are the truth, each shaded by its own shares: blue for right, red for wrong."""
    commonest = np.argsort(-np.bincount(np.concatenate([truths, answers]), minlength=len(names)), kind="stable")
    shown = np.sort(commonest[:_MOST_CLASSES])
    counts = (truths[:, None] == shown).T.astype(np.float32) @ (answers[:, None] == shown)
    depth = np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(1))[..., None]
    ink = np.where(np.eye(len(shown), dtype=bool)[..., None], (37, 99, 235), (220, 38, 38))
    cells = (255 + (ink - 255) * np.where(depth > 0, 0.15 + 0.85 * depth, 0)).astype(np.uint8)
    margin = 8 + 6 * min(16, max(map(len, names)))
    cell = max(10, (_CARD - margin) // len(shown))
    picture = np.full((margin + cell * len(shown),) * 2 + (3,), 255, np.uint8)
    labels = picture[:, :margin].copy()
    for place, number in enumerate(shown):
        _write(labels, names[number][:16], 3, margin + place * cell + cell // 2 + 4)
    picture[:, :margin] = labels
    picture[:margin, margin:] = np.rot90(labels)[:, margin:]
    picture[margin:, margin:] = cells.repeat(cell, 0).repeat(cell, 1)
    return picture


def _write(picture: np.ndarray, text: str, left: int, baseline: int) -> None:
    cv2.putText(picture, text, (left, baseline), cv2.FONT_HERSHEY_SIMPLEX, 0.38, (0, 0, 0), 1, cv2.LINE_AA)
