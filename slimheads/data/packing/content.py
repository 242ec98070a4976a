"""What packing needs to know about a set's inputs, whatever their kind."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from slimheads.core.inputs.image_files import decode_png
from slimheads.core.inputs.spec import InputSpec


@dataclass(frozen=True)
class Content:
    """Rows are the listing's usable examples."""

    digests: np.ndarray  # Equal for exact copies.
    find_similar: Callable[[np.ndarray], np.ndarray]  # Classes `[N, columns]` -> numbers that near-copies share.
    choose_spec: Callable[[np.ndarray], InputSpec]  # Takes the training examples' rows.
    at: Callable[[np.ndarray], Iterable[Any]]  # Rows -> what the InputSpec's `to_features` takes.

    def contents(self, digests: set[int]) -> Iterator[tuple[int, np.ndarray | str]]:
        """The pixels or the text of each of these."""
        rows = np.flatnonzero(np.isin(self.digests, list(digests)))
        for digest, stored in zip(self.digests[rows].tolist(), self.at(rows), strict=True):
            yield digest, stored if isinstance(stored, str) else decode_png(stored)
