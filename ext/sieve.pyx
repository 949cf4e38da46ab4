"""Sorting any points into the cells that were cut from a sample of them."""

cimport cython
from libc.math cimport INFINITY

from .common cimport node_t, size_type

import numpy as np

from .cells import cut_cells

cdef enum:
    ABREAST = 16  # points that go down together, so that their waits for memory overlap


cdef struct Fork:
    double position
    node_t axis
    node_t below  # the fork under the plane; the next one lies above it. A cell leads to itself


@cython.final
cdef class Sieve:
    """The planes by which `cells.cut_cells` makes up to ``n_cells`` cells of some rows.

    Cells are numbered so that those of a coarser cell are a range. ``starts`` lists the first cell
    of each range, from coarse to fine.
    """

    cdef const unsigned char[::1] forks
    cdef const node_t[::1] cells  # by fork
    cdef size_type dims
    cdef readonly object starts

    def __init__(self, double[:, ::1] rows, size_type n_cells, tick):
        n_cells = min(n_cells, rows.shape[0])
        cdef double[:, ::1] cuts = np.empty((n_cells, 3))
        firsts, _ = cut_cells(rows, n_cells, tick, cuts)
        cdef unsigned char[::1] memory = np.empty(2 * n_cells * sizeof(Fork), np.uint8)
        cdef Fork* forks = <Fork*>&memory[0]
        cdef node_t[::1] fork_of = np.zeros(n_cells, np.int32)  # by cell, in the order of making
        cdef size_type made, old
        for made in range(1, n_cells):
            old = <size_type>cuts[made, 0]
            forks[fork_of[old]] = Fork(cuts[made, 2], <node_t>cuts[made, 1], <node_t>(2 * made - 1))
            fork_of[old], fork_of[made] = 2 * made - 1, 2 * made
        for made in range(n_cells):
            forks[fork_of[made]] = Fork(INFINITY, 0, fork_of[made])
        starts, cells = np.empty(n_cells, np.int32), np.zeros(2 * n_cells, np.int32)
        starts[np.argsort(firsts)] = np.arange(n_cells)
        cells[fork_of] = starts
        self.__setstate__((np.asarray(memory), cells, rows.shape[1] - 2, starts))

    def __len__(self):
        return len(self.starts)

    def __reduce__(self):
        state = np.asarray(self.forks), np.asarray(self.cells), self.dims, self.starts
        return Sieve.__new__, (Sieve,), state

    def __setstate__(self, state):
        self.forks, self.cells, self.dims, self.starts = state

    def cells_of(self, const double[:, ::1] points):
        """The cell of each point."""
        if points.shape[1] != self.dims:
            raise ValueError("the points have other channels than the sample")
        found_array = np.empty(points.shape[0], np.int32)
        cdef node_t[::1] found = found_array
        cdef const Fork* forks = <const Fork*>&self.forks[0]
        cdef node_t at[ABREAST]
        cdef node_t moved, to
        cdef size_type first = 0, count, k
        with nogil:
            while first < points.shape[0]:
                count, moved = min(ABREAST, points.shape[0] - first), 1
                for k in range(count):
                    at[k] = 0
                while moved:
                    moved = 0
                    for k in range(count):
                        to = forks[at[k]].below + (
                            points[first + k, forks[at[k]].axis] > forks[at[k]].position
                        )
                        moved, at[k] = moved | (to ^ at[k]), to
                for k in range(count):
                    found[first + k] = self.cells[at[k]]
                first += count
        return found_array
