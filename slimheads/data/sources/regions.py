"""Cells that list boxes, as PaddleOCR, Label Studio and CVAT write them, and the text that those boxes hold."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_NESTED = re.compile(r"""(\[\s*)?\{\s*["'].*\}\s*\]?""", re.DOTALL)
_NOT_TRANSCRIBED = ("", "###", "TEMPORARY", "待识别")  # PaddleOCR's marks for illegible print, and for a new box.
_WIDEST_GAP = 2  # Between the words of one line, in heights of the print.


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    text: str


def is_nested(cell: str) -> bool:
    """Whether a cell holds an object, or a list of objects."""
    return bool(_NESTED.fullmatch(cell))


def items_in(cell: str) -> list[Any] | None:
    """The objects or strings that a cell of JSON lists. None for any other cell, since `[12]` may be print."""
    try:
        value = json.loads(cell) if cell.startswith(("[", "{")) else None
    except (ValueError, RecursionError):
        return None
    items = [value] if isinstance(value, dict) else value
    return items if items is not None and all(isinstance(item, dict | str) for item in items) else None


def text_of(cell: str, row: Sequence[str]) -> str:
    """A cell's text, with boxes in reading order. Label Studio may keep the boxes in another cell of the `row`."""
    items = items_in(cell)
    if items is None:
        return cell
    texts = [_text(item) for item in items]
    for other in (cell, *row):
        shapes = items_in(other) or []
        try:
            return _in_reading_order([_box(shape, text) for shape, text in zip(shapes, texts, strict=True)])
        except (LookupError, TypeError, ValueError, AttributeError):
            continue  # That cell has no box for each text.
    return "\n".join(filter(None, texts))


def _text(item: dict[str, Any] | str) -> str:
    text = item if isinstance(item, str) else item.get("transcription", item.get("text")) or ""
    return "\n".join(map(str, text)) if isinstance(text, list) else str(text)


def _box(shape: dict[str, Any], text: str) -> _Box:
    corners = shape.get("points") or [
        (shape["x"], shape["y"]),
        (shape["x"] + shape["width"], shape["y"] + shape["height"]),
    ]
    # Label Studio gives percentages of each side.
    xs = [float(x) * shape.get("original_width", 1) for x, _ in corners]
    ys = [float(y) * shape.get("original_height", 1) for _, y in corners]
    return _Box(min(xs), min(ys), max(xs), max(ys), text)


def _in_reading_order(boxes: list[_Box]) -> str:
    rows: list[list[_Box]] = []
    for box in sorted(boxes, key=lambda box: box.top + box.bottom):
        if box.text in _NOT_TRANSCRIBED:
            continue
        if not rows or (box.top + box.bottom) / 2 > rows[-1][0].bottom:
            rows.append([])
        rows[-1].append(box)
    text = ""
    for row in rows:
        end = float("-inf")
        for box in sorted(row):
            is_next_word = box.left - end < _WIDEST_GAP * (box.bottom - box.top)
            text += (" " if is_next_word else "\n") + box.text
            end = box.right
    return text.strip()
