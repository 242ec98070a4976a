"""Nearest neighbours among vectors of unit length."""

from collections.abc import Callable
from typing import Any

import numpy as np

_MOST_EXACT = 4096
_CELL_SIZE, _CELLS_SEARCHED = 384, 4
_CHUNK = 20_000


class Index:
    """Many vectors are sorted into cells of like ones, and a query searches only the cells that are nearest to it."""

    def __init__(self, vectors: np.ndarray) -> None:
        import faiss

        cells = len(vectors) // _CELL_SIZE
        form = "Flat" if len(vectors) <= _MOST_EXACT else f"IVF{cells},Flat"
        self._index: Any = faiss.index_factory(vectors.shape[1], form, faiss.METRIC_INNER_PRODUCT)
        if not self._index.is_trained:
            faiss.extract_index_ivf(self._index).nprobe = _CELLS_SEARCHED
            self._index.train(vectors[:: _CELL_SIZE // 64])
        for start in range(0, len(vectors), _CHUNK):
            self._index.add(vectors[start : start + _CHUNK])

    def nearest(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The cosines of each query's nearest vectors, and their indices, with -1 past the last."""
        return _in_chunks(self._index.search, queries, count)

    def cells(self, queries: np.ndarray) -> np.ndarray:
        """Each one's cell, in an index that has cells."""
        return _in_chunks(self._index.quantizer.search, queries, 1)[1][:, 0]


def _in_chunks(search: Callable[..., Any], queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Faiss makes a float32 copy of what it is given."""
    results = [search(queries[start : start + _CHUNK], count) for start in range(0, len(queries), _CHUNK)]
    return np.concatenate([cosines for cosines, _ in results]), np.concatenate([indices for _, indices in results])
