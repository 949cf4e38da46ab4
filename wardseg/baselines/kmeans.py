"""k-means, on the Lloyd kernel that refining uses."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._ext import lookup
from .._ext.cloud import BLOCK_POINTS, Cloud
from .._ext.lloyd import Lloyd
from .._ext.seeding import Seeder
from ..approximation import Approximation
from ..clustering.clouds import Frame, cut_into_cells
from ..clustering.lloyd import error_of, fill_empty, means_of
from ..clustering.partition import Partition
from ..errors import InputError, check_choice, checked_count
from ..images.read import Source
from ..index.leaves import Leaves
from ..index.subject import Subject
from ..parallel import Team


@dataclass(frozen=True)
class KMeans:
    """The settings that `kmeans` documents."""

    init: str = "k-means++"
    attempts: int = 1
    metric: str = "l2"
    max_iter: int = 300
    tol: float = 1e-4
    seed: int | None = 0

    def __post_init__(self) -> None:
        check_choice(self.init, ("k-means++", "random"), "init")
        check_choice(self.metric, ("l2", "l1"), "metric")
        checked_count(self.attempts, "attempts")
        checked_count(self.max_iter, "max_iter")
        if self.seed is not None and self.seed < 0:
            raise InputError(f"seed must not be negative, not {self.seed}")
        if not self.tol >= 0:
            raise InputError(f"tol must not be negative, not {self.tol}")

    def classes(self, leaves: Leaves, n: int, team: Team) -> NDArray[np.int32]:
        """Exactly ``n`` classes of the leaves, of which there must be as many."""
        points, weights, rng = leaves.points, leaves.weights, np.random.default_rng(self.seed)
        cells = cut_into_cells(points, weights, len(leaves) // BLOCK_POINTS + 1, team)
        cloud = Frame.around(points).cloud(cells, team)

        def attempt() -> NDArray[np.int32]:
            classes = np.empty(len(leaves), np.int32)
            classes[cells.order] = self._iterate(cloud, self._start(cloud, n, rng), team)
            return fill_empty(points, weights, classes, n)

        if self.attempts == 1:
            return attempt()
        tries = (attempt() for _ in range(self.attempts))
        return min(tries, key=lambda classes: error_of(points, weights, classes, n))

    def _start(self, cloud: Cloud, n: int, rng: np.random.Generator) -> NDArray[np.float64]:
        points, weights = cloud.points()
        # Waiting times rank the points as drawing pixels without repeating a colour would.
        waits = rng.exponential(size=cloud.size) / weights
        if self.init == "random":
            return points[np.argpartition(waits, n - 1)[:n]].astype(np.float64)
        seeder, draws = Seeder(cloud, int(waits.argmin())), 2 + int(math.log(n))
        chosen = [int(waits.argmin()), *(seeder.add(rng.random(draws)) for _ in range(n - 1))]
        return points[chosen].astype(np.float64)

    def _iterate(self, cloud: Cloud, centres: NDArray[np.float64], team: Team) -> NDArray[np.int32]:
        n = len(centres)
        lloyd = Lloyd(cloud, n, team, manhattan=self.metric == "l1")
        lloyd.assign(centres[:1])
        variance = lloyd.error / lloyd.totals[0, -1] / cloud.channels
        lloyd.assign(centres)
        for _ in range(self.max_iter):
            totals, before = lloyd.totals, centres
            centres = means_of(totals)
            if not totals[:, -1].all():
                single, weights = cloud.points()
                points = np.ascontiguousarray(single, np.float64)
                filled = fill_empty(points, weights, lloyd.labels, n)
                centres, _ = lookup.class_means(points, weights, filled, n)
            lloyd.assign(centres)
            if ((centres - before) ** 2).sum() <= self.tol * variance:
                break
        return lloyd.labels


def kmeans(
    source: Source,
    n: int,
    *,
    init: str = KMeans.init,
    attempts: int = KMeans.attempts,
    metric: str = KMeans.metric,
    max_iter: int = KMeans.max_iter,
    tol: float = KMeans.tol,
    seed: int | None = KMeans.seed,
    workers: int | None = None,
    **options: Any,
) -> Approximation:
    """Cluster an image's pixels into ``n`` classes, or as many as it has colours, by k-means.

    Parameters
    ----------
    init : {"k-means++", "random"}
        How the first centres are drawn from the pixels.
    attempts : int
        Runs from different starts; the one with the least error is kept.
    metric : {"l2", "l1"}
        How a pixel chooses its centre. Centres move to the mean in either case.
    max_iter, tol : int, float
        Stop after so many passes, or when the centres' squared moves sum to no more than ``tol``
        times the channels' mean variance, as in scikit-learn.
    seed : int or None
        None gives other starts on every call.
    **options
        ``space``, ``channel_weights``, ``mask``, ``alpha``, ``weights``, ``balance``: see `build`.
    """
    settings, n = KMeans(init, attempts, metric, max_iter, tol, seed), checked_count(n, "n")
    with Team(workers) as team:
        image, leaves, _ = Subject.read(source, **options).index(team)
        return Approximation(
            image, Partition(leaves, settings.classes(leaves, min(n, len(leaves)), team))
        )
