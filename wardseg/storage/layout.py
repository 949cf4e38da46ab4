"""Which datasets a file holds, and the checks that they pass before any kernel sees them."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from .._ext.checks import MAX_POINTS, is_measurable, is_weighable
from ..errors import WardsegError
from ..files import PathLike, is_hdf5, replacing
from ..images.raster import Metadata
from ..images.spaces import Colouring, Space
from ..leaves import IndexedImage, Leaves
from ..parallel import Team
from ..tree import Head, Tree
from .chunks import DamageError, StoredArray, reading, write_array

FORMAT = b"wardseg"
VERSION = 1
HELD_PIXELS = 1 << 25  # an image up to this size is taken into memory, and its file closed


def save(path: PathLike, tree: Tree, image: IndexedImage, record: dict[str, Any]) -> None:
    leaves, head = tree.leaves, tree.head()
    arrays: dict[str, NDArray] = {
        "leaves/values": leaves.values.T,  # a channel alone compresses better
        "leaves/counts": _narrow(leaves.counts),
        "forest/parent_offset": _narrow(np.arange(len(leaves), dtype=np.int32) - tree.parents),
        "levels/start": head.starts,
        "levels/error": head.errors,
    }
    planes = {"images/0/index": image.index, "images/0/alpha": image.alpha}
    if leaves.own_weights is not None:
        arrays["leaves/weights"] = leaves.own_weights
    if image.metadata.profile:
        arrays["images/0/profile"] = np.frombuffer(image.metadata.profile, np.uint8)
    datasets = {name: data for name, data in (arrays | planes).items() if data is not None}
    header = {
        "datasets": {name: data.shape for name, data in datasets.items()},
        "build": record,
        "connected": tree.connectivity
        and {"connectivity": tree.connectivity, "islands": tree.islands},
        "space": asdict(leaves.space),
        "images": [{"shape": image.shape, **asdict(replace(image.metadata, profile=None))}],
    }
    text = json.dumps(header).encode()
    with replacing(path) as draft, _created(draft) as file:
        file.attrs["format"], file.attrs["version"] = np.bytes_(FORMAT), VERSION
        file.attrs["header"], file.attrs["header_crc32"] = np.bytes_(text), isal_zlib.crc32(text)
        with Team(image.workers) as team:
            for name, data in datasets.items():
                write_array(file, name, data, team)


@contextmanager
def _created(path: Path) -> Iterator[h5py.File]:
    try:
        # The draft is ours alone, and locks fail on some network drives.
        with h5py.File(path, "w", libver="v110", locking=False) as file:
            yield file
    except RuntimeError as error:  # on a full disk, closing fails too, and hides the cause
        cause = error.__context__
        raise cause if isinstance(cause, OSError) else OSError(str(error)) from None


def _narrow(numbers: NDArray) -> NDArray:
    return numbers.astype(np.min_scalar_type(int(numbers.max())))


def load(path: PathLike) -> tuple[Tree, IndexedImage, dict[str, Any]]:
    if not is_hdf5(path):
        raise WardsegError(f"{path} is not a saved hierarchy; make one with `wardseg build`")
    with reading(os.fspath(path)):
        file = h5py.File(path, "r")
        try:
            contents = _Contents(file)
            shape, metadata = _read_metadata(contents)
            tree = _read_tree(contents, _read_leaves(contents, metadata))
            image = _read_image(contents, tree.leaves, shape, metadata)
        except BaseException:
            file.close()
            raise
        if not contents.stays_open:
            file.close()
        return tree, image, dict(contents.header["build"])


class _Contents:
    """An open file with a sound header."""

    def __init__(self, file: h5py.File) -> None:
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
        self.file, self.header, self.stays_open = file, json.loads(text), False

    def __contains__(self, name: str) -> bool:
        return name in self.header["datasets"]

    def array(self, name: str, bounds: tuple[int, int] | None = None) -> StoredArray:
        return StoredArray(self.file, name, tuple(self.header["datasets"][name]), bounds)

    def integers(self, name: str, length: int, dtype: type, low: int, high: int) -> NDArray:
        stored = self.array(name)
        _require(stored.shape == (length,) and stored.dtype.kind in "iu", name)
        numbers = stored.read()
        _require(low <= numbers.min() and numbers.max() <= high, name)
        return numbers.astype(dtype)

    def plane(self, name: str, shape: tuple, dtype: Any, bounds: Any = None) -> StoredArray:
        stored = self.array(name, bounds)
        _require(stored.shape == shape[:2] and stored.dtype == dtype, name)
        if shape[0] * shape[1] <= HELD_PIXELS:
            stored.hold()
        else:
            self.stays_open = True
        return stored


def _require(condition: object, name: str) -> None:
    if not condition:
        raise DamageError(f"{name} does not fit the rest")


def _read_metadata(contents: _Contents) -> tuple[tuple[int, ...], Metadata]:
    (entry,) = map(dict, contents.header["images"])
    if "images/0/profile" in contents:
        entry["profile"] = contents.array("images/0/profile").read().tobytes()
    return tuple(entry.pop("shape")), Metadata(**entry)


def _read_leaves(contents: _Contents, metadata: Metadata) -> Leaves:
    stored = contents.array("leaves/values")
    _, n = stored.shape
    _require(n <= MAX_POINTS, "leaves/values")
    values = np.column_stack(list(stored.read()))
    _require(values.dtype.kind != "f" or is_measurable(values), "leaves/values")
    counts, weights = contents.integers("leaves/counts", n, np.int64, 1, 2**62 // n), None
    if "leaves/weights" in contents:
        weights = contents.array("leaves/weights").read().astype(np.float64)
        _require(weights.shape == (n,) and is_weighable(weights), "leaves/weights")
    space, colouring = Space(**contents.header["space"]), Colouring.of(values, metadata)
    space.check(values, colouring)
    return Leaves(values, counts, weights, space, colouring)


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


def _read_image(
    contents: _Contents, leaves: Leaves, shape: tuple[int, ...], metadata: Metadata
) -> IndexedImage:
    index = contents.plane("images/0/index", shape, np.int32, (-1, len(leaves) - 1))
    alpha = None
    if "images/0/alpha" in contents:
        alpha = contents.plane("images/0/alpha", shape, leaves.values.dtype)
    channels = leaves.values.shape[1] + (alpha is not None)
    _require(shape[2:] == (channels,) or (len(shape), channels) == (2, 1), "the image's shape")
    return IndexedImage(index, alpha, shape, metadata)
