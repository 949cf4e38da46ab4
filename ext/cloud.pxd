cimport cython

from .common cimport size_type

cdef enum:
    LANES = 16  # loops over points or centres run in whole vectors, into padding


@cython.final
cdef class Cloud:
    cdef readonly size_type size  # points
    cdef readonly size_type channels  # of the original points
    cdef readonly size_type dims  # channels, padded with zeros to at least three
    cdef readonly double energy  # weighted squared length of the original points
    cdef float[:, ::1] columns  # by channel and point
    cdef double[::1] weights  # by point
    cdef object starts  # as given
    cdef size_type depths  # of boxes within boxes; the deepest are the blocks
    cdef const long long[:, ::1] spans  # by box, each before those inside it: start, stop, depth
    cdef float[:, :, ::1] boxes  # by box: the middle and the half widths
    cdef double[:, ::1] block_sums  # by box, for blocks: each channel's weighted sum; the weight

    cdef void add_energy(self) noexcept nogil
    cdef void summarise(
        self, size_type first, size_type last, float[:, :, ::1] ends
    ) noexcept nogil
