cimport cython

from .common cimport node_t, size_type


@cython.final
cdef class Tournament:
    cdef size_type size  # entrants, rounded up to a power of two
    cdef double[::1] keys  # by entrant
    cdef node_t[::1] winners  # by match: 1 is the final, and match m is fed by 2m and 2m + 1

    cdef void enter(self, node_t entrant, double key) noexcept nogil
