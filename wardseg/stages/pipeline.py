"""From an image to its hierarchy, by the paper's three stages or by Ward alone."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ext.forest import Forest
from .._ext.ordering import tree_order
from ..clustering.tree import Tree
from ..clustering.ward import ward_inside, ward_over
from ..errors import InputError, check_choice, check_connectivity, checked_count
from ..hierarchy import Hierarchy
from ..images.read import Source
from ..index.distinct import renumber
from ..index.leaves import Leaves
from ..index.subject import Subject
from ..parallel import Team
from .connected import connected_tree
from .si import improve_clusters
from .superpixels import (
    Superpixels,
    by_colour,
    by_label,
    spatial_count,
    spatial_labels,
    superpixel_kind,
)
from .tuning import TunedTop

METHODS = ("superpixel", "exact", "connected")


class Linked(NamedTuple):
    """A forest of one tree, the leaf that each node stands for, and a record of the work."""

    forest: Forest
    leaf_of: NDArray[np.int32]
    record: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    """How to build: the options of `build` that do not change what the error means."""

    method: str = "superpixel"
    superpixels: Source = "color"
    n_superpixels: int | None = None
    tune: bool = True
    connectivity: int = 4

    def __post_init__(self) -> None:
        check_choice(self.method, METHODS, "method")
        check_connectivity(self.connectivity)
        is_default = superpixel_kind(self.superpixels) == "color" and self.n_superpixels is None
        if self.method != "superpixel" and not is_default:
            raise InputError(f'superpixels belong to method="superpixel", not to "{self.method}"')
        if self.n_superpixels is not None:
            checked_count(self.n_superpixels, "n_superpixels")

    @property
    def is_spatial(self) -> bool:
        """Whether it needs to know where the pixels lie."""
        return self.method == "connected" or superpixel_kind(self.superpixels) != "color"

    def run(
        self, subject: Subject, team: Team, originals: frozenset[str] = frozenset()
    ) -> Hierarchy:
        kind, count = superpixel_kind(self.superpixels), self.n_superpixels
        record = {"method": self.method, "balance": subject.balance}
        if self.method == "connected":
            indexed = subject.index_flat_regions(team, self.connectivity)
            tree = connected_tree(indexed, self.connectivity, team)
            return Hierarchy(tree, replace(indexed.image, originals=originals), record)
        if kind == "connected":
            labels: NDArray | None = self._regions(subject, team)
        else:
            labels = spatial_labels(kind, self.superpixels, count, subject, team)
        image, leaves, leaf_labels = subject.index(team, labels)
        tree, numbers, linked = self.link(leaves, team, leaf_labels)
        renumber(np.asarray(image.index), numbers, team)
        return Hierarchy(tree, replace(image, originals=originals), record | linked)

    def link(
        self, leaves: Leaves, team: Team, labels: NDArray[np.int32] | None = None
    ) -> tuple[Tree, NDArray[np.int32], dict[str, Any]]:
        """The tree, each leaf's number in it, and a record. ``labels`` are spatial superpixels."""
        kind, count = superpixel_kind(self.superpixels), self.n_superpixels
        if self.method == "exact":
            linked = exact_ward(leaves, team)
        elif labels is not None:
            linked = three_stages(leaves, by_label(labels), kind, team)
        elif self.tune:
            linked = _tuned(leaves, count, team)
        else:
            linked = three_stages(leaves, by_colour(leaves, count, team), kind, team)
        return *_in_tree_order(linked, leaves, team), linked.record

    def _regions(self, subject: Subject, team: Team) -> NDArray[np.int32]:
        """Superpixels that are a slice of connected Ward."""
        regions = Plan("connected", connectivity=self.connectivity).run(subject, team)
        count = self.n_superpixels or max(spatial_count(regions.n_pixels), regions.n_islands)
        return regions.slice(count).labels


def three_stages(
    leaves: Leaves, superpixels: Superpixels, kind: str, team: Team, top: TunedTop | None = None
) -> Linked:
    """Ward inside each superpixel, SI until its stop condition holds, Ward over the superpixels."""
    # Nodes are numbered superpixel by superpixel, which keeps each thread in its own memory.
    forest = _unlinked(leaves.take(superpixels.members, team), team)
    roots = ward_inside(forest, None, superpixels.bounds, team)
    roots, si = improve_clusters(forest, roots, team, overlapping=kind != "color")
    if top is None:
        ward_over(forest, roots, team)
    else:
        top.link_over(forest, roots)
    record = {"superpixels": kind, "n_superpixels": len(roots), "tuned": top is not None, "si": si}
    return Linked(forest, superpixels.members, record)


def _tuned(leaves: Leaves, count: int | None, team: Team) -> Linked:
    top = TunedTop(leaves, count, team)
    return three_stages(leaves, top.superpixels, "color", team, top)


def exact_ward(leaves: Leaves, team: Team) -> Linked:
    """Always merge the cheapest pair of all."""
    forest, nodes = _unlinked(leaves, team), np.arange(len(leaves), dtype=np.int32)
    ward_over(forest, nodes, team)
    return Linked(forest, nodes, {})


def _unlinked(leaves: Leaves, team: Team) -> Forest:
    return Forest(*leaves.lean(), _trusted=True, _team=team)


def _in_tree_order(linked: Linked, leaves: Leaves, team: Team) -> tuple[Tree, NDArray[np.int32]]:
    """Number the leaves so that every cluster is a range of them."""
    linked.forest._forget_means()
    # Leaves come in order of colour, so their old numbers settle which part keeps a label.
    numbers, order, parents, arcs = tree_order(linked.forest, leaves.counts, team, linked.leaf_of)
    return Tree(leaves.take(order, team), parents, linked.forest._costs_of(arcs)), numbers
