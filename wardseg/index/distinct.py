"""From pixels to their distinct values. Equal values merge for free, so Ward starts from these."""

from collections.abc import Callable
from functools import reduce
from itertools import accumulate, pairwise
from operator import iadd, ior
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ext import colours, lookup, sorting
from ..limits import IN_CELLS, check_memory
from ..parallel import Team, spans
from .keys import as_keys, from_keys

STRIP_BYTES = 1 << 19  # of pixels in one call of a kernel
SORTED_AT_ONCE = 1 << 18
MAX_LANES = 8  # each holds its own marks and counts, and more would only wait for memory


class Distinct(NamedTuple):
    """An image's distinct values, in rising order by channel, and which one each pixel has."""

    values: NDArray  # (L, C)
    counts: NDArray[np.int64]  # (L,)
    numbers: NDArray[np.int32]  # (H, W); -1 on unused pixels


def find_distinct(pixels: NDArray, used: NDArray[np.bool_] | None, team: Team) -> Distinct:
    """Count the values of an (H, W, C) array. Their order does not depend on where they lie."""
    strips = _Strips(pixels, used)
    keys, counts = (_by_bitmap if strips.width <= 3 else _by_sorting)(strips, team)
    return Distinct(from_keys(keys, pixels.dtype), counts, strips.index)


def distinct_pairs(
    first: NDArray[np.int32], second: NDArray[np.int32], used: NDArray[np.bool_] | None, team: Team
) -> Distinct:
    """As `find_distinct` of two planes of numbers from 0. Most pairs fit three bytes."""
    base = int(second.max()) + 1
    width = max(-(-(int(first.max()) * base + base - 1).bit_length() // 8), 1)
    keys = np.empty((*first.shape, width), np.uint8)

    def pack(rows: slice) -> None:
        codes = first[rows] * np.int64(base) + second[rows]
        for place in range(width):
            keys[rows, :, place] = codes >> 8 * (width - 1 - place)

    team.map(pack, spans(len(keys), STRIP_BYTES // (8 * keys.shape[1])))
    found = find_distinct(keys, used, team)
    codes = found.values @ 256 ** np.arange(width - 1, -1, -1)
    return found._replace(values=np.column_stack(np.divmod(codes, base)).astype(np.int32))


def renumber(index: NDArray[np.int32], numbers: NDArray[np.int32], team: Team) -> None:
    """Replace, in place, each entry of an index by its new number. -1 stays."""
    look_up(np.append(numbers, np.int32(-1)), index, team, out=index)


def look_up(
    table: NDArray, index: NDArray[np.int32], team: Team, out: NDArray | None = None
) -> NDArray:
    """``table[index]`` at the speed of memory. As in NumPy, -1 gives the last row."""
    if out is None:
        out = np.empty(index.shape + table.shape[1:], table.dtype)
    rows = np.ascontiguousarray(table).reshape(len(table), -1).view(np.uint8)
    flat_index = np.ascontiguousarray(index).reshape(-1).view(np.uint32)
    flat_out = out.reshape(-1).view(np.uint8).reshape(-1, rows.shape[1])
    team.map(
        lambda span: lookup.look_up(rows, flat_index[span], flat_out[span]),
        spans(index.size, 1 << 20),
    )
    return out


class _Strips:
    """An image's pixels as keys, a cache-sized strip at a time, and the index to fill."""

    def __init__(self, pixels: NDArray, used: NDArray[np.bool_] | None) -> None:
        self.pixels, self.used = pixels, used
        self.width = pixels.shape[2] * pixels.itemsize
        self.index = np.empty(pixels.shape[:2], np.int32)
        self.rows = spans(len(pixels), STRIP_BYTES // (self.width * pixels.shape[1]))

    def read(self, rows: slice) -> tuple[NDArray[np.uint8], NDArray[np.uint8] | None]:
        """A strip's keys, and which of them are used."""
        used = None if self.used is None else self.used[rows].ravel().view(np.uint8)
        return as_keys(self.pixels[rows].reshape(-1, self.pixels.shape[2])), used

    def visit(self, kernel: Callable, totals: list[NDArray], team: Team, stage: str) -> None:
        """Call ``kernel(keys, used, index, total)`` on each strip; a thread has one total."""
        queue = enumerate(self.rows)

        def work(total: NDArray) -> None:
            for done, rows in queue:
                team.tick()
                team.report(stage, done / len(self.rows))
                kernel(*self.read(rows), self.index[rows].ravel().view(np.uint32), total)

        team.map(work, totals)


def _by_bitmap(strips: _Strips, team: Team) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    def mark(keys: NDArray, used: NDArray | None, _: NDArray, bitmap: NDArray) -> None:
        colours.mark(keys, used, bitmap)

    def count(keys: NDArray, used: NDArray | None, index: NDArray, counts: NDArray) -> None:
        colours.number(keys, used, directory, index, counts)

    lanes = range(min(team.workers, MAX_LANES, -(-len(strips.rows) // 4)))
    bitmaps = [np.zeros(256**strips.width // 32, np.uint32) for _ in lanes]
    strips.visit(mark, bitmaps, team, "finding colours")
    values, directory = colours.list_marked(reduce(ior, bitmaps), strips.width)
    counts = [np.zeros(len(values), np.int64) for _ in lanes]
    strips.visit(count, counts, team, "counting colours")
    return values, reduce(iadd, counts)


def _by_sorting(strips: _Strips, team: Team) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    check_memory("sorting the pixels", strips.index.size * (strips.width + 14), IN_CELLS)
    keys, entries = _entries(strips, team)
    parts, marks = _sort(entries, team), np.empty(len(entries), np.uint16)
    found = team.map(
        lambda s: sorting.settle(keys, entries[s], marks[s]), parts, "counting colours"
    )
    firsts = list(accumulate(found, initial=0))
    values, counts = np.empty((firsts[-1], strips.width), np.uint8), np.zeros(firsts[-1], np.int64)
    numbers = strips.index.ravel()
    if strips.used is not None:
        numbers.fill(-1)
    team.map(
        lambda k: sorting.number(
            keys, entries[parts[k]], marks[parts[k]], firsts[k], values, counts, numbers
        ),
        range(len(parts)),
    )
    return values, counts


def _entries(strips: _Strips, team: Team) -> tuple[NDArray[np.uint8], NDArray[np.uint64]]:
    """The key of each pixel, and an entry, as `sorting` has them, for each used one."""
    across, used = strips.pixels.shape[1], strips.used
    sizes = (
        strips.index[rows].size if used is None else int(np.count_nonzero(used[rows]))
        for rows in strips.rows
    )
    bounds = list(accumulate(sizes, initial=0))
    keys = np.empty((strips.index.size, strips.width), np.uint8)
    entries = np.zeros(bounds[-1], np.uint64)

    def fill(k: int) -> None:
        start, stop = strips.rows[k].start * across, strips.rows[k].stop * across
        keys[start:stop], marked = strips.read(strips.rows[k])
        sorting.list_entries(keys, start, stop, marked, entries[bounds[k] : bounds[k + 1]])

    team.map(fill, range(len(strips.rows)), "finding colours")
    return keys, entries


def _sort(entries: NDArray[np.uint64], team: Team) -> list[slice]:
    """Sort in place, in threads. Gives parts that divide no tie of the entries' upper halves."""

    def halve(part: NDArray[np.uint64]) -> list[NDArray[np.uint64]]:
        part.partition(len(part) // 2)
        return np.split(part, [len(part) // 2])

    parts = [entries]
    while len(parts[0]) > SORTED_AT_ONCE:
        parts = [half for halves in team.map(halve, parts) for half in halves]
    team.map(np.ndarray.sort, parts, "sorting colours")
    edges = np.searchsorted(entries, entries[::SORTED_AT_ONCE] >> 32 << 32)
    return [slice(*ends) for ends in pairwise(sorted({*edges.tolist(), len(entries)}))]
