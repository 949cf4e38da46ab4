"""A k-d tree of weighted clusters that finds the cheapest one to merge with.

A leaf is a range of slots whose values lie channel by channel, so one vector scan covers it.
Branch 1 is the root. Its sibling, branch 0, is a leaf that takes insertions until the next build.
Any branch's sibling is ``branch ^ 1``. Between builds boxes only grow, and searches lower
``lightest`` where they pass.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int64_t, uint32_t
from libc.string cimport memcpy

from .cells cimport choose_plane, partition
from .common cimport NONE, node_t, pool_means, size_type, vectorised

import numpy as np

cdef enum:
    LANES = 8  # scans run over whole vectors, and mask the slots past the end
    SLOT_MASK = 1023  # the low bits of a cost carry its slot: a loss of 2e-13 of the cost
    ONE_LEAF = 192  # up to this many clusters, scanning them all beats any tree

BRANCH = np.dtype([
    ("start", "i4"), ("count", "i4"), ("child", "i4"), ("parent", "i4"), ("lightest", "f8")
])


@cython.final
cdef class ClusterTree:
    """Room for clusters named 0 to ``capacity - 1``: ``put`` them, then ``build``."""

    def __init__(self, size_type capacity, size_type dims):
        self.dims = max(dims, 3)
        self.leaf_size = 48 if dims <= 4 else 96
        self.spill_size = min(SLOT_MASK, max(16, int(3 * capacity ** 0.5)))
        self.n_names = capacity
        self.means = np.zeros((capacity, self.dims))
        self.weights = np.zeros(capacity)
        self.slot_of = np.empty(capacity, np.int32)
        self.leaf_of = np.empty(capacity, np.int32)
        self.columns = np.zeros((self.dims + 1, capacity + self.spill_size + LANES))
        self.name_at = np.empty(capacity + self.spill_size, np.int32)
        self.branches = np.empty(2 * capacity + 2, BRANCH)
        self.boxes = np.empty((2 * capacity + 2, 2 * self.dims))
        self.rows = np.empty((capacity, self.dims + 2))
        self.pending = np.empty(capacity + 4, np.int32)
        self.further = np.zeros(SLOT_MASK + 1)

    cdef void put(
        self, node_t name, const double* mean, size_type dims, double weight
    ) noexcept nogil:
        """Record a cluster. Searches see it after ``insert`` or ``build``."""
        cdef size_type c
        for c in range(dims):
            self.means[name, c] = mean[c]
        self.weights[name] = weight

    cdef size_type build(self) noexcept nogil:
        """Make a fresh tree over the names in use, and return their number."""
        cdef size_type dims = self.dims, count = 0, c, i
        cdef node_t name, branch = 1, n_branches = 2, start, stop, middle
        for name in range(self.n_names):
            if self.weights[name] > 0:
                for c in range(dims):
                    self.rows[count, c] = self.means[name, c]
                self.rows[count, dims + 1] = name
                count += 1
        self.branches[0] = Branch(<node_t>count, 0, NONE, NONE, 0)
        self.branches[1] = Branch(0, <node_t>count, NONE, NONE, 0)
        while branch < n_branches:
            start = self.branches[branch].start
            stop = start + self.branches[branch].count
            if stop - start > self.leaf_size and count > ONE_LEAF:
                middle = <node_t>partition(
                    self.rows, start, stop, choose_plane(self.rows, start, stop, False),
                    self.pending
                )
                self.branches[branch].child = n_branches
                self.branches[n_branches] = Branch(start, middle - start, NONE, branch, 0)
                self.branches[n_branches + 1] = Branch(middle, stop - middle, NONE, branch, 0)
                n_branches += 2
            else:
                for i in range(start, stop):
                    self.fill_slot(<node_t>self.rows[i, dims + 1], branch, <node_t>i)
            branch += 1
        for branch in range(n_branches - 1, -1, -1):
            self.fit(branch)
        return count

    cdef void fill_slot(self, node_t name, node_t leaf, node_t slot) noexcept nogil:
        cdef size_type c
        for c in range(self.dims):
            self.columns[c, slot] = self.means[name, c]
        self.columns[self.dims, slot] = 1 / self.weights[name]
        self.name_at[slot], self.slot_of[name], self.leaf_of[name] = name, slot, leaf

    cdef void fit(self, node_t branch) noexcept nogil:
        """Set a branch's box and ``lightest`` from its slots or its children."""
        cdef Branch at = self.branches[branch]
        cdef size_type c, slot
        cdef double low, high = 0
        for c in range(self.dims + 1):
            low, high = INFINITY, -INFINITY
            if at.child == NONE:
                for slot in range(at.start, at.start + at.count):
                    low, high = min(low, self.columns[c, slot]), max(high, self.columns[c, slot])
            elif c < self.dims:
                low = min(self.boxes[at.child, 2 * c], self.boxes[at.child + 1, 2 * c])
                high = max(self.boxes[at.child, 2 * c + 1], self.boxes[at.child + 1, 2 * c + 1])
            else:
                high = max(self.branches[at.child].lightest, self.branches[at.child + 1].lightest)
            if c < self.dims:
                self.boxes[branch, 2 * c], self.boxes[branch, 2 * c + 1] = low, high
        self.branches[branch].lightest = max(high, 0)

    cdef void enclose(self, node_t name) noexcept nogil:
        """Grow the boxes above a cluster until they hold it."""
        cdef node_t branch = self.leaf_of[name]
        cdef size_type c
        cdef double value
        cdef bint grew = True
        while grew and branch != NONE:
            grew = False
            for c in range(self.dims):
                value = self.means[name, c]
                grew |= not self.boxes[branch, 2 * c] <= value <= self.boxes[branch, 2 * c + 1]
                self.boxes[branch, 2 * c] = min(self.boxes[branch, 2 * c], value)
                self.boxes[branch, 2 * c + 1] = max(self.boxes[branch, 2 * c + 1], value)
            branch = self.branches[branch].parent

    cdef void insert(self, node_t name) noexcept nogil:
        """Add the one cluster that was ``put`` since the last change."""
        cdef Branch* spill = &self.branches[0]
        if spill.count == self.spill_size:
            self.build()
            return
        self.fill_slot(name, 0, spill.start + spill.count)
        spill.count += 1
        self.update(name)

    cdef void update(self, node_t name) noexcept nogil:
        """Take in what was ``put`` for a cluster that is in the tree, and has not moved far."""
        cdef node_t branch = self.leaf_of[name]
        self.fill_slot(name, branch, self.slot_of[name])
        self.enclose(name)
        while branch != NONE:
            self.branches[branch].lightest = max(
                self.branches[branch].lightest, 1 / self.weights[name]
            )
            branch = self.branches[branch].parent

    cdef void remove(self, node_t name) noexcept nogil:
        cdef Branch* leaf = &self.branches[self.leaf_of[name]]
        cdef node_t slot = self.slot_of[name], final = leaf.start + leaf.count - 1
        cdef size_type c
        for c in range(self.dims + 1):
            self.columns[c, slot] = self.columns[c, final]
        self.name_at[slot] = self.name_at[final]
        self.slot_of[self.name_at[slot]] = slot
        leaf.count -= 1
        self.weights[name] = 0

    cdef void merge(self, node_t keeper, node_t joiner) noexcept nogil:
        cdef double* mean = &self.means[keeper, 0]
        pool_means(
            mean, self.weights[keeper], &self.means[joiner, 0], self.weights[joiner], self.dims,
            mean
        )
        self.weights[keeper] += self.weights[joiner]
        self.fill_slot(keeper, self.leaf_of[keeper], self.slot_of[keeper])
        if self.leaf_of[keeper] != self.leaf_of[joiner]:
            self.enclose(keeper)
        self.remove(joiner)

    cdef Neighbour nearest(self, node_t name, double bound) noexcept nogil:
        """The cheapest partner among those that cost strictly less than ``bound``.

        Ties go by the layout of the tree, which depends only on the clusters and their names.
        """
        cdef Neighbour best = Neighbour(NONE, bound)
        search(self, name, &best)
        return best


cdef struct Query:
    const double* mean
    size_type dims
    double lightness  # 1 / weight
    node_t slot
    Neighbour best


cdef vectorised search(ClusterTree tree, node_t name, Neighbour* best) noexcept nogil:
    # A constant lets the compiler drop every loop over further channels.
    if tree.dims == 3:
        best[0] = walk(tree, name, best[0], 3)
    else:
        best[0] = walk(tree, name, best[0], tree.dims)


cdef inline Neighbour walk(
    ClusterTree tree, node_t name, Neighbour best, size_type dims
) noexcept nogil:
    """Scan the cluster's own leaf, then what may beat the best under each ancestor's sibling."""
    cdef node_t slot = tree.slot_of[name], ancestor = tree.leaf_of[name], branch, child
    cdef Query query = Query(&tree.means[name, 0], dims, tree.columns[dims, slot], slot, best)
    cdef size_type top = 0
    cdef bint second_is_nearer
    scan(tree, &tree.branches[ancestor], &query)
    while ancestor != NONE:
        branch = ancestor ^ 1
        while True:
            if may_beat(tree, branch, &query):
                child = tree.branches[branch].child
                if child != NONE:
                    tree.branches[branch].lightest = max(
                        tree.branches[child].lightest, tree.branches[child + 1].lightest
                    )
                    second_is_nearer = gap_to(tree, child + 1, &query) < gap_to(tree, child, &query)
                    branch = child + second_is_nearer
                    tree.pending[top] = branch ^ 1
                    top += may_beat(tree, branch ^ 1, &query)
                    continue
                scan(tree, &tree.branches[branch], &query)
            if top == 0:
                break
            top -= 1
            branch = tree.pending[top]
        ancestor = tree.branches[ancestor].parent
    return query.best


cdef inline double gap_to(ClusterTree tree, node_t branch, const Query* query) noexcept nogil:
    """The squared distance to a branch's box."""
    cdef const double* box = &tree.boxes[branch, 0]
    cdef double squared = 0, gap
    cdef size_type c
    for c in range(query.dims):
        gap = query.mean[c] - min(max(query.mean[c], box[2 * c]), box[2 * c + 1])
        squared = squared + gap * gap if c else gap * gap
    return squared


cdef inline bint may_beat(ClusterTree tree, node_t branch, const Query* query) noexcept nogil:
    cdef double lightest = tree.branches[branch].lightest
    return gap_to(tree, branch, query) < query.best.cost * (query.lightness + lightest)


cdef inline void scan(ClusterTree tree, Branch* leaf, Query* query) noexcept nogil:
    """Improve the query's best from one leaf, and bring the leaf's ``lightest`` up to date.

    Costs that are not negative order as their bits do, and a minimum of integers vectorises.
    """
    cdef const double* x = &tree.columns[0, leaf.start]
    cdef const double* y = &tree.columns[1, leaf.start]
    cdef const double* z = &tree.columns[2, leaf.start]
    cdef const double* lightness = &tree.columns[query.dims, leaf.start]
    cdef const double* column
    cdef double* further = &tree.further[0]
    cdef int64_t count = leaf.count, padded = (count + LANES - 1) & -LANES
    cdef int64_t own = <uint32_t>(query.slot - leaf.start), least = INT64_MAX, key = 0, barred, i
    cdef int64_t lightest = 0, past
    cdef double cost = 0, dx, dy, dz, value
    cdef size_type c
    tree.work += padded * query.dims
    for c in range(3, query.dims):
        column, value = &tree.columns[c, leaf.start], query.mean[c]
        for i in range(padded):
            further[i] = (further[i] if c > 3 else 0) + (column[i] - value) * (column[i] - value)
    for i in range(padded):
        dx, dy, dz = x[i] - query.mean[0], y[i] - query.mean[1], z[i] - query.mean[2]
        cost = dx * dx + dy * dy + dz * dz
        if query.dims > 3:
            cost += further[i]
        cost /= query.lightness + lightness[i]
        memcpy(&key, &cost, 8)
        past, barred = (count - 1 - i) >> 63, ((i ^ own) - 1) >> 63  # all ones, or all zeros
        least = min(least, ((key & ~SLOT_MASK) | i | past | barred) & INT64_MAX)
        memcpy(&key, &lightness[i], 8)
        lightest = max(lightest, key & ~past)
    memcpy(&leaf.lightest, &lightest, 8)
    key = least & ~SLOT_MASK
    memcpy(&cost, &key, 8)  # not a number if the leaf had no one
    if cost < query.best.cost:
        query.best = Neighbour(tree.name_at[leaf.start + (least & SLOT_MASK)], cost)
