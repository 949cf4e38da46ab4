"""HDF5's shuffle filter, which groups the first bytes of all items, then the second, and so on.

HDF5 runs its own filters under one lock; these run in any number of threads.
"""

from libc.stdint cimport uint8_t

from .common cimport size_type, vectorised


cdef inline void transpose(
    const uint8_t* source, uint8_t* out, size_type rows, size_type columns
) noexcept nogil:
    cdef size_type row, column
    if rows > columns:
        for row in range(rows):
            for column in range(columns):
                out[column * rows + row] = source[row * columns + column]
    else:
        for column in range(columns):
            for row in range(rows):
                out[column * rows + row] = source[row * columns + column]


cdef vectorised dispatch(
    const uint8_t* source, uint8_t* out, size_type rows, size_type columns
) noexcept nogil:
    # The loops vectorise where the short side is a constant: four is the pixel index.
    if columns == 4 and rows > 4:
        transpose(source, out, rows, 4)
    elif rows == 4 and columns >= 4:
        transpose(source, out, 4, columns)
    else:
        transpose(source, out, rows, columns)


def transpose_bytes(const uint8_t[:, ::1] source, uint8_t[:, ::1] out):
    """``out[:] = source.T``: a shuffle if the rows are items, its inverse if the columns are."""
    if out.shape[0] != source.shape[1] or out.shape[1] != source.shape[0]:
        raise ValueError("the output must have the source's shape, transposed")
    with nogil:
        dispatch(&source[0, 0], &out[0, 0], source.shape[0], source.shape[1])
