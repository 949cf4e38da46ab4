"""A priority queue whose entrants can change their keys: ``winners[1]`` has the largest."""

cimport cython

from .common cimport node_t, size_type

import numpy as np


@cython.final
cdef class Tournament:
    """Entrants 0 to ``n - 1``, all starting at minus infinity. The lower one wins a tie."""

    def __init__(self, size_type n):
        cdef size_type match
        self.size = 2
        while self.size < n:
            self.size *= 2
        self.keys = np.full(self.size, -np.inf)
        self.winners = np.arange(-self.size, self.size, dtype=np.int32)
        for match in range(self.size - 1, 0, -1):
            self.winners[match] = self.winners[2 * match]

    cdef void enter(self, node_t entrant, double key) noexcept nogil:
        cdef size_type match = (self.size + entrant) >> 1
        cdef node_t left, right
        self.keys[entrant] = key
        while match:
            left, right = self.winners[2 * match], self.winners[2 * match + 1]
            self.winners[match] = right if self.keys[right] > self.keys[left] else left
            match >>= 1
