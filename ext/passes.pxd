cimport cython

from .cloud cimport Cloud
from .common cimport node_t, size_type


@cython.final
cdef class Lane:
    cdef Cloud cloud
    cdef size_type first, last  # its boxes are first:last
    cdef bint manhattan
    cdef node_t[::1] labels  # by point; shared with the other lanes
    cdef float[:, ::1] table  # shared: by channel, then the offset; a column for each class
    cdef double[:, ::1] sums  # output, by class: the weighted sum of each channel, then the weight
    cdef float[:, :, ::1] shortlists  # scratch, by depth: the columns of `table` that are left
    cdef node_t[:, ::1] names  # scratch: the classes in each shortlist, and last in the table
    cdef float[:, ::1] scores  # scratch, by candidate: the distance from a box's middle; the slack
    cdef unsigned char[::1] kept  # scratch, by candidate

    cdef void assign(self, size_type n) noexcept nogil
    cdef void halve(self, size_type n) noexcept nogil
