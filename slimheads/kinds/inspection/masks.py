"""Scoring heat maps against masks that lie as in MVTec's layout."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from slimheads.core.inputs.spec import BadInput, InputSpec
from slimheads.kinds.inspection.rates import Inspected

_SIDE = 64  # At which the two are compared.


class MaskScores:
    def __init__(self, spec: InputSpec) -> None:
        self._spec = spec
        self._pairs: list[tuple[np.ndarray, np.ndarray]] = []  # Heat and mask, flattened.

    def add(self, name: str, heat_map: np.ndarray) -> None:
        """The mask of `test/crack/007.png` is `ground_truth/crack/007_mask.png`."""
        picture = Path(name)
        path = picture.parent.parent.parent / "ground_truth" / picture.parent.name / f"{picture.stem}_mask.png"
        try:
            pixels = np.asarray(self._spec.shown(path)).max(axis=2)
        except BadInput:
            return
        mask = cv2.resize((pixels > pixels.max() / 2).astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        if 0 < np.mean(mask > 0) < 1:
            self._pairs.append((cv2.resize(heat_map, (_SIDE, _SIDE)).ravel(), mask.ravel() > 0))

    def to_json(self) -> dict[str, Any] | None:
        if not self._pairs:
            return None
        heats, masks = map(np.concatenate, zip(*self._pairs, strict=True))
        return {
            "count": len(self._pairs),
            "peaks_on_defect": sum(bool(mask[heat.argmax()]) for heat, mask in self._pairs),
            "pixel_auroc": Inspected(heats[~masks], np.empty(0), heats[masks], np.empty(0)).auroc,
        }
