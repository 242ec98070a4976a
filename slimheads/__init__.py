"""One small CNN with several heads, from a folder of examples to a frozen graph."""

from importlib import import_module
from typing import Any

# Resolved on first use, so that `--help` and ONNX prediction never wait for TensorFlow.
_HOMES = {
    "BaseModel": "model",
    "Model": "model",
    "Predictor": "predictor",
    "Reader": "reading.reader",
    "Task": "task",
    "UserError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'slimheads' has no attribute {name!r}")
    return getattr(import_module(f"slimheads.{_HOMES[name]}"), name)
