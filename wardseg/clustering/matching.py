"""How two labelings of the same pixels correspond."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Overlaps(NamedTuple):
    """The pairs of labels that occur, and the pixels of each pair."""

    first: NDArray[np.int64]
    second: NDArray[np.int64]
    pixels: NDArray[np.float64]


def overlaps(first: NDArray, second: NDArray, pixels: NDArray | None = None) -> Overlaps:
    """Cross two labelings of items that have so many pixels each."""
    width = int(second.max()) + 1
    codes = first.astype(np.int64) * width + second
    if (int(first.max()) + 1) * width <= max(len(codes), 1 << 17):
        sums = np.bincount(codes, pixels)
        found = np.flatnonzero(sums)
        sums = sums[found]
    else:
        found, places = np.unique(codes, return_inverse=True)
        sums = np.bincount(places, pixels)
    return Overlaps(found // width, found % width, sums.astype(np.float64))


def best_match(table: Overlaps, n: int) -> NDArray[np.int32]:
    """For each first label, a second label of its own, so that the most pixels keep theirs."""
    match = np.empty(n, np.int32)
    order = np.argsort(table.pixels, kind="stable")
    match[table.first[order]] = table.second[order]
    if np.bincount(match).max() == 1:  # no two want the same
        return match
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # A spare column for each row lets it stay unmatched.
    rows, columns = np.append(table.first, range(n)), np.append(table.second, range(n, 2 * n))
    gains = np.append(table.pixels, np.zeros(n)) + 1
    graph = csr_array((gains, (rows.astype(np.int32), columns.astype(np.int32))))
    _, match[:] = min_weight_full_bipartite_matching(graph, maximize=True)
    match[match >= n] = np.flatnonzero(np.bincount(match, minlength=n)[:n] == 0)
    return match


def adjusted_rand(table: Overlaps) -> float:
    """Agreement on which pixels belong together: 1 if complete, 0 if as by chance."""

    def pairs(sizes: NDArray) -> float:
        return float((sizes * (sizes - 1) / 2).sum())

    first, second = (pairs(np.bincount(labels, table.pixels)) for labels in table[:2])
    chance = first * second / max(pairs(table.pixels.sum(keepdims=True)), 1)
    best = (first + second) / 2
    return 1.0 if best == chance else (pairs(table.pixels) - chance) / (best - chance)
