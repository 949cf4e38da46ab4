"""One table lookup per pixel, and sums by class: all that a slice needs."""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from .common cimport node_t, size_type

import numpy as np


cdef inline void copy_rows(
    const uint8_t* table, uint32_t final, const uint32_t* index, size_type count, uint8_t* out,
    size_type width
) noexcept nogil:
    # Inlined with constant sizes, the copy is one move.
    cdef size_type i
    for i in range(count):
        memcpy(out + i * width, table + min(index[i], final) * width, width)


cdef inline void copy_triples(
    const uint8_t* table, uint32_t final, const uint32_t* index, size_type count, uint8_t* out
) noexcept nogil:
    # Moving four bytes is quicker than three; the next pixel overwrites the spare one.
    cdef size_type i
    for i in range(count - 1):
        if index[i] < final:
            memcpy(out + 3 * i, table + 3 * <size_type>index[i], 4)
        else:
            memcpy(out + 3 * i, table + 3 * <size_type>final, 3)
    copy_rows(table, final, index + count - 1, 1, out + 3 * (count - 1), 3)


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
            copy_triples(rows, final, &index[0], count, &out[0, 0])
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

    Sums are taken from a member of the class, so a class of one value has exactly that mean.
    """
    cdef size_type dims = points.shape[1], i, c, k
    arrays = np.zeros((n, dims)), np.zeros(n)
    cdef double[:, ::1] means = arrays[0], sums = np.zeros((n, dims))
    cdef double[::1] totals = arrays[1]
    with nogil:
        for i in range(points.shape[0]):
            k = classes[i]
            if totals[k] == 0:
                memcpy(&means[k, 0], &points[i, 0], dims * sizeof(double))
            totals[k] += weights[i]
            for c in range(dims):
                sums[k, c] += weights[i] * (points[i, c] - means[k, c])
        for k in range(n):
            if totals[k] > 0:
                for c in range(dims):
                    means[k, c] += sums[k, c] / totals[k]
    return arrays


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
