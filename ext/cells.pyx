"""Cutting a cloud of points into boxes, by planes through the mean.

Points are rows of ``(coordinates..., weight, name)``. A cut reorders the rows in place, so that a
cell is always a range of them, and the name says which point a row was.
"""

from libc.math cimport INFINITY, sqrt

from .common cimport node_t, size_type
from .tournament cimport Tournament

import numpy as np


cdef Plane choose_plane(
    const double[:, ::1] rows, size_type start, size_type stop, bint weighted
) noexcept nogil:
    cdef size_type dims = rows.shape[1] - 2, first = 0, i, k
    cdef size_type axes[3]
    cdef double origin[3]
    cdef double sums[3]
    cdef double squares[3]
    cdef double total = 0, weight, offset, spread, widest = -INFINITY
    cdef Plane plane = Plane(0, 0, 0, 0)
    # Three channels a pass keep the running sums in registers.
    while first < dims:
        total = 0
        for k in range(3):
            axes[k] = min(first + k, dims - 1)
            origin[k] = rows[start, axes[k]]
            sums[k] = squares[k] = 0
        for i in range(start, stop):
            weight = rows[i, dims] if weighted else 1
            total += weight
            for k in range(3):
                offset = rows[i, axes[k]] - origin[k]
                sums[k] += weight * offset
                squares[k] += weight * offset * offset
        for k in range(min(3, dims - first)):
            spread = squares[k] - sums[k] * (sums[k] / total)
            plane.error += spread
            if spread > widest:
                widest = spread
                plane.axis, plane.position = axes[k], origin[k] + sums[k] / total
        first += 3
    plane.deviation = sqrt(max(widest, 0) / total)
    return plane


cdef inline size_type sort_out(
    const double[:, ::1] rows, size_type start, size_type stop, Plane plane, bint inclusive,
    node_t[::1] scratch
) noexcept nogil:
    """List the rows below the plane from the front of ``scratch``, the others from its back."""
    cdef size_type low = start, high = stop - 1, i
    cdef bint below
    for i in range(start, stop):
        if inclusive:
            below = rows[i, plane.axis] <= plane.position
        else:
            below = rows[i, plane.axis] < plane.position
        scratch[low] = scratch[high] = <node_t>i
        low += below
        high -= 1 - below
    return low


cdef size_type partition(
    double[:, ::1] rows, size_type start, size_type stop, Plane plane, node_t[::1] scratch
) noexcept nogil:
    """Move the rows below the plane to the front. Of two rows or more, each side gets some."""
    cdef size_type middle = sort_out(rows, start, stop, plane, False, scratch)
    cdef size_type k = 0, c, a, b
    if middle == start:
        middle = sort_out(rows, start, stop, plane, True, scratch)
    if middle == start or middle == stop:
        return (start + stop) // 2  # all lie on the plane
    while k < stop - middle and scratch[stop - 1 - k] < middle:
        a, b = scratch[stop - 1 - k], scratch[middle - 1 - k]
        for c in range(rows.shape[1]):
            rows[a, c], rows[b, c] = rows[b, c], rows[a, c]
        k += 1
    return middle


def as_rows(const double[:, ::1] points, const double[::1] weights):
    """Rows that are named by their places."""
    cdef size_type dims = points.shape[1], i, c
    rows_array = np.empty((points.shape[0], dims + 2))
    cdef double[:, ::1] rows = rows_array
    with nogil:
        for i in range(points.shape[0]):
            for c in range(dims + 2):
                rows[i, c] = points[i, c] if c < dims else weights[i] if c == dims else i
    return rows_array


def total_error(const double[:, ::1] rows):
    """The rows' weighted squared error about their mean."""
    cdef Plane plane
    with nogil:
        plane = choose_plane(rows, 0, rows.shape[0], True)
    return max(plane.error, 0)


def halve(double[:, ::1] rows, double shift):
    """Cut two rows or more once, ignoring weights, ``shift`` standard deviations off the mean.

    Returns the cut's row, axis and position.
    """
    cdef node_t[::1] scratch = np.empty(rows.shape[0], np.int32)
    cdef size_type middle
    cdef double low = INFINITY, high = -INFINITY
    cdef Plane plane
    with nogil:
        plane = choose_plane(rows, 0, rows.shape[0], False)
        plane.position += shift * plane.deviation
        for middle in range(rows.shape[0]):
            low = min(low, rows[middle, plane.axis])
            high = max(high, rows[middle, plane.axis])
        if not low < plane.position < high:
            plane.position = (low + high) / 2
        middle = partition(rows, 0, rows.shape[0], plane, scratch)
    return middle, plane.axis, plane.position


cdef struct Cell:
    size_type start, stop
    Plane plane


def cut_cells(double[:, ::1] rows, size_type n_cells, tick, double[:, ::1] cuts=None):
    """Cut the cell with the most error until there are ``n_cells``, at most one a row.

    Returns the first row of each cell in the order they were made, so that any head of it is a
    coarser partition, and the error of the cell that each was cut from. ``cuts`` gets that cell's
    number, and the plane's axis and position.
    """
    n_cells = min(n_cells, rows.shape[0])
    arrays = np.zeros(n_cells, np.int64), np.full(n_cells, np.inf)
    cdef long long[::1] starts = arrays[0]
    cdef double[::1] errors = arrays[1]
    cdef node_t[::1] scratch = np.empty(rows.shape[0], np.int32)
    cdef unsigned char[::1] memory = np.empty(n_cells * sizeof(Cell), np.uint8)
    cdef Cell* cells = <Cell*>&memory[0]
    cdef Tournament worst = Tournament(n_cells)
    cdef size_type made, work = 0
    cdef node_t old
    cdef Cell cell
    cdef bint is_recorded = cuts is not None
    with nogil:
        open_cell(rows, cells, 0, 0, rows.shape[0], worst)
        for made in range(1, n_cells):
            old = worst.winners[1]
            cell = cells[old]
            starts[made] = partition(rows, cell.start, cell.stop, cell.plane, scratch)
            errors[made] = cell.plane.error
            if is_recorded:
                cuts[made, 0], cuts[made, 1] = old, cell.plane.axis
                cuts[made, 2] = cell.plane.position
            open_cell(rows, cells, old, cell.start, starts[made], worst)
            open_cell(rows, cells, <node_t>made, starts[made], cell.stop, worst)
            work += (cell.stop - cell.start) * rows.shape[1]
            if work > 1 << 24:
                work = 0
                with gil:
                    tick()
    return arrays


cdef inline void open_cell(
    const double[:, ::1] rows, Cell* cells, node_t name, size_type start, size_type stop,
    Tournament worst
) noexcept nogil:
    cells[name] = Cell(start, stop, choose_plane(rows, start, stop, True))
    worst.enter(name, max(cells[name].plane.error, 0) if stop - start > 1 else -INFINITY)
