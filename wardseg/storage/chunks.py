"""HDF5 datasets whose chunks are compressed, expanded and checked here, in threads.

They are ordinary shuffled, gzipped datasets to any other reader. A ``crc32`` attribute has a
checksum per chunk, which also covers the dataset's name, type and shape and the chunk's place.
"""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import h5py
import numpy as np
from imagecodecs import deflate_decode
from isal import isal_zlib
from numpy.typing import NDArray

from .._ext.shuffle import transpose_bytes
from ..errors import WardsegError
from ..limits import check_memory
from ..parallel import Team

CLOSED = "the hierarchy has been closed; read its pixels before that, or load it again"
FILTERS = [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]


class DamageError(Exception):
    """A file's contents are not what wardseg wrote."""


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turn the many errors that a damaged file causes into one."""
    try:
        yield
    except WardsegError:
        raise
    except (
        DamageError, OSError, RuntimeError, LookupError, ValueError, TypeError
    ) as error:  # fmt: skip
        raise WardsegError(f"{path} is damaged ({error}); build it again from the image") from error


class Grid:
    """How an array is cut into chunks, and their checksums."""

    def __init__(self, name: str, dtype: np.dtype, shape: tuple, chunk: tuple) -> None:
        self.name, self.dtype, self.shape, self.chunk = name, dtype, shape, chunk
        self.counts = tuple(-(-size // step) for size, step in zip(shape, chunk, strict=True))

    def places(self, box: tuple[slice, ...] | None = None) -> list[tuple[int, ...]]:
        """The positions, counted in chunks, of those that a box touches."""
        sides = zip(box or [slice(0, size) for size in self.shape], self.chunk, strict=True)
        return list(itertools.product(*(range(s.start // n, -(-s.stop // n)) for s, n in sides)))

    def corner(self, place: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(at * step for at, step in zip(place, self.chunk, strict=True))

    def box(self, place: tuple[int, ...]) -> tuple[slice, ...]:
        sides = zip(self.corner(place), self.chunk, self.shape, strict=True)
        return tuple(slice(start, min(start + step, size)) for start, step, size in sides)

    def checksum(self, place: tuple[int, ...], shuffled: NDArray[np.uint8]) -> int:
        numbers = ",".join(map(str, (*self.shape, *self.chunk, *place)))
        seed = isal_zlib.crc32(f"{self.name} {self.dtype.str} {numbers}".encode())
        return isal_zlib.crc32(shuffled.data, seed)

    def compress(self, place: tuple[int, ...], part: NDArray) -> "Chunk":
        chunk = np.zeros(self.chunk, self.dtype)
        chunk[tuple(map(slice, part.shape))] = part
        shuffled = np.empty((chunk.itemsize, chunk.size), np.uint8)
        transpose_bytes(chunk.reshape(-1, 1).view(np.uint8), shuffled)
        checksum = self.checksum(place, shuffled)
        return Chunk(self, place, checksum, isal_zlib.compress(shuffled.data, 2))


class Chunk(NamedTuple):
    grid: Grid
    place: tuple[int, ...]
    checksum: int
    data: bytes


def _open_dataset(file: h5py.File, name: str) -> tuple[h5py.h5d.DatasetID, Grid, NDArray]:
    """A dataset that lies wholly in this file, its chunks and their checksums.

    h5py's low level opens one in half the time, which is most of what a small file takes.
    """
    links, parts = file.id.links, name.encode().split(b"/")
    for depth in range(len(parts)):  # a link is refused before it is followed
        if links.get_info(b"/".join(parts[: depth + 1])).type != h5py.h5l.TYPE_HARD:
            raise DamageError(f"{name} is a link")
    dataset = h5py.h5d.open(file.id, name.encode())
    # Virtual datasets and external storage are never chunked.
    settings = dataset.get_create_plist()
    filters = [settings.get_filter(k)[0] for k in range(settings.get_nfilters())]
    if settings.get_layout() != h5py.h5d.CHUNKED or filters != FILTERS:
        raise DamageError(f"{name} is not stored in shuffled, gzipped chunks")
    grid = Grid(name, dataset.dtype, dataset.shape, settings.get_chunk())
    attribute = h5py.h5a.open(dataset, b"crc32")
    if attribute.shape != grid.counts or dataset.get_num_chunks() != math.prod(grid.counts):
        raise DamageError(f"{name} lacks chunks")
    checksums = np.empty(grid.counts, np.uint32)
    attribute.read(checksums, h5py.h5t.NATIVE_UINT32)
    return dataset, grid, checksums


class StoredArray:
    """A dataset of a `Grid`'s chunks. Indexing with slices reads and checks just its chunks.

    Parameters
    ----------
    shape : tuple
        The shape that it must have.
    bounds : tuple, optional
        The least and greatest value that it may hold.
    """

    def __init__(
        self,
        file: h5py.File,
        name: str,
        shape: tuple,
        bounds: tuple[int, int] | None = None,
        workers: int | None = None,
    ) -> None:
        self._dataset, grid, self._checksums = _open_dataset(file, name)
        if grid.shape != shape or grid.dtype.kind not in "biuf":
            raise DamageError(f"{name} has the wrong shape or type")
        if any(step > size for step, size in zip(grid.chunk, shape, strict=True)):
            raise DamageError(f"{name} has chunks larger than itself")
        self.shape, self.dtype = shape, grid.dtype.newbyteorder("=")
        self._path, self._bounds, self._workers = file.filename, bounds, workers
        self._file, self._grid = file, grid
        self._held: dict[tuple[int, ...], bytes] | None = None
        self._whole: NDArray | None = None

    def hold(self) -> None:
        """Take the compressed chunks into memory, so that the file can be closed."""
        self._held = {place: self._fetch(place) for place in self._grid.places()}
        self._file = self._dataset = None

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def __getstate__(self) -> dict:
        held = {place: self._fetch(place) for place in self._grid.places()}
        return vars(self) | {"_held": held, "_file": None, "_dataset": None, "_whole": None}

    def read(self) -> NDArray:
        return self[(slice(None),) * len(self.shape)]

    def __getitem__(self, window: tuple[slice, ...]) -> NDArray:
        if self._whole is not None:
            return self._whole[window]
        picks = [range(size)[side] for side, size in zip(window, self.shape, strict=True)]
        rising = [pick if pick.step > 0 else pick[::-1] for pick in picks]
        check_memory(f"reading {self._path}", math.prod(map(len, picks)) * self.dtype.itemsize)
        out = np.empty([len(pick) for pick in picks], self.dtype)
        if out.size:
            places = self._grid.places(tuple(slice(pick[0], pick[-1] + 1) for pick in rising))
            with reading(self._path), Team(self._workers) as team:
                team.map(lambda place: self._copy(place, rising, out), places)
        if self._held is not None and out.shape == self.shape:
            self._whole = out
        return out[tuple(slice(None, None, 1 if pick.step > 0 else -1) for pick in picks)]

    def _copy(self, place: tuple[int, ...], picks: list[range], out: NDArray) -> None:
        """Copy the picked items that lie in one chunk."""
        inside, outside = [], []
        for pick, side in zip(picks, self._grid.box(place), strict=True):
            first = len(range(pick.start, side.start, pick.step))
            mine = range(pick.start, min(pick[-1] + 1, side.stop), pick.step)[first:]
            if not mine:
                return
            inside.append(slice(mine[0] - side.start, mine[-1] + 1 - side.start, pick.step))
            outside.append(slice(first, first + len(mine)))
        out[tuple(outside)] = self._expand(place)[tuple(inside)]

    def _fetch(self, place: tuple[int, ...]) -> bytes:
        if self._held is not None:
            return self._held[place]
        if not self._file:
            raise WardsegError(CLOSED)
        return self._dataset.read_direct_chunk(self._grid.corner(place))[1]

    def _expand(self, place: tuple[int, ...]) -> NDArray:
        grid = self._grid
        chunk = np.empty(grid.chunk, grid.dtype)
        data = deflate_decode(self._fetch(place), out=np.empty(chunk.nbytes, np.uint8).data)
        shuffled = np.frombuffer(data, np.uint8).reshape(chunk.itemsize, chunk.size)
        if grid.checksum(place, shuffled) != self._checksums[place]:
            raise DamageError(f"{grid.name} fails its checksum")
        transpose_bytes(shuffled, chunk.reshape(-1, 1).view(np.uint8))
        if self._bounds and not self._bounds[0] <= chunk.min() <= chunk.max() <= self._bounds[1]:
            raise DamageError(f"{grid.name} has values out of range")
        return chunk
