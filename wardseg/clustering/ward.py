"""Exact Ward: over a whole cloud of points, and inside each of many groups."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._ext import cells, trees, ward
from .._ext.checks import checked_points
from .._ext.forest import Forest
from ..parallel import Team

DEEP_LEAVES = 1 << 20  # past these, cells stand in for leaves wherever time would not be linear
REGION_SIZE = 8192  # clusters whose k-d tree fits a core's cache
# What one round leaves lies along its walls, so the next moves them.
WALL_SHIFTS = 0.0, 0.25, -0.25
FEW_CHANNELS = 4  # in which a k-d tree keeps Ward near linear
CELL_SIZE = 40
BATCH_SIZE = 8192  # nodes in one task of `ward_inside`


class Region(NamedTuple):
    """The clusters inside a box, as rows of (mean..., weight, name)."""

    rows: NDArray[np.float64]
    walls: NDArray[np.float64]  # (d, 2): each channel's low and high end


class Merged(NamedTuple):
    """What a round did in one region."""

    merges: NDArray[np.int32]
    costs: NDArray[np.float64]
    left: NDArray[np.float64]  # rows


def linkage(
    points: ArrayLike, weights: ArrayLike | None = None, *, workers: int | None = None
) -> NDArray[np.float64]:
    """Cluster points by Ward's method, exactly. The time is near linear in few dimensions.

    Parameters
    ----------
    points : array_like, shape (n, d) or (n,)
        Finite coordinates. A vector is n points on a line, not condensed distances.
    weights : array_like, shape (n,), optional
        Positive weights. A weight of k acts as k copies of its point.
    workers : int, optional
        Threads; all usable cores by default. The result does not depend on it.

    Returns
    -------
    ndarray, shape (n - 1, 4)
        SciPy's linkage matrix. A height is ``sqrt(2 * cost)``, as there, and the last column
        counts points, whatever their weights.
    """
    with Team(workers) as team:
        merges, costs = ward_merges(*checked_points(points, weights, "points"), team)
    trees.raise_to_children(merges, costs)
    order = np.argsort(costs, kind="stable")
    return trees.linkage_matrix(merges.take(order, axis=0), costs[order])


def ward_over(forest: Forest, roots: NDArray[np.int32], team: Team) -> None:
    """Link clusters into one by Ward. None may be more divisible than their cheapest merge."""
    names = roots.copy()
    for regions in _rounds(cells.as_rows(*forest._summarise(roots)), team):
        team.map(lambda region: forest._link_all(region.merges, names), regions)


def ward_inside(
    forest: Forest, roots: NDArray[np.int32] | None, bounds: NDArray[np.int64], team: Team
) -> NDArray[np.int32]:
    """Link each group ``roots[bounds[k]:bounds[k + 1]]`` by Ward, and return the new roots.

    None stands for all the nodes, in order.
    """
    size = int(bounds[-1])

    def link_batch(batch: NDArray[np.int64]) -> NDArray[np.int32]:
        start, stop = batch[0], batch[-1]
        nodes = np.arange(start, stop, dtype=np.int32) if roots is None else roots[start:stop]
        _link_groups(forest, nodes, batch - start, team, reorder=False)
        return np.minimum.reduceat(nodes, batch[:-1] - start)

    edges = sorted(set(np.searchsorted(bounds, [*range(0, size, BATCH_SIZE), size])))
    batches = [bounds[first : last + 1] for first, last in pairwise(edges)]
    return np.concatenate(team.map(link_batch, batches, "Ward inside superpixels"))


def _link_groups(
    forest: Forest,
    roots: NDArray[np.int32],
    bounds: NDArray[np.int64],
    team: Team,
    *,
    reorder: bool,
) -> None:
    """In many channels Ward is quadratic, so a large group is first built up from small cells."""
    points, weights = forest._summarise(roots)
    is_quick = points.shape[1] <= FEW_CHANNELS and len(forest) <= DEEP_LEAVES
    if is_quick or np.diff(bounds).max() <= 4 * CELL_SIZE:
        merges, _ = ward.ward_groups(points, weights, bounds, team.tick)
        forest._link_all(merges, roots.copy(), reorder)
        return
    rows = cells.as_rows(points, weights)
    starts = [
        start
        + np.sort(
            cells.cut_cells(rows[start:stop], max((stop - start) // CELL_SIZE, 1), team.tick)[0]
        )
        for start, stop in pairwise(bounds)
    ]
    inner, members = np.concatenate([*starts, [len(roots)]]), roots[rows[:, -1].astype(np.intp)]
    del points, rows
    merges, _ = ward.ward_groups(*forest._summarise(members), inner, team.tick)
    forest._link_all(merges, members.copy(), reorder)
    _link_groups(
        forest,
        np.minimum.reduceat(members, inner[:-1]),
        np.searchsorted(inner, bounds),
        team,
        reorder=True,
    )


def ward_merges(
    points: NDArray[np.float64], weights: NDArray[np.float64], team: Team
) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    """Ward's merges, children first, as pairs of names (keeper, joiner); and their costs."""
    merges, costs = [np.empty((0, 2), np.int32)], [np.empty(0)]
    for regions in _rounds(cells.as_rows(points, weights), team):
        merges += [region.merges for region in regions]
        costs += [region.costs for region in regions]
    return np.concatenate(merges), np.concatenate(costs)


def _rounds(rows: NDArray[np.float64], team: Team) -> Iterator[list[Merged]]:
    """Each round cuts space into regions, and the clusters that it leaves meet in the next.

    A thread makes those merges in its region that nothing outside could undercut.
    """
    count, size, shifts = len(rows), REGION_SIZE, cycle(WALL_SHIFTS)
    while len(rows) > 1:
        team.report("Ward", 1 - len(rows) / count)
        yield (regions := _merge_regions(rows, size, next(shifts), team))
        before, rows = len(rows), np.concatenate([region.left for region in regions])
        if 4 * len(rows) > 3 * before:  # the walls are in the way, as in many dimensions
            size = len(rows)
    team.report("Ward", 1.0)


def _merge_regions(rows: NDArray[np.float64], size: int, shift: float, team: Team) -> list[Merged]:
    if len(rows) <= size:
        return [Merged(*ward.ward_region(rows, np.empty((0, 2)), 1.0, team.tick))]
    regions, large = [], [Region(rows, np.tile([-np.inf, np.inf], (rows.shape[1] - 2, 1)))]
    while large:
        halves = [half for pair in team.map(partial(_halve, shift), large) for half in pair]
        regions += [half for half in halves if len(half.rows) <= size]
        large = [half for half in halves if len(half.rows) > size]
    least = rows[:, -2].min()
    return team.map(lambda region: Merged(*ward.ward_region(*region, least, team.tick)), regions)


def _halve(shift: float, region: Region) -> tuple[Region, Region]:
    middle, axis, position = cells.halve(region.rows, shift)
    low, high = region.walls.copy(), region.walls.copy()
    low[axis, 1] = high[axis, 0] = position
    return Region(region.rows[:middle], low), Region(region.rows[middle:], high)
