"""An image in a few classes."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from .clustering.partition import Borrowed, Partition
from .clustering.recipes import save_recipe
from .errors import InputError, check_connectivity, checked_count, counted
from .files import PathLike, marks
from .images.kinds import Kind
from .images.raster import WHOLE, Window
from .images.read import Source, read
from .images.spaces import Space
from .index.pixels import IndexedImage, Pixels, entries, in_collection, member
from .index.subject import Subject
from .parallel import Team
from .results import palettes, pictures
from .results.components import Tidying, despeckled, touch
from .results.destinations import destinations
from .results.names import HueRanges, families, name_colours, srgb_of
from .results.views import View
from .tables import check_records, save_records


class Approximation(View):
    """A partition of an image's pixels into ``n`` classes, each painted with its mean.

    Everything is computed when it is first asked for, and `palette` and `error` touch no pixels.
    For a collection, ``result[i]`` is one image in the same classes.

    Attributes
    ----------
    n : int
        The number of classes.
    """

    def __init__(self, pixels: Pixels, partition: Partition) -> None:
        super().__init__(pixels, partition.leaves)
        self.n, self._partition = partition.n, partition

    def __getitem__(self, key: SupportsIndex | str) -> "Approximation":
        return Approximation(member(self._pixels, key), self._partition)

    def __iter__(self) -> Iterator["Approximation"]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        classes = counted(self.n, "class")
        return f"<Approximation of {self._subject} in {classes}, {self.psnr:.2f} dB>"

    def _repr_html_(self) -> str:
        from .results import notebook

        side = 480 if len(self) == 1 else 200
        figures = [
            notebook.thumbnail(member(self._pixels, k), self._partition, side, name)
            for k, name in enumerate(self.sources[:8])
        ]
        return notebook.block(self, [*figures, notebook.shares(self._partition, self._counts)])

    @cached_property
    def labels(self) -> NDArray[np.int32]:
        """The class of each pixel, (H, W): 0 to n - 1, and -1 on unused pixels."""
        return self._image.paint(self._partition.labels)

    @property
    def palette(self) -> NDArray[np.float64]:
        """The weighted mean of the stored values in each class, (n, C)."""
        return self._partition.means.copy()

    @property
    def counts(self) -> NDArray[np.int64]:
        """The pixels in each class."""
        return self._counts.copy()

    @property
    def error(self) -> float:
        """E: the weighted sum of squared distances to the class means, in the chosen space."""
        return self._partition.error

    @cached_property
    def rmse(self) -> float:
        """The root mean squared difference from `palette` per sample, in stored units."""
        total = self._partition.stored_error(self._own_counts)
        return math.sqrt(total / (max(self.n_pixels, 1) * self._leaves.values.shape[1]))

    @property
    def far_share(self) -> float:
        """After `apply`, the share of pixels that are far from every known colour; else 0."""
        return self._partition.far_share if isinstance(self._partition, Borrowed) else 0.0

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
        image, window = self._image, _checked_window((rows, columns))
        colours = self._partition.colours(image.metadata.nodata)
        blank = pictures.blank_value(colours.dtype, image.metadata)
        painted = pictures.painted(image, self._partition, colours, blank, window)
        if image.alpha is not None:
            alpha = np.where(image.index[window] >= 0, image.alpha[window], painted.dtype.type(0))
            return np.dstack([painted, alpha])
        return painted[..., 0] if len(image.shape) == 2 else painted

    def window_labels(self, rows: slice, columns: slice) -> NDArray[np.int32]:
        """``labels[rows, columns]``, reading only that part."""
        return self._image.paint(self._partition.labels, _checked_window((rows, columns)))

    def mask(self, labels: int | Iterable[int], window: Window = WHOLE) -> NDArray[np.bool_]:
        """True on the pixels of some classes; with (rows, columns), only in that part."""
        chosen = self._chosen(labels)
        return pictures.painted(
            self._image, self._partition, chosen, False, _checked_window(window)
        )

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

        If a class had only such regions, the labels after it move down, unless other images share
        them. ``connectivity`` is by default a connected hierarchy's own, and else 8.
        """
        connectivity = connectivity or self._partition.connectivity or 8
        check_connectivity(connectivity)
        if not self._image.n_pixels:
            return self
        min_area = checked_count(min_area, "min_area")
        subject = Subject.of(self._image, self._leaves)
        with Team(self._pixels.workers) as team:
            labels = despeckled(self.labels, min_area, connectivity, team)
            if not (in_collection(self._image) or isinstance(self._partition, Borrowed)):
                return Approximation._of_labels(subject, subject.labels_from(labels, team), team)
            own = Approximation._of_labels(subject, labels, team)
        leaves = replace(own._leaves, colouring=self._leaves.colouring)
        classes = own._partition.classes
        image = replace(own._image, names=self._image.names, originals=self._image.originals)
        return Approximation(image, Borrowed(leaves, classes, self._partition, self.far_share))

    def apply(
        self,
        source: Source,
        *,
        mask: Source | None = None,
        alpha: bool = False,
        page: int | None = None,
        far: float | None = None,
    ) -> "Approximation":
        """Another image in these classes, with this palette.

        A known colour keeps its class, and another takes that of the nearest known colour. Where a
        colour can lie in several classes, the nearest class mean decides. `far_share` counts the
        pixels that are further than ``far`` from every known colour; by default that distance
        follows from how widely and how densely the known colours lie.
        """
        if far is not None and not far >= 0:
            raise InputError(f"far must be a distance of zero or more, not {far}")
        known, palette = self._leaves, self._partition.palette
        raster = read(source, mask=mask, alpha=alpha, page=page)
        originals = self._pixels.originals | marks([source, mask])
        about = max(
            (entry.metadata for entry in entries(self._pixels)), key=lambda m: m.is_measured
        )
        profile = known.colouring.profile if known.colouring else None
        kind = Kind.of(known.values, replace(about, profile=profile))
        raster = kind.convert(raster)
        if raster.is_blank:  # as in a collection, it counts nothing
            blank = np.full(raster.shape[:2], -1, np.int32)
            image = IndexedImage(blank, raster.alpha, raster.shape, raster.metadata, 0)
            return Approximation(replace(image, originals=originals), self._partition)
        with Team(self._pixels.workers) as team:
            image, leaves, _ = Subject(raster, Space()).index(team)
            leaves = replace(leaves, space=known.space, colouring=known.colouring)
            classes, gaps = palette.classify(leaves, team)
        is_far = gaps > (palette.far if far is None and gaps.any() else far or 0)
        share = int(leaves.counts[is_far].sum()) / leaves.n_pixels
        image = replace(image, originals=originals)
        return Approximation(image, Borrowed(leaves, classes, self._partition, share))

    def families(self, hue_ranges: HueRanges | None = None) -> list[dict[str, Any]]:
        """The classes' colour names, with their ``count`` and ``share``, the commonest first."""
        return families(
            *name_colours(srgb_of(self._leaves, self._partition.means), hue_ranges), self._counts
        )

    def refine(self) -> "Approximation":
        """As many classes with a lower error, or at worst the same, no longer nested.

        Labels are matched to these ones, so that as many pixels as possible keep theirs.
        """
        with Team(self._pixels.workers) as team:
            partition = self._partition.refined(team)
        return self if partition is self._partition else Approximation(self._pixels, partition)

    def split(self, label: int) -> "Approximation":
        """Cut one class in two. Its part with more pixels keeps the label, and the other gets n."""
        return self._edited("split", label)

    def merge(self, a: int, b: int) -> "Approximation":
        """Join two classes under the lower label. The last label moves into the gap."""
        if a == b:
            raise InputError(f"class {a} cannot be merged with itself")
        connectivity = self._partition.connectivity
        if connectivity and not touch(self.mask(a), self.mask(b), connectivity):
            raise InputError(f"classes {a} and {b} do not touch, and this hierarchy is connected")
        return self._edited("merge", a, b)

    def divisibility(self, label: int) -> float:
        """How far `split` would lower the error."""
        return self._partition.divisibility(self._checked(label))

    def table(self, hue_ranges: HueRanges | None = None) -> list[dict[str, Any]]:
        """A record for each class: label, count, share of the used pixels, hex, name and mean."""
        leaves, blank = self._leaves, [None] * self.n
        codes: Sequence = blank
        titles: Sequence = blank
        if leaves.colouring:
            names, chosen = name_colours(srgb_of(leaves, self._partition.means), hue_ranges)
            codes, titles = leaves.colouring.hex(self._partition.means), [names[k] for k in chosen]
        shares = self._counts / max(self.n_pixels, 1)
        rows = zip(
            range(self.n),
            self._counts.tolist(),
            shares.tolist(),
            codes,
            titles,
            self._partition.means.tolist(),
            strict=True,
        )
        return [
            dict(zip(("label", "count", "share", "hex", "name", "mean"), row, strict=True))
            for row in rows
        ]

    def areas(self, hue_ranges: HueRanges | None = None) -> list[dict[str, Any]]:
        """A record for each image and class: image, label, hex, name, count and share."""
        table, records = self.table(hue_ranges), []
        for source, one in zip(self.sources, self, strict=True):
            records += [
                {"image": source, "label": row["label"], "hex": row["hex"], "name": row["name"]}
                | {"count": count, "share": count / max(one.n_pixels, 1)}
                for row, count in zip(table, one._counts.tolist(), strict=True)
            ]
        return records

    def save(self, path: PathLike) -> None:
        """Write the painted image as .png, .tif, .webp or .npy, with the source's metadata.

        For a collection, here and below, ``path`` is a folder, or has ``{name}`` in it.
        """
        self._save_each(path, pictures.save_classes)

    def save_labels(self, path: PathLike, *, false_color: bool = False) -> None:
        """Write the labels as numbers or, for the eye, in colours that tell them apart."""
        save = pictures.save_false_colours if false_color else pictures.save_labels
        self._save_each(path, save)

    def save_mask(self, path: PathLike, labels: int | Iterable[int]) -> None:
        """Write `mask` as an image of 0 and 255."""
        save = partial(pictures.save_mask, chosen=self._chosen(labels))
        self._save_each(path, save)

    def save_palette(self, path: PathLike, hue_ranges: HueRanges | None = None) -> None:
        """Write `table` as .csv, .json, .gpl (GIMP), .css, or a .png of swatches."""
        shown = self._leaves.display.rgb(self._partition.means)
        palettes.save_palette(path, self.table(hue_ranges), shown, self._title)

    def save_areas(self, path: PathLike, hue_ranges: HueRanges | None = None) -> None:
        """Write `areas` as .csv or .json."""
        check_records(path)
        save_records(path, self.areas(hue_ranges))

    def save_edits(self, path: PathLike) -> None:
        """Write, as JSON, the slice and the steps that led here, for `Hierarchy.replay`."""
        partition = self._partition
        if partition.recipe is None or partition.tree is None:
            raise InputError("only what comes from a hierarchy's slice has edits to save")
        save_recipe(path, partition.recipe, partition.tree, partition.classes)

    @staticmethod
    def _of_labels(subject: Subject, labels: NDArray[np.int32], team: Team) -> "Approximation":
        """From the pixels' classes, numbered from 0, which may part a colour."""
        image, leaves, classes = subject.index(team, labels)
        assert classes is not None
        return Approximation(image, Partition(leaves, classes))

    @cached_property
    def _counts(self) -> NDArray[np.int64]:
        partition = self._partition
        return self._image.count(partition.labels, self.n) if self._is_member else partition.counts

    def _edited(self, name: str, *labels: int) -> "Approximation":
        return Approximation(
            self._pixels, self._partition.edited(name, *map(self._checked, labels))
        )

    def _checked(self, label: SupportsIndex) -> int:
        if isinstance(label, bool) or not 0 <= operator.index(label) < self.n:
            raise InputError(f"there is no class {label}; the labels are 0 to {self.n - 1}")
        return operator.index(label)

    def _chosen(self, labels: int | Iterable[int]) -> NDArray[np.bool_]:
        chosen, given = np.zeros(self.n, bool), labels if isinstance(labels, Iterable) else [labels]
        chosen[list(map(self._checked, given))] = True
        return chosen

    def _save_each(self, path: PathLike, save: Callable[..., None]) -> None:
        paths = destinations(path, self, self.n)
        with Team(self._pixels.workers) as team:
            team.map(
                lambda k: save(paths[k], member(self._pixels, k), self._partition),
                range(len(paths)),
            )


def _checked_window(window: Window) -> Window:
    if len(window) != 2 or not all(isinstance(side, slice) for side in window):
        raise TypeError("rows and columns must be slices, such as slice(0, 100)")
    return window[0], window[1]
