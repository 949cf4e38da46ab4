"""From an image to its hierarchy, by the paper's three stages or by Ward alone."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ext import trees
from .._ext.forest import Forest
from ..distinct import inverse, renumber
from ..errors import InputError, check_choice, checked_count
from ..hierarchy import Hierarchy
from ..images.read import Source, read
from ..leaves import Leaves, index_image
from ..parallel import Progress, Team
from ..tree import Tree
from .si import improve_clusters
from .superpixels import Superpixels, by_colour, by_label, spatial_labels, superpixel_kind
from .ward import ward_inside, ward_over

METHODS = ("superpixel", "exact")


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
    mask: Source | None = None,
    alpha: bool = False,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Hierarchy:
    """Cluster every pixel of an image into one Ward hierarchy.

    Parameters
    ----------
    source : path, Pillow image or array, (H, W) or (H, W, C)
        Integers or floats. Transparent, NaN and infinite pixels are unused.
    method : {"superpixel", "exact"}
        The paper's three stages, or classical Ward.
    superpixels : {"color", "grid"} or label image
        The first partition of the three stages.
    n_superpixels : int, optional
        How many to make; by default it follows the image.
    mask : path, Pillow image or array, optional
        True, or not zero, on the pixels to use.
    alpha : bool
        Whether an array's last channel is transparency. Files say so themselves.
    workers : int, optional
        Threads; all usable cores by default. The result does not depend on it.
    progress : callable, optional
        Called as ``progress(stage, done)``, with ``done`` from 0 to 1 within each named stage.
    """
    check_choice(method, METHODS, "method")
    kind = superpixel_kind(superpixels)
    if method != "superpixel" and (kind != "color" or n_superpixels is not None):
        raise InputError(f'superpixels belong to method="superpixel", not to "{method}"')
    if n_superpixels is not None:
        n_superpixels = checked_count(n_superpixels, "n_superpixels")

    with Team(workers, progress) as team:
        raster = read(source, mask=mask, alpha=alpha)
        labels = spatial_labels(kind, superpixels, n_superpixels, raster, team)
        image, leaves, leaf_labels = index_image(raster, team, labels)
        del raster, labels
        if method == "exact":
            linked = exact_ward(leaves, team)
        elif leaf_labels is None:
            linked = three_stages(leaves, by_colour(leaves, n_superpixels, team), kind, team)
        else:
            linked = three_stages(leaves, by_label(leaf_labels), kind, team)
        tree = _in_tree_order(linked, leaves, np.asarray(image.index), team)
    return Hierarchy(tree, image, {"method": method, **linked.record})


def three_stages(leaves: Leaves, superpixels: Superpixels, kind: str, team: Team) -> Linked:
    """Ward inside each superpixel, SI until its stop condition holds, Ward over the superpixels."""
    # Nodes are numbered superpixel by superpixel, which keeps each thread in its own memory.
    forest, nodes = _unlinked(leaves.take(superpixels.members))
    roots = ward_inside(forest, nodes, superpixels.bounds, team)
    roots, si = improve_clusters(forest, roots, team, overlapping=kind != "color")
    ward_over(forest, roots, team)
    record = {"superpixels": kind, "n_superpixels": len(roots), "si": si}
    return Linked(forest, superpixels.members, record)


def exact_ward(leaves: Leaves, team: Team) -> Linked:
    """Always merge the cheapest pair of all."""
    forest, nodes = _unlinked(leaves)
    ward_over(forest, nodes, team)
    return Linked(forest, nodes, {})


def _unlinked(leaves: Leaves) -> tuple[Forest, NDArray[np.int32]]:
    forest = Forest(leaves.points, leaves.weights, _trusted=True)
    return forest, np.arange(len(leaves), dtype=np.int32)


def _in_tree_order(linked: Linked, leaves: Leaves, index: NDArray[np.int32], team: Team) -> Tree:
    """Number the leaves, in the index too, so that every cluster is a range of them."""
    # Leaves come in order of colour, so their old numbers settle which part keeps a label.
    counts = leaves.counts[linked.leaf_of]
    positions, parents, costs = trees.tree_order(linked.forest, counts, linked.leaf_of)
    numbers = np.empty_like(positions)
    numbers[linked.leaf_of] = positions
    renumber(index, numbers, team)
    return Tree(leaves.take(inverse(numbers)), parents, costs)
