"""The values that a hierarchy clusters."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..images.display import Display
from ..images.spaces import Colouring, Space
from ..parallel import Team
from .distinct import look_up


class Blur(NamedTuple):
    """Leaves that are cells of several values: their exact means, and the error inside them."""

    stored: NDArray[np.float64]
    points: NDArray[np.float64]
    residual: float
    stored_residual: float  # unweighted, of the stored values
    reach: float  # from the lowest value to the highest

    def mapped(self, choose: Callable[[NDArray], NDArray]) -> "Blur":
        stored = choose(self.stored)
        points = stored if self.points is self.stored else choose(self.points)
        return self._replace(stored=stored, points=points)


@dataclass(frozen=True)
class Leaves:
    """Groups of pixels that are never parted. Each has one value, unless there is a `blur`."""

    values: NDArray  # (L, C), as stored
    counts: NDArray[np.int64]  # pixels
    own_weights: NDArray[np.float64] | None = None  # None where leaves weigh by area
    space: Space = field(default_factory=Space)
    colouring: Colouring | None = None
    blur: Blur | None = None  # then `values` are rounded means

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def points(self) -> NDArray[np.float64]:
        """Where the leaves lie in the space in which distances are measured."""
        return self.blur.points if self.blur else self.space.convert(self.values, self.colouring)

    def lean(self) -> tuple[NDArray, NDArray[np.float64]]:
        """`points` and `weights` in as little memory as is exact, and only while they are used."""
        weights = self.counts.astype(np.float64) if self.own_weights is None else self.own_weights
        if (
            self.is_lossless
            and self.space == Space()
            and np.can_cast(self.values.dtype, np.float32)
        ):
            return np.ascontiguousarray(self.values, np.float32), weights
        return self.points, weights

    @cached_property
    def stored(self) -> NDArray[np.float64]:
        """The values as floats."""
        if self.blur:
            return self.blur.stored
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
    def is_lossless(self) -> bool:
        return self.blur is None

    @property
    def residual(self) -> float:
        """The error that is left when each leaf is a class."""
        return self.blur.residual if self.blur else 0.0

    @property
    def stored_residual(self) -> float:
        return self.blur.stored_residual if self.blur else 0.0

    @property
    def is_plain(self) -> bool:
        """Whether the error is just that of the stored values, pixel by pixel."""
        return self.own_weights is None and self.space == Space()

    @property
    def peak(self) -> float:
        """The range that PSNR refers to: an integer type's, or a float image's own."""
        if self.values.dtype.kind == "f":
            return (
                self.blur.reach
                if self.blur
                else float(self.values.max()) - float(self.values.min())
            )
        if self.colouring:
            return self.colouring.white
        return 1.0 if self.values.dtype == bool else 2.0 ** (8 * self.values.itemsize) - 1

    def part(self, span: slice) -> "Leaves":
        return self._mapped(lambda array: array[span])

    def take(self, order: NDArray[np.int32], team: Team) -> "Leaves":
        """The same leaves in another order."""
        taken = self._mapped(lambda array: look_up(array, order, team))
        if self.space.name != "native" and "points" in vars(self):  # dear to convert again
            vars(taken)["points"] = look_up(self.points, order, team)
        return taken

    def _mapped(self, choose: Callable[[NDArray], NDArray]) -> "Leaves":
        return replace(
            self,
            values=choose(self.values),
            counts=choose(self.counts),
            own_weights=None if self.own_weights is None else choose(self.own_weights),
            blur=self.blur and self.blur.mapped(choose),
        )
