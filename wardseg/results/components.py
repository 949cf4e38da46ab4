"""Connected objects in a mask, and speckles in a label image."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._ext import regions
from ..clustering.matching import overlaps
from ..errors import check_connectivity, checked_count
from ..index.distinct import look_up, renumber
from ..index.leaves import Leaves
from ..index.pixels import IndexedImage
from ..parallel import Team
from ..tables import Record

FIELDS = ["area", "share", "centroid", "box", "hex", "mean"]


@dataclass(frozen=True)
class Tidying:
    """Which objects of a mask count, as `Approximation.objects` documents."""

    min_area: int = 1
    largest: bool = False
    fill_holes: bool = False
    connectivity: int = 8

    def __post_init__(self) -> None:
        check_connectivity(self.connectivity)
        checked_count(self.min_area or 1, "min_area")

    def find(
        self, mask: NDArray[np.bool_], image: IndexedImage, leaves: Leaves
    ) -> tuple[NDArray[np.bool_], list[Record]]:
        """The mask of the objects that count, and a record for each, the largest first."""
        if not mask.any():
            return mask, []
        # Only the box around the mask needs work.
        rows, columns = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
        window = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
        part, index = mask[window], image.index[window]
        if self.fill_holes:
            part = _filled(part, self.connectivity) & (index >= 0)
        numbers, count = _label(part, self.connectivity)
        sums, boxes = regions.measure(numbers, count, index, leaves.stored)
        kept = np.argsort(-sums[:, 0], kind="stable")[: 1 if self.largest else None]
        kept = kept[sums[kept, 0] >= self.min_area]
        tidy = np.zeros_like(mask)
        if len(kept) < count:
            with Team(image.workers) as team:
                part = look_up(np.bincount(kept, minlength=count + 1) > 0, numbers, team)
        tidy[window] = part
        corner = [columns[0], rows[0]]
        return tidy, _records(sums[kept], boxes[kept] + corner * 2, corner, leaves, image.n_pixels)


def _label(mask: NDArray[np.bool_], connectivity: int) -> tuple[NDArray[np.int32], int]:
    """The object of each pixel, or -1; and how many there are."""
    numbers, kinds, _ = regions.flat_regions(
        np.subtract(mask, 1, dtype=np.int8, order="C"), connectivity == 8
    )
    return numbers, len(kinds)


def _filled(mask: NDArray[np.bool_], connectivity: int) -> NDArray[np.bool_]:
    """What is left around 8-connected objects is 4-connected, and the reverse."""
    gaps, _ = _label(np.pad(~mask, 1, constant_values=True), 12 - connectivity)
    return gaps[1:-1, 1:-1] != gaps[0, 0]


def _records(
    sums: NDArray, boxes: NDArray, corner: list, leaves: Leaves, n_pixels: int
) -> list[Record]:
    areas, means = sums[:, 0], sums[:, 3:] / sums[:, :1]
    codes = leaves.colouring.hex(means) if leaves.colouring and len(means) else [None] * len(means)
    columns = areas.astype(int), areas / n_pixels, sums[:, 1:3] / sums[:, :1] + corner, boxes
    rows = zip(*(column.tolist() for column in columns), codes, means.tolist(), strict=True)
    return [dict(zip(FIELDS, row, strict=True)) for row in rows]


def despeckled(
    labels: NDArray[np.int32], min_area: int, connectivity: int, team: Team
) -> NDArray[np.int32]:
    """Give each region under ``min_area`` to the larger neighbour that it has most border with."""
    least, diagonal = min(min_area, labels.size), connectivity == 8
    while True:
        numbers, kinds, sizes = regions.flat_regions(labels, diagonal)
        givers, takers = regions.borders_of_small(numbers, sizes, least, diagonal)
        if not len(givers):
            return labels
        borders = overlaps(givers, takers)
        order = np.argsort(borders.pixels, kind="stable")
        target = np.arange(len(sizes))
        target[borders.first[order]] = borders.second[order]
        while not np.array_equal(target, further := target[target]):
            target = further
        renumber(numbers, kinds[target], team)
        labels = numbers


def touch(first: NDArray[np.bool_], second: NDArray[np.bool_], connectivity: int) -> bool:
    from scipy import ndimage

    around = ndimage.generate_binary_structure(2, connectivity // 4)
    return bool(np.any(ndimage.binary_dilation(first, around, mask=second) & second))
