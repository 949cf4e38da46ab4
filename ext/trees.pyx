"""Passes over a finished tree: checking it, labelling its leaves, and writing it SciPy's way.

In *tree order* every cluster is a range of leaves, and the part that keeps the label comes first.
The forest's ``parent`` array then says everything: the arcs into a node were made in rising order.
"""

from libc.math cimport sqrt

from .common cimport NONE, node_t, size_type

import numpy as np


def arcs_upward(const node_t[::1] parents):
    """The arcs of a tree in tree order, children first. Raises ValueError for any other array."""
    cdef size_type n = parents.shape[0], count = 0, leaf
    arcs_array = np.empty(n - 1, np.int32)
    cdef node_t[::1] arcs = arcs_array
    cdef node_t tip = 0, parent
    cdef bint valid = parents[0] == 0
    with nogil:
        # Only the path from the newest leaf to the root can still gain children.
        for leaf in range(1, n + 1):
            parent = parents[leaf] if leaf < n else 0
            while tip > parent and tip > 0:
                arcs[count] = tip
                count += 1
                tip = parents[tip]
            if tip != parent:
                valid = False
                break
            tip = <node_t>leaf
    if not valid:
        raise ValueError("the parents do not form a tree in tree order")
    return arcs_array


def label_ranges(const node_t[::1] starts, size_type size):
    """Give each leaf the number of the last start at or before it. The first start is 0."""
    labels_array = np.zeros(size, np.int32)
    cdef node_t[::1] labels = labels_array
    cdef node_t label = 0
    cdef size_type k
    with nogil:
        for k in range(starts.shape[0]):
            labels[starts[k]] = <node_t>k
        for k in range(size):
            label = labels[k] | (label & -<node_t>(labels[k] == 0))
            labels[k] = label
    return labels_array


def range_ends(const node_t[::1] parents):
    """For each leaf of a tree in tree order, where the leaves under it end."""
    ends_array = np.arange(1, parents.shape[0] + 1, dtype=np.int32)
    cdef node_t[::1] ends = ends_array
    cdef size_type leaf
    for leaf in range(parents.shape[0] - 1, 0, -1):
        ends[parents[leaf]] = max(ends[parents[leaf]], ends[leaf])
    return ends_array


def raise_to_children(const node_t[:, ::1] merges, double[::1] costs):
    """Lift, in place, each cost that rounding left under a child's, so that sorting is safe."""
    cdef double[::1] floors = np.zeros(merges.shape[0] + 1)
    cdef size_type k
    with nogil:
        for k in range(merges.shape[0]):
            costs[k] = max(costs[k], floors[merges[k, 0]], floors[merges[k, 1]])
            floors[merges[k, 0]] = costs[k]


def group_by(const node_t[::1] labels, const node_t[::1] items):
    """Sort items stably by labels that are not negative. Also gives the bounds of the groups."""
    cdef size_type k
    cdef long long[::1] places = np.zeros(np.max(labels) + 2, np.int64)
    members_array = np.empty(items.shape[0], np.int32)
    cdef node_t[::1] members = members_array
    with nogil:
        for k in range(labels.shape[0]):
            places[labels[k] + 1] += 1
    sizes = np.asarray(places)[1:]
    bounds = np.append(0, np.cumsum(sizes[sizes > 0]))
    places = np.cumsum(places)
    with nogil:
        for k in range(labels.shape[0]):
            members[places[labels[k]]] = items[k]
            places[labels[k]] += 1
    return members_array, bounds


def cheapest_groups(merges, costs, size_type n):
    """The group, from 0 to n - 1, of each name once the cheapest of Ward's merges leave ``n``."""
    raise_to_children(merges, costs)
    cdef size_type size = len(merges) + 1, k, found = 0
    cdef const node_t[:, ::1] made = merges[np.argsort(costs, kind="stable")[:size - n]]
    groups_array = np.zeros(size, np.int32)
    cdef node_t[::1] groups = groups_array
    for k in range(size - n):
        groups[made[k, 1]] = NONE
    for k in range(size):
        if groups[k] != NONE:
            groups[k] = <node_t>found
            found += 1
    for k in range(size - n - 1, -1, -1):
        groups[made[k, 1]] = groups[made[k, 0]]
    return groups_array


def linkage_matrix(const node_t[:, ::1] merges, const double[::1] costs):
    """SciPy's matrix for merges of the names 0 to n - 1, in the order given."""
    cdef size_type n = merges.shape[0] + 1, k
    matrix_array = np.empty((n - 1, 4))
    cdef double[:, ::1] matrix = matrix_array
    cdef node_t[:, ::1] clusters = np.full((n, 2), NONE, np.int32)  # by name: its row and size
    cdef node_t keeper, joiner
    cdef size_type a, b
    with nogil:
        for k in range(n - 1):
            keeper, joiner = merges[k, 0], merges[k, 1]
            a = keeper if clusters[keeper, 0] == NONE else n + clusters[keeper, 0]
            b = joiner if clusters[joiner, 0] == NONE else n + clusters[joiner, 0]
            clusters[keeper, 0] = <node_t>k
            clusters[keeper, 1] = max(clusters[keeper, 1], 1) + max(clusters[joiner, 1], 1)
            matrix[k, 0], matrix[k, 1] = min(a, b), max(a, b)
            matrix[k, 2], matrix[k, 3] = sqrt(2 * costs[k]), clusters[keeper, 1]
    return matrix_array
