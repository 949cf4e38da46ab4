"""From whatever a user passes as an image to a `Raster`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union, cast

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError, WardsegError
from ..files import PathLike, leading_bytes
from .raster import Metadata, Raster, both, from_array

if TYPE_CHECKING:
    from PIL.Image import Image

Source: TypeAlias = Union[PathLike, "Image", ArrayLike]


def read(source: Source, *, mask: Source | None = None, alpha: bool = False) -> Raster:
    """Read a path, a Pillow image or an array, and leave out the pixels where ``mask`` is zero."""
    if isinstance(source, str | os.PathLike):
        raster = _read_file(source)
    elif hasattr(source, "getbands"):
        raster = _from_pillow(cast("Image", source))
    else:
        raster = from_array(np.asanyarray(source), alpha)
    if mask is None:
        return raster
    chosen = read_beside(mask, raster, "mask")
    return replace(raster, used=both(both(raster.used, chosen.pixels.any(axis=2)), chosen.used))


def read_beside(source: Source, image: Raster, role: str) -> Raster:
    """Read something that has a value for each pixel of an image."""
    raster = read(source)
    (height, width), wanted = raster.pixels.shape[:2], image.pixels.shape[:2]
    if (height, width) != wanted:
        raise InputError(
            f"the {role} is {width} x {height} pixels, but the image is {wanted[1]} x {wanted[0]}"
        )
    return raster


def _read_file(path: PathLike) -> Raster:
    if not leading_bytes(path).startswith((b"\x89PNG", b"\xff\xd8\xff")):
        raise WardsegError(f"{path} is not a PNG or JPEG image")
    import pyvips

    try:
        image = pyvips.Image.new_from_buffer(Path(path).read_bytes(), "", fail_on="error").autorot()
        if image.interpretation == "cmyk":
            image = image.colourspace("srgb")
        has_profile = image.get_typeof("icc-profile-data")
        metadata = Metadata(Path(path).name, image.get("icc-profile-data") if has_profile else None)
        return from_array(image.numpy(), image.hasalpha(), metadata)
    except pyvips.Error as error:
        raise WardsegError(f"{path} is damaged: {' '.join(error.detail.split())}") from None


def _from_pillow(image: "Image") -> Raster:
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode in ("P", "CMYK", "YCbCr", "HSV", "RGBX"):
        image = image.convert("RGB")
    return from_array(
        np.asarray(image), image.mode == "RGBA", Metadata("", image.info.get("icc_profile"))
    )
