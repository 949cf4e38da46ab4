cimport cython

from .common cimport node_t, size_type


@cython.final
cdef class Forest:
    cdef size_type dims
    cdef bint is_single  # which of the next two is given
    cdef const double[:, ::1] values  # by node
    cdef const float[:, ::1] single_values  # by node
    cdef const double[::1] weights  # by node
    cdef node_t[::1] parents  # by node: the root that it was linked under, or itself
    cdef node_t[::1] cycles  # by arc: the next arc into the same node; after the last, the first
    cdef node_t[::1] lasts  # by node: the newest arc into it, or NONE
    cdef node_t[::1] older  # by arc: `cycles` backwards, so that a cut need not walk the ring
    cdef double[::1] costs  # by arc: what its link added to the error
    cdef double[::1] union_weights  # by arc: of the cluster that its link made; by root: its own
    cdef double[:, ::1] union_means  # by arc: likewise
    cdef public size_type _patience  # regroupings in one link before Ward takes over

    cdef void clear(self, size_type start, size_type stop) noexcept nogil
    cdef inline void restore(self, node_t root) noexcept nogil
    cdef inline node_t row_of(self, node_t root) noexcept nogil
    cdef const double* mean_of(self, node_t root) noexcept nogil
    cdef double weight_of(self, node_t root) noexcept nogil
    cdef double divisibility_of(self, node_t root) noexcept nogil
    cdef double cost_of(self, node_t a, node_t b) noexcept nogil
    cdef node_t attach(self, node_t a, node_t b, double cost) noexcept nogil
    cdef node_t attach_above(self, node_t a, node_t b) noexcept nogil
    cdef node_t attach_in_order(self, node_t a, node_t b) except -1 nogil
    cdef node_t start_afresh(self, node_t waiting) except -1 with gil
    cdef node_t detach(self, node_t root) noexcept nogil
    cdef size_type list_arcs(self, node_t root, node_t[::1] arcs) noexcept nogil
    cdef node_t checked_node(self, node) except -1
    cdef node_t checked_root(self, node) except -1
