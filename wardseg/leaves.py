"""An image as the leaves of a hierarchy, and the leaf of each pixel."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ._ext.checks import MAX_MAGNITUDE, is_measurable
from .distinct import find_distinct, look_up
from .errors import InputError
from .images.raster import Metadata, Raster
from .parallel import Team

Window = tuple[slice, slice]
WHOLE: Window = (slice(None), slice(None))


class Plane(Protocol):
    """A value for each pixel: an array, or one that stays on disk until a window is asked for."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __getitem__(self, window: tuple[slice, ...], /) -> NDArray: ...


@dataclass(frozen=True)
class Leaves:
    """Groups of pixels that have one value and are never parted."""

    values: NDArray  # (L, C), as stored
    counts: NDArray[np.int64]  # pixels

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def points(self) -> NDArray[np.float64]:
        """Where the leaves lie in the space in which distances are measured."""
        return self.values.astype(np.float64)

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """How much each leaf counts in the error."""
        return self.counts.astype(np.float64)

    @cached_property
    def n_pixels(self) -> int:
        return int(self.counts.sum())

    @property
    def peak(self) -> float:
        """The range that PSNR refers to: an integer type's, or a float image's own."""
        if self.values.dtype.kind == "f":
            return float(self.values.max()) - float(self.values.min())
        return 1.0 if self.values.dtype == bool else 2.0 ** (8 * self.values.itemsize) - 1

    def take(self, order: NDArray) -> "Leaves":
        return Leaves(self.values.take(order, axis=0), self.counts.take(order))


@dataclass(frozen=True)
class IndexedImage:
    """Which leaf each pixel belongs to, and what else is needed to give the image back."""

    index: Plane  # int32; -1 on unused pixels
    alpha: Plane | None
    shape: tuple[int, ...]  # the source's own
    metadata: Metadata
    workers: int | None = None

    def paint(self, table: NDArray, window: Window = WHOLE) -> NDArray:
        """Give each pixel its leaf's row of a table, whose extra last row is for unused pixels."""
        with Team(self.workers) as team:
            return look_up(table, self.index[window], team)


def index_image(
    raster: Raster, team: Team, labels: NDArray[np.int32] | None = None
) -> tuple[IndexedImage, Leaves, NDArray[np.int32] | None]:
    """Make a leaf of each distinct value, in rising order.

    Given a label for each pixel, make a leaf of each value under each label, and return the
    leaves' labels too.
    """
    if raster.used is not None and not raster.used.any():
        raise InputError("no pixel is left to use: all are masked, transparent or not finite")
    values, counts, index = find_distinct(raster.pixels, raster.used, team)
    if not is_measurable(values):
        raise InputError(f"values must lie within ±{MAX_MAGNITUDE:g}; mask or scale the others")
    leaf_labels = None
    if labels is not None:
        pairs, counts, index = find_distinct(np.dstack([index, labels]), raster.used, team)
        values, leaf_labels = values[pairs[:, 0]], pairs[:, 1]
    image = IndexedImage(index, raster.alpha, raster.shape, raster.metadata, team.workers)
    return image, Leaves(values, counts), leaf_labels
