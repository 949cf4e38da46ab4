"""What k-means and refining share, around the Lloyd kernel."""

import numpy as np
from numpy.typing import NDArray

from .._ext import lookup


def means_of(totals: NDArray[np.float64]) -> NDArray[np.float64]:
    """From the kernel's rows of (weighted sums..., weight); zeros for an empty class."""
    return totals[..., :-1] / np.maximum(totals[..., -1:], 1e-300)


def error_of(
    points: NDArray[np.float64], weights: NDArray[np.float64], classes: NDArray[np.int32], n: int
) -> float:
    """E: the weighted squared distance of all points from the means of their classes."""
    means, _ = lookup.class_means(points, weights, classes, n)
    return float((weights * lookup.squared_distances(points, classes, means)).sum())


def fill_empty(
    points: NDArray[np.float64], weights: NDArray[np.float64], classes: NDArray[np.int32], n: int
) -> NDArray[np.int32]:
    """Give each empty class one of the worst served points, but no class's only point."""
    empty = np.flatnonzero(np.bincount(classes, minlength=n) == 0)
    if not len(empty):
        return classes
    means, _ = lookup.class_means(points, weights, classes, n)
    ranking = np.argsort(weights * lookup.squared_distances(points, classes, means), kind="stable")
    _, best_served = np.unique(classes[ranking], return_index=True)
    classes = classes.copy()
    classes[np.delete(ranking, best_served)[-len(empty) :]] = empty
    return classes
