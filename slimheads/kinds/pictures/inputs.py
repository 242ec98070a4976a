"""Pictures as a model's input."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import cv2
import numpy as np
from PIL import Image

from slimheads.core.inputs import image_files, images
from slimheads.core.inputs.folders import files_at
from slimheads.core.inputs.spec import BadInput, Features, InputSpec
from slimheads.core.settings import Augmentation
from slimheads.kinds.pictures.augment import augment
from slimheads.support.errors import UserError

SMALLEST_SIDE = 16
DEFAULT_ALPHABET = "0123456789ABCDEFGHJKLMNPQRSTUVWXYZ"  # Of the demonstration's characters.


@dataclass(frozen=True)
class ImageSpec(InputSpec):
    height: int
    width: int
    channels: int
    bit_depth: int | None = None  # Bits in use in 16-bit files; None if the data set had no such file.
    roi: tuple[int, int, int, int] | None = field(default=None, kw_only=True)  # Left, top, width and height.

    kind: ClassVar = "image"
    tensor: ClassVar = "image_tensor"
    dtype: ClassVar = np.uint8
    rule: ClassVar = {"resize_rule": "stretch the whole picture to the input size with OpenCV's INTER_AREA"}
    preparation: ClassVar = ("bit_depth", "roi")
    sample_name: ClassVar = "sample_input.png"
    comes_in_files: ClassVar = True

    @property
    def shape(self) -> tuple[int, ...]:
        return self.height, self.width, self.channels

    @property
    def relative_cost(self) -> float:
        # Slightly less than in proportion to the area, since large pictures are halved by a cheap stride.
        return max(1, (self.height * self.width / 28**2) ** 0.9)

    @property
    def batch_size(self) -> int:
        return min(max(2**17 // (self.height * self.width * self.channels), 4), 128)

    @property
    def content_key(self) -> str:
        return "image/encoded"

    def to_json(self) -> dict[str, Any]:
        """Without an unused `roi`, which would change every data set's fingerprint."""
        return {name: value for name, value in super().to_json().items() if name != "roi" or value}

    def within(self, side: int) -> "ImageSpec":
        """Scaled down, if need be, to the area of a square of that side."""
        scale = side / (self.height * self.width) ** 0.5
        if scale >= 1:
            return self
        height, width = (max(SMALLEST_SIDE, round(length * scale)) for length in (self.height, self.width))
        return replace(self, height=height, width=width)

    def enumerate(self, inputs: Any) -> Iterator[tuple[str, Any]]:
        for index, item in enumerate([inputs] if _is_one_input(inputs) else inputs):
            yield from files_at(os.fspath(item)) if isinstance(item, str | os.PathLike) else [(str(index), item)]

    def prepare(self, source: Any) -> np.ndarray:
        return self.fit(self.shown(source))

    def shown(self, source: Any) -> np.ndarray:
        return images.flatten(self.within_roi(images.load(source)), self.bit_depth)

    def within_roi(self, pixels: np.ndarray) -> np.ndarray:
        if not self.roi:
            return pixels
        left, top, width, height = self.roi
        if left + width > pixels.shape[1] or top + height > pixels.shape[0]:
            size = f"{pixels.shape[1]} pixels wide and {pixels.shape[0]} high"
            raise BadInput(f"it is {size}, so the region {left},{top},{width},{height} does not fit. Give whole frames")
        return np.ascontiguousarray(pixels[top : top + height, left : left + width])

    def fit(self, pixels: np.ndarray) -> np.ndarray:
        """Opaque 8-bit pixels `[any height, any width, 1 or 3]` -> the model's channels, then its size."""
        if pixels.shape[2] != self.channels:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY if self.channels == 1 else cv2.COLOR_GRAY2RGB)
        if pixels.shape[:2] != (self.height, self.width):
            pixels = cv2.resize(pixels, (self.width, self.height), interpolation=cv2.INTER_AREA)
        return pixels.reshape(self.shape)

    def convert(self, inputs: np.ndarray, texts: Sequence[str] | None) -> np.ndarray:
        return np.stack([self.fit(image) for image in inputs])

    def to_features(self, content: bytes) -> Features:
        return {
            "image/encoded": [content],
            "image/format": [b"png"],
            "image/height": [self.height],
            "image/width": [self.width],
        }

    def from_features(self, stored: Sequence[bytes]) -> tuple[np.ndarray, None]:
        return np.stack([image_files.decode_png(png) for png in stored]), None

    def sample(self) -> tuple[bytes, np.ndarray]:
        # Enlarged unevenly, so that a wrong resize rule, or swapped sides, shows. Odd sides leave no mean to round
        # from exactly one half, where ports of the rule may differ.
        width, height = round(self.width * 2.3) | 1, round(self.height * 1.6) | 1
        left, top, width, height = self.roi or (0, 0, width, height)
        across, down = np.meshgrid(np.linspace(0, 1, width), np.linspace(0, 1, height))
        pixels = np.dstack([230 - 60 * across, 170 + 70 * down, 200 - 50 * across * down]).astype(np.uint8)
        corners = np.array([(0.25, 0.2), (0.75, 0.2), (0.42, 0.85)]) * (width, height)  # The digit 7.
        stroke = max(2, min(width, height) // 9)
        cv2.polylines(pixels, [corners.astype(np.int32)], False, (150, 30, 70), stroke, cv2.LINE_AA)
        if self.channels == 1:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None]
        if self.roi:
            pixels = np.pad(pixels, ((top, 5), (left, 9), (0, 0)))
        return image_files.encode_png(pixels), pixels

    def extended_by(self, newer: "ImageSpec") -> "ImageSpec":
        # The records' pictures are already 8-bit, so new files must be read at their depth.
        return replace(self, bit_depth=newer.bit_depth or self.bit_depth, roi=newer.roi)

    def differences(self, stored: "ImageSpec") -> list[str]:
        warnings = []
        # Scaling down from a size that packing chose is what training did too.
        if stored.channels != self.channels or (stored.shape != self.shape and not self._is_scaled_down(stored)):
            warnings.append(
                f"The records hold {stored.shape} pictures and the model takes {self.shape}, so they were resized "
                "twice. Pack them with the model's `image_size` for its exact answers."
            )
        if stored.roi != self.roi:
            wanted = f"with `roi` {','.join(map(str, self.roi))}" if self.roi else "without `roi`"
            raise UserError(
                f"The records show another region of the pictures than the model takes. Pack them {wanted}."
            )
        if stored.bit_depth and stored.bit_depth != (self.bit_depth or 16):
            warnings.append(
                f"The records read 16-bit files at a bit depth of {stored.bit_depth}, and the model at "
                f"{self.bit_depth or 16}, so their brightness differs and this score is wrong. Pack them with "
                f"`bit_depth` {self.bit_depth or 16}, or train again."
            )
        return warnings

    def _is_scaled_down(self, stored: "ImageSpec") -> bool:
        return self.height < stored.height and abs(self.height * stored.width / stored.height - self.width) <= 1.5

    def with_bit_depth(self, bit_depth: int | None) -> "ImageSpec":
        return replace(self, bit_depth=bit_depth or self.bit_depth)

    def augment(self, inputs: np.ndarray, limits: Augmentation, strength: float, rng: np.random.Generator) -> None:
        if limits != Augmentation():
            augment(inputs, limits, strength, rng)


INPUT = ImageSpec


def _is_one_input(inputs: Any) -> bool:
    if isinstance(inputs, str | os.PathLike | Image.Image):
        return True
    shape: Sequence[int] = getattr(inputs, "shape", ())
    if len(shape) == 3 and shape[2] > 4 and shape[0] in (3, 4):
        raise UserError(
            f"An array of shape {tuple(shape)} may be one picture with its channels first, or {shape[0]} grey ones. "
            "Pass array.transpose(1, 2, 0) for one picture, or list(array) for several."
        )
    return len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
