"""An image in a few classes."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._ext import lookup
from .files import PathLike
from .images.raster import full_scale
from .images.write import check_picture, write, write_indexed
from .leaves import WHOLE, IndexedImage, Leaves, Window
from .lloyd import error_of
from .parallel import Team
from .refining import refine
from .tree import Tree


class Approximation:
    """A partition of an image's pixels into ``n`` classes, each painted with its mean.

    Everything is computed when it is first asked for, and only `labels`, `image` and `save` touch
    the pixels.

    Attributes
    ----------
    n : int
        The number of classes.
    """

    def __init__(
        self,
        image: IndexedImage,
        leaves: Leaves,
        classes: NDArray[np.int32],
        tree: Tree | None = None,
        *,
        is_slice: bool = False,
    ) -> None:
        self.n = int(classes.max()) + 1
        self._image, self._leaves, self._classes = image, leaves, classes
        self._tree, self._is_slice = tree, is_slice

    def __repr__(self) -> str:
        return f"<Approximation of {self._image.shape} in {self.n} classes, {self.psnr:.2f} dB>"

    @cached_property
    def labels(self) -> NDArray[np.int32]:
        """The class of each pixel, (H, W): 0 to n - 1, and -1 on unused pixels."""
        return self._image.paint(np.append(self._classes, np.int32(-1)))

    @property
    def palette(self) -> NDArray[np.float64]:
        """The weighted mean of the stored values in each class, (n, C)."""
        return self._means.copy()

    @property
    def counts(self) -> NDArray[np.int64]:
        """The pixels in each class."""
        return np.bincount(self._classes, self._leaves.counts, self.n).astype(np.int64)

    @cached_property
    def error(self) -> float:
        """E: the weighted sum of squared distances to the class means, in the chosen space."""
        if self._tree is not None and self._is_slice:
            return float(self._tree.errors(self.n)[-1])
        return error_of(self._leaves.points, self._leaves.weights, self._classes, self.n)

    @cached_property
    def rmse(self) -> float:
        """The root mean squared difference from `palette` per sample, in stored units."""
        leaves = self._leaves
        total = (
            self.error if leaves.is_plain else (self._squared_differences() * leaves.counts).sum()
        )
        return math.sqrt(total / (leaves.n_pixels * leaves.values.shape[1]))

    @property
    def psnr(self) -> float:
        """`rmse` in decibels below the integer type's range, or a float image's own."""
        return 20 * math.log10(self._leaves.peak / self.rmse) if self.rmse else math.inf

    def image(self) -> NDArray:
        """The painted image, in the source's shape and dtype.

        Unused pixels are transparent if the source has alpha, NaN if it holds floats, else zero.
        """
        return self.window(*WHOLE)

    def window(self, rows: slice, columns: slice) -> NDArray:
        """``image()[rows, columns]``, reading only that part."""
        if not (isinstance(rows, slice) and isinstance(columns, slice)):
            raise TypeError("rows and columns must be slices, such as slice(0, 100)")
        painted = self._paint((rows, columns))
        return painted[..., 0] if len(self._image.shape) == 2 else painted

    def refine(self) -> "Approximation":
        """As many classes with a lower error, or at worst the same, no longer nested.

        Labels are matched to these ones, so that as many pixels as possible keep theirs.
        """
        with Team(self._image.workers) as team:
            classes = refine(self._leaves, self._classes, self.n, self.error, self._tree, team)
        if classes is self._classes:
            return self
        return Approximation(self._image, self._leaves, classes, self._tree)

    def table(self) -> list[dict[str, Any]]:
        """A record for each class: its label, count, share of the used pixels, and mean."""
        return [
            {"label": label, "count": count, "share": count / self._leaves.n_pixels, "mean": mean}
            for label, (count, mean) in enumerate(
                zip(self.counts.tolist(), self._means.tolist(), strict=True)
            )
        ]

    def save(self, path: PathLike) -> None:
        """Write the painted image, in the format that the suffix names."""
        check_picture(path, self._colours.dtype, self._colours.shape[1])
        image, has_unused = self._image, self._leaves.n_pixels < math.prod(self._image.shape[:2])
        if image.alpha is None and self._colours.dtype == np.uint8 and self.n + has_unused <= 256:
            indices = image.paint(np.append(self._classes, self.n).astype(np.uint8))
            write_indexed(path, indices, self._colours, has_unused, image.metadata)
        else:
            write(path, self._paint(WHOLE, has_unused), image.metadata)

    @cached_property
    def _means(self) -> NDArray[np.float64]:
        leaves = self._leaves
        return lookup.class_means(leaves.stored, leaves.weights, self._classes, self.n)[0]

    @cached_property
    def _colours(self) -> NDArray:
        """What each class is painted with, in the stored type."""
        values = self._leaves.values
        colours = _to_type(self._means, values.dtype)
        # float64 cannot hold every value of the widest types, nor does a mean keep the sign of 0.
        if values.itemsize >= 8 or values.dtype.kind == "f":
            alone = np.flatnonzero(np.bincount(self._classes)[self._classes] == 1)
            colours[self._classes[alone]] = values[alone]
        return colours

    def _squared_differences(self) -> NDArray[np.float64]:
        """Of each leaf from its class's mean, in stored units."""
        return lookup.squared_distances(self._leaves.stored, self._classes, self._means)

    def _paint(self, window: Window, add_alpha: bool = False) -> NDArray:
        colours, alpha = self._colours, self._image.alpha
        blank = np.nan if colours.dtype.kind == "f" else 0
        colours = np.vstack([colours, np.full_like(colours[:1], blank)])
        if alpha is not None or add_alpha:
            opacity = np.full(self.n + 1, 1 if alpha is not None else full_scale(colours.dtype))
            opacity[-1] = 0
            colours = np.column_stack([colours, opacity.astype(colours.dtype)])
        painted = self._image.paint(colours.take(np.append(self._classes, self.n), axis=0), window)
        if alpha is not None:
            painted[..., -1] *= alpha[window]
        return painted


def _to_type(means: NDArray[np.float64], dtype: np.dtype) -> NDArray:
    if dtype.kind == "f":
        return means.astype(dtype)
    # The largest 64-bit integers round up to a float that they cannot hold.
    most = np.nextafter(2.0 ** (8 * dtype.itemsize - (dtype.kind == "i")), 0)
    return np.minimum(np.rint(means), most).astype(dtype)
