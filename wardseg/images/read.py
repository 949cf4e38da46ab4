"""From whatever a user passes as an image to a `Raster`."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias, Union, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from ..files import PathLike
from .formats import read_file, scan_file
from .masks import MaskRule
from .raster import Raster, both, from_array
from .scans import Scan

if TYPE_CHECKING:
    from PIL.Image import Image

Source: TypeAlias = Union[PathLike, "Image", ArrayLike]


def read(
    source: Source, *, mask: Source | None = None, alpha: bool = False, page: int | None = None
) -> Raster:
    """Read a path, a Pillow image or an array, and leave out the pixels where ``mask`` is zero."""
    if isinstance(source, str | os.PathLike):
        raster = read_file(source, page)
    elif page is not None:
        raise InputError("page belongs to a file; index an array, or seek in a Pillow image")
    elif is_several(source) or hasattr(source, "sources"):
        raise InputError("give one image here: a path, a Pillow image or an array")
    elif hasattr(source, "getbands"):
        from .formats.pillow import from_pillow

        raster = from_pillow(cast("Image", source))
    else:
        raster = from_array(np.asanyarray(source))
    return restricted(raster, alpha, None if mask is None else read_mask(mask, raster))


def scan(source: Source, page: int | None) -> Scan | None:
    """How to read an image in windows, if it can be."""
    if isinstance(source, str | os.PathLike):
        return scan_file(source, page)
    if isinstance(source, np.ndarray) and source.ndim in (2, 3) and source.size and page is None:
        return Scan.of(source)
    return None


def is_several(source: object) -> bool:
    """Whether this is a sequence of images, and not the rows of one."""
    if isinstance(source, list | tuple):
        return not all(isinstance(row, list | tuple) for row in source) or not source
    return isinstance(source, Iterator)


def restricted(raster: Raster, alpha: bool, used: NDArray[np.bool_] | None) -> Raster:
    """Take the last channel as ``alpha`` if none is yet, and use only some pixels."""
    if alpha and raster.alpha is None:
        parted = from_array(raster.pixels, True, raster.metadata)
        raster = replace(parted, used=both(raster.used, parted.used))
    return replace(raster, used=both(raster.used, used))


def read_mask(source: Source, image: Raster) -> NDArray[np.bool_]:
    mask = read_beside(source, image, "mask")
    return MaskRule.of([mask]).choose(mask)


def read_beside(source: Source, image: Raster, role: str) -> Raster:
    """Read something that has a value for each pixel of an image."""
    raster = read(source)
    check_beside(raster.shape, image.shape, role)
    return raster


def check_beside(shape: tuple[int, ...], wanted: tuple[int, ...], role: str) -> None:
    if shape[:2] != wanted[:2]:
        raise InputError(
            f"the {role} is {shape[1]} x {shape[0]} pixels, but the image is "
            f"{wanted[1]} x {wanted[0]}"
        )
