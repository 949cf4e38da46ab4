"""What a build gives, and slicing it."""

import copy
import math
from collections.abc import Iterator, Sequence
from typing import Any, Self, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from ._ext import trees
from ._ext.forest import Forest
from .approximation import Approximation
from .clustering.partition import Partition
from .clustering.recipes import Recipe, checksum, load_recipe
from .clustering.tree import Tree
from .errors import InputError, WardsegError, checked_count
from .files import PathLike
from .images.raster import WHOLE
from .index.pixels import Pixels, entries, member
from .results.views import View


class Hierarchy(View):
    """Every pixel of an image, or of a collection, in one Ward hierarchy.

    `build` and `load` make these. ``hierarchy[i]`` is the same hierarchy, seen on one image.
    """

    def __init__(self, tree: Tree, pixels: Pixels, record: dict[str, Any]) -> None:
        super().__init__(pixels, tree.leaves)
        self._tree, self._record = tree, record

    def __repr__(self) -> str:
        return f"<Hierarchy of {self._subject}: {self.n_pixels:,} pixels, {self.n_leaves:,} leaves>"

    def __getitem__(self, key: SupportsIndex | str) -> "Hierarchy":
        return Hierarchy(self._tree, member(self._pixels, key), self._record)

    def __iter__(self) -> Iterator["Hierarchy"]:
        return map(self.__getitem__, range(len(self)))

    def _repr_html_(self) -> str:
        from .results import notebook

        image, ns = member(self._pixels, 0), self.suggestions() or [self.n_islands]
        figures = [
            notebook.thumbnail(image, self.slice(n)._partition, 200, f"slice({n})") for n in ns
        ]
        return notebook.block(self, figures)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def n_leaves(self) -> int:
        """The most classes that a slice can have."""
        return len(self._tree.leaves)

    @property
    def n_islands(self) -> int:
        """The fewest classes that a slice can have: 1, unless connected and under a mask."""
        return self._tree.islands

    @property
    def lossless(self) -> bool:
        """Whether the last slice is the image. With ``max_leaves`` it may not be."""
        return self._leaves.is_lossless

    def info(self) -> dict[str, Any]:
        """The image's size and type, the build's settings, and what SI did, as plain values."""
        about, first = entries(self._pixels), member(self._pixels, 0)
        is_one = len(about) == 1
        return {
            "source": self._title,
            "sources": self.sources,
            "format": ", ".join(sorted({entry.metadata.format for entry in about})),
            "shape": list(first.shape) if is_one else None,
            "channels": self._leaves.values.shape[1],
            "dtype": self._leaves.values.dtype.name,
            "n_pixels": self.n_pixels,
            "n_unused": sum(math.prod(entry.shape[:2]) for entry in about) - self.n_pixels,
            "n_leaves": self.n_leaves,
            "lossless": self.lossless,
            "has_alpha": any(e.shape[2:] > self._leaves.values.shape[1:] for e in about),
            "has_profile": first.metadata.profile is not None,
            "georeferenced": any(entry.metadata.geo for entry in about),
            "nodata": first.metadata.nodata,
            "notes": [
                note if is_one else f"{entry.source}: {note}"
                for entry in about
                for note in entry.metadata.notes
            ],
            "space": self._tree.leaves.space.name,
            "channel_weights": self._tree.leaves.space.channel_weights,
            "weighted": self._tree.leaves.own_weights is not None,
            "connectivity": self._tree.connectivity,
            "n_islands": self.n_islands,
            "suggested": self.suggestions(),
            "skipped": [],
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
        return Approximation(
            self._pixels, Partition(tree.leaves, tree.classes(count), tree, Recipe(count))
        )

    def replay(self, path: PathLike) -> Approximation:
        """Repeat edits of this hierarchy, saved by `Approximation.save_edits` or the explorer."""
        recipe, expected = load_recipe(path, self._tree)
        result = self.slice(recipe.n)
        for name, *labels in recipe.steps:
            result = getattr(result, name)(*labels)
        if expected not in (None, checksum(result._partition.classes)):
            raise WardsegError(
                f'{path} now leads to other classes; delete its "result" to accept them'
            )
        return result

    def suggestions(self) -> list[int]:
        """A few N up to 64 at which the curve bends most: the next split gains far less."""
        errors = self._tree.errors(min(66, self.n_leaves))
        gains = -np.diff(errors, append=self._leaves.residual)[:65]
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
        self._check_whole("a forest of pixels")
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
        from .storage.saving import save

        if self._is_member:
            raise InputError("this is one image of a collection; save the whole collection")
        save(path, self._tree, self._pixels, self._record)

    def close(self) -> None:
        """Release the file, if a large index still lies in one. Palettes and errors stay usable."""
        if not self._is_member:
            self._pixels.close()

    def _at_most(self, n: Any, name: str) -> int:
        return min(checked_count(n, name), self.n_leaves)

    def _fewest_for(self, psnr: float) -> int:
        if math.isnan(psnr):
            raise InputError("psnr must be a number of decibels, not NaN")
        leaves, counts, n = self._leaves, self._own_counts, 1
        if counts is not None and not self.lossless:
            raise InputError("with max_leaves, only the whole collection has a PSNR")
        samples = self.n_pixels * leaves.values.shape[1]
        allowed = samples * leaves.peak**2 * 10 ** (-max(psnr, -1000) / 10)

        def curve(n: int) -> NDArray[np.float64]:
            if counts is None and leaves.is_plain:
                return self._tree.errors(n)
            return self._tree.stored_errors(n, leaves.counts if counts is None else counts)

        while n < self.n_leaves and not np.any(curve(n) <= allowed):
            n = min(32 * n, self.n_leaves)
        n = int(np.append(curve(n)[:-1] <= allowed, True).argmax()) + 1
        # Right at the border, what a slice reports decides.
        if n <= self.n_islands:
            n = self.n_islands
        elif self.slice(n - 1).psnr >= psnr:
            return n - 1
        reached = self.slice(n).psnr
        if n == self.n_leaves and reached < psnr and not self.lossless:
            raise InputError(f"these cells reach only {reached:.2f} dB; raise max_leaves")
        return n + (n < self.n_leaves and reached < psnr)


def load(path: PathLike, *, workers: int | None = None) -> Hierarchy:
    """Open a hierarchy that `Hierarchy.save` wrote.

    A large pixel index, or a collection's, stays on disk until it is needed;
    `Hierarchy.close`, or a ``with`` block, releases the file.
    """
    from .storage import loading

    return Hierarchy(*loading.load(path, workers))
