"""Weighted points laid out for Lloyd passes: single precision, channel by channel, in boxes.

The points come in an order in which cells are ranges. ``starts`` lists the cells' first points from
coarse to fine, as `cells.cut_cells` and a hierarchy both do. Heads of that list give the nested
boxes that rule centres out, and the coarser clouds that stand in for this one.
"""

cimport cython
from libc.math cimport INFINITY

from .common cimport size_type

from itertools import pairwise

import numpy as np

BLOCK_POINTS = 48  # on average
THREADED_POINTS = 1 << 16

cdef enum:
    FAN_OUT = 5
    FEWEST_OUTER = 6


@cython.final
cdef class Cloud:
    """The points ``(points - origin) * scale``, whose squares must fit single precision."""

    def __init__(self, points, weights, starts, origin, double scale, team=None):
        self.size, self.dims = points.shape[0], max(points.shape[1], 3)
        self.channels = points.shape[1]
        self.columns = np.zeros((self.dims, self.size + LANES), np.float32)
        self.weights, self.starts = np.empty(self.size), starts
        counts = [min(self.size // BLOCK_POINTS + 1, len(starts))]
        while counts[0] >= FAN_OUT * FEWEST_OUTER:
            counts.insert(0, counts[0] // FAN_OUT)
        spans = np.concatenate([
            np.column_stack([bounds[:len(bounds) - 1], bounds[1:], np.full(len(bounds) - 1, depth)])
            for depth, bounds in enumerate(map(self.bounds, counts))
        ])
        self.depths, self.spans = len(counts), spans[np.argsort(spans[:, 0], kind="stable")]
        self.boxes = np.empty((len(spans), 2, self.dims), np.float32)
        self.block_sums = np.empty((len(spans), self.dims + 1))
        is_shared = team is not None and self.size > THREADED_POINTS
        shares = self.shares(2 * team.workers if is_shared else 1)
        list((team.map if is_shared else map)(
            lambda share: self._fill(*share, points, weights, origin, scale), shares
        ))
        with nogil:
            self.add_energy()

    def shares(self, count):
        """Up to ``count`` ranges of boxes, with about as many points, that part no outer box."""
        spans = np.asarray(self.spans)
        outer = np.flatnonzero(spans[:, 2] == 0)
        firsts = np.searchsorted(spans[outer, 0], np.linspace(0, self.size, count + 1))
        return list(pairwise(np.append(outer, len(spans))[sorted(set(firsts))]))

    def bounds(self, n_cells):
        """Cell k of ``n_cells`` is the points ``bounds[k]:bounds[k + 1]``."""
        return np.append(np.sort(self.starts[:n_cells]), self.size).astype(np.int64)

    def points(self):
        """The points as rows, and their weights."""
        return np.asarray(self.columns)[:, :self.size].T, np.asarray(self.weights)

    def coarsen(self, n_cells):
        """A cloud of the means of up to ``n_cells`` cells, in which errors are still the true ones.

        Gives this cloud itself where that would save little.
        """
        n_cells = min(n_cells, len(self.starts))
        if 3 * n_cells > 2 * self.size:
            return self
        cdef const long long[::1] bounds = self.bounds(n_cells)
        sums_array = np.empty((n_cells, self.dims + 1))
        cdef double[:, ::1] sums = sums_array
        cdef size_type k
        with nogil:
            for k in range(sums.shape[0]):
                add_up(self, bounds[k], bounds[k + 1], &sums[k, 0])
        weights = sums_array[:, self.dims]
        cdef Cloud coarse = Cloud(
            sums_array[:, :self.dims] / weights[:, None], weights,
            np.searchsorted(bounds, self.starts[:n_cells]), np.zeros(self.dims), 1
        )
        coarse.channels, coarse.energy = self.channels, self.energy
        return coarse

    def _fill(
        self, size_type first, size_type last, const double[:, :] points, const double[:] weights,
        const double[::1] origin, double scale
    ):
        cdef float[:, :, ::1] ends = np.full((self.depths, 2, self.dims), np.inf, np.float32)
        cdef size_type i, c
        with nogil:
            for i in range(self.spans[first, 0], self.spans[last - 1, 1]):
                self.weights[i] = weights[i]
                for c in range(points.shape[1]):
                    self.columns[c, i] = <float>((points[i, c] - origin[c]) * scale)
            self.summarise(first, last, ends)

    cdef void add_energy(self) noexcept nogil:
        cdef size_type i, c
        cdef double energy = 0, squared
        for i in range(self.size):
            squared = 0
            for c in range(self.dims):
                squared += <double>self.columns[c, i] * self.columns[c, i]
            energy += self.weights[i] * squared
        self.energy = energy

    cdef void summarise(
        self, size_type first, size_type last, float[:, :, ::1] ends
    ) noexcept nogil:
        """Fit the boxes, inner ones first. ``ends`` gathers lows and negated highs, by depth."""
        cdef size_type box, start, stop, depth, c, i
        cdef float low, high
        for box in range(last - 1, first - 1, -1):
            start, stop, depth = self.spans[box, 0], self.spans[box, 1], self.spans[box, 2]
            if depth == self.depths - 1:
                add_up(self, start, stop, &self.block_sums[box, 0])
            for c in range(self.dims):
                low, high = ends[depth, 0, c], -ends[depth, 1, c]
                ends[depth, 0, c] = ends[depth, 1, c] = INFINITY
                if depth == self.depths - 1:
                    for i in range(start, stop):
                        low, high = min(low, self.columns[c, i]), max(high, self.columns[c, i])
                self.boxes[box, 0, c], self.boxes[box, 1, c] = (low + high) / 2, (high - low) / 2
                if depth:
                    ends[depth - 1, 0, c] = min(ends[depth - 1, 0, c], low)
                    ends[depth - 1, 1, c] = min(ends[depth - 1, 1, c], -high)


cdef inline void add_up(Cloud cloud, size_type start, size_type stop, double* sums) noexcept nogil:
    cdef size_type c, i
    cdef double total
    for c in range(cloud.dims + 1):
        total = 0
        for i in range(start, stop):
            total += cloud.weights[i] * (cloud.columns[c, i] if c < cloud.dims else 1)
        sums[c] = total
