"""Image files out, in the format that the suffix names. Only exact formats are written."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files import PathLike, replacing
from .picture import Picture
from .png_writer import write_png
from .raster import WHOLE, Metadata

WEBP_SIDE = 16383


def check_format(
    path: PathLike, shape: tuple[int, ...], dtype: np.dtype, labels: bool = False
) -> str:
    """The suffix, if its format holds (H, W, C) values of this type exactly."""
    suffix = Path(path).suffix.lower()
    holds = {
        ".png": _fits_png(shape[2], dtype),
        ".webp": shape[2] == 3 and dtype == np.uint8 and max(shape) <= WEBP_SIDE,
        ".tif": dtype.itemsize <= 8,
        ".tiff": dtype.itemsize <= 8,
        ".npy": True,
    }
    if not holds.get(suffix):
        what = f"{dtype} labels" if labels else f"{shape[2]} channels of {dtype}"
        able = [name for name, can in holds.items() if can and name != ".tiff"]
        raise InputError(
            f"{path}: {suffix or 'a name without a suffix'} cannot be written with {what} "
            f"exactly; use {' or '.join(able)}"
        )
    return suffix


def suffix_for(channels: int, dtype: np.dtype, metadata: Metadata) -> str:
    """PNG if it loses nothing, and else TIFF."""
    is_plain = not (metadata.geo or metadata.white) and metadata.nodata is None
    return ".png" if is_plain and _fits_png(channels, dtype) else ".tif"


def _fits_png(channels: int, dtype: np.dtype) -> bool:
    return channels in (1, 3) and dtype in (bool, np.uint8, np.uint16)


def write(path: PathLike, picture: Picture) -> None:
    writer = WRITERS[check_format(path, picture.shape, picture.dtype)]
    with replacing(path) as draft:
        writer(draft, picture)


def _write_webp(path: Path, picture: Picture) -> None:
    from PIL import Image

    image = Image.fromarray(picture.pixels(WHOLE, picture.has_alpha or picture.has_gaps))
    image.save(path, "WEBP", icc_profile=picture.metadata.profile, lossless=True, quality=20)


def _write_tiff(path: Path, picture: Picture) -> None:
    from .tiff_writer import write_tiff

    write_tiff(path, picture)


def _write_npy(path: Path, picture: Picture) -> None:
    channels = picture.shape[2] + picture.has_alpha
    shape = picture.shape[:2] + (channels,) * (channels > 1)
    with open(path, "wb") as file:
        header = {"descr": picture.dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for band in picture.stream(lambda w: picture.pixels(w, picture.has_alpha), picture.bands()):
            file.write(np.ascontiguousarray(band).view(np.uint8).data)


WRITERS: dict[str, Callable[[Path, Picture], None]] = {
    ".png": write_png,
    ".webp": _write_webp,
    ".tif": _write_tiff,
    ".tiff": _write_tiff,
    ".npy": _write_npy,
}
