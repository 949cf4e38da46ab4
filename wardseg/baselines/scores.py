"""One way to score any partition, whoever made it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._ext import lookup
from ..approximation import Approximation
from ..clustering.lloyd import error_of
from ..clustering.matching import Overlaps, adjusted_rand
from ..images.display import Display
from ..index.leaves import Leaves
from ..tables import Record

PREVIEW_SIDE = 640


class Preview(NamedTuple):
    """A partition at the size of a report's picture."""

    picture: NDArray[np.uint8]  # RGBA
    differences: NDArray[np.float32]  # from the image, by `differences`; NaN on unused pixels


def true_error(result: Approximation) -> float:
    """E from the classes alone, also for a slice, whose own comes from its tree."""
    return error_of(
        result._leaves.points, result._leaves.weights, result._partition.classes, result.n
    )


def differences(result: Approximation) -> NDArray[np.float64]:
    """Of each leaf from its class's mean: CIE76 Delta E for colours, else the stored distance."""
    colouring = result._leaves.colouring
    if colouring is None:
        return np.sqrt(result._partition.squared_differences())
    means = colouring.lab(result.palette)
    return np.sqrt(lookup.squared_distances(result._leaves.lab, result._partition.classes, means))


def score(result: Approximation, table: Overlaps) -> Record:
    """A partition's errors, and its agreement with another that it overlaps so."""
    leaves, gaps = result._leaves, differences(result)
    return {
        "classes": result.n,
        "error": true_error(result),
        "sigma": result.rmse,
        "psnr": result.psnr,
        "delta_e_mean": float(np.average(gaps, weights=leaves.counts))
        if leaves.colouring
        else None,
        "delta_e_max": float(gaps.max()) if leaves.colouring else None,
        "agreement": adjusted_rand(table),
    }


def preview(result: Approximation, display: Display, original: Leaves | None = None) -> Preview:
    """Sample a partition, or with ``original`` the image itself, down to a report's size."""
    image = result._image.shrunk(PREVIEW_SIDE)
    rgb = (
        display.rgb(original.values)
        if original
        else display.rgb(result.palette)[result._partition.classes]
    )
    rgba = np.zeros((len(rgb) + 1, 4), np.uint8)
    rgba[:-1, :3], rgba[:-1, 3] = rgb, 255
    gaps = np.append(differences(result), np.nan).astype(np.float32)
    return Preview(image.paint(rgba), image.paint(gaps))
