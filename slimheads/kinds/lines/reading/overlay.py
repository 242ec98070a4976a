"""A frame with its reading drawn on it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from slimheads.core.inputs.images import shrunk
from slimheads.kinds.lines.geometry import Line
from slimheads.kinds.lines.reading.search import Row

if TYPE_CHECKING:
    from slimheads.kinds.lines.reading.reader import Reading

_GREEN, _ORANGE, _RED = (22, 163, 74), (234, 138, 0), (220, 38, 38)
_WIDTH = 1200


def draw(grey: np.ndarray, reading: "Reading", min_confidence: float, roi: tuple[int, ...] | None) -> np.ndarray:
    picture, scale = _enlarged(grey)
    if roi:
        cv2.rectangle(picture, [round(value * scale) for value in roi], (37, 99, 235), 2)
    for character in reading.characters:
        left, top, width, height = (round(value * scale) for value in character.box)
        colour = _GREEN if character.confidence >= min_confidence else _ORANGE
        cv2.rectangle(picture, (left, top, width, height), colour, 2)
        cv2.rectangle(picture, (left, top, 14, 16), colour, cv2.FILLED)
        _write(picture, character.text, (left + 2, top + 13), 0.45)
    caption = (
        f"{reading.status}  {reading.reason or ''}  {reading.confidence:.3f}  {' | '.join(reading.text.splitlines())}"
    )
    return _captioned(picture, caption, {"ok": _GREEN, "uncertain": _ORANGE}.get(reading.status, _RED))


def draw_lines(grey: np.ndarray, lines: Sequence[Line], caption: str) -> np.ndarray:
    """A frame with the boxes that the finder proposed."""
    picture, scale = _enlarged(grey)
    cv2.polylines(picture, [np.rint(line.corners() * scale).astype(np.int32) for line in lines], True, _ORANGE, 2)
    return _captioned(picture, caption, _RED)


def close_up(pixels: np.ndarray, rows: Sequence[Row]) -> dict[str, np.ndarray]:
    """As the view "line": the rows and a little around them, level and the right way up."""
    if not rows:
        return {}
    first, lines = rows[0].line, [row.line for row in rows]
    corners = (np.concatenate([line.corners() for line in lines]) - (first.x, first.y)) @ first.axes
    room = np.array([1.5, 0.5]) * first.height * (first.height < len(pixels)) + (first.height / 2, 0)
    start, size = corners.min(axis=0) - room, np.ptp(corners, axis=0) + 2 * room
    view = np.column_stack([first.axes, first.axes @ start + (first.x, first.y)])
    level = cv2.warpAffine(
        pixels, view, np.ceil(size).astype(int), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderValue=(243,) * 3
    )
    return {"line": shrunk(level, _WIDTH // 2)}


def _enlarged(grey: np.ndarray) -> tuple[np.ndarray, float]:
    """To a fixed size, so that the lettering is legible whatever the frame's size."""
    scale = _WIDTH / max(grey.shape)
    size = max(1, round(grey.shape[1] * scale)), max(1, round(grey.shape[0] * scale))
    return cv2.cvtColor(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), cv2.COLOR_GRAY2RGB), scale


def _captioned(picture: np.ndarray, caption: str, colour: tuple[int, ...]) -> np.ndarray:
    banner = np.full((36, picture.shape[1], 3), colour, np.uint8)
    _write(banner, caption, (10, 25), 0.7)
    return np.vstack([banner, picture])


def _write(picture: np.ndarray, text: str, origin: tuple[int, int], size: float) -> None:
    cv2.putText(picture, text, origin, cv2.FONT_HERSHEY_SIMPLEX, size, (255, 255, 255), 1, cv2.LINE_AA)
