"""Finding pictures of one object: another exposure, slightly shifted, rescaled, saved again, mirrored or turned.

No fixed likeness can tell them from different parts under one camera. So two pictures are linked where each is far
closer to the other than its further neighbours lead one to expect.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from slimheads.core.inputs.images import grey_of
from slimheads.data.packing.groups import Links
from slimheads.data.packing.neighbours import Index
from slimheads.support.parallel import cores
from slimheads.support.speed import one_blas_thread

SIDE = 32  # Of a thumbnail.
_WINDOW = SIDE - 2  # What is compared, which leaves a pixel for shifts.
_PATTERNS = 256  # How many of a set's patterns describe a picture.
_ALL_PAIRS = 4096  # A larger set is searched in blocks of like pictures.
_MOST_IN_A_CELL, _KEY_FREQUENCIES, _KEY_NEIGHBOURS = 800, 14, 5
# Neighbours at these ranks, and at half of each, show how fast distance grows. The largest bounds a burst's size.
_RANKS = (8, 16, 32, 64, 128)
_LEAST_SURPRISE = 5  # Chance would put a neighbour so close for one picture in e**5.
_LEAST_GAP = np.log(1.25)  # Of distances, so that a gap is large as well as unlikely.
_STEEPEST_SLOPE = 0.4  # Even among pictures that vary in few ways, one that is 13 times closer is a copy.

ReadThumbnails = Callable[[np.ndarray], np.ndarray]  # Pictures' numbers -> uint8 [N, SIDE, SIDE]


class _Pose(NamedTuple):
    mirrored: bool = False
    quarter_turns: int = 0
    down: int = 0
    across: int = 0


# Each pair is compared both ways round, so of a pose and its inverse one is enough. The first is upright.
_POSES = (
    *(_Pose(False, turns) for turns in range(3)),
    *(_Pose(True, turns) for turns in range(4)),
    *(_Pose(False, 0, *shift) for shift in ((0, 1), (1, -1), (1, 0), (1, 1))),
    *(_Pose(True, 0, *shift) for shift in ((0, -1), (0, 1), (1, -1), (1, 0), (1, 1))),
)


Describe = Callable[[np.ndarray], np.ndarray]  # Spectra -> descriptions of unit length, `[N, dimensions]`.


@dataclass(frozen=True)
class _View:
    """One way to describe a thumbnail: its lowest cosine frequencies, without the shading, whitened over the set."""

    frequencies: int
    shading: float  # The width, in pixels, of the blur that is taken off.
    whitened: int  # How many of the set's strongest patterns are levelled, so that what all share does not count.


# Texture tells like parts apart, and the coarse view bears larger shifts.
_VIEWS = (_View(frequencies=22, shading=2, whitened=80), _View(frequencies=10, shading=3, whitened=50))


def thumbnail(pixels: np.ndarray) -> bytes:
    """uint8 `[height, width, 1 or 3]` -> the SIDE x SIDE grey levels that `find_links` compares."""
    method = cv2.INTER_AREA if min(pixels.shape[:2]) > SIDE else cv2.INTER_LINEAR
    return cv2.resize(grey_of(pixels), (SIDE, SIDE), interpolation=method).tobytes()


def find_links(count: int, read: ReadThumbnails, advance: Callable[[int], None]) -> Links:
    """The likely pairs among `count` distinct pictures."""
    found: list[Links] = []
    with ThreadPoolExecutor(cores()) as pool:
        blocks = [np.arange(count)] if count <= _ALL_PAIRS else _blocks(count, read, pool)
        with one_blas_thread():
            for links in pool.map(partial(_links_within, read), blocks):
                found.append(links)
                advance(count * len(found) // len(blocks))
    return Links.joined(found)


def _logarithm(thumbnails: np.ndarray) -> np.ndarray:
    """Under it, another exposure is only an offset."""
    return np.log(thumbnails.astype(np.float32) + 8)


def _spectra(pictures: np.ndarray, pose: _Pose) -> np.ndarray:
    """`[N, SIDE, SIDE]` -> the cosine transform of each one's window in that pose, `[N, frequencies, frequencies]`."""
    posed = np.rot90(pictures[:, :, ::-1] if pose.mirrored else pictures, pose.quarter_turns, axes=(1, 2))
    window = posed[:, 1 + pose.down :, 1 + pose.across :][:, :_WINDOW, :_WINDOW]
    waves = np.cos(np.outer(np.arange(_VIEWS[0].frequencies), np.arange(_WINDOW) + 0.5) * np.pi / _WINDOW)
    waves = _unit(waves).astype(np.float32)
    return waves @ np.ascontiguousarray(window) @ waves.T


def _fit(view: _View, sample: np.ndarray) -> Describe:
    squares = np.square(np.arange(view.frequencies) * np.pi / _WINDOW)
    high_pass = (1 - np.exp(-np.add.outer(squares, squares) * view.shading**2 / 2)).astype(np.float32)

    def filtered(spectra: np.ndarray) -> np.ndarray:
        return _unit((spectra[:, : view.frequencies, : view.frequencies] * high_pass).reshape(len(spectra), -1))

    seen = filtered(sample)
    mean = seen.mean(axis=0)
    variances, patterns = np.linalg.eigh((seen - mean).T @ (seen - mean))
    variances, patterns = variances[::-1].clip(0), patterns[:, ::-1]
    # In a small set, the later patterns are those of single objects, which must keep their strength.
    floor = variances[min(view.whitened, len(sample) // 10)] + 1e-6
    whitening = patterns / np.sqrt(variances + floor)
    shown = int((variances > 1e-5 * variances[0]).sum())
    if shown >= _PATTERNS:
        whitening = whitening[:, :_PATTERNS]
    elif shown < len(variances):
        # Rounding alone orders the patterns that no picture shows, so they share the places that are left.
        whitening[:, shown:] *= np.sqrt(min(1, (_PATTERNS - shown) / (len(variances) - shown)))
    return lambda spectra: _unit((filtered(spectra) - mean) @ whitening)


def _blocks(count: int, read: ReadThumbnails, pool: ThreadPoolExecutor) -> list[np.ndarray]:
    """Each is a cell of like pictures together with their nearest neighbours, so no cell's edge parts two copies."""
    pieces = np.array_split(np.arange(count), count // 1024 + 1)
    keys = np.concatenate(list(pool.map(lambda rows: _keys(read(rows)), pieces)))
    index = Index(keys)
    cells, neighbours = index.cells(keys), index.nearest(keys, 1 + _KEY_NEIGHBOURS)[1]
    order = np.argsort(cells, kind="stable")
    blocks = []
    for cell in np.split(order, np.flatnonzero(np.diff(cells[order])) + 1):
        for rows in np.array_split(cell, math.ceil(len(cell) / _MOST_IN_A_CELL)):
            blocks.append(np.union1d(rows, neighbours[rows][neighbours[rows] >= 0]))
    return blocks


def _keys(thumbnails: np.ndarray) -> np.ndarray:
    """The strength of each low frequency, which no mirroring or quarter turn changes, and a small shift hardly."""
    rows, columns = np.triu_indices(_KEY_FREQUENCIES)
    strengths = np.abs(_spectra(_logarithm(thumbnails), _Pose()))
    # A quarter turn swaps the two. Coarse patterns are the strongest in any picture, so finer ones are raised.
    pairs = np.sort([strengths[:, rows, columns], strengths[:, columns, rows]], axis=0) * np.hypot(rows, columns)
    return _unit(np.sqrt(np.hstack(pairs))).astype(np.float16)


def _links_within(read: ReadThumbnails, rows: np.ndarray) -> Links:
    """The views are fitted to these very pictures, so that what they all share does not count."""
    if len(rows) < _RANKS[0]:
        return Links.joined([])
    pictures = _logarithm(read(rows))
    spectra = [_spectra(pictures, pose) for pose in _POSES]
    found = []
    for describe in (_fit(view, spectra[0]) for view in _VIEWS):
        upright, likeness = describe(spectra[0]), np.full((len(rows), len(rows)), -1, np.float32)
        for posed in spectra:
            np.maximum(likeness, describe(posed) @ upright.T, out=likeness)
        links = _surprising_pairs((1 - np.maximum(likeness, likeness.T)).clip(1e-5))
        found.append(Links(rows[links.first], rows[links.second], links.strength))
    return Links.joined(found)


def _surprising_pairs(distances: np.ndarray) -> Links:
    """The pairs that chance does not explain, from the distances between all pictures.

    Among unrelated pictures, log(distance) grows about evenly with log(rank). Say that a picture's 4th neighbour lies
    at 0.4 and its 8th at 0.5: each halving of the rank takes a fifth off the distance. One neighbour is then expected
    within 0.26, but only 0.006 of one within 0.05. The surprise is minus the logarithm of that number, here 5.1.
    A pair must be surprising as seen from both of its pictures.
    """
    count = len(distances)
    np.fill_diagonal(distances, np.inf)
    ranks = [min(_RANKS[0], count - 1), *(rank for rank in _RANKS[1:] if rank <= count / 2)]
    nearest = np.log(np.sort(distances, axis=1)[:, : ranks[-1]])
    # Only pairs that pass the gap at the largest rank, both ways, can be surprising.
    is_near = distances < np.exp(nearest[:, ranks[-1] // 2 - 1] - _LEAST_GAP)[:, None]
    first, second = np.nonzero(np.triu(is_near & is_near.T))
    own = np.log(distances[first, second])
    surprises = np.zeros((2, len(own)))
    for rank in ranks:  # Several, since the nearer neighbours may themselves be copies.
        inner = nearest[:, rank // 2 - 1]
        slope = (nearest[:, rank - 1] - inner) / np.log(rank / (rank // 2))
        slope = np.maximum(slope, 0.7 * np.median(slope))  # One picture's own slope is a noisy estimate.
        slope = slope.clip(1e-4, _STEEPEST_SLOPE)
        for surprise, rows in zip(surprises, (first, second), strict=True):
            gap = inner[rows] - own
            np.maximum(surprise, np.where(gap > _LEAST_GAP, gap / slope[rows] - np.log(rank // 2), 0), out=surprise)
    strength = surprises.min(axis=0) / _LEAST_SURPRISE
    return Links(first, second, strength).where(strength > 1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-3)
