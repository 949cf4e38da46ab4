"""SI, the paper's segmentation improvement, on the clusters of a forest.

Each cluster has a seat, of which one is spare for the moment between a split and a merge. A seat
remembers the cheapest partner that its cluster had when it last searched. Of the cheapest pair, the
one that searched later saw the other, so the least remembered cost whose partner is unchanged is
the least of all.
"""

cimport cython
from libc.math cimport INFINITY

from .common cimport NONE, node_t, size_type
from .forest cimport Forest
from .kdtree cimport ClusterTree, Neighbour
from .tournament cimport Tournament

import numpy as np

cdef double ROUNDING = 1e-11  # a step must gain more than this share of the divisibility


@cython.final
cdef class Improver:
    cdef Forest forest
    cdef ClusterTree tree  # names are seats
    cdef Tournament most_divisible  # of seats
    cdef Tournament cheapest  # of seats, by the negated cost with the partner
    cdef node_t[::1] roots  # by seat; NONE in the spare one
    cdef node_t[::1] partners  # by seat
    cdef long long[::1] changed  # by seat: the clock when its cluster came or went
    cdef long long[::1] searched  # by seat: the clock when it found its partner
    cdef long long clock
    cdef node_t spare

    def __init__(self, Forest forest, const node_t[::1] roots):
        cdef node_t seat
        self.spare = <node_t>roots.shape[0]
        self.forest = forest
        self.tree = ClusterTree(self.spare + 1, forest.dims)
        self.most_divisible, self.cheapest = Tournament(self.spare + 1), Tournament(self.spare + 1)
        self.roots = np.append(roots, np.int32(NONE))
        self.partners = np.empty(self.spare + 1, np.int32)
        self.changed, self.searched = np.zeros((2, self.spare + 1), np.int64)
        with nogil:
            for seat in range(self.spare):
                self.record(seat, roots[seat])
            self.tree.build()
            for seat in range(self.spare):
                self.find_partner(seat)

    def clusters(self):
        """The roots of the present clusters, in rising order."""
        return np.sort(self.roots)[1:]

    def run(self, size_type most):
        """Take up to ``most`` steps, and return how many. Fewer means the stop condition holds."""
        cdef size_type steps = 0
        with nogil:
            while steps < most and self.step():
                steps += 1
        return steps

    cdef int step(self) except -1 nogil:
        """Split the most divisible cluster and merge the cheapest pair, if the error falls."""
        cdef node_t worst = self.most_divisible.winners[1], root = self.roots[worst], a, b, half
        cdef double worthwhile = self.forest.divisibility_of(root) * (1 - ROUNDING)
        cdef bint undone
        if -self.cheapest.keys[self.cheapest_seat()] >= worthwhile:
            return False
        half = self.forest.detach(root)
        self.occupy(worst, root)
        self.occupy(self.spare, half)

        a = self.cheapest_seat()
        b = self.partners[a]
        undone = (a == worst and b == self.spare) or (b == worst and a == self.spare)
        root = self.forest.attach_in_order(self.roots[a], self.roots[b])
        self.vacate(b)
        self.occupy(a, root)
        self.spare = b
        return not undone  # only rounding makes the two halves the cheapest pair

    cdef node_t cheapest_seat(self) noexcept nogil:
        cdef node_t seat
        while True:
            seat = self.cheapest.winners[1]
            if self.cheapest.keys[seat] == -INFINITY:
                return seat
            if self.changed[self.partners[seat]] <= self.searched[seat]:
                return seat
            self.find_partner(seat)

    cdef void record(self, node_t seat, node_t root) noexcept nogil:
        self.roots[seat] = root
        self.tree.put(
            seat, self.forest.mean_of(root), self.forest.dims, self.forest.weight_of(root)
        )
        self.most_divisible.enter(seat, self.forest.divisibility_of(root))

    cdef void occupy(self, node_t seat, node_t root) noexcept nogil:
        cdef bint was_empty = self.roots[seat] == NONE
        self.record(seat, root)
        if was_empty:
            self.tree.insert(seat)
        else:
            self.tree.update(seat)
        self.clock += 1
        self.changed[seat] = self.clock
        self.find_partner(seat)

    cdef void vacate(self, node_t seat) noexcept nogil:
        self.roots[seat] = NONE
        self.tree.remove(seat)
        self.clock += 1
        self.changed[seat] = self.clock
        self.most_divisible.enter(seat, -INFINITY)
        self.cheapest.enter(seat, -INFINITY)

    cdef void find_partner(self, node_t seat) noexcept nogil:
        cdef Neighbour best = self.tree.nearest(seat, INFINITY)
        self.partners[seat], self.searched[seat] = best.name, self.clock
        self.cheapest.enter(seat, -best.cost)
