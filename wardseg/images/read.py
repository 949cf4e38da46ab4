"""From whatever a user passes as an image to a `Raster`."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias, Union, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from ..files import PathLike
from .formats import read_file
from .raster import Raster, both, from_array, full_scale

if TYPE_CHECKING:
    from PIL.Image import Image

Source: TypeAlias = Union[PathLike, "Image", ArrayLike]
LOSSY = ("JPEG", "WEBP", "AVIF", "HEIC")


def read(
    source: Source, *, mask: Source | None = None, alpha: bool = False, page: int | None = None
) -> Raster:
    """Read a path, a Pillow image or an array, and leave out the pixels where ``mask`` is zero."""
    if isinstance(source, str | os.PathLike):
        raster = read_file(source, page)
    elif page is not None:
        raise InputError("page belongs to a file; index an array, or seek in a Pillow image")
    elif isinstance(source, list | tuple) and not all(
        isinstance(row, list | tuple) for row in source
    ):
        raise InputError("give one image, not a list of them")
    elif hasattr(source, "getbands"):
        from .formats.pillow import from_pillow

        raster = from_pillow(cast("Image", source))
    else:
        raster = from_array(np.asanyarray(source))
    if alpha and raster.alpha is None:
        parted = from_array(raster.pixels, True, raster.metadata)
        raster = replace(parted, used=both(raster.used, parted.used))
    return (
        raster if mask is None else replace(raster, used=both(raster.used, read_mask(mask, raster)))
    )


def read_mask(source: Source, image: Raster) -> NDArray[np.bool_]:
    """Where a mask is neither zero nor transparent."""
    mask = read_beside(source, image, "mask")
    pixels, about = mask.pixels, mask.metadata
    if (
        mask.alpha is not None
        and mask.used is not None
        and pixels[mask.used].max(initial=0) <= full_scale(pixels.dtype) / 16
    ):
        return mask.used  # a black shape on nothing
    if about.lossy or about.format.upper() in LOSSY:  # ripples surround every edge
        pixels = pixels > pixels.max() / 2
    chosen = np.asarray(pixels.any(axis=2))
    if mask.used is None and chosen.all() and np.any(mask.pixels != mask.pixels[0, 0]):
        raise InputError(
            "the mask has several colours, but no black; make the unwanted pixels zero"
        )
    return chosen if mask.used is None else chosen & mask.used


def read_beside(source: Source, image: Raster, role: str) -> Raster:
    """Read something that has a value for each pixel of an image."""
    raster = read(source)
    (height, width), wanted = raster.pixels.shape[:2], image.pixels.shape[:2]
    if (height, width) != wanted:
        raise InputError(
            f"the {role} is {width} x {height} pixels, but the image is {wanted[1]} x {wanted[0]}"
        )
    return raster
