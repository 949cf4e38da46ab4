"""Exact Ward by nearest-neighbour chains over a k-d tree.

A chain follows ever cheaper neighbours until two are each other's cheapest. Ward is reducible, so
that pair belongs to the hierarchy whatever else merges first. A tie goes to the chain's previous
link, which makes costs fall strictly along it.

A merge is a pair of names ``(keeper, joiner)``, and the union goes on under the keeper's name.
Every list of merges has children before parents.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from .common cimport NONE, node_t, size_type, ward_cost
from .kdtree cimport ClusterTree, Neighbour

import numpy as np

cdef enum:
    WAITING  # may start a chain in this sweep
    RESTING  # made in this sweep: starting no chain keeps neighbours alike in weight
    CHAINED
    BLOCKED  # its chain leads to a wall, behind which a cheaper partner may lie

cdef enum:
    WORK_PER_TICK = 1 << 23


cdef int call(function) except -1 with gil:
    function()
    return 0


@cython.final
cdef class Chains:
    cdef ClusterTree tree
    cdef uint8_t[::1] state  # by name
    cdef node_t[::1] starters  # the names in the tree's order, as a sweep begins
    cdef node_t[::1] chain
    cdef double[::1] chain_costs  # of each link with the one before
    cdef const double[:, ::1] walls  # by channel: the region's low and high end; or no rows
    cdef double lightest_outside  # the largest 1 / weight behind the walls
    cdef node_t first_name  # added to the names in the output
    cdef size_type n_merges
    cdef node_t[:, ::1] merges  # output
    cdef double[::1] costs  # output
    cdef object tick

    def __init__(self, size_type capacity, size_type dims, size_type most_merges, tick):
        self.tree = ClusterTree(capacity, dims)
        self.state = np.empty(capacity, np.uint8)
        self.starters = np.empty(capacity, np.int32)
        self.chain = np.empty(capacity, np.int32)
        self.chain_costs = np.empty(capacity)
        self.walls = np.empty((0, 2))
        self.merges = np.empty((most_merges, 2), np.int32)
        self.costs = np.empty(most_merges)
        self.tick = tick

    cdef int run(
        self, const double[:, :] points, const double[:] weights, size_type start, size_type stop
    ) except -1 nogil:
        """Merge a range of points down to one cluster, or as far as the walls make worthwhile."""
        cdef size_type count = stop - start, before, i
        self.first_name = <node_t>start
        self.tree.n_names = count
        for i in range(count):
            self.tree.put(<node_t>i, &points[start + i, 0], points.shape[1], weights[start + i])
            self.state[i] = WAITING
        while count > 1:
            before = self.tree.build()
            count = self.sweep(before)
            if self.walls.shape[0] and 3 * count > 2 * before:
                break
        return 0

    cdef size_type sweep(self, size_type count) except -1 nogil:
        """Start a chain from each cluster, until the tree is stale. Returns the clusters left."""
        cdef bint one_leaf = self.tree.branches[1].child == NONE
        cdef size_type enough = 1 if one_leaf else count // 4, left = count, i
        cdef node_t name
        for i in range(count):
            name = self.starters[i] = self.tree.name_at[i]
            if self.state[name] != BLOCKED:
                self.state[name] = WAITING
        for i in range(count):
            name = self.starters[i]
            if self.state[name] == WAITING and left > enough:
                left -= self.follow(name, left - enough)
        while one_leaf and left > 1 and not self.walls.shape[0]:
            left -= self.follow(self.tree.name_at[0], left - 1)
        return left

    cdef size_type follow(self, node_t start, size_type most) except -1 nogil:
        """Run a chain until it is used up or blocked. Returns the merges made, up to ``most``."""
        cdef size_type top = 0, made = 0, i
        cdef node_t tip
        cdef Neighbour best
        self.chain[0], self.chain_costs[0], self.state[start] = start, INFINITY, CHAINED
        while top >= 0 and made < most:
            tip = self.chain[top]
            best = self.tree.nearest(tip, self.chain_costs[top])
            if self.tree.work > WORK_PER_TICK and self.tick is not None:
                self.tree.work = 0
                call(self.tick)
            if self.is_blocked(tip, best):
                for i in range(top + 1):
                    self.state[self.chain[i]] = BLOCKED
                break
            # Only rounding can lead back into the chain, so that counts as a tie.
            if best.name != NONE and self.state[best.name] != CHAINED:
                top += 1
                self.chain[top], self.chain_costs[top] = best.name, best.cost
                self.state[best.name] = CHAINED
            elif top:
                self.merge(tip, self.chain[top - 1])
                top -= 2
                made += 1
            else:
                raise OverflowError("the cost of a merge is not finite")
        return made

    cdef bint is_blocked(self, node_t name, Neighbour best) noexcept nogil:
        cdef double gap = INFINITY, value
        cdef size_type c
        if not self.walls.shape[0]:
            return False
        if best.name != NONE and self.state[best.name] == BLOCKED:
            return True
        for c in range(self.walls.shape[0]):
            value = self.tree.means[name, c]
            gap = min(gap, value - self.walls[c, 0], self.walls[c, 1] - value)
        return gap * gap < best.cost * (1 / self.tree.weights[name] + self.lightest_outside)

    cdef void merge(self, node_t keeper, node_t joiner) noexcept nogil:
        # The union lies nearer the heavier one, so that one's box has less to grow.
        if self.tree.weights[joiner] > self.tree.weights[keeper]:
            keeper, joiner = joiner, keeper
        self.merges[self.n_merges, 0] = self.first_name + keeper
        self.merges[self.n_merges, 1] = self.first_name + joiner
        self.costs[self.n_merges] = ward_cost(
            &self.tree.means[keeper, 0], self.tree.weights[keeper],
            &self.tree.means[joiner, 0], self.tree.weights[joiner], self.tree.dims
        )
        self.n_merges += 1
        self.tree.merge(keeper, joiner)
        self.state[keeper] = self.state[joiner] = RESTING


def ward_groups(
    const double[:, ::1] points, const double[::1] weights, const long long[::1] bounds, tick
):
    """Run Ward inside each range ``bounds[k]:bounds[k + 1]`` of points. Gives merges and costs."""
    cdef size_type n_groups = bounds.shape[0] - 1, group
    cdef Chains chains = Chains(
        np.diff(bounds).max(), points.shape[1], bounds[n_groups] - bounds[0], tick
    )
    cdef const double[:, :] any_points = points
    cdef const double[:] any_weights = weights
    with nogil:
        for group in range(n_groups):
            chains.run(any_points, any_weights, bounds[group], bounds[group + 1])
    return np.asarray(chains.merges)[:chains.n_merges], np.asarray(chains.costs)[:chains.n_merges]


def ward_region(rows, const double[:, ::1] walls, double least_weight, tick):
    """Make merges among ``rows`` that no cluster outside ``walls`` can undercut.

    ``rows`` are as in `cells`, ``walls`` has no rows if nothing lies outside, and no cluster
    outside weighs under ``least_weight``. Returns merges, costs, and the rows that are left.
    """
    cdef size_type count = rows.shape[0], dims = rows.shape[1] - 2
    cdef Chains chains = Chains(count, dims, count, tick)
    cdef const double[:, :] points = rows[:, :dims]
    cdef const double[:] weights = rows[:, dims]
    chains.walls, chains.lightest_outside = walls, 1 / least_weight
    with nogil:
        chains.run(points, weights, 0, count)
    names, totals = rows[:, dims + 1].astype(np.int32), np.asarray(chains.tree.weights)
    left = np.flatnonzero(totals)
    return (
        names[np.asarray(chains.merges)[:chains.n_merges]],
        np.asarray(chains.costs)[:chains.n_merges],
        np.column_stack([np.asarray(chains.tree.means)[left, :dims], totals[left], names[left]]),
    )
