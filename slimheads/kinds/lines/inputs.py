"""Lines of print as a model's input: grey, of one height, and each as wide as its own proportions make it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import cv2
import msgspec
import numpy as np

from slimheads.core.inputs import image_files
from slimheads.core.inputs.images import grey_of
from slimheads.core.inputs.spec import Features, Graph, Outputs
from slimheads.core.settings import MOST_CHARACTERS
from slimheads.core.task import MISSING
from slimheads.kinds.pictures.inputs import ImageSpec

STEP, PRINT_HEIGHT = 4, 21  # The reader's.
LEAST_HEIGHT, LEAST_WIDTH, MOST_WIDTH = 32, 16, 2048
UNREADABLE = "\ufffd"  # Stands for what is illegible in the text of a generated line.


@dataclass(frozen=True)
class LineSpec(ImageSpec):
    """`width` is that of the widest packed line. In a batch of `shape`, zeros follow each line; `cut` drops them."""

    mean_width: int = 128
    step: int = STEP  # Pixels of width for each step of the output.
    print_height: float = PRINT_HEIGHT  # Of the capitals in a line that is cut out, which leaves room for accents.
    stretch: float = 1.0  # Of a line's width.
    crop_height: int = 128  # A picture up to this high is likely to show one line and little else.
    needs_finder: bool = False
    rows: int = 1  # That every training text had, at least.
    direction: float | None = None  # In which the training lines ran, clockwise in radians; None if it varied.

    kind: ClassVar = "line"
    keeps_size: ClassVar = True
    label_width: ClassVar = MOST_CHARACTERS  # A line's characters, padded with MISSING.
    rule: ClassVar = {
        "resize_rule": "turn the picture grey, and scale it with OpenCV's INTER_AREA to `height` and to the multiple "
        "of `step` from `min_width` to `max_width` nearest to `stretch` times its proportions (halves round up)",
        "min_width": LEAST_WIDTH,
        "max_width": MOST_WIDTH,
    }

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "LineSpec":
        return msgspec.convert(value, FrameSpec if value.get("needs_finder") else LineSpec)

    @property
    def steps(self) -> int:
        return self.width // self.step

    @property
    def training_shape(self) -> tuple[int | None, ...]:
        return None, None, 1

    @property
    def graph_shape(self) -> tuple[int | None, ...]:
        return self.height, None, 1

    @property
    def relative_cost(self) -> float:
        return max(self.height * self.mean_width / (32 * 128), 0.7)

    @property
    def batch_size(self) -> int:
        return 16

    def load(self, source: Any) -> np.ndarray:
        return self.shown(source)  # The search chooses what to read, and at which size.

    def as_loaded(self, inputs: np.ndarray) -> list[np.ndarray]:
        """Each line without its padding, and in its own proportions."""
        lines = [self.cut(line) for line in inputs]
        return [cv2.resize(line, (round(line.shape[1] / self.stretch), self.height))[..., None] for line in lines]

    def for_widths(self, widths: Sequence[int]) -> "LineSpec":
        return replace(self, width=max(widths), mean_width=round(sum(widths) / len(widths)))

    def allowed_width(self, width: float) -> int:
        return min(max(int(width / self.step + 0.5) * self.step, LEAST_WIDTH), MOST_WIDTH)

    def own_width(self, rows: int, columns: int) -> int:
        return self.allowed_width(columns * self.stretch * self.height / rows)

    def fit(self, pixels: np.ndarray) -> np.ndarray:
        """Opaque 8-bit pixels `[any height, any width, 1 or 3]` -> `[height, own width, channels]`."""
        size = self.own_width(*pixels.shape[:2]), self.height
        line = cv2.resize(grey_of(pixels) if self.channels == 1 else pixels, size, interpolation=cv2.INTER_AREA)
        if not line[:, -self.step :].any():  # Or a black end would pass for padding.
            line[0, -1] = 1
        return np.atleast_3d(line)

    def padded(self, lines: Sequence[np.ndarray]) -> np.ndarray:
        """`[N, *shape]`. A line that is too wide is squeezed."""
        batch = np.zeros((len(lines), *self.shape), np.uint8)
        for row, line in zip(batch, lines, strict=True):
            if line.shape[1] > self.width:
                line = cv2.resize(line, (self.width, self.height), interpolation=cv2.INTER_AREA)[..., None]
            row[:, : line.shape[1]] = line
        return batch

    def cut(self, line: np.ndarray) -> np.ndarray:
        last = np.flatnonzero(line.any(axis=(0, 2))).max(initial=LEAST_WIDTH - 1)
        return line[:, : (last // self.step + 1) * self.step]

    def pieces(self, inputs: np.ndarray) -> list[np.ndarray]:
        return [self.cut(line)[None] for line in inputs]

    def run(self, graph: Graph, inputs: np.ndarray) -> Outputs:
        """Each output is `[N, steps, columns]`, with zeros past a line's end."""
        results, steps = [graph(piece) for piece in self.pieces(inputs)], inputs.shape[2] // self.step
        return {
            name: np.stack([np.pad(one[name][0], ((0, steps - one[name].shape[1]), (0, 0))) for one in results])
            for name in results[0]
        }

    def convert(self, inputs: np.ndarray, texts: Sequence[str] | None) -> np.ndarray:
        return self.padded([self.fit(line) for line in inputs])

    def to_features(self, content: bytes) -> Features:
        return {**super().to_features(content), "image/width": [image_files.png_size(content)[1]]}

    def from_features(self, stored: Sequence[bytes]) -> tuple[np.ndarray, None]:
        return self.padded([image_files.decode_png(png) for png in stored]), None

    def sample(self) -> tuple[bytes, np.ndarray]:
        return ImageSpec(self.height, self.height, 1).sample()

    def extended_by(self, newer: ImageSpec) -> ImageSpec:
        return newer  # The network takes any size.

    def _is_scaled_down(self, stored: ImageSpec) -> bool:
        return self.height == stored.height or self.step != STEP  # Training resampled them too.


@dataclass(frozen=True)
class FrameSpec(LineSpec):
    """Whole frames. The records and the graph hold only their lines, which a finder cuts out."""

    needs_finder: bool = True


INPUT = LineSpec


def label_rows(texts: Sequence[str], alphabet: Iterable[str]) -> np.ndarray:
    """Lines' texts -> int32 `[N, MOST_CHARACTERS]`: the inverse of `spelled_text`."""
    numbers = {character: number for number, character in enumerate(alphabet)}
    labels = np.full((len(texts), MOST_CHARACTERS), MISSING, np.int32)
    for row, text in zip(labels, texts, strict=True):
        row[: len(text)] = [numbers[character] for character in text]
    return labels


def spelled_text(labels: Iterable[int], alphabet: Sequence[str]) -> str:
    return "".join(alphabet[label] for label in labels if label != MISSING)
