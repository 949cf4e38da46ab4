"""Colour superpixels that are the leaves of a tuned top.

The top grows from one leaf. Each step halves every leaf, keeps the best cuts, and moves colours
between the leaves for the good of all levels at once. A young top needs only coarse cells to stand
in for the colours, so several are grown and the best goes on. Where there are millions of colours,
fine cells stand in for them to the end.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ext import lookup, trees
from .._ext.cells import as_rows
from .._ext.cloud import BLOCK_POINTS, Cloud
from .._ext.forest import Forest
from .._ext.sieve import Sieve
from .._ext.tuner import Tuner
from ..clustering.clouds import Cells, Frame, cut_into_cells, principal_axes
from ..clustering.lloyd import means_of
from ..clustering.ward import DEEP_LEAVES
from ..index.distinct import look_up, renumber
from ..index.leaves import Leaves
from ..parallel import Team, spans
from .superpixels import Superpixels, by_label, colour_count


class Growth(NamedTuple):
    leaves: int  # to reach
    factor: float  # by which a step may multiply them
    rounds: int  # of 2-means, to halve a leaf
    passes: int  # of tuning after a step


STARTS = 4
MOST_CHANNELS = 16
COARSE_CELLS, FINE_CELLS, DEEP_CELLS = 512, 4096, 1 << 17
DEEP_SAMPLE = 1 << 19
ON_COARSE = Growth(32, 1.5, 3, 4)
ON_FINE = Growth(256, 1.5, 3, 4), Growth(720, 2, 2, 2)
ON_COLOURS = Growth(2**31, 2, 1, 3)


class TunedTop:
    """A hierarchy of up to ``count`` classes of the leaves, with a low error at every level."""

    _axes: NDArray[np.float64] | None
    _frame: Frame

    def __init__(self, leaves: Leaves, count: int | None, team: Team) -> None:
        self._count, self._team = colour_count(leaves, count), team
        # Every doubling of N matters alike.
        self._importance = 1 / np.arange(1.0, 2 * self._count + 1)
        team.report("tuning", 0.0)
        is_deep = len(leaves) > DEEP_LEAVES
        colours, where = self._sieved(leaves) if is_deep else self._sorted(leaves)
        fine = colours.coarsen(FINE_CELLS)
        coarse = fine.coarsen(COARSE_CELLS)
        team.report("tuning", 0.3)

        starts = team.map(
            lambda seed: self._grow(coarse, None, ON_COARSE, seed=seed), range(STARTS)
        )
        top = min(starts, key=lambda top: top.score(min(ON_COARSE.leaves, self._count)))
        top = self._grow(fine, top, *ON_FINE)
        team.report("tuning", 0.4)
        self._top = self._grow(colours, top, ON_COLOURS)
        if is_deep:
            self.superpixels = by_label(look_up(self._top.labels, where, team))
        else:
            self.superpixels = Superpixels(*trees.group_by(self._top.labels, where))
        team.report("tuning", 1.0)

    def link_over(self, forest: Forest, roots: NDArray[np.int32]) -> None:
        """Link clusters as the top links the leaves that their means lie in, restoring order."""
        n_cells = len(roots) // BLOCK_POINTS + 1
        means, weights = forest._summarise(roots)
        cells = cut_into_cells(self._projected(means), weights, n_cells, self._team)
        places = self._top.place(self._frame.cloud(cells, self._team), self._team)
        totals, merges = self._top.tree
        # Each cluster joins its leaf, which starts with no root, and then the leaves join.
        joins = np.column_stack([places, len(totals) + cells.order])
        names = np.append(np.full(len(totals), -1, np.int32), roots)
        forest._link_all(np.concatenate([joins, merges]), names, reorder=True)

    def _sorted(self, leaves: Leaves) -> tuple[Cloud, NDArray[np.int32]]:
        """A cloud of the leaves, and the leaf that each of its points is."""
        n_cells = max(FINE_CELLS, len(leaves) // BLOCK_POINTS)
        cells = cut_into_cells(self._fitted(leaves), leaves.weights, n_cells, self._team)
        return self._frame.cloud(cells, self._team), cells.order

    def _sieved(self, leaves: Leaves) -> tuple[Cloud, NDArray[np.int32]]:
        """A cloud of the means of cells that are cut from a sample, and the cell of each leaf."""
        sample = leaves.take(
            np.arange(0, len(leaves), len(leaves) // DEEP_SAMPLE, dtype=np.int32), self._team
        )
        sieve = Sieve(as_rows(self._fitted(sample), sample.weights), DEEP_CELLS, self._team.tick)
        where = np.empty(len(leaves), np.int32)

        def sift(span: slice) -> NDArray[np.float64]:
            part = leaves.part(span)
            points = self._projected(part.points)
            where[span] = sieve.cells_of(points)
            means, weights = lookup.class_means(points, part.weights, where[span], len(sieve))
            return np.column_stack([(means - self._frame.origin) * weights[:, None], weights])

        totals = sum(self._team.stream(sift, spans(len(leaves), DEEP_SAMPLE)), np.zeros(1))
        is_full = totals[:, -1] > 0
        numbers = np.cumsum(is_full, dtype=np.int32) - 1
        renumber(where, numbers, self._team)
        starts = np.append(0, numbers[sieve.starts[is_full[sieve.starts]]])
        starts = starts[np.sort(np.unique(starts, return_index=True)[1])]
        means = means_of(totals[is_full]) + self._frame.origin
        self._frame = Frame.around(means)
        cells = Cells(means, totals[is_full, -1], starts, numbers)
        return self._frame.cloud(cells, self._team), where

    def _fitted(self, leaves: Leaves) -> NDArray[np.float64]:
        """Suit the axes and the frame to some leaves, and give their points along those axes."""
        is_wide = leaves.points.shape[1] > MOST_CHANNELS
        self._axes = (
            principal_axes(leaves.points, leaves.weights, MOST_CHANNELS) if is_wide else None
        )
        points = self._projected(leaves.points)
        self._frame = Frame.around(points)
        return points

    def _projected(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Boxes rule out few centres in many channels, so the top sees only the main directions."""
        if self._axes is None:
            return points
        axes, parts = self._axes, spans(len(points), 4096)
        return np.concatenate(
            self._team.map(lambda part: np.einsum("ij,kj->ik", points[part], axes), parts)
        )

    def _grow(self, cloud: Cloud, earlier: Tuner | None, *plan: Growth, seed: int = 0) -> Tuner:
        top = Tuner(cloud, min(plan[-1].leaves, self._count), self._importance, self._team, seed)
        if earlier is not None:
            top.tree = earlier.tree
            top.tune(plan[0].passes - 1)
        for step in plan:
            top.grow(min(step.leaves, self._count), step.factor, step.rounds, step.passes)
        return top
