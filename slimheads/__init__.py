"""One small CNN with several heads, from a folder of examples to a frozen graph."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from slimheads.support.errors import UserError, not_installed

if TYPE_CHECKING:
    from slimheads.api import Fitted, fit
    from slimheads.core.task import Task
    from slimheads.core.watcher import Watcher
    from slimheads.inference.predictor import Predictor
    from slimheads.kinds.classes.model import BaseModel, Model
    from slimheads.kinds.lines.reading.reader import Reader

__version__ = "0.2.0"
__all__ = ["BaseModel", "Fitted", "Model", "Predictor", "Reader", "Task", "UserError", "Watcher", "fit"]

# Resolved on first use, so that `--help` and ONNX prediction never wait for TensorFlow.
_HOMES = {
    "BaseModel": "kinds.classes.model",
    "Fitted": "api",
    "Model": "kinds.classes.model",
    "Predictor": "inference.predictor",
    "Reader": "kinds.lines.reading.reader",
    "Task": "core.task",
    "Watcher": "core.watcher",
    "fit": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'slimheads' has no attribute {name!r}")
    try:
        return getattr(import_module(f"slimheads.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(str(not_installed(name, error)), name=error.name) from error
