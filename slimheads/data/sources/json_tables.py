"""JSON Lines, or a JSON array of objects -> rows."""

import ast
import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from slimheads.data.sources.cell_formats import shown
from slimheads.data.sources.rows import Row, key, tidy
from slimheads.support.errors import UserError

CONTENT_TITLES = ("image", "img", "ocr", "captioning", "url", "text")  # In Label Studio's templates.
_ADVICE = "Give an array of objects, or one whole object on each line."
_HALF_EMOJI = re.compile("[\ud800-\udfff]")  # Left where a text was cut to a number of UTF-16 units.
# Of quoted names, as JSON and Python write them. `[0, 10]` may be the name of a range.
_LIST = re.compile(r"""\[\s*(["'].*["']\s*)?\]""", re.DOTALL)
_WRAPPED = re.compile(r'\{\s*"choices":\s*(\[.*\])\s*\}', re.DOTALL)


def read_rows(path: Path, lines: list[str]) -> list[Row]:
    """The first row holds the titles. In an array, a row's line is its object's number."""
    titles: dict[str, str] = {}
    objects = []
    for line, value in _objects(path, lines).items():
        for flat in _flattened(value):
            for title in flat:
                titles.setdefault(key(title), title)
            objects.append((line, {key(title): _HALF_EMOJI.sub("\ufffd", _cell(cell)) for title, cell in flat.items()}))
    body = (Row(line, [cells.get(title, "") for title in titles]) for line, cells in objects)
    return tidy([Row(0, list(titles.values())), *body])


def list_in(cell: str) -> list[str] | None:
    """The names in a cell such as `["a", "b"]`, or Label Studio's `{"choices": ["a", "b"]}`; None for other cells."""
    if wrapped := _WRAPPED.fullmatch(cell):
        cell = wrapped[1]
    if not _LIST.fullmatch(cell):
        return None
    for parse in (json.loads, ast.literal_eval):  # pandas saves a list as Python spells it.
        try:
            return [shown(item) for item in parse(cell)]
        except (ValueError, SyntaxError, RecursionError):
            continue
    return None


def _flattened(task: dict[str, Any]) -> list[dict[str, Any]]:
    """A task of Label Studio's full JSON as the objects of its JSON-MIN. Any other object stays as it is."""
    data, annotations = task.get("data"), task.get("annotations", task.get("completions"))
    if not (isinstance(data, dict) and isinstance(annotations, list)):
        return [task]
    # Other fields were imported beside it, and are no labels.
    content = {title: value for title, value in data.items() if title in CONTENT_TITLES} or data
    unlabelled = {**content, "id": task.get("id"), "annotation_id": None, "annotator": None}
    objects: list[dict[str, Any]] = []
    for number, annotation in enumerate(annotations):
        if not isinstance(annotation, dict) or annotation.get("was_cancelled"):
            continue
        answers = defaultdict(list)
        for result in annotation.get("result") or ():
            if isinstance(result, dict) and isinstance(result.get("value"), dict):
                title = str(result.get("from_name", "label"))
                size = {name: result[name] for name in ("original_width", "original_height") if name in result}
                answers[f"{title} label" if title in data else title].append(result["value"] | size)
        objects.append(unlabelled | {"annotation_id": number, "updated_at": annotation.get("updated_at")} | answers)
    return objects or [unlabelled]


def _cell(value: Any) -> str:
    if isinstance(value, list):
        value = [item if isinstance(item, list | dict) else shown(item) for item in value]
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else shown(value)


def _objects(path: Path, lines: list[str]) -> dict[int, dict[str, Any]]:
    is_array = next((line.lstrip() for line in lines if line.strip()), "").startswith("[")
    if is_array:
        values = dict(enumerate(_parsed(path, "".join(lines), 1), 1))
    else:
        values = {line: _parsed(path, text, line) for line, text in enumerate(lines, 1) if text.strip()}
    for index, value in values.items():
        if not isinstance(value, dict):
            raise UserError(f"{path}, {'item' if is_array else 'line'} {index}: not a JSON object. {_ADVICE}")
    return values


def _parsed(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + min(getattr(error, "lineno", 1), text.rstrip().count("\n") + 1) - 1
        raise UserError(f"{path}, line {line}: not a JSON object. {_ADVICE}") from None
