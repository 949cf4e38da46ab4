"""Writing a hierarchy's file, chunk by chunk."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from ..clustering.tree import Tree
from ..files import PathLike, replacing
from ..index.pixels import Album, Entry, Pixels, Plane, entries, member
from ..parallel import Team, spans
from .chunks import Chunk
from .layout import FORMAT, VERSION, grid_for, overview_steps, plane_name

BATCH = 64  # compressed chunks held at once


def save(path: PathLike, tree: Tree, pixels: Pixels, record: dict[str, Any]) -> None:
    with Team(pixels.workers) as team, creating(path, team) as store:
        for number, entry in enumerate(entries(pixels)):
            image = member(pixels, number)
            store.write(plane_name(number, "index"), image.index)
            for step in overview_steps(image.shape):
                every = slice(None, None, step)
                coarse = image.overviews[step] if image.overviews else image.index[every, every]
                store.write(plane_name(number, "index", step), coarse)
            if image.alpha is not None:
                store.write(plane_name(number, "alpha"), image.alpha)
            store.describe(entry._replace(metadata=image.metadata))
        store.finish(tree, record, pixels.originals, isinstance(pixels, Album))


@contextmanager
def creating(path: PathLike, team: Team) -> Iterator["Store"]:
    """A new file, which takes the place of ``path`` if all goes well."""
    with replacing(path) as draft:
        try:
            # The draft is ours alone, and locks fail on some network drives.
            with h5py.File(draft, "w", libver="v110", locking=False) as file:
                yield Store(file, team)
        except RuntimeError as error:  # on a full disk, closing fails too, and hides the cause
            if isinstance(error.__context__, OSError):
                raise error.__context__ from None
            raise


class Store:
    """Takes the images' chunks in any order, a description of each image in turn, and the tree."""

    def __init__(self, file: h5py.File, team: Team) -> None:
        self._file, self._team = file, team
        self._shapes: dict[str, tuple] = {}
        self._images: list[dict[str, Any]] = []
        self._unfinished: dict[str, tuple[h5py.Dataset, NDArray[np.uint32]]] = {}
        self._written: Counter[str] = Counter()

    def put(self, chunks: Iterable[Chunk]) -> None:
        for grid, place, checksum, data in chunks:
            if grid.name not in self._unfinished:
                dataset = self._file.create_dataset(
                    grid.name,
                    grid.shape,
                    grid.dtype,
                    chunks=grid.chunk,
                    shuffle=True,
                    compression=1,
                )
                self._unfinished[grid.name] = dataset, np.empty(grid.counts, "<u4")
                self._shapes[grid.name] = grid.shape
            dataset, checksums = self._unfinished[grid.name]
            dataset.id.write_direct_chunk(grid.corner(place), data)
            checksums[place] = checksum
            self._written[grid.name] += 1
            if self._written[grid.name] == math.prod(grid.counts):
                dataset.attrs["crc32"] = checksums
                del self._unfinished[grid.name], self._written[grid.name]

    def write(self, name: str, array: Plane) -> None:
        """Write an array of one or two dimensions."""
        grid = grid_for(name, array.dtype, array.shape)
        places = grid.places()
        for batch in spans(len(places), BATCH):
            self.put(
                self._team.map(lambda at: grid.compress(at, array[grid.box(at)]), places[batch])
            )

    def describe(self, entry: Entry) -> None:
        if profile := entry.metadata.profile:
            self.write(plane_name(len(self._images), "profile"), np.frombuffer(profile, np.uint8))
        about = asdict(replace(entry.metadata, profile=None))
        self._images.append(
            {"source": entry.source, "shape": entry.shape, "n_pixels": entry.n_pixels, **about}
        )

    def finish(
        self, tree: Tree, record: dict[str, Any], originals: Iterable[str], is_collection: bool
    ) -> None:
        leaves, head, blur = tree.leaves, tree.head(), tree.leaves.blur
        arrays = {
            "leaves/values": leaves.values.T,  # a channel alone compresses better
            "leaves/counts": _narrow(leaves.counts),
            "leaves/weights": leaves.own_weights,
            "leaves/means": blur and blur.stored.T,
            "leaves/points": blur.points.T if blur and not leaves.is_plain else None,
            "forest/parent_offset": _narrow(np.arange(len(leaves), dtype=np.int32) - tree.parents),
            "levels/start": head.starts,
            "levels/error": head.errors,
        }
        for name, array in arrays.items():
            if isinstance(array, np.ndarray):
                self.write(name, array)
        header = {
            "datasets": self._shapes,
            "build": record,
            "connected": tree.connectivity
            and {"connectivity": tree.connectivity, "islands": tree.islands},
            "space": asdict(leaves.space),
            "cells": blur and dict(zip(blur._fields[2:], blur[2:], strict=True)),
            "collection": is_collection,
            "originals": sorted(originals),
            "images": self._images,
        }
        text, attributes = json.dumps(header).encode(), self._file.attrs
        attributes["format"], attributes["version"] = np.bytes_(FORMAT), VERSION
        attributes["header"], attributes["header_crc32"] = np.bytes_(text), isal_zlib.crc32(text)


def _narrow(numbers: NDArray) -> NDArray:
    return numbers.astype(np.min_scalar_type(int(numbers.max())))
