"""Numbering the nodes of a finished forest in tree order, as `trees` describes it.

A child's number is above its parent's. So one loop down the numbers measures every cluster, and one
loop up places it. Threads take runs of numbers; a node with a descendant in another run is *open*,
and has its turn before or after them.
"""

cimport cython

from .common cimport NONE, node_t, size_type
from .forest cimport Forest

import numpy as np

RUN = 1 << 15


cdef struct Part:
    long long pixels
    node_t leaves  # zero while the node is open
    node_t lowest  # rank of its leaves


def tree_order(Forest forest, counts, team, leaf_of=None, ranks=None):
    """Number the nodes of a fully linked forest.

    Nodes stand for the leaves ``leaf_of``, which have ``counts`` pixels and ``ranks``; both are by
    default just their numbers. Of two parts, the one with more pixels comes first, or else the one
    that holds the lowest rank. Returns each leaf's position, and by position the leaf, the parent
    and the arc that cuts there.
    """
    cdef Ordering ordering = Ordering(forest, counts, leaf_of, ranks)
    n = len(forest)
    runs = [(start, min(start + RUN, n)) for start in range(0, n, RUN)]
    opened = np.concatenate(team.map(lambda run: ordering.measure_run(*run), runs)[::-1])
    cdef const node_t[::1] nodes = opened
    cdef size_type k
    for k in range(nodes.shape[0]):
        ordering.measure(nodes[k], NONE)
    if ordering.parts[0].leaves != n:
        raise ValueError("the forest is not one tree")
    for k in range(nodes.shape[0] - 1, -1, -1):
        ordering.place(nodes[k])
    team.map(lambda run: ordering.place_run(*run), runs)
    return ordering.arrays


@cython.final
cdef class Ordering:
    cdef Forest forest
    cdef const long long[::1] counts
    cdef const node_t[::1] leaf_of, ranks
    cdef bint is_mapped, is_ranked
    cdef Part[::1] parts  # by node: all that lies under it
    cdef node_t[::1] leads  # by arc: the leaves of its first part; negated if that is the arc's own
    cdef node_t[::1] starts  # by node: where its cluster begins; NONE once it is placed
    cdef node_t[::1] numbers, order, parents, cuts  # output
    cdef tuple arrays  # likewise

    def __init__(self, Forest forest, counts, leaf_of, ranks):
        n = len(forest)
        self.forest, self.counts, self.leaf_of, self.ranks = forest, counts, leaf_of, ranks
        self.is_mapped, self.is_ranked = leaf_of is not None, ranks is not None
        self.parts = np.empty(n, [("pixels", "i8"), ("leaves", "i4"), ("lowest", "i4")])
        self.leads, self.starts = np.empty((2, n), np.int32)
        self.arrays = tuple([np.empty(n, np.int32) for _ in range(4)])
        self.numbers, self.order, self.parents, self.cuts = self.arrays
        self.starts[0] = self.parents[0] = self.cuts[0] = 0

    def measure_run(self, node_t start, node_t stop):
        """Returns the nodes that are left open, highest first."""
        opened_array = np.empty(stop - start, np.int32)
        cdef node_t[::1] opened = opened_array
        cdef size_type count = 0
        cdef node_t node
        with nogil:
            for node in range(stop - 1, start - 1, -1):
                opened[count] = node
                count += not self.measure(node, stop)
        return opened_array[:count].copy()

    def place_run(self, node_t start, node_t stop):
        cdef node_t node
        with nogil:
            for node in range(start, stop):
                if self.starts[node] != NONE:
                    self.place(node)

    cdef inline bint measure(self, node_t node, node_t stop) noexcept nogil:
        """Add a node's children to it, oldest first, unless one is open or not under ``stop``."""
        cdef node_t leaf = self.leaf_of[node] if self.is_mapped else node
        cdef node_t newest = self.forest.lasts[node], arc = newest
        cdef Part old = Part(self.counts[leaf], 1, self.ranks[leaf] if self.is_ranked else leaf)
        cdef Part new
        cdef bint is_ahead
        while arc != NONE:
            arc = self.forest.cycles[arc]
            if <unsigned int>arc >= <unsigned int>stop or self.parts[arc].leaves == 0:
                self.parts[node].leaves = 0
                return False
            new = self.parts[arc]
            is_ahead = new.pixels + (new.lowest < old.lowest) > old.pixels
            self.leads[arc] = -new.leaves if is_ahead else old.leaves
            old = Part(
                old.pixels + new.pixels, old.leaves + new.leaves, min(old.lowest, new.lowest)
            )
            if arc == newest:
                break
        self.parts[node] = old
        return True

    cdef inline void place(self, node_t node) noexcept nogil:
        """Cut a node's children off, newest first, and put it where they leave room."""
        cdef node_t leaf = self.leaf_of[node] if self.is_mapped else node
        cdef node_t start = self.starts[node], arc = self.forest.lasts[node], middle, lead
        while arc != NONE:
            lead = self.leads[arc]
            middle = start + max(lead, -lead)
            self.parents[middle], self.cuts[middle] = start, arc
            self.starts[arc] = middle if lead > 0 else start
            start += max(-lead, 0)
            arc = self.forest.older[arc]
        self.numbers[leaf], self.order[start], self.starts[node] = start, leaf, NONE
