cimport cython

from .common cimport node_t, size_type


cdef struct Branch:
    node_t start  # a leaf's first slot
    node_t count  # a leaf's slots in use
    node_t child  # the first of two adjacent children; NONE in a leaf
    node_t parent  # NONE for branches 0 and 1
    double lightest  # at least the largest 1 / weight below


cdef struct Neighbour:
    node_t name  # NONE if no cluster beats the bound
    double cost


@cython.final
cdef class ClusterTree:
    cdef size_type dims  # channels, padded with zeros to at least three
    cdef size_type leaf_size  # the most clusters in a leaf
    cdef size_type spill_size  # the most clusters added between builds
    cdef size_type n_names  # names in use are below this
    cdef size_type work  # numbers compared since the owner last reset it
    cdef double[:, ::1] means  # by name
    cdef double[::1] weights  # by name; zero for a name not in use
    cdef node_t[::1] slot_of  # by name
    cdef node_t[::1] leaf_of  # by name
    cdef double[:, ::1] columns  # by channel and slot; the last row is 1 / weight
    cdef node_t[::1] name_at  # by slot
    cdef Branch[::1] branches
    cdef double[:, ::1] boxes  # by branch: the lowest and highest value of each channel in turn
    cdef double[:, ::1] rows  # scratch for building
    cdef node_t[::1] pending  # scratch: branches to visit
    cdef double[::1] further  # scratch: squared distance in the channels after the third

    cdef void put(
        self, node_t name, const double* mean, size_type dims, double weight
    ) noexcept nogil
    cdef size_type build(self) noexcept nogil
    cdef void fill_slot(self, node_t name, node_t leaf, node_t slot) noexcept nogil
    cdef void enclose(self, node_t name) noexcept nogil
    cdef void fit(self, node_t branch) noexcept nogil
    cdef void insert(self, node_t name) noexcept nogil
    cdef void update(self, node_t name) noexcept nogil
    cdef void remove(self, node_t name) noexcept nogil
    cdef void merge(self, node_t keeper, node_t joiner) noexcept nogil
    cdef Neighbour nearest(self, node_t name, double bound) noexcept nogil
