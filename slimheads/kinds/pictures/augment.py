"""Random shift, scale, rotation, contrast and flip for a batch of images."""

import cv2
import numpy as np

from slimheads.core.settings import Augmentation

_FRACTION = 0.75  # The rest stay as they are, so that a label which depends on position or angle is still learned.


def augment(images: np.ndarray, limits: Augmentation, strength: float, rng: np.random.Generator) -> np.ndarray:
    """Changes uint8 `[N, height, width, channels]` in place. `strength`, from 0 to 1, scales how many are changed."""
    count, height, width, channels = images.shape
    if limits.flip:
        flipped = rng.random(count) < 0.5
        images[flipped] = images[flipped, :, ::-1]
    chosen = np.flatnonzero(rng.random(count) < _FRACTION * strength)
    across, down, zoom, turn, gain = rng.uniform(-1, 1, (5, len(chosen)))
    if limits.shift or limits.scale or limits.rotation:
        angle, scale = np.radians(turn * limits.rotation), 1 + zoom * limits.scale
        shift = np.rint(np.stack([across * width, down * height], 1) * limits.shift)
        # Half are only shifted, by whole pixels: interpolation blurs the fine texture that tells some classes apart.
        angle[::2], scale[::2] = 0, 1
        cos, sin = np.cos(angle) * scale, np.sin(angle) * scale
        linear = np.stack([cos, -sin, sin, cos], 1).reshape(-1, 2, 2)
        centre = np.array([width - 1, height - 1]) / 2
        matrices = np.concatenate([linear, (centre + shift - linear @ centre)[..., None]], axis=2)
        for index, matrix in zip(chosen, matrices, strict=True):
            moved = cv2.warpAffine(images[index], matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
            images[index] = moved.reshape(height, width, -1)
    if limits.contrast:
        # About each channel's own mean, which leaves the picture's brightness and colour alone.
        pixels = images[chosen].astype(np.float32).reshape(len(chosen), height * width, channels)
        factor = (1 + gain * limits.contrast).astype(np.float32)[:, None, None]
        means = np.full((1, height * width), 1 / (height * width), np.float32) @ pixels
        pixels *= factor
        pixels += np.tile(means * (1 - factor) + 0.5, (1, height * width, 1))
        images[chosen] = pixels.clip(0, 255).reshape(-1, height, width, channels)
    return images
