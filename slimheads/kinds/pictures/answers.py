"""Classes of pictures, and a heat map drawn over its picture."""

from typing import cast

import cv2
import numpy as np

from slimheads.kinds.classes.answers import ClassAnswers
from slimheads.kinds.pictures.inputs import ImageSpec

_RED = np.array([255, 30, 0], np.float32)
_OPACITY = 0.65
_LEAST_SIDE_FOR_HEAT = 48  # On a smaller picture, the map would only hide it.
_LAYER_SIDE = 64
_FAINT = 0.05  # A probability below this is not drawn at full strength, even if it is the picture's highest.


class PictureAnswers(ClassAnswers):
    def overlay(self, pixels: np.ndarray, heat_map: np.ndarray, longest_side: int) -> np.ndarray:
        """uint8 `[height, width, 1 or 3]` and a map to stretch over it -> RGB of that longest side, hot in red."""
        scale = longest_side / max(pixels.shape[:2])
        size = max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale))
        picture = np.atleast_3d(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)).astype(np.float32)
        cover = self._cover(heat_map, size)
        return np.rint(picture * (1 - cover) + _RED * cover).astype(np.uint8)

    def views(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        if max(pixels.shape[:2]) < _LEAST_SIDE_FOR_HEAT or not self.predictor.description.has_heat_map:
            return {}
        heat_map = self.predictor.run(cast(ImageSpec, self.predictor.spec).fit(pixels)[None])["heat_map"][0]
        scale = _LAYER_SIDE / max(pixels.shape[:2])
        cover = self._cover(heat_map, (max(1, round(pixels.shape[1] * scale)), max(1, round(len(pixels) * scale))))
        return {"heat": np.dstack([np.ones_like(cover) * _RED, 255 * cover]).astype(np.uint8)}

    def _cover(self, heat_map: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """How much of each pixel the red takes, `[height, width, 1]`."""
        if self.predictor.description.pooling == "local":  # The map holds probabilities.
            heat = np.sqrt(heat_map / max(heat_map.max(), _FAINT))
        else:
            heat = np.square((heat_map - heat_map.min()) / (np.ptp(heat_map) + 1e-9))
        return _OPACITY * cv2.resize(heat.astype(np.float32), size, interpolation=cv2.INTER_LINEAR)[..., None]


ANSWERS = PictureAnswers
