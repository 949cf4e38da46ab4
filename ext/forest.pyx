"""Reversible merging: link/cut trees with cycle lists.

An arc is named by the node that it leaves. It also stands for the cluster that its link made, whose
two parts are the arcs ``older[arc]`` and ``lasts[arc]``; where one is NONE, that part is the single
node ``parents[arc]`` or ``arc``. Each arc keeps its cluster's weight and mean, so a cut does no
arithmetic and restores everything exactly. A root has no arc, so its row holds its own node's
value and weight; the given values are read only to put that back, and may be single precision.

Threads may work on different clusters of one forest at once.
"""

cimport cython

from .common cimport NONE, node_t, pool_means, prefetch, size_type, ward_cost

import operator

import numpy as np

from .checks import checked_points
from .ward import ward_groups

RUN = 1 << 17  # nodes that one thread sets up at a time
cdef double ROUNDING = 1e-12  # costs this close, relatively, count as equal


cdef read_only(array):
    return np.asarray(memoryview(array).toreadonly())


@cython.final
cdef class Forest:
    """Clusters that merge and come apart again, in the three arrays of Kharinov and Khanykov.

    Every node starts as a cluster of its own. A cluster is named by its root, its lowest node.

    Parameters
    ----------
    values : array_like, shape (n, d) or (n,)
        A finite point for each node.
    weights : array_like, shape (n,), optional
        A positive weight for each node; one by default.
    """

    def __cinit__(self, values, weights=None, *, bint _trusted=False, _team=None):
        if not _trusted:
            values, weights = checked_points(values, weights, "values")
        n, self.dims = values.shape
        self.weights, self.is_single = weights, values.dtype == np.float32
        if self.is_single:
            self.single_values = values
        else:
            self.values = values
        self.parents, self.cycles, self.lasts, self.older = np.empty((4, n), np.int32)
        self.costs, self.union_weights = np.empty(n), np.empty(n)
        self.union_means = np.empty((n, self.dims))
        self._patience = 1000 + 100 * n
        if _team is None:
            self.clear(0, n)
        else:
            _team.map(lambda start: self._clear(start, min(start + RUN, n)), range(0, n, RUN))

    def __len__(self):
        return self.parents.shape[0]

    def __reduce__(self):
        roots = np.flatnonzero(self.parent == np.arange(len(self)))
        merges = [self._merges(root) for root in roots]
        state = np.concatenate(merges), np.array(self.costs)
        values = np.array(self.single_values) if self.is_single else np.array(self.values)
        return Forest, (values, np.array(self.weights)), state

    def __setstate__(self, state):
        self._link_all(state[0])
        np.asarray(self.costs)[:] = state[1]

    @property
    def parent(self):
        """For each node, the root that it was linked under. A root points to itself."""
        return read_only(self.parents)

    @property
    def cycle(self):
        """For each arc, the next one made into the same node; the newest leads to the oldest."""
        return read_only(self.cycles)

    @property
    def last(self):
        """For each node, the newest arc into it, or -1."""
        return read_only(self.lasts)

    @property
    def error(self):
        """The weighted sum of squared distances from the nodes to their clusters' means."""
        return float(np.sum(self.costs))

    def link(self, a, b, *, bint reorder=False):
        """Merge the clusters of two roots and return the new root, the lower of the two.

        With ``reorder``, parts are regrouped until none is more divisible than the part that holds
        it, provided that both clusters were in that order. `cut` then need not undo this link.
        """
        cdef node_t first = self.checked_root(a), second = self.checked_root(b)
        if first == second:
            raise ValueError(f"cannot link root {first} to itself")
        if reorder:
            return self.attach_in_order(first, second)
        return self.attach(first, second, self.cost_of(first, second))

    def cut(self, root):
        """Remove a root's newest arc, and return the root of the cluster that came off."""
        cdef node_t node = self.checked_root(root)
        if self.lasts[node] == NONE:
            raise ValueError(f"cannot cut {node}: it is a single node")
        return self.detach(node)

    def find(self, node):
        """The root of the cluster that holds a node."""
        cdef node_t at = self.checked_node(node)
        while self.parents[at] != at:
            at = self.parents[at]
        return at

    def members(self, root):
        """The nodes of a cluster, in rising order."""
        return np.sort(np.append(self._merges(root)[:, 1], np.int32(root)))

    def size(self, root):
        """A cluster's total weight: without weights, its number of nodes."""
        return self.weight_of(self.checked_root(root))

    def mean(self, root):
        """A cluster's weighted mean."""
        return self._summarise(np.array([self.checked_root(root)], np.int32))[0][0]

    def divisibility(self, root):
        """How far `cut` would lower the error; zero for a single node."""
        return self.divisibility_of(self.checked_root(root))

    def _summarise(self, const node_t[::1] roots):
        """The means and weights of many clusters."""
        means_array, weights_array = np.empty((len(roots), self.dims)), np.empty(len(roots))
        cdef double[:, ::1] means = means_array
        cdef double[::1] weights = weights_array
        cdef size_type k, c
        for k in range(roots.shape[0]):
            weights[k] = self.weight_of(roots[k])
            for c in range(self.dims):
                means[k, c] = self.mean_of(roots[k])[c]
        return means_array, weights_array

    def _merges(self, root):
        """The links that make a cluster, as ``(parent, arc)``, children first."""
        cdef node_t node = self.checked_root(root)
        buffer = np.empty(len(self), np.int32)
        arcs = buffer[:self.list_arcs(node, buffer)][::-1]
        return np.column_stack([self.parent[arcs], arcs])

    def _link_all(self, const node_t[:, ::1] merges, node_t[::1] roots=None, bint reorder=False):
        """Make a list of merges as `ward` gives it, and return the cost of each.

        ``roots`` gives the root that each name stands for, or -1, and is kept up to date; by
        default a name is its node. Without ``reorder`` the merges must be in order, up to rounding.
        """
        if roots is None:
            roots = np.arange(len(self), dtype=np.int32)
        costs_array = np.empty(merges.shape[0])
        cdef double[::1] costs = costs_array
        cdef size_type k
        cdef node_t a, b
        with nogil:
            for k in range(merges.shape[0]):
                a, b = roots[merges[k, 0]], roots[merges[k, 1]]
                if a == NONE or b == NONE:
                    roots[merges[k, 0]], costs[k] = max(a, b), 0
                    continue
                a = self.attach_in_order(a, b) if reorder else self.attach_above(a, b)
                roots[merges[k, 0]] = a
                costs[k] = self.divisibility_of(a)
        return costs_array

    def _link_plainly(self, const node_t[:, ::1] merges, node_t[::1] roots=None):
        """As `_link_all`, for merges that need not be in order. Their costs are the true ones."""
        cdef size_type k, ahead
        cdef node_t a, b
        cdef bint named = roots is not None
        with nogil:
            for k in range(merges.shape[0]):
                a, b = merges[k, 0], merges[k, 1]
                if named:
                    a, b = roots[a], roots[b]
                    roots[merges[k, 0]] = min(a, b)
                elif k + 16 < merges.shape[0]:  # in order of cost, merges jump all over memory
                    for ahead in range(2):
                        prefetch(&self.lasts[merges[k + 16, ahead]])
                        prefetch(self.mean_of(merges[k + 8, ahead]))
                        prefetch(&self.union_weights[self.row_of(merges[k + 8, ahead])])
                self.attach(a, b, self.cost_of(a, b))

    def _costs_of(self, arcs):
        return np.asarray(self.costs).take(arcs)

    def _forget_means(self):
        """Free all but the arcs and their costs. Nothing can be linked afterwards."""
        self.values = self.union_means = self.weights = self.union_weights = None
        self.single_values = None

    def _clear(self, size_type start, size_type stop):
        with nogil:
            self.clear(start, stop)

    def _dissolve(self, const node_t[::1] roots, double finest=-1):
        """Cut clusters until no part is more divisible than ``finest``; by default, to nodes.

        Returns the parts' roots, and where those of each cluster begin and end.
        """
        nodes_array = np.empty(len(self), np.int32)
        bounds_array = np.zeros(len(roots) + 1, np.int64)
        cdef node_t[::1] nodes = nodes_array
        cdef long long[::1] bounds = bounds_array
        cdef size_type k, done = 0, count = 0
        with nogil:
            for k in range(roots.shape[0]):
                nodes[count] = roots[k]
                count += 1
                while done < count:
                    while (
                        self.lasts[nodes[done]] != NONE
                        and self.divisibility_of(nodes[done]) > finest
                    ):
                        nodes[count] = self.detach(nodes[done])
                        count += 1
                    done += 1
                bounds[k + 1] = count
        return nodes_array[:count], bounds_array

    cdef void clear(self, size_type start, size_type stop) noexcept nogil:
        """Make each of some nodes a cluster of its own."""
        cdef node_t node
        for node in range(start, stop):
            self.parents[node] = self.cycles[node] = node
            self.lasts[node] = self.older[node] = NONE
            self.costs[node] = 0
            self.restore(node)

    cdef inline void restore(self, node_t root) noexcept nogil:
        cdef size_type c
        self.union_weights[root] = self.weights[root]
        if self.is_single:
            for c in range(self.dims):
                self.union_means[root, c] = self.single_values[root, c]
        else:
            for c in range(self.dims):
                self.union_means[root, c] = self.values[root, c]

    cdef inline node_t row_of(self, node_t root) noexcept nogil:
        return max(self.lasts[root], root)  # an arc is above its root, and NONE under it

    cdef const double* mean_of(self, node_t root) noexcept nogil:
        return &self.union_means[self.row_of(root), 0]

    cdef double weight_of(self, node_t root) noexcept nogil:
        return self.union_weights[self.row_of(root)]

    cdef double divisibility_of(self, node_t root) noexcept nogil:
        cdef node_t arc = self.lasts[root]
        return 0 if arc == NONE else self.costs[arc]

    cdef double cost_of(self, node_t a, node_t b) noexcept nogil:
        return ward_cost(
            self.mean_of(a), self.weight_of(a), self.mean_of(b), self.weight_of(b), self.dims
        )

    cdef node_t attach(self, node_t a, node_t b, double cost) noexcept nogil:
        cdef node_t root = min(a, b), arc = max(a, b), newest = self.lasts[root]
        cdef double weight_a = self.weight_of(a), weight_b = self.weight_of(b)
        pool_means(
            self.mean_of(a), weight_a, self.mean_of(b), weight_b, self.dims,
            &self.union_means[arc, 0]
        )
        self.union_weights[arc], self.costs[arc] = weight_a + weight_b, cost
        if newest != NONE:
            self.cycles[arc], self.cycles[newest] = self.cycles[newest], arc
        self.parents[arc], self.older[arc], self.lasts[root] = root, newest, arc
        return root

    cdef node_t attach_above(self, node_t a, node_t b) noexcept nogil:
        """Link, never letting rounding put the cost under a part's."""
        return self.attach(
            a, b, max(self.cost_of(a, b), self.divisibility_of(a), self.divisibility_of(b))
        )

    cdef node_t attach_in_order(self, node_t a, node_t b) except -1 nogil:
        """Link, regrouping wherever a part would be more divisible than the whole.

        If ``b`` is too divisible then, Ward being reducible, ``a`` is cheaper to merge with one of
        its halves than they are with each other. That merge comes first, and the other half waits.
        Waiting roots are stacked through ``older``, which a root does not use.
        """
        cdef node_t waiting = NONE, half
        cdef size_type patience = self._patience
        cdef double cost, divisibility
        while True:
            if self.divisibility_of(a) > self.divisibility_of(b):
                a, b = b, a
            cost, divisibility = self.cost_of(a, b), self.divisibility_of(b)
            if cost < divisibility * (1 - ROUNDING) and patience > 0:
                patience -= 1
                half = self.detach(b)
                if self.cost_of(a, half) < self.cost_of(a, b):
                    b, half = half, b
                self.older[half], waiting = waiting, half
                continue
            if cost < divisibility * (1 - ROUNDING):
                break
            a = self.attach(a, b, max(cost, divisibility))
            if waiting == NONE:
                return a
            b, waiting = waiting, self.older[waiting]
            self.older[b] = NONE
        self.older[a], self.older[b] = b, waiting
        return self.start_afresh(a)

    cdef node_t start_afresh(self, node_t waiting) except -1 with gil:
        """Make one cluster of a stack of them by Ward: nothing proves that regrouping ends."""
        cdef node_t root
        roots = []
        while waiting != NONE:
            root, waiting = waiting, self.older[waiting]
            self.older[root] = NONE
            roots.append(root)
        nodes, bounds = self._dissolve(np.array(roots, np.int32))
        merges, _ = ward_groups(*self._summarise(nodes), bounds[::len(roots)].copy(), None)
        self._link_all(merges, nodes)
        return min(roots)

    cdef node_t detach(self, node_t root) noexcept nogil:
        cdef node_t arc = self.lasts[root], before = self.older[arc]
        if before != NONE:
            self.cycles[before] = self.cycles[arc]
        self.lasts[root] = before
        self.parents[arc] = self.cycles[arc] = arc
        self.older[arc], self.costs[arc] = NONE, 0
        self.restore(arc)
        return arc

    cdef size_type list_arcs(self, node_t root, node_t[::1] arcs) noexcept nogil:
        """List a cluster's arcs depth first, each before its parts, and return their number.

        ``arcs`` needs a place for each node of the cluster: its end holds the stack.
        """
        cdef size_type count = 0, end = arcs.shape[0], top = end
        cdef node_t arc = self.lasts[root]
        while arc != NONE:
            arcs[count] = arc
            count += 1
            if self.older[arc] != NONE:
                top -= 1
                arcs[top] = self.older[arc]
            arc = self.lasts[arc]
            if arc == NONE and top < end:
                arc = arcs[top]
                top += 1
        return count

    cdef node_t checked_node(self, node) except -1:
        if not 0 <= operator.index(node) < len(self):
            raise IndexError(f"node {node} is out of range: the forest has {len(self)} nodes")
        return node

    cdef node_t checked_root(self, node) except -1:
        cdef node_t root = self.checked_node(node)
        if self.parents[root] != root:
            raise ValueError(f"node {root} is not a root: use find({root})")
        return root
