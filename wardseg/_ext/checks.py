"""What points must satisfy before a kernel sees them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_POINTS = 2**30 - 2  # a k-d tree numbers twice as many branches in 32 bits
# Within these, no cost or sum of costs overflows.
MAX_MAGNITUDE = 1e100
MAX_WEIGHT = 1e50


def checked_points(
    points: ArrayLike, weights: ArrayLike | None, name: str
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Copy a caller's points into an (n, d) array and their weights into an (n,) one."""
    given = np.asarray(points)
    if given.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be real numbers, not {given.dtype}")
    if given.ndim not in (1, 2) or given.size == 0:
        raise ValueError(f"{name} must have the shape (n, d) and not be empty, not {given.shape}")
    if len(given) > MAX_POINTS:
        raise ValueError(f"{name} has {len(given):,} rows, and the limit is {MAX_POINTS:,}")
    rows = np.array(given.reshape(len(given), -1), np.float64, order="C")
    if not is_measurable(rows):
        raise ValueError(f"{name} must be finite, and within ±{MAX_MAGNITUDE:g}")
    if weights is None:
        return rows, np.ones(len(rows))
    masses = np.array(weights, np.float64)
    if masses.shape != (len(rows),):
        raise ValueError(f"weights must have the shape ({len(rows)},), not {masses.shape}")
    if not is_weighable(masses):
        raise ValueError(f"weights must be positive, from {1 / MAX_WEIGHT:g} to {MAX_WEIGHT:g}")
    return rows, masses


def is_measurable(points: NDArray) -> bool:
    """Whether squared distances between these points are finite."""
    return float(points.min()) >= -MAX_MAGNITUDE and float(points.max()) <= MAX_MAGNITUDE


def is_weighable(weights: NDArray) -> bool:
    """Whether these weights, their sums and their reciprocals are positive and finite."""
    return float(weights.min()) >= 1 / MAX_WEIGHT and float(weights.max()) <= MAX_WEIGHT
