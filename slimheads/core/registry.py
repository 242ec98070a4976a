"""The kinds of task. This is the only way in which the engine reaches them; docs/development.md lists what it asks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slimheads.core.task import Task


@dataclass(frozen=True)
class Kind:
    package: str
    fits: Callable[["Task"], bool]


# Several may fit one task. A later kind then builds on an earlier one, and declares only what differs.
KINDS = {
    "pictures": Kind("slimheads.kinds.pictures", lambda task: task.input.kind == "image"),
    "texts": Kind("slimheads.kinds.texts", lambda task: task.input.kind == "text"),
    "inspection": Kind("slimheads.kinds.inspection", lambda task: task.good_class is not None),
    "lines": Kind("slimheads.kinds.lines", lambda task: task.input.kind == "line"),
}


def provided(task: "Task", module: str, name: str) -> Any:
    """`module.name` of the last kind that fits the task and declares it; or None."""
    for kind in reversed(KINDS.values()):
        if kind.fits(task) and (value := getattr(_imported(kind.package, module), name, None)):
            return value
    return None


def gathered(module: str, name: str) -> list[Any]:
    """`module.name` of every kind that declares it, in the order of KINDS."""
    values = (getattr(_imported(kind.package, module), name, None) for kind in KINDS.values())
    return [value for value in values if value]


@cache
def _imported(package: str, module: str) -> ModuleType | None:
    """Only when it is needed, so that `--help` and the light install never import TensorFlow."""
    has_it = find_spec(f"{package}.{module.partition('.')[0]}")
    return import_module(f"{package}.{module}") if has_it else None
