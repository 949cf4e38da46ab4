"""The palette as a column of classes in tree order, with the top of the tree beside it."""

import math
from bisect import bisect, insort
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from .._ext.forest import Forest
from .._ext.ordering import tree_order
from ..approximation import Approximation
from ..clustering.partition import Partition
from ..clustering.tree import Tree
from ..clustering.ward import ward_over
from ..images.display import Display
from ..parallel import Team

ROWS = 24  # up to so many classes get a row each; more share the column by their pixels


class Outline:
    """Geometry in a unit square, with y running down and the tree's root at x = 0.

    Attributes
    ----------
    order : ndarray
        The labels from top to bottom.
    edges : ndarray
        The y of the borders between them, from 0 to 1.
    branches : ndarray, shape (B, 3, 2)
        An elbow for each cluster of the top, from its parent's fork to its own.
    branch_colours : ndarray, shape (B, 3)
    """

    def __init__(self, result: Approximation, display: Display) -> None:
        partition = result._partition
        self.order, cuts = _arrangement(partition)
        counts = partition.counts.take(self.order)
        self.has_rows = result.n <= ROWS
        self.edges = np.append(0, np.cumsum(np.ones(result.n) if self.has_rows else counts))
        self.edges = self.edges / (max(result.n, 8) if self.has_rows else self.edges[-1])

        bounds, forks = [0, result.n], []
        for cut in cuts:
            forks.append((bounds[bisect(bounds, cut) - 1], cut, bounds[bisect(bounds, cut)]))
            insort(bounds, cut)
        # By cluster, as a range of the order: its fork's x and y, its pixels and its sum of values.
        step = result.n // 20_000 + 1  # of very many classes, some are enough to colour a branch
        sums = [
            np.average(partition.means[self.order[start:stop:step]], 0, counts[start:stop:step])
            * counts[start:stop].sum()
            for start, stop in pairwise(bounds)
        ]
        nodes = {
            (start, stop): (
                1.0,
                (self.edges[start] + self.edges[stop]) / 2,
                counts[start:stop].sum(),
                total,
            )
            for start, stop, total in zip(bounds, bounds[1:], sums, strict=False)
        }
        branches, means, islands = [], [], partition.tree.islands if partition.tree else 1
        for rank, (start, cut, stop) in reversed(list(enumerate(forks, 1))):
            parts = nodes[start, cut], nodes[cut, stop]
            x, y = (
                0.06 + 0.9 * math.log(rank) / math.log(len(forks) + 2),
                (parts[0][1] + parts[1][1]) / 2,
            )
            nodes[start, stop] = x, y, parts[0][2] + parts[1][2], parts[0][3] + parts[1][3]
            if rank >= islands:
                branches += [[(x, y), (x, part[1]), part[:2]] for part in parts]
            else:  # separate trees, each with just a stub
                branches += [[(part[0] - 0.04, part[1]), part[:2], part[:2]] for part in parts]
            means += [part[3] / part[2] for part in parts]
        x, y, pixels, total = nodes[0, result.n]
        if islands == 1:
            branches, means = [*branches, [(0, y), (0, y), (x, y)]], [*means, total / pixels]
        self.branches, self.branch_colours = np.array(branches), display.rgb(np.array(means))

    def label_at(self, y: float) -> int | None:
        place = np.searchsorted(self.edges, y, "right") - 1
        return int(self.order[place]) if 0 <= place < len(self.order) else None

    def span(self, label: int) -> tuple[float, float]:
        place = int(np.argmax(self.order == label))
        return self.edges[place], self.edges[place + 1]


def _arrangement(partition: Partition) -> tuple[NDArray, list[int]]:
    """The labels in tree order, and the places in it of the first cuts."""
    if tree := partition.sliced_tree:
        places = np.flatnonzero(np.append(True, partition.classes[1:] != partition.classes[:-1]))
        cuts = np.searchsorted(places, tree.starts(min(ROWS, partition.n))[1:])
        return partition.classes.take(places), cuts.tolist()
    # Refined and edited classes have left the hierarchy, so Ward gives them a tree.
    leaves, labels = partition.leaves, np.arange(partition.n, dtype=np.int32)
    classes = replace(
        leaves,
        values=partition.means,
        counts=partition.counts,
        own_weights=np.bincount(partition.classes, leaves.weights).astype(float),
        blur=None,
    )
    forest = Forest(classes.points, classes.weights, _trusted=True)
    with Team() as team:
        ward_over(forest, labels, team)
        _, order, parents, arcs = tree_order(forest, partition.counts, team)
    tree = Tree(classes, parents, forest._costs_of(arcs))
    return order, tree.starts(min(ROWS, partition.n))[1:].tolist()
