"""Passes over a label image: its flat regions, their borders, and sums. -1 is no label."""

from .common cimport NONE, node_t, size_type

import numpy as np

ctypedef fused value_t:
    node_t
    signed char


cdef inline node_t find(node_t[::1] parents, node_t node) noexcept nogil:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


cdef inline node_t join(node_t[::1] parents, node_t root, node_t other) noexcept nogil:
    """Under the earlier root. The first may be NONE."""
    if root == NONE:
        return other
    parents[max(root, other)] = min(root, other)
    return min(root, other)


def flat_regions(const value_t[:, ::1] values, bint diagonal):
    """Number the connected regions of equal value in raster order. Negative values have none.

    Returns each pixel's region, and each region's value and pixels.
    """
    cdef size_type height = values.shape[0], width = values.shape[1], y, x, start, i
    labels_array = np.empty((height, width), np.int32)
    cdef node_t[:, ::1] labels = labels_array
    # By provisional label, of which a run of equal values takes one. One more row is for NONE.
    cdef node_t[::1] parents = np.empty(height * width + 1, np.int32)
    kinds_array, sizes_array = np.empty(height * width, np.int32), np.empty(height * width, "i8")
    cdef node_t[::1] kinds = kinds_array
    cdef long long[::1] sizes = sizes_array
    cdef node_t made = 0, count = 0, label, other, seen
    cdef value_t value
    with nogil:
        for y in range(height):
            x = 0
            while x < width:
                start, value, label, seen = x, values[y, x], NONE, NONE
                while x < width and values[y, x] == value:
                    x += 1
                if y and value >= 0:
                    for i in range(max(start - diagonal, 0), min(x + diagonal, width)):
                        if values[y - 1, i] == value and labels[y - 1, i] != seen:
                            seen = labels[y - 1, i]
                            label = join(parents, label, find(parents, seen))
                if label != NONE:
                    sizes[label] += x - start
                elif value >= 0:
                    label = parents[made] = made
                    kinds[label], sizes[label] = value, x - start
                    made += 1
                for i in range(start, x):
                    labels[y, i] = label
        for label in range(made):  # a parent is earlier, so it has its final number already
            other = parents[label]
            if other == label:
                parents[label], kinds[count], sizes[count] = count, kinds[label], sizes[label]
                count += 1
            else:
                parents[label] = parents[other]
                sizes[parents[label]] += sizes[label]
        parents[made] = NONE
        for y in range(height):
            for x in range(width):
                labels[y, x] = parents[min(<unsigned int>labels[y, x], <unsigned int>made)]
    return labels_array, kinds_array[:count].copy(), sizes_array[:count].copy()


def borders_of_small(
    const node_t[:, ::1] labels, const long long[::1] sizes, long long least, bint diagonal
):
    """The small and the larger region, at each place where one under ``least`` touches another.

    Of two regions of one size, the later counts as larger.
    """
    cdef size_type height = labels.shape[0], width = labels.shape[1], y, x, row, column, count = 0
    all_sizes = np.asarray(sizes)
    pairs_array = np.empty((2, (8 if diagonal else 4) * all_sizes[all_sizes < least].sum()), "i4")
    cdef node_t[:, ::1] pairs = pairs_array
    cdef node_t own, other
    with nogil:
        for y in range(height):
            for x in range(width):
                own = labels[y, x]
                if own == NONE or sizes[own] >= least:
                    continue
                for row in range(max(y - 1, 0), min(y + 2, height)):
                    for column in range(max(x - 1, 0), min(x + 2, width)):
                        other = labels[row, column]
                        if other == NONE or not (diagonal or row == y or column == x):
                            continue
                        if sizes[other] + (other > own) > sizes[own]:
                            pairs[0, count], pairs[1, count] = own, other
                            count += 1
    return pairs_array[:, :count]


def measure(
    const node_t[:, :] objects, size_type count, const node_t[:, :] index,
    const double[:, ::1] values
):
    """For each object, the sums and the box, a row each.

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
                start, k = x, objects[y, x]
                while x < width and objects[y, x] == k:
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
