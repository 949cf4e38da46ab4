"""What there is to write, a window at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..parallel import Team
from .raster import Metadata, Raster, Window, full_scale, tiles

Result = TypeVar("Result")
BAND_PIXELS = 1 << 24
BAND_ROWS = 512  # as the chunks of a saved index


@dataclass(frozen=True)
class Picture:
    """Pixels that are made when a window of them is read."""

    shape: tuple[int, int, int]  # alpha not included
    dtype: np.dtype
    metadata: Metadata
    read: Callable[[Window], Raster]  # unused pixels hold the metadata's nodata, if it has one
    has_alpha: bool = False  # the source's own
    has_gaps: bool = False
    palette: NDArray[np.uint8] | None = None  # RGB; the pixels are indices into it. PNG only
    n_colours: int | None = None
    workers: int | None = None

    @classmethod
    def of(cls, pixels: NDArray, metadata: Metadata) -> "Picture":
        """Of an (H, W, C) array."""
        return cls(pixels.shape, pixels.dtype, metadata, lambda window: Raster(pixels[window]))

    def pixels(self, window: Window, with_alpha: bool) -> NDArray:
        """(h, w, C), or followed by an alpha channel that is zero on unused pixels."""
        part = self.read(window)
        if not with_alpha:
            return part.pixels
        opaque = self.dtype.type(self.metadata.white or full_scale(self.dtype))
        alpha = opaque if part.alpha is None else part.alpha
        return np.dstack([part.pixels, alpha if part.used is None else alpha * part.used])

    def bands(self) -> list[Window]:
        """Whole rows, from the top."""
        rows = BAND_ROWS
        while rows > 1 and rows * self.shape[1] * max(self.shape[2] // 4, 1) > BAND_PIXELS:
            rows //= 2
        return tiles(self.shape, (rows, self.shape[1]))

    def stream(
        self, task: Callable[[Window], Result], windows: Iterable[Window]
    ) -> Iterator[Result]:
        with Team(self.workers) as team:
            yield from team.stream(task, windows)
