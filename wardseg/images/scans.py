"""Images that are read a window at a time."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from numpy.typing import NDArray

from .raster import Raster, Window, from_array, tiles

PIECE_BYTES = 1 << 24
PIECE_SIDES = (2048, 1024, 512, 256, 128, 64)
LARGE_PIXELS, LARGE_BYTES = 1 << 25, 1 << 27


class Scan(NamedTuple):
    shape: tuple[int, int]
    pixel_bytes: int
    block: tuple[int, int]  # what is decoded at once: a tile, or some whole rows
    read: Callable[[Window], Raster]
    is_local: bool = False  # `read` must be called here, and from the top down

    @classmethod
    def of(cls, array: NDArray) -> "Scan":
        """Of an (H, W) or (H, W, C) array."""
        shape = array.shape[0], array.shape[1]
        return cls(shape, array[0, 0].nbytes, (1, shape[1]), partial(_part, array), True)

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def is_large(self) -> bool:
        return self.size > LARGE_PIXELS or self.size * self.pixel_bytes > LARGE_BYTES

    @property
    def step(self) -> tuple[int, int]:
        """The size of a piece: a few megabytes, and at least a block."""
        pixels = PIECE_BYTES // max(self.pixel_bytes, 4)
        is_striped = self.block[1] >= self.shape[1]
        side = next(
            (s for s in PIECE_SIDES if s * (self.shape[1] if is_striped else s) <= pixels),
            PIECE_SIDES[-1],
        )
        height, width = (-(-block // side) * side for block in self.block)
        return min(height, self.shape[0]), min(width, self.shape[1])

    def windows(self) -> list[Window]:
        return tiles(self.shape, self.step)


def _part(array: NDArray, window: Window) -> Raster:
    return from_array(array[window])
