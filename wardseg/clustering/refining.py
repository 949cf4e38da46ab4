"""One partition with a lower error than k-means finds, for the price of nesting.

Lloyd passes alone stop at the nearest local minimum. So, on cells that stand in for the colours,
rounds like SI's split some classes, settle, merge as many, settle, and keep what is better. Passes
over the colours themselves finish the best result.
"""

import numpy as np
from numpy.typing import NDArray

from .._ext import line, lookup, trees, ward
from .._ext.cloud import BLOCK_POINTS, Cloud
from .._ext.lloyd import Lloyd
from ..index.leaves import Leaves
from ..parallel import Team
from .clouds import Cells, Frame, cut_into_cells
from .lloyd import error_of, fill_empty, means_of
from .matching import best_match, overlaps
from .tree import Tree

CELLS, CELLS_PER_CLASS = 1024, 64
SHARES = (1, 1 / 2, 1 / 4, 1 / 8)  # of the classes that a round splits, in turn
STRIDE = 1.7
MOST_LINE_STATES = 30_000_000  # classes times values, in the exact method for grey


def refine(
    leaves: Leaves, classes: NDArray[np.int32], n: int, error: float, tree: Tree | None, team: Team
) -> NDArray[np.int32]:
    """Better classes than the given ones, which have this error, or else the same."""
    if n == 1 or error == 0:
        return classes
    points, weights = leaves.points, leaves.weights
    n_cells = CELLS + CELLS_PER_CLASS * n
    cells = _cells(leaves, max(n_cells, len(leaves) // (2 * BLOCK_POINTS)), tree, team)
    frame = Frame.around(points)
    cloud = frame.cloud(cells, team)
    coarse = cloud.coarsen(n_cells)
    centres = _best_on_a_line(coarse, n, team)
    if centres is None:
        start = frame.inward(lookup.class_means(points, weights, classes, n)[0])
        centres = _split_and_merge(coarse, start, team)

    lloyd = Lloyd(cloud, n, team)
    lloyd.assign(centres)
    lloyd.settle(200, 1e-5, STRIDE)
    lloyd.settle(1, 0, 1)
    better = np.empty_like(classes)
    better[cells.order] = lloyd.labels
    better = fill_empty(points, weights, better, n)
    if error_of(points, weights, better, n) >= error * (1 - 1e-12):
        return classes
    return best_match(overlaps(better, classes, leaves.counts), n).take(better)


def _cells(leaves: Leaves, count: int, tree: Tree | None, team: Team) -> Cells:
    if tree is None:
        return cut_into_cells(leaves.points, leaves.weights, count, team)
    # A hierarchy's classes are ranges already, and better cells than any boxes.
    starts = tree.starts(min(count, len(leaves)))
    return Cells(leaves.points, leaves.weights, starts, np.arange(len(leaves), dtype=np.int32))


def _best_on_a_line(cloud: Cloud, n: int, team: Team) -> NDArray[np.float64] | None:
    """The optimal centres, if the points lie on a line as greys do."""
    single, weights = cloud.points()
    points = np.ascontiguousarray(single, np.float64)
    offsets = points - points[0]
    lengths = (offsets**2).sum(axis=1)
    along = (offsets * offsets[lengths.argmax()]).sum(axis=1)
    is_line = np.all(lengths * lengths.max() - along**2 <= 1e-12 * lengths.max() ** 2)
    if not is_line or not n <= cloud.size <= MOST_LINE_STATES / n:
        return None
    order = np.argsort(along, kind="stable")
    classes = line.best_ranges(along[order], weights[order], n, team.tick)
    return lookup.class_means(points[order], weights[order], classes, n)[0]


def _split_and_merge(cloud: Cloud, centres: NDArray[np.float64], team: Team) -> NDArray[np.float64]:
    n = len(centres)
    lloyd = Lloyd(cloud, 2 * n, team)
    lloyd.assign(centres)
    lloyd.settle(50, 1e-4, STRIDE)
    best, least = means_of(lloyd.totals), lloyd.error
    rounds = 12 + int(8 * min(np.log2(n), 8))
    for turn in range(rounds):
        team.report("refining", turn / rounds)
        extra = max(round(n * SHARES[turn % len(SHARES)]), 1)
        lloyd.assign(best)
        lloyd.assign(_split_worst(best, lloyd.halves(1 + turn % 3), extra))
        lloyd.settle(3, 1e-4, STRIDE)
        lloyd.assign(_merge_cheapest(lloyd.totals, n, team))
        lloyd.settle(50, 1e-4, STRIDE)
        if lloyd.error < least:
            best, least = means_of(lloyd.totals), lloyd.error
    return best


def _split_worst(centres: NDArray, halves: NDArray, count: int) -> NDArray[np.float64]:
    """Replace the centres of the most divisible classes by those of their halves."""
    means, first, second = means_of(halves), halves[:, 0, -1], halves[:, 1, -1]
    gains = ((means[:, 0] - means[:, 1]) ** 2).sum(axis=1) * first * second
    order = np.argsort(-gains / np.maximum(first + second, 1e-300), kind="stable")
    return np.concatenate([centres[order[count:]], *means[order[:count]].swapaxes(0, 1)])


def _merge_cheapest(totals: NDArray, n: int, team: Team) -> NDArray[np.float64]:
    """The centres after Ward has merged the classes down to ``n``."""
    means, weights = means_of(totals), np.maximum(totals[:, -1], 1e-60)
    merges, costs = ward.ward_groups(means, weights, np.array([0, len(means)]), team.tick)
    names = trees.cheapest_groups(merges, costs, n)
    return lookup.class_means(means, weights, names, n)[0]
