"""One table lookup per pixel, and sums by class: all that a slice needs."""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from .common cimport node_t, prefetch, size_type

import numpy as np

cdef enum:
    RUN = 16  # short enough that the sums of several channels overlap in the processor
    AHEAD = 512  # pixels, whose memory is fetched early


cdef inline void copy_rows(
    const uint8_t* table, uint32_t final, const uint32_t* index, size_type count, uint8_t* out,
    size_type width
) noexcept nogil:
    # Inlined with constant sizes, a copy is one move and a run is unrolled.
    cdef size_type start = 0, i
    while start + AHEAD < count:
        prefetch(index + start + AHEAD)
        prefetch(out + (start + AHEAD) * width)
        for i in range(start, start + RUN):
            if width == 3 and index[i] < final:  # four bytes are quicker; the next pixel mends it
                memcpy(out + 3 * i, table + 3 * <size_type>index[i], 4)
            else:
                memcpy(out + i * width, table + min(index[i], final) * width, width)
        start += RUN
    for i in range(start, count):
        memcpy(out + i * width, table + min(index[i], final) * width, width)


def look_up(const uint8_t[:, ::1] table, const uint32_t[::1] index, uint8_t[:, ::1] out):
    """``out[i] = table[index[i]]``, where an index past the end means the last row.

    ``out`` may be the index itself.
    """
    cdef size_type count = index.shape[0], width = out.shape[1]
    cdef uint32_t final = <uint32_t>table.shape[0] - 1
    if out.shape[0] != count or table.shape[1] != width:
        raise ValueError("the table, the index and the output do not match")
    if count == 0:
        return
    cdef const uint8_t* rows = &table[0, 0]
    with nogil:
        if width == 1:
            copy_rows(rows, final, &index[0], count, &out[0, 0], 1)
        elif width == 2:
            copy_rows(rows, final, &index[0], count, &out[0, 0], 2)
        elif width == 3:
            copy_rows(rows, final, &index[0], count, &out[0, 0], 3)
        elif width == 4:
            copy_rows(rows, final, &index[0], count, &out[0, 0], 4)
        elif width == 6:
            copy_rows(rows, final, &index[0], count, &out[0, 0], 6)
        elif width == 8:
            copy_rows(rows, final, &index[0], count, &out[0, 0], 8)
        else:
            copy_rows(rows, final, &index[0], count, &out[0, 0], width)


def class_means(
    const double[:, ::1] points, const double[::1] weights, const node_t[::1] classes, size_type n
):
    """The weighted mean and the weight of classes 0 to ``n - 1``; zeros for an empty one.

    Each mean is moved along as its points come, so a class of one value has just that mean.
    """
    cdef size_type dims = points.shape[1], size = points.shape[0], start = 0, stop, i, c, k
    cdef double total, weight, origin
    arrays = np.zeros((n, dims)), np.zeros(n)
    cdef double[:, ::1] means = arrays[0]
    cdef double[::1] totals = arrays[1]
    with nogil:
        while start < size:  # a slice's classes are runs, which are summed in registers
            k, stop, weight = classes[start], start, 0
            if start + RUN < size:
                prefetch(&means[classes[start + RUN], 0])
                prefetch(&totals[classes[start + RUN]])
            while stop < size and stop - start < RUN and classes[stop] == k:
                weight += weights[stop]
                stop += 1
            for c in range(dims):
                origin, total = means[k, c] if totals[k] else points[start, c], 0
                for i in range(start, stop):
                    total += weights[i] * (points[i, c] - origin)
                means[k, c] = origin + total / (totals[k] + weight)
            totals[k] += weight
            start = stop
    return arrays


def class_counts(const long long[::1] counts, const node_t[::1] classes, size_type n):
    """The sum of ``counts`` in each class."""
    totals_array = np.zeros(n, np.int64)
    cdef long long[::1] totals = totals_array
    cdef size_type i
    with nogil:
        for i in range(counts.shape[0]):
            totals[classes[i]] += counts[i]
    return totals_array


def squared_distances(
    const double[:, ::1] points, const node_t[::1] classes, const double[:, ::1] centres
):
    """From each point to the centre of its class."""
    out_array = np.empty(points.shape[0])
    cdef double[::1] out = out_array
    cdef size_type i, c
    cdef double total, gap
    with nogil:
        for i in range(points.shape[0]):
            total = 0
            for c in range(points.shape[1]):
                gap = points[i, c] - centres[classes[i], c]
                total += gap * gap
            out[i] = total
    return out_array
