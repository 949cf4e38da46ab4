from .common cimport node_t, size_type


cdef struct Plane:
    size_type axis  # the channel that varies most
    double position  # the mean along it
    double deviation  # the standard one along it
    double error  # the squared error of the rows, over all channels


cdef Plane choose_plane(
    const double[:, ::1] rows, size_type start, size_type stop, bint weighted
) noexcept nogil

cdef size_type partition(
    double[:, ::1] rows, size_type start, size_type stop, Plane plane, node_t[::1] scratch
) noexcept nogil
