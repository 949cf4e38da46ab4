"""Fine cells as leaves, where the distinct values are too many."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ext import lookup
from .._ext.cells import as_rows
from .._ext.sieve import Sieve
from ..images.raster import in_stored_type
from ..images.spaces import Colouring, Space
from ..index.leaves import Blur, Leaves
from ..parallel import Team


class Moments(NamedTuple):
    """Some cells' pixels, means and errors: of the stored values, then of the points."""

    cells: NDArray[np.intp]
    counts: NDArray[np.int64]
    means: list[NDArray[np.float64]]  # just one if the points are the stored values
    residuals: list[float]


@dataclass(frozen=True)
class Cells:
    """Boxes that between them hold every possible value."""

    sieve: Sieve
    space: Space
    colouring: Colouring | None

    @classmethod
    def cut(cls, sample: Leaves, count: int, team: Team) -> "Cells":
        sieve = Sieve(as_rows(sample.points, sample.weights), count, team.tick)
        return cls(sieve, sample.space, sample.colouring)

    def find(self, values: NDArray) -> NDArray[np.int32]:
        return self.sieve.cells_of(self.space.convert(values, self.colouring))

    def measure(self, values: NDArray, counts: NDArray[np.int64]) -> Moments:
        part = Leaves(values, counts, None, self.space, self.colouring)
        found = self.sieve.cells_of(part.points)
        totals = lookup.class_counts(counts, found, len(self.sieve))
        cells = np.flatnonzero(totals)
        classes = (np.cumsum(totals > 0, dtype=np.int32) - 1).take(found)
        moments = Moments(cells, totals[cells], [], [])
        for points in [part.stored] if part.is_plain else [part.stored, part.points]:
            means = lookup.class_means(points, part.weights, classes, len(cells))[0]
            moments.means.append(means)
            gaps = lookup.squared_distances(points, classes, means)
            moments.residuals.append(float((gaps * counts).sum()))
        return moments

    def gather(
        self, parts: Iterable[Moments], ends: NDArray, nodata: float | None, team: Team
    ) -> tuple[Leaves, NDArray[np.int32]]:
        """The cells that have pixels as leaves, in order of colour, and the leaf of each cell."""
        counts = np.zeros(len(self.sieve), np.int64)
        means: list[NDArray[np.float64]] = []
        residuals = [0.0, 0.0]
        for part in parts:
            means = means or [np.zeros((len(counts), m.shape[1])) for m in part.means]
            before = counts[part.cells]
            counts[part.cells] += part.counts
            shares = part.counts / (before + part.counts)
            for k, mean in enumerate(means):
                gaps = part.means[k] - mean[part.cells]
                residuals[k] += part.residuals[k] + ((gaps**2).sum(1) * before * shares).sum()
                mean[part.cells] += gaps * shares[:, None]
        values = in_stored_type(means[0], ends.dtype, nodata)
        reach = float(ends[1]) - float(ends[0])
        blur = Blur(means[0], means[-1], residuals[len(means) - 1], residuals[0], reach)
        order = np.lexsort(values.T[::-1]).astype(np.int32)
        order = order[counts[order] > 0]
        leaf_of = np.zeros(len(counts), np.int32)
        leaf_of[order] = np.arange(len(order))
        leaves = Leaves(values, counts, None, self.space, self.colouring, blur)
        return leaves.take(order, team), leaf_of
