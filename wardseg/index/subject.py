"""From an image, and how its error is to be measured, to leaves and an index."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ext import regions
from .._ext.checks import MAX_MAGNITUDE, MAX_WEIGHT, is_measurable, is_weighable
from ..errors import InputError
from ..images.raster import WHOLE, Raster, both
from ..images.read import Source, read, read_beside, read_mask
from ..images.spaces import Colouring, Space
from ..limits import MAX_CHANNELS, check_leaves, check_memory
from ..parallel import Team
from .distinct import Distinct, distinct_pairs, find_distinct, look_up
from .leaves import Leaves
from .pixels import IndexedImage

NO_PIXELS = "no pixel is left to use: all are masked, transparent, nodata or not finite"
NOT_KEPT = ", which max_leaves did not keep; use the image itself"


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
        check_balance(balance)
        raster, importance = read(source, mask=mask, alpha=alpha, page=page), None
        if weights is not None:
            importance = _pixel_weights(weights, raster)
            raster = replace(raster, used=both(raster.used, importance > 0))
        if raster.is_blank:
            raise InputError(NO_PIXELS)
        return cls(raster, where, importance, float(balance))

    @classmethod
    def of(cls, image: IndexedImage, leaves: Leaves) -> "Subject":
        """The image and the weights that leaves hold."""
        if not leaves.is_lossless:
            raise InputError(f"this needs the pixels' own values{NOT_KEPT}")
        index = image.index[WHOLE]
        pixels = image.paint(np.vstack([leaves.values, np.zeros_like(leaves.values[:1])]))
        alpha = None if image.alpha is None else image.alpha[WHOLE]
        weights = None if leaves.own_weights is None else (leaves.weights / leaves.counts)[index]
        raster = Raster(
            pixels, alpha, both(None, index >= 0), image.metadata, len(image.shape) == 2
        )
        return cls(raster, leaves.space, weights)

    def masked(self, mask: Source) -> "Subject | None":
        """Only the pixels under a mask; None if that leaves none."""
        raster = replace(self.raster, used=both(self.raster.used, read_mask(mask, self.raster)))
        return None if raster.is_blank else replace(self, raster=raster)

    def index(self, team: Team, labels: NDArray[np.int32] | None = None) -> Indexed:
        """Make a leaf of each value, in rising order; or of each value under each label."""
        colours = colours_of(self.raster, team)
        if labels is None:
            return self._indexed(colours, None, colours.counts, colours.numbers, team)
        pairs, counts, index = distinct_pairs(colours.numbers, labels, self.raster.used, team)
        indexed = self._indexed(colours, pairs[:, 0], counts, index, team)
        return indexed._replace(labels=pairs[:, 1].copy())

    def index_flat_regions(self, team: Team, connectivity: int) -> Indexed:
        """Make a leaf of each connected region of one value, in raster order."""
        check_leaves(math.prod(self.raster.shape[:2]) // 4, self.raster.pixels.shape[2])
        colours = colours_of(self.raster, team)
        index, ranks, counts = regions.flat_regions(colours.numbers, connectivity == 8)
        return self._indexed(colours, ranks, counts, index, team)

    def _indexed(
        self, colours: Distinct, ranks: NDArray | None, counts: NDArray, index: NDArray, team: Team
    ) -> Indexed:
        """Leaves whose colours have these ranks; by default, each colour is one."""
        raster, colouring = self.raster, Colouring.of(colours.values, self.raster.metadata)
        self.space.check(colours.values, colouring)
        check_leaves(len(counts), colours.values.shape[1])
        values = colours.values if ranks is None else look_up(colours.values, ranks, team)
        weights = None if self.weights is None else _sum_by_leaf(self.weights, index)
        areas = colours.counts if ranks is None or not self.balance else colours.counts[ranks]
        leaves = Leaves(values, counts, weights, self.space, colouring)
        image = IndexedImage(
            index, raster.alpha, raster.shape, raster.metadata, leaves.n_pixels, team.workers
        )
        return Indexed(image, balanced(leaves, areas, self.balance))

    def labels_from(self, source: Source, team: Team) -> NDArray[np.int32]:
        """Number from 0 the distinct values or colours that a label image has on used pixels."""
        labels = read_beside(source, self.raster, "label image").pixels
        if labels.dtype.kind == "f":
            labels = np.where(np.isnan(labels), np.nan, labels + 0)  # one NaN, and one zero
        return find_distinct(labels, self.raster.used, team).numbers


def check_balance(balance: float) -> None:
    if not 0 <= balance <= 1:
        raise InputError(f"balance must be from 0 to 1, not {balance}")


def balanced(leaves: Leaves, areas: NDArray[np.int64], balance: float) -> Leaves:
    """Divide each leaf's weight by its colour's area to a power, and check the weights."""
    if balance:
        leaves = replace(leaves, own_weights=leaves.weights / areas**balance)
    if leaves.own_weights is not None and not is_weighable(leaves.own_weights):
        raise InputError(f"weights must be zero, or from {1 / MAX_WEIGHT:g} to {MAX_WEIGHT:g}")
    return leaves


def colours_of(raster: Raster, team: Team) -> Distinct:
    """The distinct values of the used pixels, if distances between them can be measured."""
    if raster.pixels.shape[2] > MAX_CHANNELS:
        raise InputError(
            f"the limit is {MAX_CHANNELS:,} channels, and {raster.shape} has more; they go last"
        )
    check_memory("the pixel index", 4 * math.prod(raster.shape[:2]))
    colours = find_distinct(raster.pixels, raster.used, team)
    if len(colours.values) and not is_measurable(colours.values):
        raise InputError(f"values must lie within ±{MAX_MAGNITUDE:g}; mask or scale the others")
    return colours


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
