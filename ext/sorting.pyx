"""Sorting pixels that are too wide for a bitmap, and finding them in a sorted list.

A key is a row of bytes that orders as a string does. An *entry* holds four bytes of a key in its
upper half and the key's row in its lower half. NumPy sorts the entries by the first four bytes.
Ties are then settled range by range: a ``mark`` is zero inside a range, and at its start one more
than the number of the word that its entries hold.
"""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from .common cimport NONE, node_t, prefetch, size_type

import numpy as np

cdef enum:
    AHEAD = 16  # entries between asking for a key and reading it


cdef inline uint64_t entry_of(
    const uint8_t[:, ::1] keys, uint32_t row, size_type word
) noexcept nogil:
    # The last word overlaps the one before, which is equal by then.
    cdef const uint8_t* at = &keys[row, min(4 * word, keys.shape[1] - 4)]
    return <uint64_t>(<uint32_t>at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3]) << 32 | row


def list_entries(
    const uint8_t[:, ::1] keys, size_type start, size_type stop, const uint8_t[::1] used,
    uint64_t[::1] entries
):
    """Fill ``entries`` from the used ones among some rows of keys. ``used`` may be None."""
    cdef size_type row, count = 0
    cdef bint all_used = used is None
    with nogil:
        for row in range(start, stop):
            if (all_used or used[row - start]) and count < entries.shape[0]:
                entries[count] = entry_of(keys, <uint32_t>row, 0)
                count += 1


def settle(const uint8_t[:, ::1] keys, uint64_t[::1] entries, uint16_t[::1] marks):
    """Finish sorting entries, so that each range is one value. Returns the number of values."""
    cdef size_type size = entries.shape[0], words = (keys.shape[1] + 3) // 4
    cdef size_type start = 0, stop, fetched = 0, count = 0, i
    cdef uint32_t low, high
    with nogil:
        for i in range(size):
            marks[i] = i == 0 or entries[i] >> 32 != entries[i - 1] >> 32
        while start < size:
            while fetched < min(start + AHEAD, size - 1):
                if not marks[fetched] or not marks[fetched + 1]:
                    prefetch(&keys[<uint32_t>entries[fetched], 0])
                fetched += 1
            stop, low, high = start + 1, entries[start] >> 32, entries[start] >> 32
            while stop < size and not marks[stop]:
                low = min(low, <uint32_t>(entries[stop] >> 32))
                high = max(high, <uint32_t>(entries[stop] >> 32))
                stop += 1
            if low < high:
                marks[part(entries, start, stop, low + (high - low) // 2)] = marks[start]
            elif stop - start > 1 and marks[start] < words:
                for i in range(start, stop):
                    entries[i] = entry_of(keys, <uint32_t>entries[i], marks[start])
                marks[start] += 1
            else:
                start, count = stop, count + 1
    return count


cdef inline size_type part(
    uint64_t[::1] entries, size_type start, size_type stop, uint32_t pivot
) noexcept nogil:
    """Move the entries up to ``pivot`` to the front, without a branch. Returns where they end."""
    cdef size_type middle = start, i
    cdef uint64_t entry
    for i in range(start, stop):
        entry = entries[i]
        entries[i] = entries[middle]
        entries[middle] = entry
        middle += entry >> 32 <= pivot
    return middle


def number(
    const uint8_t[:, ::1] keys, const uint64_t[::1] entries, const uint16_t[::1] marks,
    size_type first, uint8_t[:, ::1] values, long long[::1] counts, node_t[::1] numbers
):
    """Number settled entries from ``first``, into ``values``, ``counts`` and ``numbers`` by row."""
    cdef size_type size = entries.shape[0], value = first - 1, i
    with nogil:
        for i in range(size):
            if i + AHEAD < size:
                prefetch(&keys[<uint32_t>entries[i + AHEAD], 0])
                prefetch(&numbers[<uint32_t>entries[i + AHEAD]])
            if marks[i]:
                value += 1
                memcpy(&values[value, 0], &keys[<uint32_t>entries[i], 0], keys.shape[1])
            counts[value] += 1
            numbers[<uint32_t>entries[i]] = <node_t>value


def scatter(const uint8_t[:, ::1] keys):
    """A number for each key, whose leading bits are as good as random."""
    hashes_array = np.zeros(keys.shape[0], np.uint64)
    cdef uint64_t[::1] hashes = hashes_array
    cdef uint64_t state
    cdef size_type i, at
    with nogil:
        for i in range(keys.shape[0]):
            state = 1
            for at in range(keys.shape[1]):
                state = (state ^ state >> 32 ^ keys[i, at]) * 0x9E3779B97F4A7C15ULL
            hashes[i] = (state ^ state >> 32) * 0xD6E8FEB86659FD93ULL
    return hashes_array


def locate(const uint8_t[:, ::1] known, const uint8_t[:, ::1] keys):
    """The row of each key among the sorted ``known`` ones, or -1. Rising keys are found sooner."""
    rows_array = np.empty(keys.shape[0], np.int32)
    cdef node_t[::1] rows = rows_array
    cdef size_type size = known.shape[0], width = known.shape[1], low = 0, step, i
    with nogil:
        for i in range(keys.shape[0]):
            if memcmp(&known[low, 0], &keys[i, 0], width) > 0:
                low = 0
            step = 1
            while low + step < size and memcmp(&known[low + step, 0], &keys[i, 0], width) <= 0:
                low += step
                step *= 2
            while step > 1:
                step //= 2
                if low + step < size and memcmp(&known[low + step, 0], &keys[i, 0], width) <= 0:
                    low += step
            rows[i] = NONE if memcmp(&known[low, 0], &keys[i, 0], width) else <node_t>low
    return rows_array
