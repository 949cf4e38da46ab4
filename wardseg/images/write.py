"""Writing pictures."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..files import PathLike, replacing
from .raster import Metadata

PNG_LEVEL = 3


def check_picture(path: PathLike, dtype: np.dtype, channels: int) -> None:
    """Refuse a format that cannot hold a picture exactly."""
    if Path(path).suffix.lower() != ".png" or dtype != np.uint8 or channels not in (1, 3):
        raise InputError(f"{path}: only 8-bit grey or colour pictures are written, as .png")


def write(path: PathLike, pixels: NDArray, metadata: Metadata) -> None:
    """Write (H, W, C) pixels, whose second or fourth channel is alpha."""
    from PIL import Image

    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    with replacing(path) as draft:
        image.save(draft, "PNG", compress_level=PNG_LEVEL, icc_profile=metadata.profile)


def write_indexed(
    path: PathLike, indices: NDArray, colours: NDArray, has_unused: bool, metadata: Metadata
) -> None:
    """Write a PNG of indices into a palette. Unused pixels have the index after the last."""
    from PIL import Image

    image = Image.fromarray(indices)
    image.putpalette(np.broadcast_to(colours, (len(colours), 3)).tobytes() + bytes(3 * has_unused))
    options = {"transparency": len(colours)} if has_unused else {}
    with replacing(path) as draft:
        image.save(draft, "PNG", compress_level=PNG_LEVEL, icc_profile=metadata.profile, **options)
