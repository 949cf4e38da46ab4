"""From pixels to their distinct values. Equal values merge for free, so Ward starts from these."""

from collections.abc import Callable
from functools import reduce
from operator import iadd, ior
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._ext import colours, lookup
from .limits import check_leaves
from .parallel import Team, spans

STRIP_BYTES = 1 << 19  # of pixels in one call of a kernel
MAX_LANES = 8  # each holds its own marks and counts, and more would only wait for memory


class Distinct(NamedTuple):
    """An image's distinct values, in rising order by channel, and which one each pixel has."""

    values: NDArray  # (L, C)
    counts: NDArray[np.int64]  # (L,)
    numbers: NDArray[np.int32]  # (H, W); -1 on unused pixels


def find_distinct(pixels: NDArray, used: NDArray[np.bool_] | None, team: Team) -> Distinct:
    """Count the values of an (H, W, C) array. Their order does not depend on where they lie."""
    strips = _Strips(pixels, used)
    values, counts = (_by_bitmap if strips.width <= 3 else _by_hashing)(strips, team)
    values = values.view(pixels.dtype)
    if pixels.dtype == np.uint8 and strips.width <= 3:  # the bitmap's order is the values' own
        return Distinct(values, counts, strips.index)
    order = _rising_order(values)
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.arange(len(order), dtype=np.int32)
    renumber(strips.index, numbers, team)
    return Distinct(values[order], counts[order], strips.index)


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
    """An image's pixels as rows of bytes, a cache-sized strip at a time, and the index to fill."""

    def __init__(self, pixels: NDArray, used: NDArray[np.bool_] | None) -> None:
        self.pixels, self.used = pixels, used
        self.width = pixels.shape[2] * pixels.itemsize
        self.index = np.empty(pixels.shape[:2], np.int32)
        self.rows = spans(len(pixels), STRIP_BYTES // (self.width * pixels.shape[1]))

    def visit(
        self, kernel: Callable, team: Team, stage: str, lane: int = 0, lanes: int = 1
    ) -> None:
        """Call ``kernel(pixels, used, index)`` on one of some equal shares of the strips."""
        share = self.rows[lane * len(self.rows) // lanes : (lane + 1) * len(self.rows) // lanes]
        for done, rows in enumerate(share):
            team.tick()
            team.report(stage, done / len(share))
            pixels = np.ascontiguousarray(self.pixels[rows]).reshape(-1).view(np.uint8)
            used = None if self.used is None else self.used[rows].ravel().view(np.uint8)
            kernel(pixels.reshape(-1, self.width), used, self.index[rows].ravel().view(np.uint32))


def _by_bitmap(strips: _Strips, team: Team) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    lanes = min(team.workers, MAX_LANES, -(-len(strips.rows) // 4))

    def mark(lane: int) -> NDArray[np.uint32]:
        bitmap = np.zeros(256**strips.width // 32, np.uint32)
        strips.visit(
            lambda p, u, _: colours.mark(p, u, bitmap), team, "finding colours", lane, lanes
        )
        return bitmap

    def count(lane: int) -> NDArray[np.int64]:
        counts = np.zeros(len(values), np.int64)
        strips.visit(
            lambda p, u, index: colours.number(p, u, directory, index, counts),
            team, "counting colours", lane, lanes,
        )  # fmt: skip
        return counts

    values, directory = colours.list_marked(reduce(ior, team.map(mark, range(lanes))), strips.width)
    return values, reduce(iadd, team.map(count, range(lanes)))


def _by_hashing(strips: _Strips, team: Team) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    seen = colours.ValueSet(strips.width)

    def number(*strip: NDArray) -> None:
        before = len(seen.found()[1])
        seen.number(*strip)
        if (count := len(seen.found()[1])).bit_length() > before.bit_length():
            check_leaves(count, strips.pixels.shape[2])  # before they fill the memory

    strips.visit(number, team, "counting colours")
    return seen.found()


def _rising_order(values: NDArray) -> NDArray[np.intp]:
    """Sort by the leading channels, which nearly always decide, then the ties by all of them."""
    lead = values[:, :3]
    order = np.lexsort(lead.T[::-1])
    if values.shape[1] <= 3 and values.dtype.kind != "f":
        return order
    ranked = lead[order]
    same = np.flatnonzero((ranked[1:] == ranked[:-1]).all(axis=1))
    places = np.union1d(same, same + 1)
    tied = values[order[places]]
    # The sign bits tell -0.0 from 0.0.
    keys = [*tied.T, *(~np.signbit(tied.T) if values.dtype.kind == "f" else ())]
    order[places] = order[places][np.lexsort(keys[::-1])]
    return order
