"""What a page shows of a picture: a small copy, a file at full resolution, and whatever the model adds."""

import base64
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from slimheads.core.inputs.images import shrunk
from slimheads.support import files
from slimheads.support.ledger import PREFIX

FOLDER = f"{PREFIX}views"  # Beside the page. Searches for pictures pass over a folder of such a name.
SMALL_SIDE, _TINY_SIDE = 256, 64


@dataclass(frozen=True)
class Views:
    folder: Path  # The page's.
    added: Callable[[np.ndarray], dict[str, np.ndarray]]  # As `Answers.views`.
    embeds: bool  # Whether the small copies go into the page, which then works alone, or into files, which load sooner.

    def of(self, pixels: np.ndarray) -> dict[str, str]:
        """Addresses, by the names "small" and "full" and those of `added`."""
        pictures = {"small": shrunk(pixels, SMALL_SIDE), **self.added(pixels)}
        addresses = {name: self._address(picture, self.embeds) for name, picture in pictures.items()}
        is_small = max(pixels.shape[:2]) <= SMALL_SIDE
        return addresses | {"full": "" if is_small else self._address(pixels, embeds=False)}

    def _address(self, pixels: np.ndarray, embeds: bool) -> str:
        kind = "png" if max(pixels.shape[:2]) <= _TINY_SIDE or pixels.shape[2] == 4 else "jpeg"
        ordered = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]] if pixels.shape[2] > 1 else pixels
        quality = [cv2.IMWRITE_JPEG_QUALITY, 85 if embeds else 95] if kind == "jpeg" else []
        content = cv2.imencode(f".{kind}", np.ascontiguousarray(ordered), quality)[1].tobytes()
        if embeds:
            return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
        name = f"{FOLDER}/{hashlib.blake2b(content, digest_size=10).hexdigest()}.{kind}"
        with files.writing(self.folder / name):
            (self.folder / FOLDER).mkdir(exist_ok=True)
            (self.folder / name).write_bytes(content)
        return name
