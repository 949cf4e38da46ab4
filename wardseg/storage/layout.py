"""The file's version, and how arrays and images are cut into chunks."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..images.raster import Window
from .chunks import Chunk, Grid

FORMAT = b"wardseg"
VERSION = 2
TILE_SIDE = 512
HELD_PIXELS = 1 << 25  # an image up to this size is taken into memory, and a larger has overviews
OVERVIEWS = (4, 16, 64)


class Place(NamedTuple):
    """Where a piece lies in its image."""

    shape: tuple[int, int]  # the image's
    step: tuple[int, int]  # of the pieces: the whole side, or a multiple of the last overview's
    window: Window


def overview_steps(shape: tuple[int, ...]) -> tuple[int, ...]:
    return OVERVIEWS if shape[0] * shape[1] > HELD_PIXELS else ()


def plane_name(number: int, kind: str, step: int = 1) -> str:
    return f"images/{number}/{kind}" + f"_every_{step}" * (step > 1)


def thinned(shape: tuple[int, ...], step: int) -> tuple[int, int]:
    return -(-shape[0] // step), -(-shape[1] // step)


def grid_for(name: str, dtype: np.dtype, shape: tuple, step: tuple | None = None) -> Grid:
    """Chunks that lie within pieces of this size, and that have little to spare."""

    def side(axis: int, most: int) -> int:
        size, most = shape[axis], max(most, 1)
        if step and step[axis] < size:
            return step[axis] if step[axis] <= most else math.gcd(step[axis], TILE_SIDE)
        return most if size > 4 * most else -(-size // -(-size // most))

    if len(shape) == 1:
        return Grid(name, dtype.newbyteorder("<"), shape, (side(0, TILE_SIDE**2),))
    height = side(0, TILE_SIDE**2 // min(shape[1], TILE_SIDE))
    width = side(1, TILE_SIDE * max(TILE_SIDE // height, 1))
    return Grid(name, dtype.newbyteorder("<"), shape, (height, width))


def piece_chunks(number: int, place: Place, index: NDArray, alpha: NDArray | None) -> list[Chunk]:
    """All that a piece adds to the file."""
    planes = [("index", step, index[::step, ::step]) for step in (1, *overview_steps(place.shape))]
    chunks = []
    for kind, step, plane in planes + ([] if alpha is None else [("alpha", 1, alpha)]):
        shape, piece = thinned(place.shape, step), thinned(place.step, step)
        grid = grid_for(plane_name(number, kind, step), plane.dtype, shape, piece)
        top, left = (side.start // step for side in place.window)
        for at in grid.places((slice(top, top + len(plane)), slice(left, left + plane.shape[1]))):
            rows, columns = grid.box(at)
            part = plane[
                rows.start - top : rows.stop - top, columns.start - left : columns.stop - left
            ]
            chunks.append(grid.compress(at, part))
    return chunks
