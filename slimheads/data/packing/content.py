"""What packing needs to know about a set's inputs, whatever their kind."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from slimheads.core.inputs import InputKind


@dataclass(frozen=True)
class Content:
    """Rows are the listing's usable examples."""

    digests: np.ndarray  # Equal for exact copies.
    find_similar: Callable[[np.ndarray], np.ndarray]  # Classes `[N, columns]` -> numbers that near-copies share.
    choose_spec: Callable[[np.ndarray], InputKind]  # Takes the training examples' rows.
    at: Callable[[np.ndarray], Iterable[Any]]  # Rows -> what the input kind's `to_features` takes.
    has_large_pictures: bool = False
