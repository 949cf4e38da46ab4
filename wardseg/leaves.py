"""An image as the leaves of a hierarchy, and the leaf of each pixel."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from .distinct import look_up
from .images.display import Display
from .images.raster import Metadata
from .images.spaces import Colouring, Space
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
    own_weights: NDArray[np.float64] | None = None  # None where leaves weigh by area
    space: Space = field(default_factory=Space)
    colouring: Colouring | None = None

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def points(self) -> NDArray[np.float64]:
        """Where the leaves lie in the space in which distances are measured."""
        return self.space.convert(self.values, self.colouring)

    def lean(self) -> tuple[NDArray, NDArray[np.float64]]:
        """`points` and `weights` in as little memory as is exact, and only while they are used."""
        weights = self.counts.astype(np.float64) if self.own_weights is None else self.own_weights
        if self.space == Space() and np.can_cast(self.values.dtype, np.float32):
            return np.ascontiguousarray(self.values, np.float32), weights
        return self.points, weights

    def part(self, span: slice) -> "Leaves":
        weights = None if self.own_weights is None else self.own_weights[span]
        return replace(
            self, values=self.values[span], counts=self.counts[span], own_weights=weights
        )

    @cached_property
    def stored(self) -> NDArray[np.float64]:
        """The values as floats."""
        return self.points if self.space == Space() else self.values.astype(np.float64)

    @cached_property
    def lab(self) -> NDArray[np.float64]:
        """The values as CIE L*a*b*, if they are colours."""
        assert self.colouring is not None
        return self.colouring.lab(self.values)

    @cached_property
    def display(self) -> Display:
        """How the values look on a screen."""
        return Display.fit(self.values, self.counts, self.colouring)

    @cached_property
    def weights(self) -> NDArray[np.float64]:
        """How much each leaf counts in the error."""
        return self.counts.astype(np.float64) if self.own_weights is None else self.own_weights

    @cached_property
    def n_pixels(self) -> int:
        return int(self.counts.sum())

    @property
    def is_plain(self) -> bool:
        """Whether the error is just that of the stored values, pixel by pixel."""
        return self.own_weights is None and self.space == Space()

    @property
    def peak(self) -> float:
        """The range that PSNR refers to: an integer type's, or a float image's own."""
        if self.values.dtype.kind == "f":
            return float(self.values.max()) - float(self.values.min())
        if self.colouring:
            return self.colouring.white
        return 1.0 if self.values.dtype == bool else 2.0 ** (8 * self.values.itemsize) - 1

    def take(self, order: NDArray[np.int32], team: Team) -> "Leaves":
        """The same leaves in another order."""
        taken = replace(
            self,
            values=look_up(self.values, order, team),
            counts=look_up(self.counts, order, team),
            own_weights=None if self.own_weights is None else look_up(self.weights, order, team),
        )
        if self.space.name != "native" and "points" in vars(self):  # dear to convert again
            vars(taken)["points"] = look_up(self.points, order, team)
        return taken


@dataclass(frozen=True)
class IndexedImage:
    """Which leaf each pixel belongs to, and what else is needed to give the image back."""

    index: Plane  # int32; -1 on unused pixels
    alpha: Plane | None
    shape: tuple[int, ...]  # the source's own
    metadata: Metadata
    workers: int | None = None

    def used(self) -> NDArray[np.bool_] | None:
        """Which pixels are in a class, or None if all are."""
        index = self.index[WHOLE]
        return None if index.min() >= 0 else index >= 0

    def paint(self, table: NDArray, window: Window = WHOLE) -> NDArray:
        """Give each pixel its leaf's row of a table, whose extra last row is for unused pixels."""
        with Team(self.workers) as team:
            return look_up(table, self.index[window], team)
