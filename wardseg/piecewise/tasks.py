"""What is done with one piece, in a thread here or on a Dask worker."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from .._ext import sorting
from ..errors import WardsegError
from ..images.kinds import Kind
from ..images.raster import Raster
from ..index.distinct import Distinct, renumber
from ..index.keys import as_keys
from ..index.pixels import Entry
from ..index.subject import colours_of
from ..parallel import Team
from ..storage.chunks import Chunk
from ..storage.layout import Place, piece_chunks
from .cells import Cells, Moments
from .pieces import Piece


class Opened(NamedTuple):
    piece: Piece
    raster: Raster
    colours: Distinct


class Outcome(NamedTuple):
    number: int  # the image's
    done: float  # the share of the image
    digest: int  # of the piece's colours, which every pass must find the same
    result: Any  # or the `WardsegError` that kept the piece from being read


@dataclass(frozen=True)
class Task:
    """Read a piece, bring it to a kind if one is given, count its colours, and do the work."""

    work: Callable[[Opened], Any]
    kind: Kind | None = None

    def __call__(self, piece: Piece) -> Outcome:
        try:
            raster = self.kind.convert(piece.load()) if self.kind else piece.load()
            colours = colours_of(raster, Team(1))
        except WardsegError as error:
            return Outcome(piece.number, piece.done, 0, error)
        digest = isal_zlib.crc32(colours.counts.data, isal_zlib.crc32(colours.values.tobytes()))
        return Outcome(piece.number, piece.done, digest, self.work(Opened(piece, raster, colours)))


class Count(NamedTuple):
    kind: Kind
    nodata: float | None
    values: NDArray
    counts: NDArray[np.int64]


def count(opened: Opened) -> Count:
    values, counts, _ = opened.colours
    metadata = opened.raster.metadata
    return Count(Kind.of(values, metadata), metadata.nodata, values, counts)


def measure(cells: Cells, opened: Opened) -> Moments:
    return cells.measure(*opened.colours[:2])


def locate(keys: NDArray[np.uint8], values: NDArray) -> NDArray[np.int32]:
    return sorting.locate(keys, as_keys(values))


def encode(
    find: Callable[[NDArray], NDArray[np.int32]], leaf_of: NDArray[np.int32], opened: Opened
) -> tuple[Entry, list[Chunk]]:
    """A description of the image, but with just this piece's pixels; and the piece's chunks."""
    piece, raster, (values, counts, index) = opened
    if len(values):
        renumber(index, leaf_of.take(find(values)), Team(1))
    size = raster.shape[0], raster.shape[1]
    place = piece.place or Place(size, size, (slice(0, size[0]), slice(0, size[1])))
    entry = Entry("", place.shape + raster.shape[2:], int(counts.sum()), raster.metadata)
    return entry, piece_chunks(piece.number, place, index, raster.alpha)
