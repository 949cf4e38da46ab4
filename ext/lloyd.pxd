cimport cython
from libc.stdint cimport uint64_t

from .cloud cimport Cloud
from .common cimport node_t, size_type
from .passes cimport Lane


@cython.final
cdef class Lloyd:
    cdef Cloud cloud
    cdef size_type dims
    cdef readonly size_type n  # classes
    cdef float[:, ::1] table  # by channel, then the offset: a column for each class's centre
    cdef double[:, ::1] sums  # by class: the weighted sum of each channel, then the weight
    cdef node_t[::1] classes  # by point
    cdef Lane lane  # the first, which owns `sums`
    cdef list lanes
    cdef bint threaded
    cdef object team
    cdef uint64_t state  # of the random numbers

    cdef double random(self) noexcept nogil
    cdef int sweep(self, bint halving) except -1 nogil
    cdef int split(self, size_type rounds) except -1 nogil
    cdef double within(self) noexcept nogil
    cdef double move(self, double stride) noexcept nogil
