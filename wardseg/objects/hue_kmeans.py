"""Outlier-trimmed k-means on hue, after Liu, Yu and Ren, for fruit in uneven light."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..baselines.kmeans import KMeans
from ..errors import InputError, checked_count
from ..images.median import median_filter
from ..images.raster import Raster
from ..images.spaces import Space
from ..index.distinct import find_distinct
from ..index.leaves import Leaves
from ..parallel import Team
from ..results.names import srgb_of

HUE_BINS = 720


@dataclass(frozen=True)
class HueKMeans:
    """The steps of ``detect(cluster=...)``'s two-class clustering of hue.

    Parameters
    ----------
    gamma : float
        The power that sRGB values from 0 to 1 are raised to; under 1 brightens shadows.
    median : int
        The side of a median filter; 1 leaves it out.
    neighbors : int
        The nearest colours that a colour's outlier factor is judged by.
    channel_weights : three floats
        Of red, green and blue in the distance between colours.
    bits : int
        Colours that agree in so many bits of each channel are scored as one.
    trim : float
        The share of those colours, the highest factors, that the two hues are not fitted to.
    """

    gamma: float = 0.8
    median: int = 3
    neighbors: int = 10
    channel_weights: Sequence[float] = (3, 4, 2)
    bits: int = 6
    trim: float = 0.1

    def __post_init__(self) -> None:
        for name in ("median", "neighbors", "bits"):
            checked_count(getattr(self, name), name)
        if not (
            self.gamma > 0
            and 0 <= self.trim < 1
            and self.bits <= 8
            and len(self.channel_weights) == 3
        ):
            raise InputError(
                "gamma must be above 0, trim from 0 to under 1, bits at most 8, and weights three"
            )

    def _filtered(self, raster: Raster, team: Team) -> Raster:
        """A median commutes with gamma, which can therefore wait for the distinct colours."""
        filtered = median_filter(raster.pixels, self.median, team)
        if raster.used is not None:  # near unused pixels, their values would leak in
            from scipy import ndimage

            near = ndimage.maximum_filter(~raster.used, self.median)
            filtered[near] = raster.pixels[near]
        return replace(raster, pixels=filtered)

    def _classes(self, leaves: Leaves, team: Team) -> NDArray[np.int32]:
        rgb = srgb_of(leaves) ** self.gamma
        coarse = np.minimum(rgb * 2**self.bits, 2**self.bits - 1).astype(np.uint8)
        colours, _, numbers = find_distinct(coarse[:, None], None, team)
        points = Space("native", self.channel_weights).convert(colours, None)
        ranking = np.argsort(outlier_factors(points, self.neighbors, team), kind="stable")
        kept = np.ones(len(colours), bool)
        kept[ranking[len(colours) - int(self.trim * len(colours)) :]] = False

        red, green, blue = rgb.T
        hue = np.arctan2(np.sqrt(3) * (green - blue), 2 * red - green - blue)  # HSI's
        bins = np.rint(hue * HUE_BINS / (2 * np.pi)).astype(np.intp) % HUE_BINS
        weights = np.bincount(bins, leaves.weights * kept[numbers[:, 0]], HUE_BINS)
        angles, seen = np.arange(HUE_BINS) * 2 * np.pi / HUE_BINS, weights > 0
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        sample = Leaves(circle[seen], np.ones(seen.sum(), np.int64), weights[seen].astype(float))
        classes = KMeans(attempts=8).classes(sample, min(2, len(sample)), team)
        centres = np.array(
            [weights[seen][classes == k] @ circle[seen][classes == k] for k in np.unique(classes)]
        )
        centres /= np.maximum(np.hypot(*centres.T), 1e-300)[:, None]
        return (circle @ centres.T).argmax(axis=1).astype(np.int32)[bins]


def outlier_factors(points: NDArray[np.float64], neighbors: int, team: Team) -> NDArray[np.float64]:
    """Each point's distance to the centroid of its neighbours, over the mean of theirs."""
    from scipy.spatial import KDTree

    count = min(neighbors, len(points) - 1)
    if not count:
        return np.zeros(1)
    nearest = KDTree(points).query(points, range(2, count + 2), workers=team.workers)[1]
    deviations = np.sqrt(sum((column - column[nearest].mean(axis=1)) ** 2 for column in points.T))
    return deviations / np.maximum(deviations[nearest].mean(axis=1), 1e-12)
