"""The order in which inputs are offered for labelling."""

import numpy as np

_DIMENSIONS, _NEIGHBOURS = 16, 3
_ODD_DEVIATIONS, _MOST_ODD = 2.5, 0.1
_MOST_TO_REFINE = 1000  # Turning the branches of a tree to their best order takes cubic time.


def most_telling(doubts: np.ndarray, sketches: np.ndarray) -> list[int]:
    """Rows in turn, each with the highest doubt times its distance from those before it. Sketches have unit length."""
    order: list[int] = []
    distances, is_taken = np.ones(len(doubts)), np.zeros(len(doubts), bool)
    for _ in doubts:
        order.append(int(np.where(is_taken, -1, (doubts + 0.01) * (distances + 0.001)).argmax()))
        is_taken[order[-1]] = True
        distances = np.minimum(distances, (1 - sketches @ sketches[order[-1]]).clip(0))
    return order


def side_by_side(features: np.ndarray) -> list[int]:
    """First the rows that are like no others. Then the rest, with like ones next to each other."""
    from scipy import linalg, stats
    from scipy.cluster import hierarchy

    if len(features) <= _NEIGHBOURS:
        return list(range(len(features)))
    features = features - features.mean(axis=0)
    lengths = np.square(features).sum(axis=1)
    squared = lengths - 2 * features @ features.T + lengths[:, None]
    oddness = np.log(np.partition(squared, _NEIGHBOURS, axis=1)[:, _NEIGHBOURS].clip(0) + 1e-6)
    odd = np.argsort(-oddness)[: int(_MOST_ODD * len(features))]
    odd = odd[oddness[odd] > np.median(oddness) + _ODD_DEVIATIONS * stats.median_abs_deviation(oddness, scale="normal")]

    # The main directions hold what many share. The others would only scatter them.
    rest, width = np.setdiff1d(np.arange(len(features)), odd), features.shape[1]
    main = linalg.eigh(features[rest].T @ features[rest], subset_by_index=(max(width - _DIMENSIONS, 0), width - 1))[1]
    points = features[rest] @ main
    points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-9
    tree = hierarchy.linkage(points, "ward", optimal_ordering=len(rest) <= _MOST_TO_REFINE)
    return [*odd.tolist(), *rest[hierarchy.leaves_list(tree)].tolist()]
