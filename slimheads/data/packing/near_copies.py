"""Finding pictures of one object: another exposure, slightly shifted, rescaled, saved again, mirrored or turned.

No fixed likeness can tell them from different parts under one camera. So two pictures are linked where each is far
closer to the other than its further neighbours lead one to expect.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from slimheads.data.packing.groups import Links
from slimheads.support.parallel import chunked, cores
from slimheads.support.speed import one_blas_thread

SIDE = 32  # Of a thumbnail.
_WINDOW = SIDE - 2  # What is compared, which leaves a pixel for shifts.
_PATTERNS = 256  # How many of a set's patterns describe a picture.
_FIT_SAMPLE = 4096
# Neighbours at these ranks, and at half of each, show how fast distance grows. The largest bounds a burst's size.
_RANKS = (8, 16, 32, 64, 128)
_LEAST_GAP = np.log(1.25)  # Of distances, so that a gap is large as well as unlikely.
_STEEPEST_SLOPE = 0.4  # Even among pictures that vary in few ways, one that is 13 times closer is a copy.

ReadThumbnails = Callable[[np.ndarray], np.ndarray]  # Pictures' numbers -> uint8 [N, SIDE, SIDE]


class _Pose(NamedTuple):
    mirrored: bool = False
    quarter_turns: int = 0
    down: int = 0
    across: int = 0


_TURNS = [_Pose(mirrored, turns) for mirrored in (False, True) for turns in range(4)]
_SHIFTS = [_Pose(m, 0, down, across) for m in (False, True) for down in (-1, 0, 1) for across in (-1, 0, 1)]
_MIRRORS = (_Pose(), _Pose(mirrored=True))
_ALL_POSES = tuple(dict.fromkeys(_TURNS + _SHIFTS))


@dataclass(frozen=True)
class _Effort:
    """A set is cut into blocks of like pictures, in several ways, and all pairs within a block are compared."""

    most_pictures: float
    block_size: int
    passes: int
    poses: tuple[_Pose, ...]
    least_surprise: float  # At 5, chance would put a neighbour so close for one picture in e**5. Each pass is a try.


_EFFORTS = (
    _Effort(most_pictures=4096, block_size=4096, passes=1, poses=_ALL_POSES, least_surprise=5),
    _Effort(most_pictures=20_000, block_size=768, passes=5, poses=_ALL_POSES, least_surprise=7),
    _Effort(most_pictures=200_000, block_size=512, passes=3, poses=_MIRRORS, least_surprise=9),
    _Effort(most_pictures=np.inf, block_size=256, passes=2, poses=_MIRRORS, least_surprise=9),
)


@dataclass(frozen=True)
class _View:
    """One way to describe a thumbnail: its lowest cosine frequencies, without the shading, whitened over the set."""

    frequencies: int
    shading: float  # The width, in pixels, of the blur that is taken off.
    whitened: int  # How many of the set's strongest patterns are levelled, so that what all share does not count.


# Texture tells like parts apart, and the coarse view bears larger shifts.
_VIEWS = (_View(frequencies=22, shading=2, whitened=80), _View(frequencies=10, shading=3, whitened=12))


def thumbnail(pixels: np.ndarray) -> bytes:
    """uint8 `[height, width, 1 or 3]` -> the SIDE x SIDE grey levels that `find_links` compares."""
    grey = pixels if pixels.shape[2] == 1 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    shrinks = min(grey.shape[:2]) > SIDE
    return cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR).tobytes()


def find_links(count: int, read: ReadThumbnails, advance: Callable[[int], None]) -> Links:
    """The likely pairs among `count` distinct pictures, which are in random order. Time grows linearly with `count`."""
    if count < _RANKS[0]:
        return Links.joined([])
    effort = next(effort for effort in _EFFORTS if count <= effort.most_pictures)
    found: list[Links] = []
    done = 0
    with one_blas_thread(), ThreadPoolExecutor(cores()) as pool:
        sample = _spectra(_logarithm(read(np.arange(min(count, _FIT_SAMPLE)))), _Pose())
        describers = [_fit(view, sample) for view in _VIEWS]
        for blocks in chunked(_blocks(count, read, effort, pool), 8 * cores()):
            found += pool.map(partial(_links_within, read, describers, effort), blocks)
            done += sum(map(len, blocks))
            advance(done // effort.passes)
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


def _fit(view: _View, sample: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Returns a function from spectra to descriptions of unit length, `[N, dimensions]`."""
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


def _blocks(count: int, read: ReadThumbnails, effort: _Effort, pool: ThreadPoolExecutor) -> Iterator[np.ndarray]:
    if count <= effort.block_size:
        yield np.arange(count)
        return
    pieces = np.array_split(np.arange(count), count // 1024 + 1)
    keys = np.concatenate(list(pool.map(lambda rows: _sorting_keys(read(rows)), pieces)))
    rng = np.random.default_rng(0)
    for _ in range(effort.passes):
        waiting = [np.arange(count)]
        while waiting:
            rows = waiting.pop()
            if len(rows) <= effort.block_size:
                yield np.sort(rows)
                continue
            # Cut in half across a random direction that leans to those in which the pictures differ most.
            seen = keys[rng.choice(rows, 128)]
            seen -= seen.mean(axis=0)
            direction = seen.T @ (seen @ (seen.T @ rng.standard_normal(len(seen), np.float32)))
            waiting += np.array_split(rows[np.argsort(keys[rows] @ direction)], 2)


def _sorting_keys(thumbnails: np.ndarray) -> np.ndarray:
    """The strengths of the lowest frequencies, which no mirroring or quarter turn changes: `[N, 27]`."""
    strengths = np.abs(_spectra(_logarithm(thumbnails), _Pose())[:, :7, :7])
    rows, columns = np.triu_indices(7)
    return _unit((strengths[:, rows, columns] + strengths[:, columns, rows])[:, 1:])


def _links_within(
    read: ReadThumbnails,
    describers: list[Callable[[np.ndarray], np.ndarray]],
    effort: _Effort,
    rows: np.ndarray,
) -> Links:
    pictures = _logarithm(read(rows))
    upright: list[np.ndarray] = []
    likenesses = np.full((len(describers), len(rows), len(rows)), -1, np.float32)
    for pose in effort.poses:
        spectra = _spectra(pictures, pose)
        descriptions = [describe(spectra) for describe in describers]
        upright = upright or descriptions
        for likeness, posed, plain in zip(likenesses, descriptions, upright, strict=True):
            np.maximum(likeness, posed @ plain.T, out=likeness)
    found = Links.joined([_surprising_pairs(likeness, effort.least_surprise) for likeness in likenesses])
    return Links(rows[found.first], rows[found.second], found.strength)


def _surprising_pairs(likeness: np.ndarray, least_surprise: float) -> Links:
    """Among unrelated neighbours, the logarithm of distance grows about evenly with that of rank.

    Following that line back from further neighbours tells how many pictures chance would put at a given distance.
    """
    count = len(likeness)
    distances = (1 - np.maximum(likeness, likeness.T)).clip(1e-5)
    np.fill_diagonal(distances, np.inf)
    ranks = [min(_RANKS[0], count - 1), *(rank for rank in _RANKS[1:] if rank <= count / 2)]
    nearest = np.log(np.sort(distances, axis=1)[:, : ranks[-1]])
    # Only pairs that pass the gap at the largest rank, both ways, can be surprising.
    reach = np.exp(nearest[:, ranks[-1] // 2 - 1] - _LEAST_GAP)
    is_near = distances < reach[:, None]
    first, second = np.nonzero(np.triu(is_near & is_near.T))
    own = np.log(distances[first, second])
    surprises = np.zeros((2, len(own)))
    for rank in ranks:
        inner = nearest[:, rank // 2 - 1]
        slope = (nearest[:, rank - 1] - inner) / np.log(rank / (rank // 2))
        slope = np.maximum(slope, 0.7 * np.median(slope))  # One picture's own slope is a noisy estimate.
        slope = slope.clip(1e-4, _STEEPEST_SLOPE)
        for surprise, rows in zip(surprises, (first, second), strict=True):
            gap = inner[rows] - own
            np.maximum(surprise, np.where(gap > _LEAST_GAP, gap / slope[rows] - np.log(rank // 2), 0), out=surprise)
    strength = surprises.min(axis=0) / least_surprise
    return Links(first, second, strength).where(strength > 1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-3)
