"""Tuning the top of a hierarchy: all its levels together, by Lloyd passes.

The top is a small tree whose leaves are classes of a cloud's points. Its score is the sum over
levels N of ``importance[N] * log E(N)``. Near the present tree that is a weighted sum of errors, so
a point's cost in a leaf is a weighted sum of its squared distances to the means of the leaf's
ancestors. That collapses to one squared distance, to a blend of those means, plus an offset.
"""

cimport cython
from libc.math cimport INFINITY, ceil, log
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from .cloud cimport LANES, Cloud
from .common cimport NONE, node_t, size_type
from .forest cimport Forest
from .lloyd cimport Lloyd

import numpy as np

cdef double STRIDE = 3.3  # every second pass overshoots by this, and the next damps what it upset
cdef double FLOOR = 1e-9  # of the whole error: smaller ones are mostly rounding
cdef double TINY = 1e-200


cdef void sort_by_falling_cost(
    node_t[::1] arcs, node_t[::1] out, size_type count, const double[::1] costs
) noexcept nogil:
    """A stable radix sort by the costs' leading 24 bits. It spoils ``arcs``."""
    cdef node_t* source = &arcs[0]
    cdef node_t* target = &out[0]
    cdef node_t places[257]
    cdef size_type shift, k
    for shift in range(39, 63, 8):
        memset(places, 0, sizeof(places))
        for k in range(count):
            places[digit(costs[source[k]], shift) + 1] += 1
        for k in range(255):
            places[k + 1] += places[k]
        for k in range(count):
            target[places[digit(costs[source[k]], shift)]] = source[k]
            places[digit(costs[source[k]], shift)] += 1
        source, target = target, source


cdef inline size_type digit(double cost, size_type shift) noexcept nogil:
    cdef uint64_t bits = 0
    memcpy(&bits, &cost, 8)
    return ~bits >> shift & 255


@cython.final
cdef class Tuner:
    """A top of up to ``capacity`` leaves, starting from one."""

    cdef Lloyd lloyd
    cdef size_type dims
    cdef Forest forest  # over the leaves; linked afresh for each pass
    cdef double[:, ::1] means  # the forest's values
    cdef double[::1] weights  # the forest's weights
    cdef const double[::1] importance  # by level, from one class on
    cdef size_type n_merges
    cdef node_t[:, ::1] merges  # the tree, children first
    cdef node_t[::1] roots  # scratch, by name
    cdef node_t[::1] arcs  # scratch
    cdef node_t[::1] ranking  # the forest's arcs in the order of cutting
    cdef double[:, ::1] blends  # by root: the blended mean, its scatter, its weight
    cdef node_t top  # the forest's root
    cdef double total_error  # with one class

    def __init__(self, Cloud cloud, size_type capacity, importance, team, uint64_t seed):
        size = 2 * capacity
        self.lloyd, self.dims = Lloyd(cloud, capacity, team, seed), cloud.dims
        means, weights = np.zeros((size, cloud.dims)), np.ones(size)
        self.means, self.weights, self.importance = means, weights, importance
        self.forest = Forest(means, weights, _trusted=True)
        self.merges = np.empty((size, 2), np.int32)
        self.roots, self.arcs, self.ranking = np.empty((3, size), np.int32)
        self.blends = np.empty((size, cloud.dims + 2))
        self.lloyd.assign(np.zeros((1, cloud.dims)))
        self.total_error = self.lloyd.within()

    @property
    def labels(self):
        """The leaf of each point, as of the last pass."""
        return self.lloyd.labels

    @property
    def tree(self):
        """Each leaf's totals, as in `Lloyd`, and the merges. Setting it needs a `tune` next."""
        return self.lloyd.totals, np.array(self.merges[:self.n_merges])

    @tree.setter
    def tree(self, tree):
        totals, merges = tree
        self.lloyd.n, self.n_merges = len(totals), len(merges)
        np.asarray(self.lloyd.sums)[:len(totals)] = totals
        np.asarray(self.merges)[:len(merges)] = merges
        self.link()

    def score(self, size_type levels):
        """What tuning lowers, over so many levels."""
        cdef double error = self.total_error, score = 0
        cdef size_type k
        for k in range(1, levels):
            if k <= self.n_merges:
                error -= self.forest.costs[self.ranking[k - 1]]
            score += self.importance[k] * log(max(error, FLOOR * self.total_error, TINY))
        return score

    def tune(self, size_type passes):
        """Move points between the leaves, and put the tree in order after each pass."""
        with nogil:
            self.settle(passes)

    def grow(self, size_type leaves, double factor, size_type rounds, size_type passes):
        """Multiply the leaves by up to ``factor`` and tune, until there are as many or no more.

        Each step halves every leaf by some ``rounds`` of 2-means, and keeps the best of the cuts.
        """
        cdef size_type before = -1
        cdef bint is_full = False  # the few leaves that tuning then empties are not made up for
        with nogil:
            while before < self.n_merges < leaves - 1 and not is_full:
                before = self.n_merges
                self.halve(rounds)
                self.prune(min(leaves, <size_type>ceil(factor * (before + 1))))
                is_full = self.n_merges == leaves - 1
                self.settle(passes)

    def place(self, Cloud cloud, team):
        """The leaf that each point of another cloud would join."""
        cdef Lloyd other = Lloyd(cloud, self.lloyd.table.shape[1] - LANES, team)
        self.aim(1)  # also bars the leaves that the last pass emptied
        other.table[:] = self.lloyd.table
        other.n = self.lloyd.n
        other.sweep(False)
        return other.labels

    cdef int link(self) except -1 nogil:
        """Link the leaves as the merges say, in order, and rank the arcs. Empty leaves drop out."""
        cdef size_type k, c
        cdef node_t a, b
        for k in range(self.lloyd.n):
            self.weights[k] = self.lloyd.sums[k, self.dims]
            self.roots[k] = <node_t>k if self.weights[k] > 0 else NONE
            if self.weights[k] > 0:
                self.top = <node_t>k
                for c in range(self.dims):
                    self.means[k, c] = self.lloyd.sums[k, c] / self.weights[k]
        self.forest.clear(0, self.lloyd.n)
        for k in range(self.n_merges):
            a, b = self.roots[self.merges[k, 0]], self.roots[self.merges[k, 1]]
            if a != NONE and b != NONE:
                a = b = self.top = self.forest.attach_in_order(a, b)
            self.roots[self.merges[k, 0]] = max(a, b)
        self.n_merges = self.forest.list_arcs(self.top, self.arcs)
        for k in range(self.n_merges):
            a = self.arcs[k]
            self.merges[self.n_merges - 1 - k, 0] = self.forest.parents[a]
            self.merges[self.n_merges - 1 - k, 1] = a
        sort_by_falling_cost(self.arcs, self.ranking, self.n_merges, self.forest.costs)
        return 0

    cdef void aim(self, double stride) noexcept nogil:
        """Move each leaf's centre and offset ``stride`` times the way to its blend."""
        cdef double error = self.total_error, reach = 0, target
        cdef size_type dims = self.dims, k, c
        cdef node_t arc, root
        for c in range(dims + 2):
            self.blends[self.top, c] = 0
        # A cluster counts for the levels from its parent's cut to its own.
        for k in range(self.n_merges):
            arc = self.ranking[k]
            root = self.forest.parents[arc]
            blend(&self.blends[root, 0], &self.forest.union_means[arc, 0], reach, dims)
            memcpy(&self.blends[arc, 0], &self.blends[root, 0], (dims + 2) * sizeof(double))
            error -= self.forest.costs[arc]
            reach += self.importance[k + 1] / max(error, FLOOR * self.total_error, TINY)
        for k in range(self.lloyd.n):
            if self.weights[k] == 0:
                self.lloyd.table[dims, k] = INFINITY
                continue
            blend(&self.blends[k, 0], &self.means[k, 0], reach, dims)
            for c in range(dims + 1):
                target = self.blends[k, c] if c < dims else self.blends[k, c] / max(reach, TINY)
                if stride != 1:
                    target += (stride - 1) * (target - self.lloyd.table[c, k])
                self.lloyd.table[c, k] = <float>target

    cdef int settle(self, size_type passes) except -1 nogil:
        cdef size_type k
        cdef double before
        for k in range(passes):
            before = self.lloyd.within()
            self.aim(STRIDE if k % 2 else 1)
            self.lloyd.sweep(False)
            # Overshooting a jump in the tree's shape can let one leaf swallow many.
            if k % 2 and self.lloyd.within() > 1.3 * before:
                self.aim(1)
                self.lloyd.sweep(False)
            self.link()
        return 0

    cdef int halve(self, size_type rounds) except -1 nogil:
        cdef size_type n = self.lloyd.n, k
        self.lloyd.split(rounds)
        for k in range(self.n_merges - 1, -1, -1):
            self.merges[n + k, 0] = 2 * self.merges[k, 0]
            self.merges[n + k, 1] = 2 * self.merges[k, 1]
        for k in range(n):
            self.merges[k, 0], self.merges[k, 1] = <node_t>(2 * k), <node_t>(2 * k + 1)
        self.lloyd.n, self.n_merges = 2 * n, self.n_merges + n
        return self.link()

    cdef int prune(self, size_type leaves) except -1 nogil:
        """Keep the first arcs of the ranking. The clusters under them become the leaves."""
        cdef size_type count = min(leaves, self.n_merges + 1), k, c
        cdef node_t arc, root
        if count == self.lloyd.n:
            return 0
        self.arcs[0], self.roots[self.top] = self.top, 0  # the new leaves, and their numbers
        for k in range(1, count):
            root = self.forest.parents[self.ranking[k - 1]]
            arc = self.arcs[k] = self.forest.detach(root)
            self.roots[arc] = <node_t>k
            self.merges[count - 1 - k, 0] = self.roots[root]
            self.merges[count - 1 - k, 1] = <node_t>k
        for k in range(count):
            root = self.arcs[k]
            self.lloyd.sums[k, self.dims] = self.forest.weight_of(root)
            for c in range(self.dims):
                self.lloyd.sums[k, c] = self.forest.mean_of(root)[c] * self.forest.weight_of(root)
        self.lloyd.n, self.n_merges = count, count - 1
        return self.link()


cdef inline void blend(
    double* state, const double* mean, double reach, size_type dims
) noexcept nogil:
    """Add a mean to a running (mean, scatter, weight), with what brings the weight to ``reach``."""
    cdef double kept = state[dims + 1], share = 1 - kept / reach if reach > 0 else 1, gap
    cdef size_type c
    for c in range(dims):
        gap = mean[c] - state[c]
        state[c] += share * gap
        state[dims] += kept * share * gap * gap
    state[dims + 1] = reach
