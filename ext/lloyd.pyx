"""Lloyd's algorithm on a cloud: for k-means, for refining a slice, and under tuning."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from .cloud cimport LANES, Cloud
from .common cimport size_type
from .passes cimport Lane

import numpy as np

cdef enum:
    LANE_NUMBERS = 15000  # coordinates that are worth a thread's while
    MOST_LANES = 8


@cython.final
cdef class Lloyd:
    """Up to ``capacity`` centres, and the classes that they give.

    A large cloud's passes run on the team, in shares that depend on the cloud alone.
    """

    def __init__(
        self, Cloud cloud, size_type capacity, team, uint64_t seed=0, bint manhattan=False
    ):
        self.cloud, self.dims, self.team, self.state = cloud, cloud.dims, team, seed
        table = np.zeros((cloud.dims + 1, capacity + LANES), np.float32)
        labels = np.zeros(cloud.size, np.int32)
        shares = min(2 * (cloud.size * cloud.dims // (2 * LANE_NUMBERS)), MOST_LANES)
        self.lanes = [
            Lane(cloud, first, last, labels, table, manhattan)
            for first, last in cloud.shares(max(shares, 1))
        ]
        self.lane, self.threaded = self.lanes[0], len(self.lanes) > 1
        self.table, self.classes, self.sums = table, labels, self.lane.sums

    @property
    def labels(self):
        """The class of each point, as of the last pass."""
        return np.asarray(self.classes)

    @property
    def totals(self):
        """By class, the weighted sum of each channel and then the weight, as of the last pass."""
        return np.array(self.sums[:self.n])

    @property
    def error(self):
        """Of the last pass's classes about their means."""
        return self.within()

    def assign(self, centres):
        """Make one pass with these centres, as rows."""
        self.n = len(centres)
        table = np.asarray(self.table)
        table[:self.dims, :self.n], table[self.dims] = centres.T, 0
        with nogil:
            self.sweep(False)

    def settle(self, size_type passes, double tolerance, double stride):
        """Make more passes, until one gains less than ``tolerance`` of the error.

        Centres move ``stride`` times the way to their means; under 2, that still converges.
        """
        cdef double error = self.within(), before = INFINITY
        with nogil:
            while passes > 0 and abs(before - error) > tolerance * error and self.move(stride) > 0:
                self.sweep(False)
                before, error, passes = error, self.within(), passes - 1

    def halves(self, size_type rounds):
        """Split every class by 2-means, and give the parts' totals as (n, 2, dims + 1).

        The centres and totals are then undefined until the next `assign`.
        """
        with nogil:
            self.split(rounds)
        return np.array(self.sums[:2 * self.n]).reshape(self.n, 2, -1)

    cdef double random(self) noexcept nogil:
        """Uniform on [0, 1), by a linear congruence: the same on every platform."""
        self.state = self.state * 6364136223846793005ULL + 1442695040888963407ULL
        return (self.state >> 11) / 9007199254740992.0

    cdef int sweep(self, bint halving) except -1 nogil:
        if self.threaded:
            with gil:
                self._sweep_lanes(halving)
        elif halving:
            self.lane.halve(self.n)
        else:
            self.lane.assign(self.n)
        return 0

    def _sweep_lanes(self, bint halving):
        self.team.map(lambda lane: lane.run(self.n, halving), self.lanes)
        total = np.asarray(self.sums)[:self.n * (1 + halving)]
        for other in self.lanes[1:]:
            total += np.asarray((<Lane>other).sums)[:len(total)]

    cdef int split(self, size_type rounds) except -1 nogil:
        """Turn row k of the sums into rows 2k and 2k + 1, by 2-means from a random plane."""
        cdef size_type dims = self.dims, k, c, turn
        cdef double low, high, offset
        for turn in range(rounds):
            for k in range(self.n):
                if turn and self.sums[2 * k, dims] * self.sums[2 * k + 1, dims] == 0:
                    continue
                offset = 0
                for c in range(dims):
                    if turn:
                        low = self.sums[2 * k, c] / self.sums[2 * k, dims]
                        high = self.sums[2 * k + 1, c] / self.sums[2 * k + 1, dims]
                        self.table[c, k] = <float>(high - low)
                    else:
                        low = high = self.sums[k, c] / max(self.sums[k, dims], 1e-300)
                        self.table[c, k] = <float>(self.random() - 0.5)
                    offset -= self.table[c, k] * (low + high) / 2
                self.table[dims, k] = <float>offset
            self.sweep(True)
        return 0

    cdef double within(self) noexcept nogil:
        cdef double error = self.cloud.energy
        cdef size_type k, c
        for k in range(self.n):
            if self.sums[k, self.dims] > 0:
                for c in range(self.dims):
                    error -= self.sums[k, c] * (self.sums[k, c] / self.sums[k, self.dims])
        return max(error, 0)

    cdef double move(self, double stride) noexcept nogil:
        """Move the centres towards their means, and return the squared distance to those."""
        cdef double moved = 0, step
        cdef size_type k, c
        for k in range(self.n):
            if self.sums[k, self.dims] > 0:
                for c in range(self.dims):
                    step = <float>(self.sums[k, c] / self.sums[k, self.dims]) - self.table[c, k]
                    self.table[c, k] += <float>(stride * step)
                    moved += step * step
        return moved
