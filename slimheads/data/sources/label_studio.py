"""Label Studio's exports. Its CSV and JSON-MIN are plain tables; its full JSON nests the labels."""

import re
from typing import Any

OWN_TITLES = {"annotation_id", "annotator", "lead_time", "agreement", "created_at", "updated_at", "id"}
_WRAPPED = re.compile(r'\{\s*"choices":\s*(\[.*\])\s*\}', re.DOTALL)
_CONTENT = ("image", "img", "ocr", "captioning", "url", "text")


def flattened(task: dict[str, Any]) -> dict[str, Any]:
    """A task's picture or text, and the choices of its latest annotation. Any other object stays as it is."""
    data, annotations = task.get("data"), task.get("annotations", task.get("completions"))
    if not (isinstance(data, dict) and isinstance(annotations, list)):
        return task
    # Other fields were imported beside it, and are no labels.
    flat = {title: value for title, value in data.items() if title in _CONTENT} or dict(data)
    done = [one for one in annotations if isinstance(one, dict) and not one.get("was_cancelled")]
    latest = max(reversed(done), key=lambda one: str(one.get("updated_at", "")), default={})
    for result in latest.get("result") or ():
        value = result.get("value") if isinstance(result, dict) else None
        if not isinstance(value, dict) or "x" in value or "start" in value:  # It belongs to a region.
            continue
        answer = value.get("choices", value.get("rating"))
        if isinstance(typed := value.get("text"), list):
            answer = "\n".join(map(str, typed))
        if answer is not None:
            title = str(result.get("from_name", "label"))
            flat[f"{title} label" if title in data else title] = answer
    return flat


def without_wrapper(cell: str) -> str:
    """Several choices are saved as `{"choices": [...]}`."""
    wrapped = _WRAPPED.fullmatch(cell) if cell.startswith("{") else None
    return wrapped[1] if wrapped else cell
