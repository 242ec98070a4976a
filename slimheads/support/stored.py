"""The JSON files that describe records, runs and exports. Each names its format and that format's version."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from slimheads.support import files
from slimheads.support.errors import UserError

T = TypeVar("T")


@dataclass(frozen=True)
class StoredFormat:
    name: str
    version: int  # The one that is written. Every earlier one is read too.

    def dumps(self, value: Any) -> str:
        """`value` is a dataclass or a dict."""
        return to_json({"format": self.name, "format_version": self.version, **msgspec.to_builtins(value)})

    def write(self, path: Path, value: Any) -> None:
        files.write_whole(path, self.dumps(value))

    def loads(self, content: str | bytes, source: Path, build: Callable[[dict[str, Any]], T]) -> T:
        """Checks the format and its version, then calls `build` on the JSON object. Errors name `source`."""
        try:
            value = json.loads(content)
            if not isinstance(value, dict) or value.get("format") != self.name:
                raise UserError(f"{source} is not a {self.name} file. Check the path.")
            if value["format_version"] > self.version:
                version = value["format_version"]
                raise UserError(f"{source} comes from a newer slimheads (format {version}). Upgrade slimheads.")
            return build(value)
        except (ValueError, KeyError, TypeError, msgspec.ValidationError) as error:
            raise UserError(f"{source} is damaged ({error}). Run the step that wrote it again.") from error

    def read(self, path: Path, build: Callable[[dict[str, Any]], T]) -> T:
        return self.loads(path.read_bytes(), path, build)


def to_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, indent=1) + "\n"


def npz_bytes(arrays: dict[str, Any]) -> bytes:
    import numpy as np

    content = io.BytesIO()
    np.savez(content, **arrays)
    return content.getvalue()


def npz_values(content: bytes) -> dict[str, Any]:
    import numpy as np

    return dict(np.load(io.BytesIO(content)))
