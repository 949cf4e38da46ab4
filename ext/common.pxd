# Types that every kernel shares.

from libc.stdint cimport int32_t

ctypedef int32_t node_t  # names a point, a cluster or a tree node
ctypedef Py_ssize_t size_type  # counts and positions

cdef enum:
    NONE = -1

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__)
    #define WARDSEG_CLONES __attribute__((flatten, target_clones("avx512f", "avx2", "default")))
    #else
    #define WARDSEG_CLONES
    #endif
    #if defined(__GNUC__)
    /* Without the empty statement, GCC drops calls of functions that only prefetch. */
    #define WARDSEG_PREFETCH(address) ({ __builtin_prefetch(address); __asm__ volatile(""); })
    #else
    #define WARDSEG_PREFETCH(address)
    #endif
    """
    void prefetch "WARDSEG_PREFETCH"(const void* address) noexcept nogil

    # The return type of a function that is compiled once per instruction set, with all that it
    # calls. The loader picks the widest one that the CPU has. It returns nothing.
    ctypedef void vectorised "WARDSEG_CLONES void"


cdef inline double ward_cost(
    const double* a, double weight_a, const double* b, double weight_b, size_type dims
) noexcept nogil:
    """The rise in squared error when two clusters merge. Exactly symmetric."""
    cdef double squared = 0
    cdef size_type c
    for c in range(dims):
        squared += (a[c] - b[c]) * (a[c] - b[c])
    return squared * (weight_a * weight_b / (weight_a + weight_b))


cdef inline void pool_means(
    const double* a, double weight_a, const double* b, double weight_b, size_type dims, double* out
) noexcept nogil:
    """The mean of a union. Exactly symmetric, and exact where the two means agree."""
    cdef double total = weight_a + weight_b
    cdef double share_a = weight_a / total, share_b = weight_b / total
    cdef size_type c
    for c in range(dims):
        out[c] = a[c] if a[c] == b[c] else a[c] * share_a + b[c] * share_b
