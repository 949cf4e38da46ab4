"""Which leaf each pixel has: in one image, or in each of a collection."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..images.raster import WHOLE, Metadata, Window, tiles
from ..parallel import Team
from .distinct import look_up

TILE = 512, 4096  # what is read of an index at a time


class Plane(Protocol):
    """A value for each pixel: an array, or one that stays on disk until a window is asked for."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __getitem__(self, window: tuple[slice, ...], /) -> NDArray: ...


@dataclass(frozen=True)
class IndexedImage:
    """The leaf of each pixel, and what else is needed to give the image back."""

    index: Plane  # int32; -1 on unused pixels
    alpha: Plane | None
    shape: tuple[int, ...]  # the source's own
    metadata: Metadata
    n_pixels: int  # that are used
    workers: int | None = None
    overviews: Mapping[int, Plane] = field(default_factory=dict)  # ``index[::key, ::key]``
    names: tuple[str, str] | None = None  # in a collection: its source, and its files' stem
    originals: frozenset[str] = frozenset()  # marks of the files that were read

    @property
    def size(self) -> int:
        return math.prod(self.shape[:2])

    @property
    def has_gaps(self) -> bool:
        return self.n_pixels < self.size

    def paint(self, table: NDArray, window: Window = WHOLE) -> NDArray:
        """Give each pixel its leaf's row of a table, whose extra last row is for unused pixels."""
        with Team(self.workers) as team:
            return look_up(table, self.index[window], team)

    def shrunk(self, side: int) -> "IndexedImage":
        """Every so many pixels, so that no more than ``side`` are left either way."""
        step = -(-max(self.shape[:2]) // side)
        coarseness = max((known for known in self.overviews if known <= step), default=1)
        every = slice(None, None, -(-step // coarseness))
        index = self.overviews.get(coarseness, self.index)[every, every]
        return IndexedImage(index, None, index.shape, self.metadata, int((index >= 0).sum()), 1)

    def count(self, groups: NDArray[np.int32], n: int) -> NDArray[np.int64]:
        """The pixels in each of n groups of leaves. ``groups`` ends with -1, for unused ones."""

        def count(window: Window) -> NDArray[np.int64]:
            return np.bincount(groups.take(self.index[window].ravel()) + 1, minlength=n + 1)[1:]

        with Team(self.workers) as team:
            return sum(team.stream(count, tiles(self.shape, TILE)), np.zeros(n, np.int64))

    def close(self) -> None:
        for plane in (self.index, self.alpha):
            if plane is not None and hasattr(plane, "close"):
                plane.close()


class Entry(NamedTuple):
    """What is known of a collection's image before it is opened."""

    source: str  # its name there
    shape: tuple[int, ...]
    n_pixels: int
    metadata: Metadata
    stem: str = ""  # of the files that are written of it


@dataclass(frozen=True)
class Album:
    """The images of a collection, each opened when it is asked for."""

    entries: Sequence[Entry]
    open: Callable[[int], IndexedImage]
    close: Callable[[], object]
    originals: frozenset[str]  # as for an image
    workers: int | None = None

    def __iter__(self) -> Iterator[IndexedImage]:
        return map(self.open, range(len(self.entries)))

    def __reduce__(self) -> tuple:
        return Album, (self.entries, list(self).__getitem__, tuple, self.originals, self.workers)


Pixels = IndexedImage | Album


def in_collection(pixels: Pixels) -> bool:
    """Whether this is a collection, or one image of it."""
    return isinstance(pixels, Album) or pixels.names is not None


def entries(pixels: Pixels) -> Sequence[Entry]:
    if isinstance(pixels, Album):
        return pixels.entries
    source, stem = pixels.names or (pixels.metadata.name, "")
    return [Entry(source, pixels.shape, pixels.n_pixels, pixels.metadata, stem)]


def member(pixels: Pixels, key: SupportsIndex | str) -> IndexedImage:
    """An image by its place or its name."""
    if isinstance(key, str):
        names = [entry.source for entry in entries(pixels)]
        if key not in names:
            raise InputError(f"no image is called {key!r}; the first is {names[0]!r}")
        key = names.index(key)
    count = len(entries(pixels))
    if not -count <= operator.index(key) < count:
        raise IndexError(f"there is no image {key}; they are numbered 0 to {count - 1}")
    return pixels.open(operator.index(key) % count) if isinstance(pixels, Album) else pixels


def single(pixels: Pixels) -> IndexedImage:
    """The image, where only one will do."""
    if isinstance(pixels, Album) and len(pixels.entries) > 1:
        raise InputError(
            f"this is a collection of {len(pixels.entries):,} images; choose one with --image "
            "(in Python, as in result[0])"
        )
    return member(pixels, 0)
