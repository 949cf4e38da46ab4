"""What a build gives, and slicing it."""

import copy
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ._ext import trees
from ._ext.forest import Forest
from .approximation import Approximation
from .errors import InputError, WardsegError, checked_count
from .files import PathLike
from .leaves import WHOLE, IndexedImage, Leaves
from .recipes import Recipe, checksum, load_recipe
from .tree import Tree


class Hierarchy:
    """Every pixel of an image in one Ward hierarchy. `build` and `load` make these."""

    def __init__(self, tree: Tree, image: IndexedImage, record: dict[str, Any]) -> None:
        self._tree, self._image, self._record = tree, image, record

    def __repr__(self) -> str:
        return f"<Hierarchy of {self.shape}: {self.n_pixels:,} pixels, {self.n_leaves:,} leaves>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def shape(self) -> tuple[int, ...]:
        """The image's shape."""
        return self._image.shape

    @property
    def n_pixels(self) -> int:
        """The pixels that are used."""
        return self._tree.leaves.n_pixels

    @property
    def n_leaves(self) -> int:
        """The most classes that a slice can have."""
        return len(self._tree.leaves)

    @property
    def n_islands(self) -> int:
        """The fewest classes that a slice can have: 1, unless connected and under a mask."""
        return self._tree.islands

    @property
    def _leaves(self) -> Leaves:
        return self._tree.leaves

    def info(self) -> dict[str, Any]:
        """The image's size and type, the build's settings, and what SI did, as plain values."""
        return {
            "source": self._image.metadata.name,
            "format": self._image.metadata.format,
            "shape": list(self.shape),
            "dtype": self._tree.leaves.values.dtype.name,
            "n_pixels": self.n_pixels,
            "n_unused": math.prod(self.shape[:2]) - self.n_pixels,
            "n_leaves": self.n_leaves,
            "has_alpha": self._image.alpha is not None,
            "has_profile": self._image.metadata.profile is not None,
            "georeferenced": bool(self._image.metadata.geo),
            "nodata": self._image.metadata.nodata,
            "notes": list(self._image.metadata.notes),
            "space": self._tree.leaves.space.name,
            "channel_weights": self._tree.leaves.space.channel_weights,
            "weighted": self._tree.leaves.own_weights is not None,
            "connectivity": self._tree.connectivity,
            "n_islands": self.n_islands,
            "suggested": self.suggestions(),
            **copy.deepcopy(self._record),
        }

    def slice(self, n: int | None = None, *, psnr: float | None = None) -> Approximation:
        """The approximation with ``min(n, n_leaves)`` classes, or the fewest that reach ``psnr``.

        From n to n + 1 one class splits. Its part with more pixels (if equal, the part with the
        lowest colour) keeps the label, and the other gets the label n.
        """
        if (n is None) == (psnr is None):
            raise InputError("give either n, a number of classes, or psnr, in decibels")
        count = self._fewest_for(psnr) if psnr is not None else self._at_most(n, "n")
        tree = self._tree
        if count < tree.islands:
            raise InputError(
                f"the used pixels lie in {tree.islands:,} islands, which are never joined; "
                "ask for at least as many classes"
            )
        return Approximation(self._image, tree.leaves, tree.classes(count), tree, Recipe(count))

    def replay(self, path: PathLike) -> Approximation:
        """Repeat edits of this hierarchy, saved by `Approximation.save_edits` or the explorer."""
        recipe, expected = load_recipe(path, self._tree)
        result = self.slice(recipe.n)
        for name, *labels in recipe.steps:
            result = getattr(result, name)(*labels)
        if expected not in (None, checksum(result._classes)):
            raise WardsegError(
                f'{path} now leads to other classes; delete its "result" to accept them'
            )
        return result

    def suggestions(self) -> list[int]:
        """A few N up to 64 at which the curve bends most: the next split gains far less."""
        gains = -np.diff(self._tree.errors(min(66, self.n_leaves)), append=0)[:65]
        if len(gains) < 2 or not gains.any():
            return []
        bends = np.diff(-np.log(np.maximum(gains, 1e-9 * gains.max())))  # by N, from 2
        ns = np.arange(2, len(bends) + 2)
        chosen: list[int] = []
        # Even a featureless curve bends as 1 / N, so a bend counts for more at a larger N.
        for n in ns[np.argsort(-bends * np.sqrt(ns), kind="stable")].tolist():
            if (
                n >= self.n_islands
                and bends[n - 2] > 0
                and all(max(n, other) >= 1.7 * min(n, other) for other in chosen)
            ):
                chosen.append(n)
        return sorted(chosen[:4])

    def view(
        self, n: int = 8, *, bands: Sequence[int] | None = None, path: PathLike | None = None
    ) -> None:
        """Open the explorer at n classes, or save it to ``path`` as .png or as an .html page.

        ``bands`` are the one or three channels to show, under a stretch.
        """
        from .viewer.launch import view

        view(self, n, bands, path)

    def errors(self, n_max: int | None = None) -> NDArray[np.float64]:
        """The error curve: ``errors()[n - 1]`` is the error of ``slice(n)``, up to ``n_max``."""
        count = self.n_leaves if n_max is None else self._at_most(n_max, "n_max")
        errors = self._tree.errors(count).copy()
        errors[: self.n_islands - 1] = np.nan
        return errors

    def to_linkage(self, n: int) -> NDArray[np.float64]:
        """The classes of ``slice(n)`` as a SciPy linkage matrix, whose leaves are their labels."""
        count = self._at_most(n, "n")
        if self.n_islands > 1:
            raise InputError(
                "a linkage matrix is one tree, and this hierarchy has separate islands"
            )
        merges = np.column_stack(
            [self._tree.split_labels(count), np.arange(1, count, dtype=np.int32)]
        )
        return trees.linkage_matrix(merges[::-1].copy(), self._tree.gains(count)[::-1].copy())

    def forest(self) -> Forest:
        """An independent, fully linked `Forest` with a node per used pixel, in raster order."""
        leaves, index = self._tree.leaves, self._image.index[WHOLE].ravel()
        index = index[index >= 0]
        if not np.array_equal(np.bincount(index), leaves.counts):
            raise WardsegError("the file is damaged: its index and its pixel counts disagree")
        nodes = np.arange(len(index), dtype=np.int32)
        first = np.full(len(leaves), len(index), np.int32)
        np.minimum.at(first, index, nodes)
        forest = Forest(
            leaves.points[index], (leaves.weights / leaves.counts)[index], _trusted=True
        )
        copies = np.column_stack([first[index], nodes])
        forest._link_all(copies[copies[:, 0] != nodes])
        merges = self._tree.merges()
        self._tree.link(
            forest, merges[~np.isin(merges[:, 1], self._tree.starts(self.n_islands))], first
        )
        return forest

    def save(self, path: PathLike) -> None:
        """Write the hierarchy and its image as HDF5, replacing a file whole or not at all."""
        from .storage import layout

        layout.save(path, self._tree, self._image, self._record)

    def close(self) -> None:
        """Release the file, if a large index still lies in one. Palettes and errors stay usable."""
        for plane in (self._image.index, self._image.alpha):
            if plane is not None and hasattr(plane, "close"):
                plane.close()

    def _at_most(self, n: Any, name: str) -> int:
        return min(checked_count(n, name), self.n_leaves)

    def _fewest_for(self, psnr: float) -> int:
        if math.isnan(psnr):
            raise InputError("psnr must be a number of decibels, not NaN")
        leaves, n = self._tree.leaves, 1
        allowed = (
            leaves.n_pixels
            * leaves.values.shape[1]
            * leaves.peak**2
            * 10 ** (-max(psnr, -1000) / 10)
        )
        curve = self._tree.errors if leaves.is_plain else self._tree.stored_errors
        while n < self.n_leaves and not np.any(curve(n) <= allowed):
            n = min(32 * n, self.n_leaves)
        n = int(np.append(curve(n)[:-1] <= allowed, True).argmax()) + 1
        # Right at the border, what a slice reports decides.
        if n <= self.n_islands:
            n = self.n_islands
        elif self.slice(n - 1).psnr >= psnr:
            return n - 1
        return n + (n < self.n_leaves and self.slice(n).psnr < psnr)


def load(path: PathLike) -> Hierarchy:
    """Open a hierarchy that `Hierarchy.save` wrote.

    A large pixel index stays on disk until it is needed; `Hierarchy.close`, or a ``with`` block,
    releases the file.
    """
    from .storage import layout

    return Hierarchy(*layout.load(path))
