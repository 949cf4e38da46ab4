"""Reading a hierarchy's file, and the checks that it passes before any kernel sees it."""

import json
import math
import os
from dataclasses import replace
from typing import Any

import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from .._ext.checks import MAX_POINTS, is_measurable, is_weighable
from ..clustering.tree import Head, Tree
from ..errors import WardsegError
from ..files import PathLike, file_stems, is_hdf5
from ..images.raster import Metadata
from ..images.spaces import Colouring, Space
from ..index.leaves import Blur, Leaves
from ..index.pixels import Album, Entry, IndexedImage, Pixels
from . import layout
from .chunks import CLOSED, DamageError, StoredArray, reading
from .layout import FORMAT, OVERVIEWS, VERSION, plane_name, thinned


def load(path: PathLike, workers: int | None) -> tuple[Tree, Pixels, dict[str, Any]]:
    if not is_hdf5(path):
        raise WardsegError(f"{path} is not a saved hierarchy; make one with `wardseg build`")
    with reading(os.fspath(path)):
        file = h5py.File(path, "r")
        try:
            contents = _Contents(file, workers)
            tree = _read_tree(contents, _read_leaves(contents))
            pixels = _read_pixels(contents, tree.leaves)
        except BaseException:
            file.close()
            raise
        if isinstance(pixels, IndexedImage) and pixels.size <= layout.HELD_PIXELS:
            file.close()
        return tree, pixels, dict(contents.header["build"])


def originals_of(path: PathLike) -> frozenset[str]:
    """The marks of the files that a saved hierarchy was built from."""
    with reading(os.fspath(path)), h5py.File(path, "r") as file:
        return _Contents(file, None).originals


class _Contents:
    """An open file with a sound header."""

    def __init__(self, file: h5py.File, workers: int | None) -> None:
        if not np.array_equal(file.attrs.get("format"), FORMAT):
            raise WardsegError(f"{file.filename} is HDF5, but not a wardseg hierarchy")
        version = int(file.attrs["version"])
        if version > VERSION:
            raise WardsegError(
                f"{file.filename} has format version {version}, newer than this wardseg's "
                f"{VERSION}; upgrade wardseg"
            )
        text = bytes(file.attrs["header"])
        if version < 1 or isal_zlib.crc32(text) != file.attrs["header_crc32"]:
            raise DamageError("the header fails its checks")
        self.file, self.path, self.workers = file, file.filename, workers
        self.header = dict(json.loads(text))
        self.originals = frozenset(self.header.get("originals", ()))  # version 1 has none

    def __contains__(self, name: str) -> bool:
        return name in self.header["datasets"]

    def array(self, name: str, bounds: tuple[int, int] | None = None) -> StoredArray:
        shape = tuple(self.header["datasets"][name])
        return StoredArray(self.file, name, shape, bounds, self.workers)

    def integers(self, name: str, length: int, dtype: type, low: int, high: int) -> NDArray:
        stored = self.array(name)
        _require(stored.shape == (length,) and stored.dtype.kind in "iu", name)
        numbers = stored.read()
        _require(low <= numbers.min() and numbers.max() <= high, name)
        return numbers.astype(dtype)

    def plane(self, name: str, shape: tuple, dtype: Any, bounds: Any = None) -> StoredArray:
        stored = self.array(name, bounds)
        _require(stored.shape == shape[:2] and stored.dtype == dtype, name)
        if shape[0] * shape[1] <= layout.HELD_PIXELS:
            stored.hold()
        return stored

    def rows(self, name: str) -> NDArray:
        """(L, C) values, which are stored channel by channel."""
        stored = self.array(name)
        _require(len(stored.shape) == 2 and stored.shape[1] <= MAX_POINTS, name)
        rows = np.column_stack(list(stored.read()))
        _require(rows.dtype.kind != "f" or is_measurable(rows), name)
        return rows

    def metadata(self, number: int, with_profile: bool = True) -> Metadata:
        about, name = self.header["images"][number], plane_name(number, "profile")
        metadata = Metadata(**{key: about[key] for key in about if key not in Entry._fields})
        if with_profile and name in self:
            return replace(metadata, profile=self.array(name).read().tobytes())
        return metadata


def _require(condition: object, name: str) -> None:
    if not condition:
        raise DamageError(f"{name} does not fit the rest")


def _read_leaves(contents: _Contents) -> Leaves:
    values, metadata = contents.rows("leaves/values"), contents.metadata(0)
    n = len(values)
    counts, weights = contents.integers("leaves/counts", n, np.int64, 1, 2**62 // n), None
    if "leaves/weights" in contents:
        weights = contents.array("leaves/weights").read().astype(np.float64)
        _require(weights.shape == (n,) and is_weighable(weights), "leaves/weights")
    space, colouring = Space(**contents.header["space"]), Colouring.of(values, metadata)
    space.check(values, colouring)
    leaves = Leaves(values, counts, weights, space, colouring)
    return (
        replace(leaves, blur=_read_blur(contents, leaves)) if "leaves/means" in contents else leaves
    )


def _read_blur(contents: _Contents, leaves: Leaves) -> Blur:
    stored = contents.rows("leaves/means")
    points = stored if leaves.is_plain else contents.rows("leaves/points")
    _require(stored.shape == leaves.values.shape and stored.dtype == np.float64, "leaves/means")
    shape = len(leaves), leaves.part(slice(1)).points.shape[1]
    _require(points.shape == shape and points.dtype == np.float64, "leaves/points")
    blur = Blur(stored, points, **contents.header["cells"])
    _require(all(0 <= float(total) < math.inf for total in blur[2:]), "the header")
    return blur


def _read_tree(contents: _Contents, leaves: Leaves) -> Tree:
    n = len(leaves)
    offsets = contents.integers("forest/parent_offset", n, np.int32, 0, n - 1)
    parents = np.arange(n, dtype=np.int32) - offsets

    errors = contents.array("levels/error").read().astype(np.float64)
    _require(errors.ndim == 1 and np.all(np.diff(errors, append=0) <= 0), "levels/error")
    connected = contents.header["connected"] or {}
    starts = contents.integers("levels/start", n if connected else len(errors), np.int32, 0, n - 1)
    tree = Tree(leaves, parents, None, Head(starts, errors), **connected)
    _require(tree.connectivity in (None, 4, 8) and tree.islands in range(1, n + 1), "the header")
    _require(starts[0] == 0 and np.bincount(starts).max() == 1 and len(errors) <= n, "levels/start")
    # Each level must come off a class that an earlier one made.
    source = tree.split_labels(len(starts))
    _require(np.all((source >= 0) & (source < np.arange(1, len(starts)))), "levels/start")
    return tree


def _read_pixels(contents: _Contents, leaves: Leaves) -> Pixels:
    entries = [
        Entry(
            str(about.get("source", about["name"])),  # version 1 has neither this nor the next
            tuple(about["shape"]),
            int(about.get("n_pixels", leaves.n_pixels)),
            contents.metadata(number, with_profile=False),
        )
        for number, about in enumerate(contents.header["images"])
    ]
    _require(sum(entry.n_pixels for entry in entries) == leaves.n_pixels, "the count of pixels")
    if not contents.header.get("collection"):
        _require(len(entries) == 1, "the count of images")
        return _read_image(contents, leaves, entries[0], 0)
    stems = file_stems(entry.source for entry in entries)
    entries = [entry._replace(stem=stem) for entry, stem in zip(entries, stems, strict=True)]

    def open_image(number: int) -> IndexedImage:
        entry = entries[number]
        image = _read_image(contents, leaves, entry, number)
        return replace(image, names=(entry.source, entry.stem))

    return Album(entries, open_image, contents.file.close, contents.originals, contents.workers)


def _read_image(contents: _Contents, leaves: Leaves, entry: Entry, number: int) -> IndexedImage:
    shape, n_pixels = entry.shape, entry.n_pixels
    if not contents.file:
        raise WardsegError(CLOSED)
    with reading(contents.path):
        index, *coarser = (
            contents.plane(name, thinned(shape, step), np.int32, (-1, len(leaves) - 1))
            for step in (1, *OVERVIEWS)
            if (name := plane_name(number, "index", step)) in contents or step == 1
        )
        alpha = None
        if (name := plane_name(number, "alpha")) in contents:
            alpha = contents.plane(name, shape, leaves.values.dtype)
        channels = leaves.values.shape[1] + (alpha is not None)
        _require(shape[2:] == (channels,) or (len(shape), channels) == (2, 1), "the image's shape")
        overviews = dict(zip(OVERVIEWS, coarser, strict=True)) if coarser else {}
        metadata = contents.metadata(number)
    return IndexedImage(
        index,
        alpha,
        shape,
        metadata,
        n_pixels,
        contents.workers,
        overviews,
        originals=contents.originals,
    )
