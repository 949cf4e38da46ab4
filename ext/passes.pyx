"""Passes over a share of a cloud's points: to the nearest centre, or to a side of a plane.

A centre has an offset that adds to its distance: zero in k-means, and what tuning needs otherwise.
A centre drops out for a whole box if, even at its most favourable corner, it loses to the centre
that is nearest to the box's middle. Each box shortlists the centres for the boxes inside it.
"""

cimport cython
from libc.math cimport INFINITY, fabsf
from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from .cloud cimport LANES, Cloud
from .common cimport node_t, size_type, vectorised

import numpy as np

cdef enum:
    RUN = 128  # points compared at a time, a multiple of LANES
    DEEPEST = 16  # more depths of boxes than the largest cloud has


cdef struct Centres:
    float* table  # by channel, then the offset
    node_t* names
    size_type count


cdef struct Shape:
    # Constant in the common case, so that the compiler drops what does not apply.
    size_type dims
    bint manhattan


@cython.final
cdef class Lane:
    """One thread's share of a pass, with its own sums and scratch."""

    def __init__(self, Cloud cloud, first, last, labels, table, bint manhattan):
        self.cloud, self.first, self.last, self.manhattan = cloud, first, last, manhattan
        self.labels, self.table = labels, table
        rows, width = table.shape
        self.sums = np.zeros((2 * width, rows))
        self.shortlists = np.zeros((cloud.depths, rows, width), np.float32)
        self.names = np.tile(np.arange(width, dtype=np.int32), (cloud.depths + 1, 1))
        self.kept = np.zeros(width, np.uint8)
        self.scores = np.zeros((2, width), np.float32)

    def run(self, size_type n, bint halving):
        with nogil:
            if halving:
                self.halve(n)
            else:
                self.assign(n)

    cdef void assign(self, size_type n) noexcept nogil:
        """Label each point with the nearest of ``n`` centres, the first on a tie, and sum up."""
        memset(&self.sums[0, 0], 0, n * self.sums.shape[1] * sizeof(double))
        assign_boxes(self, n)

    cdef void halve(self, size_type n) noexcept nogil:
        """Sum class k into rows 2k and 2k + 1, by the sign of ``table[:, k] . (point, 1)``."""
        memset(&self.sums[0, 0], 0, 2 * n * self.sums.shape[1] * sizeof(double))
        halve_points(self)


cdef vectorised assign_boxes(Lane lane, size_type n) noexcept nogil:
    if lane.cloud.dims == 3 and not lane.manhattan:
        assign_shaped(lane, n, Shape(3, False))
    else:
        assign_shaped(lane, n, Shape(lane.cloud.dims, lane.manhattan))


cdef vectorised halve_points(Lane lane) noexcept nogil:
    if lane.cloud.dims == 3:
        halve_shaped(lane, 3)
    else:
        halve_shaped(lane, lane.cloud.dims)


cdef inline void assign_shaped(Lane lane, size_type n, Shape shape) noexcept nogil:
    cdef Centres left[DEEPEST + 1]  # for a box of each depth to choose from
    cdef Centres near
    cdef size_type box, start, stop, depth, i
    left[0] = Centres(&lane.table[0, 0], &lane.names[lane.cloud.depths, 0], n)
    for box in range(lane.first, lane.last):
        start, stop = lane.cloud.spans[box, 0], lane.cloud.spans[box, 1]
        depth = lane.cloud.spans[box, 2]
        near = left[depth]
        if near.count > 1:
            near = shortlist(lane, near, box, depth, shape)
        left[depth + 1] = near
        if depth < lane.cloud.depths - 1:
            continue
        if near.count == 1:
            for i in range(start, stop):
                lane.labels[i] = near.names[0]
            for i in range(shape.dims + 1):
                lane.sums[near.names[0], i] += lane.cloud.block_sums[box, i]
            continue
        while start < stop:
            assign_run(lane, near, start, min(stop - start, RUN), shape)
            start += RUN


cdef inline float term(float gap, Shape shape) noexcept nogil:
    return fabsf(gap) if shape.manhattan else gap * gap


cdef inline void measure(
    const float* columns, size_type stride, size_type padded, const float* point, size_type step,
    Shape shape, float* out
) noexcept nogil:
    """The distance from a point, whose channels lie ``step`` apart, to each of some columns."""
    cdef float x = point[0], y = point[step], z = point[2 * step]
    cdef size_type c, i
    for i in range(padded):
        out[i] = (
            term(columns[i] - x, shape) + term(columns[stride + i] - y, shape)
            + term(columns[2 * stride + i] - z, shape)
        )
    for c in range(3, shape.dims):
        x = point[c * step]
        for i in range(padded):
            out[i] += term(columns[c * stride + i] - x, shape)


cdef inline Centres shortlist(
    Lane lane, Centres rivals, size_type box, size_type level, Shape shape
) noexcept nogil:
    cdef size_type stride = lane.table.shape[1], count = 0, c, j, best
    cdef int32_t padded = <int32_t>((rivals.count + LANES - 1) & -LANES), k
    cdef int32_t least = INT32_MAX, key = 0, first = INT32_MAX, real = <int32_t>rivals.count
    cdef const float* half = &lane.cloud.boxes[box, 1, 0]
    cdef float* scores = &lane.scores[0, 0]
    cdef float* slack = &lane.scores[1, 0]
    cdef float* table = &lane.shortlists[level, 0, 0]
    cdef node_t* names = &lane.names[level, 0]
    cdef uint8_t* kept = &lane.kept[0]
    cdef uint64_t eight = 0
    cdef float score, gap, own, width
    measure(rivals.table, stride, padded, &lane.cloud.boxes[box, 0, 0], 1, shape, scores)
    for k in range(padded):  # the least, as bits; a negative score may miss, which is harmless
        scores[k] += rivals.table[shape.dims * stride + k]
        memcpy(&key, &scores[k], 4)
        least = min(least, (key | ((real - 1 - k) >> 31)) & INT32_MAX)
    for k in range(padded):
        memcpy(&key, &scores[k], 4)
        first = min(first, k | (-<int32_t>((key & INT32_MAX) != least) & INT32_MAX))
    best, score = first, scores[first]
    for c in range(shape.dims):
        own, width = rivals.table[c * stride + best], half[c]
        for j in range(padded):
            gap = fabsf(rivals.table[c * stride + j] - own)
            gap = 2 * (min(gap, width) if shape.manhattan else gap * width)
            slack[j] = (slack[j] if c else score - scores[j]) + gap
    for k in range(padded):
        kept[k] = (slack[k] >= 0) & (k < real)
    j = 0
    while j < rivals.count:  # eight at a time, since most are out
        memcpy(&eight, kept + j, 8)
        if eight:
            for c in range(j, j + 8):
                names[count] = <node_t>c
                count += kept[c]
        j += 8
    for j in range(count):
        for c in range(shape.dims + 1):
            table[c * stride + j] = rivals.table[c * stride + names[j]]
        names[j] = rivals.names[names[j]]
    return Centres(table, names, count)


cdef inline void assign_run(
    Lane lane, Centres rivals, size_type start, size_type count, Shape shape
) noexcept nogil:
    cdef float distances[RUN]
    cdef float least[RUN]
    cdef node_t labels[RUN]
    cdef size_type padded = (count + LANES - 1) & -LANES, stride = lane.table.shape[1], i, j
    cdef float offset, distance
    cdef node_t name
    for i in range(padded):
        least[i], labels[i] = INFINITY, rivals.names[0]
    for j in range(rivals.count):
        measure(
            &lane.cloud.columns[0, start], lane.cloud.columns.shape[1], padded, rivals.table + j,
            stride, shape, distances
        )
        offset, name = rivals.table[shape.dims * stride + j], rivals.names[j]
        for i in range(padded):
            distance = distances[i] + offset
            labels[i] ^= (labels[i] ^ name) & -<node_t>(distance < least[i])
            least[i] = min(least[i], distance)
    for i in range(count):
        lane.labels[start + i] = labels[i]
        add_point(lane, start + i, labels[i], shape.dims)


cdef inline void add_point(
    Lane lane, size_type point, size_type row, size_type dims
) noexcept nogil:
    cdef double weight = lane.cloud.weights[point]
    cdef double* sums = &lane.sums[0, 0] + row * (dims + 1)
    cdef size_type c
    for c in range(dims):
        sums[c] += weight * lane.cloud.columns[c, point]
    sums[dims] += weight


cdef inline void halve_shaped(Lane lane, size_type dims) noexcept nogil:
    cdef size_type start = lane.cloud.spans[lane.first, 0], i, c, label
    cdef float side
    for i in range(start, lane.cloud.spans[lane.last - 1, 1]):
        label = lane.labels[i]
        side = lane.table[dims, label]
        for c in range(dims):
            side += lane.table[c, label] * lane.cloud.columns[c, i]
        add_point(lane, i, 2 * label + (side > 0), dims)
