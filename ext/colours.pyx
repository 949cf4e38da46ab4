"""Finding the distinct values among pixels of up to three bytes.

They are marked in a bitmap of all 2^24, and a value's number is the count of marks before its own.
``used`` may be None, and an unused pixel gets the number -1.
"""

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from .common cimport size_type, vectorised

import numpy as np

cdef uint32_t NO_NUMBER = 0xFFFFFFFFU


cdef inline uint32_t key_of(const uint8_t* pixel, size_type width) noexcept nogil:
    if width == 3:
        return pixel[0] << 16 | pixel[1] << 8 | pixel[2]
    return pixel[0] << 8 | pixel[1] if width == 2 else pixel[0]


cdef inline uint32_t count_bits(uint32_t bits) noexcept nogil:
    # Compilers know this idiom, and use the instruction where there is one.
    bits -= (bits >> 1) & 0x55555555U
    bits = (bits & 0x33333333U) + ((bits >> 2) & 0x33333333U)
    return (((bits + (bits >> 4)) & 0x0F0F0F0FU) * 0x01010101U) >> 24


def mark(const uint8_t[:, ::1] pixels, const uint8_t[::1] used, uint32_t[::1] bitmap):
    """Set the bit of each used pixel's value."""
    cdef size_type width = pixels.shape[1], i
    cdef bint all_used = used is None
    cdef uint32_t key
    with nogil:
        for i in range(pixels.shape[0]):
            if all_used or used[i]:
                key = key_of(&pixels[i, 0], width)
                bitmap[key >> 5] |= 1U << (key & 31)


def list_marked(const uint32_t[::1] bitmap, size_type width):
    """The marked values in rising order, and the directory that `number` needs.

    A directory entry is a word of the bitmap, with the count of earlier marks in its upper half.
    """
    values_array = np.empty((int(np.bitwise_count(bitmap).sum()), width), np.uint8)
    directory_array = np.empty(bitmap.shape[0], np.uint64)
    cdef uint8_t[:, ::1] values = values_array
    cdef uint64_t[::1] directory = directory_array
    cdef size_type count = 0, word, c
    cdef uint32_t bits, key
    with nogil:
        for word in range(bitmap.shape[0]):
            bits = bitmap[word]
            if bits:
                directory[word] = <uint64_t>count << 32 | bits
            while bits:
                key = <uint32_t>word << 5 | count_bits(~bits & (bits - 1))
                for c in range(width):
                    values[count, c] = <uint8_t>(key >> 8 * (width - 1 - c))
                count += 1
                bits &= bits - 1
    return values_array, directory_array


def number(
    const uint8_t[:, ::1] pixels, const uint8_t[::1] used, const uint64_t[::1] directory,
    uint32_t[::1] numbers, long long[::1] counts
):
    """Write each marked pixel's number into ``numbers``, and add it to ``counts``."""
    cdef bint all_used = used is None
    with nogil:
        number_pixels(pixels, used, all_used, directory, numbers, counts)


cdef vectorised number_pixels(
    const uint8_t[:, ::1] pixels, const uint8_t[::1] used, bint all_used,
    const uint64_t[::1] directory, uint32_t[::1] numbers, long long[::1] counts
) noexcept nogil:
    cdef size_type width = pixels.shape[1], i
    cdef uint32_t key, found, most = <uint32_t>counts.shape[0] - 1
    cdef uint64_t entry
    for i in range(pixels.shape[0]):
        if all_used or used[i]:
            key = key_of(&pixels[i, 0], width)
            entry = directory[key >> 5]
            found = <uint32_t>(entry >> 32) + count_bits(<uint32_t>entry & ((1U << (key & 31)) - 1))
            found = min(found, most)  # another thread may have changed the pixels since `mark`
            numbers[i] = found
            counts[found] += 1
        else:
            numbers[i] = NO_NUMBER
