"""Weights that others have published: where they lie, and under which terms. It needs no TensorFlow."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from slimheads.core.watcher import SILENT, Watcher
from slimheads.modeling import downloads
from slimheads.support import files
from slimheads.support.errors import UserError
from slimheads.support.terminal import printable

WEIGHTS_FILE = "model.safetensors"
APACHE_2 = "Apache-2.0 (https://www.apache.org/licenses/LICENSE-2.0)"
_Arrays = dict[str, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class Pretrained:
    repository: str  # On huggingface.co.
    revision: str
    sha256: Mapping[str, str]  # By file name.
    file_name: str = WEIGHTS_FILE
    licence: str
    caveat: str = ""  # Other terms that may apply.
    input_side: int = 0  # In pixels, as it was trained.
    rename: Callable[[_Arrays], _Arrays] = dict  # The file's tensors -> values by variable name within the trunk.

    def load(self, file: Path | None = None, watcher: Watcher = SILENT) -> _Arrays:
        """From a `model.safetensors`, which is downloaded unless it is given."""
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        path = file or self.download(self.file_name, watcher)
        try:
            return self.rename(load_file(path))
        except (SafetensorError, OSError) as error:
            raise UserError(f"{path} is not a readable safetensors file ({error}). Check `weights`.") from None

    def download(self, name: str, watcher: Watcher) -> Path:
        return downloads.download(self.repository, self.revision, name, self.sha256[name], watcher)

    def notice(self, file: Path | None) -> str:
        """The source and the licence of what `load(file)` gives."""
        text = f"https://huggingface.co/{self.repository} at revision {self.revision}, under {self.licence}."
        if file and (sha256 := files.sha256(file)) != self.sha256[self.file_name]:
            text = (
                f"The file {printable(file.name)} (SHA-256 {sha256}), whose licence slimheads does not know. "
                f"It took the place of, and may derive from, {text}"
            )
        return f"{text} {self.caveat}".rstrip()
