"""Passes over a label image: its flat regions, and sums over its objects. -1 is no label."""

from .common cimport NONE, earlier_column, earlier_row, node_t, size_type

import numpy as np


cdef inline node_t find(node_t[::1] parents, node_t node) noexcept nogil:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


def flat_regions(const node_t[:, ::1] values, bint diagonal):
    """Number the connected regions of equal value in raster order.

    Returns each pixel's region, and each region's value and pixels.
    """
    cdef size_type height = values.shape[0], width = values.shape[1], y, x, k, dy, dx
    labels_array = np.empty((height, width), np.int32)
    cdef node_t[:, ::1] labels = labels_array
    cdef node_t[::1] parents = np.empty(height * width, np.int32)
    cdef node_t made = 0, count = 0, label, other
    with nogil:
        for y in range(height):
            for x in range(width):
                label = NONE
                for k in range((4 if diagonal else 2) if values[y, x] >= 0 else 0):
                    dy, dx = earlier_row(k), earlier_column(k)
                    if y + dy < 0 or not 0 <= x + dx < width:
                        continue
                    if values[y + dy, x + dx] != values[y, x]:
                        continue
                    other = find(parents, labels[y + dy, x + dx])
                    if label != NONE:
                        parents[max(label, other)] = min(label, other)
                        other = min(label, other)
                    label = other
                if label == NONE and values[y, x] >= 0:
                    label = parents[made] = made
                    made += 1
                labels[y, x] = label
        for label in range(made):  # a parent is earlier, so it has its final number already
            other = parents[label]
            parents[label] = count if other == label else parents[other]
            count += other == label
    arrays = labels_array, np.empty(count, np.int32), np.zeros(count, np.int64)
    cdef node_t[::1] kinds = arrays[1]
    cdef long long[::1] sizes = arrays[2]
    with nogil:
        for y in range(height):
            for x in range(width):
                if labels[y, x] != NONE:
                    label = parents[labels[y, x]]
                    labels[y, x] = label
                    kinds[label] = values[y, x]
                    sizes[label] += 1
    return arrays


def measure(
    const node_t[:, :] objects, size_type count, const node_t[:, :] index,
    const double[:, ::1] values
):
    """For objects numbered from 1, the sums and the boxes, a row each.

    Sums are of 1, x, y and the ``values`` that ``index`` gives. A box is left, top, right, bottom,
    the last two just outside.
    """
    arrays = np.zeros((count, 3 + values.shape[1])), np.zeros((count, 4), np.int64)
    cdef double[:, ::1] sums = arrays[0]
    cdef long long[:, ::1] boxes = arrays[1]
    cdef size_type width = objects.shape[1], y, x, start, k, c, i
    cdef double total
    with nogil:
        for y in range(objects.shape[0]):
            x = 0
            while x < width:
                start, k = x, objects[y, x] - 1
                while x < width and objects[y, x] == k + 1:
                    x += 1
                if k < 0:
                    continue
                if sums[k, 0] == 0:
                    boxes[k, 0], boxes[k, 1] = start, y
                boxes[k, 0], boxes[k, 2] = min(boxes[k, 0], start), max(boxes[k, 2], x)
                boxes[k, 3] = y + 1
                sums[k, 0] += x - start
                sums[k, 1] += (x - start) * (start + x - 1) / 2.0
                sums[k, 2] += (x - start) * y
                for c in range(values.shape[1]):
                    total = 0
                    for i in range(start, x):
                        total += values[index[y, i], c]
                    sums[k, 3 + c] += total
    return arrays
