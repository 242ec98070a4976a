"""PaddleOCR's recogniser as its makers publish it, which reads with no training and no TensorFlow."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np

from slimheads.core.watcher import Watcher
from slimheads.inference.runtimes import onnx_session, opening
from slimheads.kinds.lines import ctc
from slimheads.kinds.lines.inputs import MOST_WIDTH, LineSpec
from slimheads.modeling.pretrained import APACHE_2, Pretrained
from slimheads.support.errors import UserError

_MODEL, _SETTINGS = "inference.onnx", "inference.yml"
SOURCE = Pretrained(
    repository="PaddlePaddle/PP-OCRv6_small_rec_onnx",
    revision="b8f84f0b80c529de40b4fbb3544b84fa7233a513",
    sha256={
        _MODEL: "5435fd747c9e0efe15a96d0b378d5bd157e9492ed8fd80edf08f30d02fa24634",
        _SETTINGS: "ab078671bb49f06228eadccd34f1bb501e157f7a047095ffb943ba81512c77d1",
    },
    file_name=_MODEL,
    licence=APACHE_2,
)
SPEC = LineSpec(48, MOST_WIDTH, 3, step=8, print_height=36)
ADVICE = f"Give the {_MODEL} of {SOURCE.repository} as `weights`, with its {_SETTINGS} beside it."
_TEST_TEXT = "Rack2857"


class Recogniser:
    """`weights` is its file or that file's folder. Without it, the file is downloaded."""

    def __init__(self, weights: Path | None, watcher: Watcher) -> None:
        if weights is None:
            SOURCE.download(_SETTINGS, watcher)
            weights = SOURCE.download(_MODEL, watcher)
        self.path = weights / _MODEL if weights.is_dir() else weights
        if not self.path.is_file():
            raise UserError(f"{self.path} does not exist. {ADVICE}")
        with opening(self.path, ADVICE):
            self._session = onnx_session(self.path.read_bytes())
            self.alphabet = self._alphabet()
            check(self.steps, self.alphabet, self.path)

    def steps(self, line: np.ndarray) -> np.ndarray:
        """RGB or grey `[48, width, channels]` -> `[width / 8, 1 + alphabet]`."""
        pixels = np.broadcast_to(line, (1, *line.shape[:2], 3))[..., ::-1].transpose(0, 3, 1, 2) / np.float32(127.5) - 1
        [[probabilities]] = self._session.run(None, {self._session.get_inputs()[0].name: pixels})
        probabilities[:, 0] += probabilities[:, -1]  # The last column is the space, which readings never have.
        return probabilities[:, :-1]

    def _alphabet(self) -> tuple[str, ...]:
        """Some copies of the file hold it themselves."""
        import yaml

        if listed := self._session.get_modelmeta().custom_metadata_map.get("character"):
            return tuple(listed.strip("\n").split("\n"))
        if not (settings := self.path.with_name(_SETTINGS)).is_file():
            raise UserError(f"{settings} does not exist. {ADVICE}")
        return tuple(yaml.load(settings.read_bytes(), yaml.CBaseLoader)["PostProcess"]["character_dict"])


def check(steps: Callable[[np.ndarray], np.ndarray], alphabet: Sequence[str], origin: object) -> None:
    """Weights or characters in another order would load, and then read nonsense."""
    line = np.full((SPEC.height, 208, 1), 255, np.uint8)
    cv2.putText(line, _TEST_TEXT, (10, 36), cv2.FONT_HERSHEY_SIMPLEX, 1.15, 0, 2, cv2.LINE_AA)
    probabilities = steps(line)
    text = "".join(alphabet[column - 1] for column in ctc.best_path(probabilities) if column <= len(alphabet))
    if text != _TEST_TEXT or probabilities.shape[1] != 1 + len(alphabet):
        raise UserError(f"{origin} reads a test line, {_TEST_TEXT}, as '{text}'. {ADVICE}")
