"""The finished forest, with its leaves in tree order, and the sequence in which it is cut."""

import hashlib
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ext import trees
from .._ext.forest import Forest
from ..index.leaves import Leaves

HEAD = 1024  # levels that are worked out together at first, and that a file holds ready


class Head(NamedTuple):
    """The first levels: for n classes, the leaf where the newest begins, and the error."""

    starts: NDArray[np.int32]
    errors: NDArray[np.float64]


class Tree:
    """A hierarchy over leaves so numbered that every cluster is a range of them.

    An arc is named by the first leaf of the part that it cuts off. That is the smaller part, so a
    class keeps its first leaf for good, and its label is the step at which that leaf's arc was cut.

    Parameters
    ----------
    parents : ndarray
        The forest's ``parent`` array. In tree order it implies the other two.
    costs : ndarray, optional
        By arc. If absent, they come from linking the forest again when they are needed.
    head : Head, optional
        Levels that are known already.
    connectivity : int, optional
        Set if only touching clusters were merged. Costs then need not be in order, and ``head``
        must have all the starts.
    islands : int
        The fewest classes: the links above them only make the forest one tree.
    """

    def __init__(
        self,
        leaves: Leaves,
        parents: NDArray[np.int32],
        costs: NDArray[np.float64] | None = None,
        head: Head | None = None,
        connectivity: int | None = None,
        islands: int = 1,
    ) -> None:
        self.leaves, self.parents = leaves, parents
        self.connectivity, self.islands = connectivity, islands
        self._arcs = trees.arcs_upward(parents)
        self._known_costs = None if costs is None else costs.take(self._arcs)
        head = head or Head(np.zeros(1, np.int32), np.empty(0))
        self._starts, self._errors = head.starts, head.errors

    @cached_property
    def fingerprint(self) -> str:
        """The same for two hierarchies only if they have the same leaves and the same tree."""
        leaves = self.leaves
        digest = hashlib.sha256(
            repr((leaves.space.name, leaves.space.channel_weights, leaves.values.shape)).encode()
        )
        for array in (leaves.values.astype(np.float64), leaves.weights, self.parents):
            digest.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)
        return digest.hexdigest()[:32]

    def divisibility(self, n: int, label: int) -> float:
        """What cutting one of n classes would gain: the cost of its first leaf's newest arc."""
        starts = self.starts(n)
        start = starts[label]
        stop = starts[starts > start].min(initial=len(self.leaves))
        children = np.flatnonzero(self.parents[start + 1 : stop] == start)
        return (
            float(self._costs[self._arcs == start + 1 + children[-1]][0]) if len(children) else 0.0
        )

    def merges(self) -> NDArray[np.int32]:
        """The links that make the forest, children first."""
        return np.column_stack([self.parents[self._arcs], self._arcs])

    def starts(self, n: int) -> NDArray[np.int32]:
        """The first leaf of classes 0 to n - 1: arcs by falling cost, parents first on a tie."""
        if n > len(self._starts):
            wanted = min(max(n, HEAD, 4 * len(self._starts)), len(self.leaves)) - len(self._starts)
            is_open = np.ones(len(self.leaves), bool)
            is_open[self._starts] = False
            gains = np.where(is_open.take(self._arcs), self._costs, -1.0)
            rivals = np.flatnonzero(gains >= np.partition(gains, -wanted)[-wanted])
            chosen = rivals[np.argsort(gains[rivals], kind="stable")[::-1][:wanted]]
            self._starts = np.append(self._starts, self._arcs[chosen])
        return self._starts[:n]

    def gains(self, n: int) -> NDArray[np.float64]:
        """By how much each cut up to n classes lowers the error."""
        if self.connectivity is None:
            return np.sort(self._costs)[::-1][: n - 1]
        by_arc = np.empty(len(self.leaves))
        by_arc[self._arcs] = self._costs
        return by_arc[self.starts(n)[1:]]

    def link(self, forest: Forest, merges: NDArray[np.int32], roots: NDArray | None = None) -> None:
        """Make some of `merges` in a forest, as `Forest._link_all` does."""
        (forest._link_all if self.connectivity is None else forest._link_plainly)(merges, roots)

    def errors(self, n: int) -> NDArray[np.float64]:
        """The error with 1 to n classes."""
        if n > len(self._errors):
            # Summing from the small end keeps the small errors exact, and the last one zero.
            curve = np.append(np.cumsum(self.gains(len(self.leaves))[::-1])[::-1], 0.0)
            curve += self.leaves.residual
            curve[: len(self._errors)] = self._errors
            self._errors = curve
        return self._errors[:n]

    def stored_errors(self, n: int, counts: NDArray[np.int64]) -> NDArray[np.float64]:
        """With 1 to n classes, the squared difference from the palette of so many of each leaf.

        Under weights or in another space this is not the error, and need not fall.
        """
        leaves, middles = self.leaves, self.starts(n)[1:]
        centred = leaves.stored - leaves.stored.mean(axis=0)
        terms = np.column_stack([centred, np.ones(len(leaves))])
        by_area, by_weight = (
            np.vstack([0 * terms[0], np.cumsum(terms * factor[:, None], axis=0)])
            for factor in (counts, leaves.weights)
        )

        def explained(start: NDArray, stop: NDArray) -> NDArray[np.float64]:
            area, weight = by_area[stop] - by_area[start], by_weight[stop] - by_weight[start]
            mean = weight[:, :-1] / np.maximum(weight[:, -1:], leaves.weights.min())
            return (mean * (2 * area[:, :-1] - area[:, -1:] * mean)).sum(axis=1)

        starts, stops = self.parents[middles], trees.range_ends(self.parents)[middles]
        gains = explained(starts, middles) + explained(middles, stops) - explained(starts, stops)
        total = (centred**2).sum(axis=1) @ counts + leaves.stored_residual
        return total - np.cumsum(np.append(explained(np.array([0]), np.array([-1])), gains))

    def head(self) -> Head:
        """What a file holds ready."""
        n = min(HEAD, len(self.leaves))
        return Head(self.starts(len(self.leaves) if self.connectivity else n), self.errors(n))

    def classes(self, n: int) -> NDArray[np.int32]:
        """The label of each leaf among n classes."""
        starts = self.starts(n)
        return trees.label_ranges(starts, len(self.leaves))

    def split_labels(self, n: int) -> NDArray[np.int32]:
        """For classes 1 to n - 1, the label of the class that each came off."""
        starts = self.starts(n)
        label_at = np.full(len(self.leaves), -1, np.int32)
        label_at[starts] = np.arange(n)
        return label_at[self.parents[starts[1:]]]

    @cached_property
    def _costs(self) -> NDArray[np.float64]:
        """By position in `merges`. Linking again gives the very numbers that the build had."""
        if self._known_costs is not None:
            return self._known_costs
        forest = Forest(*self.leaves.lean(), _trusted=True)
        self.link(forest, self.merges())
        return forest._costs_of(self._arcs)
