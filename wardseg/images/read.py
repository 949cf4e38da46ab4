"""From whatever a user passes as an image to a `Raster`."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias, Union, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from ..files import PathLike
from .formats import read_file
from .raster import Raster, both, from_array

if TYPE_CHECKING:
    from PIL.Image import Image

Source: TypeAlias = Union[PathLike, "Image", ArrayLike]


def read(
    source: Source, *, mask: Source | None = None, alpha: bool = False, page: int | None = None
) -> Raster:
    """Read a path, a Pillow image or an array, and leave out the pixels where ``mask`` is zero."""
    if isinstance(source, str | os.PathLike):
        raster = read_file(source, page)
        if alpha and raster.metadata.format == "NumPy":
            raster = from_array(raster.pixels, alpha, raster.metadata)
    elif page is not None:
        raise InputError("page belongs to a file; index an array, or seek in a Pillow image")
    elif hasattr(source, "getbands"):
        from .formats.pillow import from_pillow

        raster = from_pillow(cast("Image", source))
    else:
        raster = from_array(np.asanyarray(source), alpha)
    return (
        raster if mask is None else replace(raster, used=both(raster.used, read_mask(mask, raster)))
    )


def read_mask(source: Source, image: Raster) -> NDArray[np.bool_]:
    """Where a mask is neither zero nor transparent."""
    mask = read_beside(source, image, "mask")
    # JPEG leaves ripples around every edge.
    floor = mask.pixels.max() // 2 if mask.metadata.format == "JPEG" else None
    chosen = np.any(mask.pixels if floor is None else mask.pixels > floor, axis=2)
    if mask.used is None:
        return np.asarray(chosen)
    is_silhouette = mask.alpha is not None and not (chosen & mask.used).any()  # black on nothing
    return mask.used if is_silhouette else chosen & mask.used


def read_beside(source: Source, image: Raster, role: str) -> Raster:
    """Read something that has a value for each pixel of an image."""
    raster = read(source)
    (height, width), wanted = raster.pixels.shape[:2], image.pixels.shape[:2]
    if (height, width) != wanted:
        raise InputError(
            f"the {role} is {width} x {height} pixels, but the image is {wanted[1]} x {wanted[0]}"
        )
    return raster
