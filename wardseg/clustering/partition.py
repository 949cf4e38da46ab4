"""Leaves in classes: all that an approximation knows without looking at a pixel."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._ext import lookup
from ..errors import InputError
from ..images.raster import in_stored_type
from ..index.leaves import Leaves
from ..parallel import Team
from .editing import Edit, Workshop
from .lloyd import error_of
from .nearest import Palette
from .recipes import Recipe
from .refining import refine
from .tree import Tree


class Partition:
    """The class of each leaf. All the images of a collection share one.

    Parameters
    ----------
    tree, recipe : optional
        The hierarchy that it comes from, and how.
    """

    def __init__(
        self,
        leaves: Leaves,
        classes: NDArray[np.int32],
        tree: Tree | None = None,
        recipe: Recipe | None = None,
    ) -> None:
        self.leaves, self.classes, self.tree, self.recipe = leaves, classes, tree, recipe
        self.n = int(classes.max()) + 1
        self._edits: tuple[Edit, ...] = ()  # since the partition that `_workshop` starts from

    @property
    def sliced_tree(self) -> Tree | None:
        """The tree, if this is a plain slice of it."""
        return self.tree if self.recipe is not None and not self.recipe.steps else None

    @property
    def connectivity(self) -> int | None:
        return self.tree.connectivity if self.tree else None

    @cached_property
    def labels(self) -> NDArray[np.int32]:
        """`classes`, and a last -1 for unused pixels."""
        return np.append(self.classes, np.int32(-1))

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        return lookup.class_counts(self.leaves.counts, self.classes, self.n)

    @cached_property
    def means(self) -> NDArray[np.float64]:
        """Of the stored values."""
        return lookup.class_means(self.leaves.stored, self.leaves.weights, self.classes, self.n)[0]

    @cached_property
    def error(self) -> float:
        if tree := self.sliced_tree:
            return float(tree.errors(self.n)[-1])
        leaves = self.leaves
        return error_of(leaves.points, leaves.weights, self.classes, self.n) + leaves.residual

    @cached_property
    def palette(self) -> Palette:
        """What finds the class of any colour."""
        return Palette(self.leaves, self.classes, self.n, by_means=bool(self.connectivity))

    def squared_differences(self) -> NDArray[np.float64]:
        """Of each leaf from its class's mean, in stored units."""
        return lookup.squared_distances(self.leaves.stored, self.classes, self.means)

    def stored_error(self, counts: NDArray[np.int64] | None = None) -> float:
        """The squared difference from `means` of all pixels, or of so many of each leaf."""
        leaves = self.leaves
        if counts is None and leaves.is_plain:
            return self.error
        gaps = self.squared_differences()
        if counts is None:
            return float((gaps * leaves.counts).sum()) + leaves.stored_residual
        return float((gaps * counts).sum()) if leaves.is_lossless else np.nan

    def colours(self, nodata: float | None) -> NDArray:
        """What each class is painted with, in the stored type."""
        colours = in_stored_type(self.means, self.leaves.values.dtype, nodata)
        colours[self.classes[self._alone]] = self.leaves.values[self._alone]
        return colours

    def refined(self, team: Team) -> "Partition":
        if self.connectivity:
            raise InputError("refining would break up connected classes; build by another method")
        error = self.error - self.leaves.residual
        classes = refine(self.leaves, self.classes, self.n, error, self.tree, team)
        return self if classes is self.classes else self._followed_by(classes, "refine")

    def edited(self, name: str, *labels: int) -> "Partition":
        """After a "split" of one class or a "merge" of two."""
        edits = (*self._edits, labels)
        result = self._followed_by(self._workshop.classes_after(edits), name, *labels)
        result._workshop, result._edits = self._workshop, edits
        return result

    def divisibility(self, label: int) -> float:
        if tree := self.sliced_tree:
            return tree.divisibility(self.n, label)
        return self._workshop.divisibility(self._edits, label)

    @cached_property
    def _workshop(self) -> Workshop:
        return Workshop(self.leaves, self.classes, self.sliced_tree)

    @cached_property
    def _alone(self) -> NDArray[np.intp]:
        """Leaves that are a class, and that a mean may not give back.

        float64 cannot hold every value of the widest types, nor does a mean keep the sign of 0.
        """
        values = self.leaves.values
        if values.itemsize < 8 and values.dtype.kind != "f":
            return np.empty(0, np.intp)
        return np.flatnonzero(np.bincount(self.classes)[self.classes] == 1)

    def _followed_by(self, classes: NDArray[np.int32], *step: Any) -> "Partition":
        return Partition(self.leaves, classes, self.tree, self.recipe and self.recipe.then(*step))


class Borrowed(Partition):
    """Other leaves in the classes of a partition, whose means they keep. Classes may be empty."""

    def __init__(
        self, leaves: Leaves, classes: NDArray[np.int32], origin: Partition, far_share: float = 0.0
    ) -> None:
        super().__init__(leaves, classes)
        self.origin, self.far_share = origin, far_share
        self.n, self.means, self.palette = origin.n, origin.means, origin.palette

    @cached_property
    def error(self) -> float:
        gaps = lookup.squared_distances(self.leaves.points, self.classes, self.palette.centres)
        return float((gaps * self.leaves.weights).sum())

    def colours(self, nodata: float | None) -> NDArray:
        return self.origin.colours(nodata)

    def refined(self, team: Team) -> Partition:
        raise InputError(NOT_ITS_OWN)

    @cached_property
    def _workshop(self) -> Workshop:
        raise InputError(NOT_ITS_OWN)


NOT_ITS_OWN = "applied classes belong to another image; change them there, and apply them again"
