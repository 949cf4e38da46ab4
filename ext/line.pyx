"""The best partition of values on a line, which is into ranges, by dynamic programming.

The best start of the last range never moves left as its end moves right. So the middle end is
solved first, and it narrows the search on either side.
"""

from libc.math cimport INFINITY

from .common cimport node_t, size_type

import numpy as np


def best_ranges(values, weights, size_type n, tick):
    """The class of each of some rising values, among ``n`` with the least squared error."""
    cdef size_type size = len(values), k, step, end, start, low, high, best
    centred = values - np.average(values, weights=weights)
    cdef const double[::1] masses = np.append(0, np.cumsum(weights))
    cdef const double[::1] sums = np.append(0, np.cumsum(weights * centred))
    # By end: the most that k + 1 ranges can explain, and where the last of them starts.
    cdef double[:, ::1] gains = np.full((2, size + 1), -INFINITY)
    cdef node_t[:, ::1] starts = np.zeros((n, size + 1), np.int32)
    cdef double gain, most, total
    cdef size_type widest = 1 << int(size).bit_length() - 1
    gains[1, 0] = 0
    for k in range(n):
        tick()
        with nogil:
            step = widest
            gains[k & 1, 0] = -INFINITY
            while step:
                end = step
                while end <= size:
                    low = starts[k, end - step]
                    high = min(starts[k, end + step] if end + step <= size else size, end - 1)
                    best, most = low, -INFINITY
                    for start in range(low, high + 1 if k else 1):
                        total = sums[end] - sums[start]
                        gain = gains[~k & 1, start]
                        gain += total * total / max(masses[end] - masses[start], 1e-300)
                        if gain > most:
                            best, most = start, gain
                    gains[k & 1, end], starts[k, end] = most, <node_t>best
                    end += 2 * step
                step >>= 1
    classes, end = np.empty(size, np.int32), size
    for k in range(n - 1, -1, -1):
        classes[starts[k, end]:end], end = k, starts[k, end]
    return classes
