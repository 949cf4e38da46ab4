"""The first partition of the pixels: by colour, by a grid, or by the user's own labels."""

import math
import os
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ext import trees
from ..clustering.clouds import cut_into_cells
from ..errors import InputError, check_choice
from ..images.read import Source
from ..index.leaves import Leaves
from ..index.subject import Subject
from ..parallel import Team

KINDS = ("color", "grid", "connected")
COLOURS_PER_SUPERPIXEL = 5
FEWEST_BY_COLOUR = 256
MOST_BY_COLOUR = 5120
MOST_SPATIAL = 1024


class Superpixels(NamedTuple):
    """Superpixel k holds the leaves ``members[bounds[k]:bounds[k + 1]]``."""

    members: NDArray[np.int32]
    bounds: NDArray[np.int64]


def by_colour(leaves: Leaves, count: int | None, team: Team) -> Superpixels:
    """Boxes in colour space, made by cutting the one with the most error through its mean."""
    cells = cut_into_cells(leaves.points, leaves.weights, colour_count(leaves, count), team)
    return Superpixels(cells.order, np.append(np.sort(cells.starts), len(leaves)))


def colour_count(leaves: Leaves, asked: int | None) -> int:
    """How many colour superpixels to make."""
    usual = min(max(len(leaves) // COLOURS_PER_SUPERPIXEL, FEWEST_BY_COLOUR), MOST_BY_COLOUR)
    return min(asked or usual, len(leaves))


def by_label(labels: NDArray[np.int32]) -> Superpixels:
    """Group leaves that have the same label."""
    return Superpixels(*trees.group_by(labels, np.arange(len(labels), dtype=np.int32)))


def superpixel_kind(superpixels: Source) -> str:
    """One of `KINDS`, or "labels" for a label image."""
    if isinstance(superpixels, str) and (superpixels in KINDS or not os.path.isfile(superpixels)):
        check_choice(superpixels, KINDS, "superpixels, if not a label image,")
        return superpixels
    return "labels"


def spatial_labels(
    kind: str, source: Source, count: int | None, subject: Subject, team: Team
) -> NDArray[np.int32] | None:
    """The superpixel of each pixel, or None if that follows from its colour."""
    if kind == "color":
        return None
    if kind == "grid":
        return _grid(subject.raster.shape[0], subject.raster.shape[1], count)
    if count is not None:
        raise InputError("a label image sets the number of superpixels; leave out n_superpixels")
    return subject.labels_from(source, team)


def spatial_count(pixels: int) -> int:
    """How many grid or connected superpixels to make by default."""
    return min(MOST_SPATIAL, -(-pixels // 16))


def _grid(height: int, width: int, count: int | None) -> NDArray[np.int32]:
    """Rectangles as near to square, and to ``count`` in number, as the image allows."""
    count = min(count or spatial_count(height * width), height * width)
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
