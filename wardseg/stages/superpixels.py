"""The first partition of the pixels: by colour, by a grid, or by the user's own labels."""

import math
import os
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ext import cells
from ..distinct import find_distinct
from ..errors import InputError, check_choice
from ..images.raster import Raster
from ..images.read import Source, read_beside
from ..leaves import Leaves
from ..parallel import Team

KINDS = ("color", "grid")
COLOURS_PER_SUPERPIXEL = 48
MOST_BY_COLOUR = 4096
GRID_CELLS = 1024


class Superpixels(NamedTuple):
    """Superpixel k holds the leaves ``members[bounds[k]:bounds[k + 1]]``."""

    members: NDArray[np.int32]
    bounds: NDArray[np.int64]


def by_colour(leaves: Leaves, count: int | None, team: Team) -> Superpixels:
    """Boxes in colour space, made by cutting the one with the most error through its mean."""
    if count is None:
        count = min(max(len(leaves) // COLOURS_PER_SUPERPIXEL, 1), MOST_BY_COLOUR)
    rows = np.column_stack([leaves.points, leaves.weights, np.arange(len(leaves))])
    starts, _ = cells.cut_cells(rows, min(count, len(leaves)), team.tick)
    return Superpixels(rows[:, -1].astype(np.int32), np.append(np.sort(starts), len(leaves)))


def by_label(labels: NDArray) -> Superpixels:
    """Group leaves that have the same label."""
    members = np.argsort(labels, kind="stable").astype(np.int32)
    changes = np.flatnonzero(np.diff(labels[members])) + 1
    return Superpixels(members, np.concatenate([[0], changes, [len(labels)]]))


def superpixel_kind(superpixels: Source) -> str:
    """One of `KINDS`, or "labels" for a label image."""
    if isinstance(superpixels, str) and (superpixels in KINDS or not os.path.isfile(superpixels)):
        check_choice(superpixels, KINDS, "superpixels, if not a label image,")
        return superpixels
    return "labels"


def spatial_labels(
    kind: str, source: Source, count: int | None, image: Raster, team: Team
) -> NDArray[np.int32] | None:
    """The superpixel of each pixel, or None if that follows from its colour."""
    if kind == "color":
        return None
    if kind == "grid":
        return _grid(image.shape[0], image.shape[1], count)
    if count is not None:
        raise InputError("a label image sets the number of superpixels; leave out n_superpixels")
    labels = read_beside(source, image, "label image").pixels
    if labels.dtype.kind == "f":
        if not np.all(labels == np.round(labels)):
            raise InputError("superpixel labels must be whole numbers")
        labels = labels + 0  # makes -0.0 and 0.0 one label
    return find_distinct(labels, None, team).numbers


def _grid(height: int, width: int, count: int | None) -> NDArray[np.int32]:
    """Rectangles as near to square, and to ``count`` in number, as the image allows."""
    count = min(count or min(GRID_CELLS, -(-height * width // 16)), height * width)
    square = math.sqrt(count * height / width)
    fewest, most = -(-count // width), min(height, count)
    # Some freedom of shape usually finds a grid of exactly that many.
    choices = {
        min(max(rows, fewest), most) for rows in range(int(square / 1.5), int(square * 1.5) + 2)
    }
    rows = min(sorted(choices), key=lambda r: (abs(r * round(count / r) - count), abs(r - square)))
    columns = min(round(count / rows), width)
    down, across = np.arange(height) * rows // height, np.arange(width) * columns // width
    return np.add.outer(down.astype(np.int32) * columns, across.astype(np.int32))
