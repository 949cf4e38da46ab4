"""From an image to its hierarchy, by the paper's three stages or by Ward alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ext import trees
from .._ext.forest import Forest
from ..distinct import renumber
from ..errors import InputError, check_choice, check_connectivity, checked_count
from ..hierarchy import Hierarchy
from ..images.read import Source
from ..indexing import Subject
from ..leaves import Leaves
from ..parallel import Progress, Team
from ..tree import Tree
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
from .ward import ward_inside, ward_over

METHODS = ("superpixel", "exact", "connected")


class Linked(NamedTuple):
    """A forest of one tree, the leaf that each node stands for, and a record of the work."""

    forest: Forest
    leaf_of: NDArray[np.int32]
    record: dict[str, Any]


def build(
    source: Source,
    *,
    method: str = "superpixel",
    superpixels: Source = "color",
    n_superpixels: int | None = None,
    tune: bool = True,
    connectivity: int = 4,
    space: str = "native",
    channel_weights: Sequence[float] | None = None,
    mask: Source | None = None,
    alpha: bool = False,
    page: int | None = None,
    weights: Source | None = None,
    balance: float = 0.0,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Hierarchy:
    """Cluster every pixel of an image into one Ward hierarchy.

    Parameters
    ----------
    source : path, Pillow image or array, (H, W) or (H, W, C)
        Integers or floats. Transparent, NaN and infinite pixels are unused.
    method : {"superpixel", "exact", "connected"}
        The paper's three stages; classical Ward; or Ward in which only clusters that touch merge.
    superpixels : {"color", "grid", "connected"} or label image
        The first partition of the three stages.
    n_superpixels : int, optional
        How many to make; by default it follows the image.
    tune : bool
        With colour superpixels, tune the upper levels together. False is the paper's method alone.
    connectivity : {4, 8}
        Whether pixels that meet at a corner touch.
    space : {"native", "lab", "oklab", "yuv", "hsv"}
        Where distances are measured: in the stored values, or in a colour space.
    channel_weights : sequence of float, optional
        A factor for the squared differences in each channel of that space.
    mask : path, Pillow image or array, optional
        True, or not zero, on the pixels to use.
    alpha : bool
        Whether the last channel is transparency, where the source does not say so itself.
    page : int, optional
        Which page or frame, from 0, of a file that has several.
    weights : path, Pillow image or array, optional
        The importance of each pixel. Pixels of weight zero are unused.
    balance : float
        From 0, where colours weigh by their area, to 1, where all distinct colours weigh alike.
    workers : int, optional
        Threads; all usable cores by default. The result does not depend on it.
    progress : callable, optional
        Called as ``progress(stage, done)``, with ``done`` from 0 to 1 within each named stage.
    """
    plan = Plan(method, superpixels, n_superpixels, tune, connectivity)
    subject = Subject.read(
        source,
        space=space,
        channel_weights=channel_weights,
        mask=mask,
        alpha=alpha,
        page=page,
        weights=weights,
        balance=balance,
    )
    with Team(workers, progress) as team:
        return plan.run(subject, team)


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

    def run(self, subject: Subject, team: Team) -> Hierarchy:
        kind, count = superpixel_kind(self.superpixels), self.n_superpixels
        record = {"method": self.method, "balance": subject.balance}
        if self.method == "connected":
            indexed = subject.index_flat_regions(team, self.connectivity)
            return Hierarchy(
                connected_tree(indexed, self.connectivity, team), indexed.image, record
            )
        if kind == "connected":
            labels: NDArray | None = self._regions(subject, team)
        else:
            labels = spatial_labels(kind, self.superpixels, count, subject, team)
        image, leaves, leaf_labels = subject.index(team, labels)
        if self.method == "exact":
            linked = exact_ward(leaves, team)
        elif leaf_labels is not None:
            linked = three_stages(leaves, by_label(leaf_labels), kind, team)
        elif self.tune:
            linked = _tuned(leaves, count, team)
        else:
            linked = three_stages(leaves, by_colour(leaves, count, team), kind, team)
        tree = _in_tree_order(linked, leaves, np.asarray(image.index), team)
        return Hierarchy(tree, image, record | linked.record)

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


def _in_tree_order(linked: Linked, leaves: Leaves, index: NDArray[np.int32], team: Team) -> Tree:
    """Number the leaves, in the index too, so that every cluster is a range of them."""
    linked.forest._forget_means()
    # Leaves come in order of colour, so their old numbers settle which part keeps a label.
    numbers, order, parents, arcs = trees.tree_order(linked.forest, leaves.counts, linked.leaf_of)
    renumber(index, numbers, team)
    return Tree(leaves.take(order, team), parents, linked.forest._costs_of(arcs))
