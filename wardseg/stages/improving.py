"""SI on a segmentation that was made elsewhere."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._ext import lookup, trees
from .._ext.forest import Forest
from ..approximation import Approximation
from ..clustering.matching import best_match, overlaps
from ..clustering.partition import Partition
from ..clustering.ward import ward_inside
from ..errors import InputError
from ..images.read import Source, read_beside
from ..index.subject import Subject
from ..parallel import Progress, Team
from .si import improve_clusters
from .superpixels import by_label


class Improvement(Approximation):
    """A segmentation after SI.

    Attributes
    ----------
    error_before : float
        The error of the segmentation as it was given; ``error`` is the one after.
    steps : int
        SI's splits, each with its merge.
    linkage : ndarray or None
        The given linkage over these classes, put in order.
    """

    error_before: float
    steps: int
    linkage: NDArray[np.float64] | None = None


def improve(
    source: Source,
    labels: Source,
    *,
    linkage: ArrayLike | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Improvement:
    """Lower the error of a segmentation by SI, at the same number of classes.

    Parameters
    ----------
    labels : label image
        Its distinct values, in rising order, are classes 0 to n - 1. The new classes are matched
        to them, so that as many pixels as possible keep their label. They need not be connected.
        Pixels labelled -1, nodata or transparent are unused.
    linkage : SciPy linkage matrix, optional
        A hierarchy over those classes, to be regrouped until no part is more divisible than its
        whole.
    **options
        As for `kmeans`.
    """
    whole = Subject.read(source, **options)
    marks = read_beside(labels, whole.raster, "label image")
    is_labelled = (marks.pixels.astype(np.float64) != -1).any(axis=2)
    subject = whole.masked(is_labelled if marks.used is None else is_labelled & marks.used)
    if subject is None:
        raise InputError("the label image gives no used pixel a class")
    with Team(workers, progress) as team:
        image, leaves, given = subject.index(team, subject.labels_from(labels, team))
        assert given is not None
        members, bounds = by_label(given)
        n = len(bounds) - 1
        merges = None if linkage is None else _merges_of(linkage, n)
        forest = Forest(leaves.points, leaves.weights, _trusted=True)
        roots = ward_inside(forest, members, bounds, team)
        roots, record = improve_clusters(forest, roots, team, overlapping=True)
    nodes, bounds = forest._dissolve(roots)
    classes = np.empty_like(given)
    classes[nodes] = np.repeat(np.arange(n), np.diff(bounds))
    classes = best_match(overlaps(classes, given, leaves.counts), n).take(classes)
    result = Improvement(image, Partition(leaves, classes))
    result.error_before, result.steps = record["error_before"], record["steps"]
    if merges is not None:
        result.linkage = _in_order(
            merges, *lookup.class_means(leaves.points, leaves.weights, classes, n)
        )
    return result


def _merges_of(linkage: ArrayLike, n: int) -> NDArray[np.int32]:
    """SciPy's rows as pairs of names, where a union goes on under its first part's."""
    matrix = np.asarray(linkage, np.float64)
    is_tree = matrix.shape == (n - 1, 4) and np.array_equal(
        np.sort(matrix[:, :2], None), range(2 * n - 2)
    )
    if not is_tree or np.any(matrix[:, :2].max(axis=1) >= np.arange(n, 2 * n - 1)):
        raise InputError(f"linkage must be a SciPy linkage matrix over the {n} classes")
    names = list(range(n))
    for first, _ in (pairs := matrix[:, :2].astype(int)):
        names.append(names[first])
    return np.array(names, np.int32)[pairs]


def _in_order(merges: NDArray[np.int32], means: NDArray, weights: NDArray) -> NDArray[np.float64]:
    forest = Forest(means, weights, _trusted=True)
    forest._link_all(np.ascontiguousarray(merges), reorder=True)
    merges = forest._merges(0)
    costs = forest._costs_of(merges[:, 1])
    order = np.argsort(costs, kind="stable")
    return trees.linkage_matrix(merges[order], costs[order])
