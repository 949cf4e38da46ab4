"""An image in a few classes."""

import math
import operator
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from . import palettes, pictures
from ._ext import lookup
from .editing import Edit, Workshop
from .errors import InputError, check_connectivity, checked_count
from .files import PathLike
from .indexing import Subject
from .leaves import WHOLE, IndexedImage, Leaves
from .lloyd import error_of
from .objects.components import Tidying, despeckled, touch
from .objects.names import HueRanges, families, name_colours, srgb_of
from .parallel import Team
from .recipes import Recipe, save_recipe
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
        recipe: Recipe | None = None,
    ) -> None:
        self.n = int(classes.max()) + 1
        self._image, self._leaves, self._classes = image, leaves, classes
        self._tree, self._recipe = tree, recipe
        self._edits: tuple[Edit, ...] = ()  # since the partition that `_workshop` starts from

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
        return self._counts.copy()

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

        Unused pixels are transparent, nodata or NaN where the source can say so, else zero.
        """
        return self.window(*WHOLE)

    def window(self, rows: slice, columns: slice) -> NDArray:
        """``image()[rows, columns]``, reading only that part."""
        if not (isinstance(rows, slice) and isinstance(columns, slice)):
            raise TypeError("rows and columns must be slices, such as slice(0, 100)")
        image, window = self._image, (rows, columns)
        blank = pictures.blank_value(self._colours.dtype, image.metadata)
        painted = pictures.painted(image, self._classes, self._colours, blank, window)
        if image.alpha is not None:
            alpha = np.where(image.index[window] >= 0, image.alpha[window], painted.dtype.type(0))
            return np.dstack([painted, alpha])
        return painted[..., 0] if len(image.shape) == 2 else painted

    def mask(self, labels: int | Iterable[int]) -> NDArray[np.bool_]:
        """True on the pixels of some classes."""
        chosen = np.zeros(self.n, bool)
        chosen[
            [
                self._checked(label)
                for label in (labels if isinstance(labels, Iterable) else [labels])
            ]
        ] = True
        return pictures.painted(self._image, self._classes, chosen, False)

    def objects(
        self,
        labels: int | Iterable[int],
        *,
        min_area: int = 1,
        largest: bool = False,
        fill_holes: bool = False,
        connectivity: int = 8,
    ) -> list[dict[str, Any]]:
        """The connected objects that some classes form, the largest first.

        Each has its ``area``, its ``share`` of the used pixels, ``centroid`` (x, y), ``box`` (left,
        top, right, bottom; the last two just outside), and its colour as ``mean`` and ``hex``.
        Holes are filled first; then objects under ``min_area``, or all but the ``largest``, go.
        """
        tidying = Tidying(min_area, largest, fill_holes, connectivity)
        return tidying.find(self.mask(labels), self._image, self._leaves)[1]

    def despeckle(self, min_area: int, *, connectivity: int | None = None) -> "Approximation":
        """Give each region of under ``min_area`` pixels to the class that most surrounds it.

        If a class had only such regions, the labels after it move down. ``connectivity`` is by
        default a connected hierarchy's own, and else 8.
        """
        connectivity = connectivity or (self._tree and self._tree.connectivity) or 8
        check_connectivity(connectivity)
        labels = despeckled(self.labels, checked_count(min_area, "min_area"), connectivity)
        subject = Subject.of(self._image, self._leaves)
        with Team(self._image.workers) as team:
            return Approximation._of_labels(subject, subject.labels_from(labels, team), team)

    def families(self, hue_ranges: HueRanges | None = None) -> list[dict[str, Any]]:
        """The classes' colour names, with their ``count`` and ``share``, the commonest first."""
        return families(*name_colours(srgb_of(self._leaves, self._means), hue_ranges), self._counts)

    def refine(self) -> "Approximation":
        """As many classes with a lower error, or at worst the same, no longer nested.

        Labels are matched to these ones, so that as many pixels as possible keep theirs.
        """
        if self._tree is not None and self._tree.connectivity:
            raise InputError("refining would break up connected classes; build by another method")
        with Team(self._image.workers) as team:
            classes = refine(self._leaves, self._classes, self.n, self.error, self._tree, team)
        if classes is self._classes:
            return self
        return self._followed_by(classes, "refine")

    def split(self, label: int) -> "Approximation":
        """Cut one class in two. Its part with more pixels keeps the label, and the other gets n."""
        return self._edited("split", label)

    def merge(self, a: int, b: int) -> "Approximation":
        """Join two classes under the lower label. The last label moves into the gap."""
        if a == b:
            raise InputError(f"class {a} cannot be merged with itself")
        connectivity = self._tree and self._tree.connectivity
        if connectivity and not touch(self.mask(a), self.mask(b), connectivity):
            raise InputError(f"classes {a} and {b} do not touch, and this hierarchy is connected")
        return self._edited("merge", a, b)

    def divisibility(self, label: int) -> float:
        """How far `split` would lower the error."""
        if self._tree is not None and self._is_slice:
            return self._tree.divisibility(self.n, self._checked(label))
        return self._workshop.divisibility(self._edits, self._checked(label))

    def table(self, hue_ranges: HueRanges | None = None) -> list[dict[str, Any]]:
        """A record for each class: label, count, share of the used pixels, hex, name and mean."""
        leaves, blank = self._leaves, [None] * self.n
        codes: Sequence = blank
        titles: Sequence = blank
        if leaves.colouring:
            names, chosen = name_colours(srgb_of(leaves, self._means), hue_ranges)
            codes, titles = leaves.colouring.hex(self._means), [names[k] for k in chosen]
        shares = self._counts / leaves.n_pixels
        rows = zip(
            range(self.n),
            self._counts.tolist(),
            shares.tolist(),
            codes,
            titles,
            self._means.tolist(),
            strict=True,
        )
        return [
            dict(zip(("label", "count", "share", "hex", "name", "mean"), row, strict=True))
            for row in rows
        ]

    def save(self, path: PathLike) -> None:
        """Write the painted image as .png, .tif, .webp or .npy, with the source's metadata."""
        pictures.save_painted(path, self._image, self._classes, self._colours)

    def save_labels(self, path: PathLike, *, false_color: bool = False) -> None:
        """Write the labels as numbers or, for the eye, in colours that tell them apart."""
        save = pictures.save_false_colours if false_color else pictures.save_labels
        save(path, self._image, self._classes, self.n)

    def save_mask(self, path: PathLike, labels: int | Iterable[int]) -> None:
        """Write `mask` as an image of 0 and 255."""
        pictures.save_mask(path, self.mask(labels), self._image.metadata)

    def save_palette(self, path: PathLike, hue_ranges: HueRanges | None = None) -> None:
        """Write `table` as .csv, .json, .gpl (GIMP), .css, or a .png of swatches."""
        shown = self._leaves.display.rgb(self._means)
        palettes.save_palette(path, self.table(hue_ranges), shown, self._image.metadata.name)

    def save_edits(self, path: PathLike) -> None:
        """Write, as JSON, the slice and the steps that led here, for `Hierarchy.replay`."""
        if self._recipe is None or self._tree is None:
            raise InputError("only what comes from a hierarchy's slice has edits to save")
        save_recipe(path, self._recipe, self._tree, self._classes)

    @staticmethod
    def _of_labels(subject: Subject, labels: NDArray[np.int32], team: Team) -> "Approximation":
        """From the pixels' classes, numbered from 0, which may part a colour."""
        image, leaves, classes = subject.index(team, labels)
        assert classes is not None
        return Approximation(image, leaves, classes)

    @property
    def _is_slice(self) -> bool:
        return self._recipe is not None and not self._recipe.steps

    @cached_property
    def _workshop(self) -> Workshop:
        return Workshop(self._leaves, self._classes, self._tree if self._is_slice else None)

    def _followed_by(self, classes: NDArray[np.int32], *step: Any) -> "Approximation":
        recipe = self._recipe and self._recipe.then(*step)
        return Approximation(self._image, self._leaves, classes, self._tree, recipe)

    def _edited(self, name: str, *labels: int) -> "Approximation":
        edits = (*self._edits, tuple(map(self._checked, labels)))
        result = self._followed_by(self._workshop.classes_after(edits), name, *edits[-1])
        result._workshop, result._edits = self._workshop, edits
        return result

    @cached_property
    def _counts(self) -> NDArray[np.int64]:
        return lookup.class_counts(self._leaves.counts, self._classes, self.n)

    def _checked(self, label: SupportsIndex) -> int:
        if isinstance(label, bool) or not 0 <= operator.index(label) < self.n:
            raise InputError(f"there is no class {label}; the labels are 0 to {self.n - 1}")
        return operator.index(label)

    @cached_property
    def _means(self) -> NDArray[np.float64]:
        leaves = self._leaves
        return lookup.class_means(leaves.stored, leaves.weights, self._classes, self.n)[0]

    @cached_property
    def _colours(self) -> NDArray:
        """What each class is painted with, in the stored type."""
        values = self._leaves.values
        colours = pictures.in_stored_type(self._means, values.dtype, self._image.metadata.nodata)
        # float64 cannot hold every value of the widest types, nor does a mean keep the sign of 0.
        if values.itemsize >= 8 or values.dtype.kind == "f":
            alone = np.flatnonzero(np.bincount(self._classes)[self._classes] == 1)
            colours[self._classes[alone]] = values[alone]
        return colours

    def _squared_differences(self) -> NDArray[np.float64]:
        """Of each leaf from its class's mean, in stored units."""
        return lookup.squared_distances(self._leaves.stored, self._classes, self._means)
