"""From an image, and how its error is to be measured, to leaves and an index."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._ext.checks import MAX_MAGNITUDE, MAX_WEIGHT, is_measurable, is_weighable
from .distinct import find_distinct
from .errors import InputError
from .images.raster import Raster, both
from .images.read import Source, read, read_beside
from .images.spaces import Colouring, Space
from .leaves import IndexedImage, Leaves
from .limits import MAX_CHANNELS, check_leaves, check_memory
from .parallel import Team


class Indexed(NamedTuple):
    image: IndexedImage
    leaves: Leaves
    labels: NDArray[np.int32] | None = None  # of the leaves, if the pixels were given some


@dataclass(frozen=True)
class Subject:
    """An image, with all that decides the error of a partition of it."""

    raster: Raster
    space: Space
    weights: NDArray[np.float64] | None = None  # (H, W)
    balance: float = 0.0

    @classmethod
    def read(
        cls,
        source: Source,
        *,
        space: str = "native",
        channel_weights: Sequence[float] | None = None,
        mask: Source | None = None,
        alpha: bool = False,
        page: int | None = None,
        weights: Source | None = None,
        balance: float = 0.0,
    ) -> "Subject":
        """Check the options that `build` documents, and read the image."""
        where = Space(space, channel_weights)
        if not 0 <= balance <= 1:
            raise InputError(f"balance must be from 0 to 1, not {balance}")
        raster, importance = read(source, mask=mask, alpha=alpha, page=page), None
        if weights is not None:
            importance = _pixel_weights(weights, raster)
            raster = replace(raster, used=both(raster.used, importance > 0))
        if raster.used is not None and not raster.used.any():
            raise InputError(
                "no pixel is left to use: all are masked, transparent, nodata or not finite"
            )
        return cls(raster, where, importance, float(balance))

    def index(self, team: Team, labels: NDArray[np.int32] | None = None) -> Indexed:
        """Make a leaf of each value, in rising order; or of each value under each label."""
        raster = self.raster
        if raster.pixels.shape[2] > MAX_CHANNELS:
            raise InputError(
                f"the limit is {MAX_CHANNELS:,} channels, and {raster.shape} has more; they go last"
            )
        check_memory("the pixel index", 4 * math.prod(raster.shape[:2]))
        values, counts, index = find_distinct(raster.pixels, raster.used, team)
        if not is_measurable(values):
            raise InputError(f"values must lie within ±{MAX_MAGNITUDE:g}; mask or scale the others")
        colouring = Colouring.of(values, raster.metadata)
        self.space.check(values, colouring)
        areas, leaf_labels = counts, None
        if labels is not None:
            pairs, counts, index = find_distinct(np.dstack([index, labels]), raster.used, team)
            values, areas, leaf_labels = values[pairs[:, 0]], areas[pairs[:, 0]], pairs[:, 1].copy()
        check_leaves(*values.shape)
        weights = None if self.weights is None else _sum_by_leaf(self.weights, index)
        if self.balance:
            weights = (counts if weights is None else weights) / areas**self.balance
        if weights is not None and not is_weighable(weights):
            raise InputError(f"weights must be zero, or from {1 / MAX_WEIGHT:g} to {MAX_WEIGHT:g}")
        image = IndexedImage(index, raster.alpha, raster.shape, raster.metadata, team.workers)
        return Indexed(image, Leaves(values, counts, weights, self.space, colouring), leaf_labels)

    def labels_from(self, source: Source, team: Team) -> NDArray[np.int32]:
        """Number from 0 the distinct values or colours that a label image has on used pixels."""
        labels = read_beside(source, self.raster, "label image").pixels
        if labels.dtype.kind == "f":
            labels = np.where(np.isnan(labels), np.nan, labels + 0)  # one NaN, and one zero
        return find_distinct(labels, self.raster.used, team).numbers


def _pixel_weights(source: Source, image: Raster) -> NDArray[np.float64]:
    given = read_beside(source, image, "array of weights")
    pixels = given.pixels
    if np.any(pixels[..., 1:] != pixels[..., :1]):
        raise InputError("weights must have one value a pixel, not a colour")
    weights = pixels[..., 0].astype(np.float64)
    used = both(image.used, given.used if given.metadata.format else None)  # a file's own gaps
    if used is not None:
        weights[~used] = 0
    if not 0 <= weights.min() <= weights.max() <= MAX_WEIGHT:
        raise InputError("weights must be finite, and not negative")
    return weights


def _sum_by_leaf(weights: NDArray[np.float64], index: NDArray[np.int32]) -> NDArray[np.float64]:
    """Sums that do not depend on the pixels' order.

    The weights are taken in slices of so few binary digits that adding them up is exact.
    """
    used = index >= 0
    leaves, rest = index[used], weights[used]
    sums = np.zeros(leaves.max() + 1)
    while largest := rest.max():
        unit = max(2.0 ** (math.frexp(largest)[1] + len(rest).bit_length() - 53), 5e-324)
        part = np.floor(rest / unit) * unit
        sums += np.bincount(leaves, part)
        rest -= part
    return sums
