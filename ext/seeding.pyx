"""The k-means++ start: each centre is drawn in proportion to the error that its point has so far.

Of several draws the one that lowers the error most is kept, as in scikit-learn. A block is skipped
when the draw is farther from its box than any of its points is from a centre.
"""

cimport cython
from libc.math cimport INFINITY, fabsf

from .cloud cimport Cloud
from .common cimport size_type

import numpy as np


@cython.final
cdef class Seeder:
    cdef Cloud cloud
    cdef const long long[::1] blocks  # the cloud's innermost boxes
    cdef float[::1] nearest  # by point: the squared distance to a centre
    cdef float[::1] farthest  # by block: the largest of those
    cdef double[::1] errors  # by block

    def __init__(self, Cloud cloud, size_type first):
        self.cloud = cloud
        self.blocks = np.flatnonzero(np.asarray(cloud.spans)[:, 2] == cloud.depths - 1)
        self.nearest = np.full(cloud.size, np.inf, np.float32)
        self.farthest = np.full(self.blocks.shape[0], np.inf, np.float32)
        self.errors = np.zeros(self.blocks.shape[0])
        self.try_centre(first, True)

    def add(self, const double[::1] draws):
        """Add the best of the points that some uniform numbers select, and return it."""
        cdef size_type k, point, best = 0
        cdef double total = np.sum(self.errors), error, least = INFINITY
        with nogil:
            for k in range(draws.shape[0]):
                point = self.select(draws[k] * total)
                error = self.try_centre(point, False)
                if error < least:
                    best, least = point, error
            self.try_centre(best, True)
        return best

    cdef size_type select(self, double left) noexcept nogil:
        cdef size_type block = 0, point
        while block < self.blocks.shape[0] - 1 and left >= self.errors[block]:
            left -= self.errors[block]
            block += 1
        point = self.cloud.spans[self.blocks[block], 0]
        while point < self.cloud.spans[self.blocks[block], 1] - 1:
            left -= self.cloud.weights[point] * self.nearest[point]
            if left < 0:
                break
            point += 1
        return point

    cdef double try_centre(self, size_type centre, bint keep) noexcept nogil:
        """The error with one more centre."""
        cdef size_type block, box, c
        cdef double total = 0
        cdef float squared, gap
        for block in range(self.blocks.shape[0]):
            box, squared = self.blocks[block], 0
            for c in range(self.cloud.dims):
                gap = fabsf(self.cloud.columns[c, centre] - self.cloud.boxes[box, 0, c])
                gap -= min(gap, self.cloud.boxes[box, 1, c])
                squared += gap * gap
            if squared < self.farthest[block]:
                total += self.try_in_block(centre, block, keep)
            else:
                total += self.errors[block]
        return total

    cdef double try_in_block(self, size_type centre, size_type block, bint keep) noexcept nogil:
        cdef size_type box = self.blocks[block], i, c
        cdef double error = 0
        cdef float squared, gap, farthest = 0
        for i in range(self.cloud.spans[box, 0], self.cloud.spans[box, 1]):
            squared = 0
            for c in range(self.cloud.dims):
                gap = self.cloud.columns[c, i] - self.cloud.columns[c, centre]
                squared += gap * gap
            squared = min(squared, self.nearest[i])
            error += self.cloud.weights[i] * squared
            if keep:
                self.nearest[i], farthest = squared, max(farthest, squared)
        if keep:
            self.errors[block], self.farthest[block] = error, farthest
        return error
