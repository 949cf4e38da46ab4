"""The class of any colour: its own if it is known, and else that of the nearest known one."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._ext import lookup, sorting
from ..index.distinct import find_distinct
from ..index.keys import as_keys
from ..index.leaves import Leaves
from ..parallel import Team, spans
from .clouds import principal_axes

MOST_CHANNELS = 8  # past these a k-d tree rules out nothing, so it sees only the main directions
CANDIDATES = 8  # that it then offers
PROBES = 2000
LEAST_FAR = 0.1  # of the known colours' standard deviation


class Palette:
    """Known colours and their classes. ``by_means``: a colour says nothing of its class."""

    def __init__(self, leaves: Leaves, classes: NDArray[np.int32], n: int, by_means: bool) -> None:
        self._leaves, self._classes, self._n, self._by_means = leaves, classes, n, by_means

    @cached_property
    def centres(self) -> NDArray[np.float64]:
        """The classes' means, in the space in which distances are measured."""
        leaves = self._leaves
        return lookup.class_means(leaves.points, leaves.weights, self._classes, self._n)[0]

    @cached_property
    def far(self) -> float:
        """A distance to the known colours that hardly any known pixel has to all the others."""
        leaves, whole = self._leaves, np.zeros(len(self._leaves), np.int32)
        counts = leaves.counts.astype(np.float64)
        mean = lookup.class_means(leaves.points, counts, whole, 1)[0]
        variance = np.average(lookup.squared_distances(leaves.points, whole, mean), weights=counts)
        probes = np.searchsorted(np.cumsum(counts), np.linspace(1, leaves.n_pixels, PROBES))
        gaps = np.zeros(PROBES)
        if (lone := leaves.counts[probes] == 1).any() and len(leaves) > 1:
            gaps[lone] = self._neighbours.nearest(leaves.points[probes[lone]], rank=1)[1]
        blur = 3 * math.sqrt(leaves.residual / leaves.weights.sum())
        return max(LEAST_FAR * math.sqrt(variance), 2 * float(np.quantile(gaps, 0.99)), blur)

    def classify(self, new: Leaves, team: Team) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """The class of each new leaf, and its distance to the nearest known one."""
        keys, leaf_of, is_ambiguous = self._known
        rows = sorting.locate(keys, as_keys(new.values))
        nearest, gaps = leaf_of[rows], np.zeros(len(new))
        unknown = np.flatnonzero((rows < 0) | (not self._leaves.is_lossless))
        if len(unknown):
            nearest[unknown], gaps[unknown] = self._neighbours.find(new.points[unknown], team)
        if is_ambiguous or self._by_means:
            return _Neighbours(self.centres).find(new.points, team)[0].astype(np.int32), gaps
        return self._classes[nearest], gaps

    @cached_property
    def _known(self) -> tuple[NDArray[np.uint8], NDArray[np.int32], bool]:
        """The sorted keys, a leaf with each, and whether any lies in several classes."""
        with Team() as team:
            values, _, numbers = find_distinct(self._leaves.values[:, None], None, team)
        leaf_of = np.empty(len(values), np.int32)
        leaf_of[numbers[:, 0]] = np.arange(len(numbers))
        is_parted = np.any(self._classes[leaf_of[numbers[:, 0]]] != self._classes)
        return as_keys(values), leaf_of, bool(is_parted) and self._leaves.is_lossless

    @cached_property
    def _neighbours(self) -> "_Neighbours":
        return _Neighbours(self._leaves.points)


class _Neighbours:
    def __init__(self, points: NDArray[np.float64]) -> None:
        from scipy.spatial import KDTree

        is_wide = points.shape[1] > MOST_CHANNELS
        self._axes = (
            principal_axes(points, np.ones(len(points)), MOST_CHANNELS) if is_wide else None
        )
        self._points = points
        self._tree: Any = KDTree(self._seen(points), 32, balanced_tree=False)

    def find(self, points: NDArray[np.float64], team: Team) -> tuple[NDArray, NDArray]:
        found = team.map(lambda s: self.nearest(points[s]), spans(len(points), 4096), "matching")
        return np.concatenate([f[0] for f in found]), np.concatenate([f[1] for f in found])

    def nearest(self, points: NDArray[np.float64], rank: int = 0) -> tuple[NDArray, NDArray]:
        """The known point that is nearest, or with ``rank`` nearer ones; and its distance."""
        if self._axes is None:
            gaps, rows = self._tree.query(points, [rank + 1])
            return rows[:, 0], gaps[:, 0]
        known = len(self._points)
        if known <= 32 * CANDIDATES:
            rows = np.broadcast_to(np.arange(known), (len(points), known))
        else:
            rows = self._tree.query(self._seen(points), CANDIDATES)[1]
        gaps = np.column_stack(
            [lookup.squared_distances(points, row.astype(np.int32), self._points) for row in rows.T]
        )
        best = np.arange(len(points)), np.argsort(gaps, axis=1, kind="stable")[:, rank]
        return rows[best], np.sqrt(gaps[best])

    def _seen(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        return points if self._axes is None else np.einsum("ij,kj->ik", points, self._axes)
