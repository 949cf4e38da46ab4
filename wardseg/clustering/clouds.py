"""Points made ready for Lloyd passes: sorted into nested cells, centred and scaled."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ext import cells
from .._ext.cloud import Cloud
from ..parallel import Team

THREADED_ROWS = 1 << 14
PARTS = 6


class Cells(NamedTuple):
    """Points so ordered that cells are ranges. Any head of ``starts`` is a coarser partition."""

    points: NDArray[np.float64]
    weights: NDArray[np.float64]
    starts: NDArray[np.integer]
    order: NDArray[np.int32]  # where each point came from


class Frame(NamedTuple):
    """The shift and scale that let single precision hold points of any size."""

    origin: NDArray[np.float64]
    scale: float

    @classmethod
    def around(cls, points: NDArray[np.float64]) -> "Frame":
        # A median, so that a stray value such as -9999 costs the others no digits.
        sample = points[:: len(points) // 256 + 1]
        origin = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2]
        reach = max(points.max() - origin.min(), origin.max() - points.min(), 1e-300)
        return cls(origin, 2.0 ** (20 - math.frexp(reach)[1]))

    def inward(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Points as a cloud has them."""
        moved = np.zeros((len(points), max(points.shape[1], 3)))
        moved[:, : points.shape[1]] = (points - self.origin) * self.scale
        return moved

    def cloud(self, cells: Cells, team: Team) -> Cloud:
        return Cloud(cells.points, cells.weights, cells.starts, self.origin, self.scale, team)


def principal_axes(
    points: NDArray[np.float64], weights: NDArray[np.float64], count: int
) -> NDArray[np.float64]:
    """The ``count`` directions in which a sample of the points varies most, as rows."""
    every = slice(None, None, len(points) // 8192 + 1)
    centred = points[every] - np.average(points[every], 0, weights[every])
    centred *= np.sqrt(weights[every] / weights[every].max())[:, None] / (
        np.abs(centred).max() or 1
    )
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors.T[::-1][:count]
    # Fixing the signs and rounding hide the last digits, in which LAPACK's builds differ.
    signs = np.sign(axes[np.arange(count), np.abs(axes).argmax(axis=1)])
    return np.rint(axes * signs[:, None] * 4096) / 4096


def cut_into_cells(
    points: NDArray[np.float64], weights: NDArray[np.float64], count: int, team: Team
) -> Cells:
    """Make ``count`` boxes, always cutting the one with the most error through its mean."""
    rows, count = cells.as_rows(points, weights), min(count, len(points))
    if len(rows) >= THREADED_ROWS and count > PARTS:
        starts = _cut_in_parts(rows, count, team)
    else:
        starts, _ = cells.cut_cells(rows, count, team.tick)
    return Cells(rows[:, :-2], rows[:, -2], starts, rows[:, -1].astype(np.int32))


def _cut_in_parts(rows: NDArray[np.float64], count: int, team: Team) -> NDArray[np.int64]:
    """Cut a few parts, give each a share of the cells by its error, and cut those in threads."""
    firsts, _ = cells.cut_cells(rows, PARTS, team.tick)
    offsets = np.sort(firsts)
    parts = np.split(rows, offsets[1:])
    # In three dimensions a cell's error goes as its share to the power of -5/3.
    needs = np.array(team.map(cells.total_error, parts)) ** 0.6 + 1e-300
    sizes, shares = np.diff(offsets, append=len(rows)), np.ceil(count * needs / needs.sum())
    while np.minimum(shares, sizes).sum() < count:
        shares = np.ceil(1.1 * shares)
    turns = np.argsort(-sizes, kind="stable").tolist()
    cuts = team.map(lambda k: cells.cut_cells(parts[k], int(shares[k]), team.tick), turns)
    starts = np.concatenate([cut[0][1:] + offsets[k] for k, cut in zip(turns, cuts, strict=True)])
    errors = np.concatenate([cut[1][1:] for cut in cuts])
    return np.append(firsts, starts[np.argsort(-errors, kind="stable")])[:count]
