"""An image in the one layout that the rest of wardseg works on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from ..parallel import spans

GDAL_METADATA, GDAL_NODATA = 42112, 42113  # TIFF tags
SOFTWARE = "wardseg output"  # near the start of each PNG and TIFF that is written
Window = tuple[slice, slice]
WHOLE: Window = (slice(None), slice(None))


@dataclass(frozen=True)
class Metadata:
    """What travels from a source to its outputs, beside the pixels."""

    name: str = ""  # the file's, without its folder
    format: str = ""
    file_size: int | None = None  # in bytes
    lossy: bool = False  # by its compression, in a format that need not be
    profile: bytes | None = None  # ICC
    white: int | None = None  # where it is under the type's largest value, as with 12 bits
    dpi: tuple[float, float] | None = None  # across, down
    nodata: float | None = None
    geo: Sequence[tuple[int, int, list]] = ()  # its place, as TIFF tags: code, type, values
    bands: str | None = None  # GDAL's XML of band names, scales and units
    notes: Sequence[str] = ()  # what was done to the stored values

    @property
    def is_measured(self) -> bool:
        """Whether the values are readings, as in a satellite's scene."""
        return bool(self.geo) or self.nodata is not None

    def placement(self) -> "Metadata":
        """What holds for any image of the same pixels, such as their labels."""
        return Metadata(self.name, dpi=self.dpi, geo=self.geo)


@dataclass(frozen=True)
class Raster:
    """Stored values, with transparency apart from them."""

    pixels: NDArray  # (H, W, C)
    alpha: NDArray | None = None  # (H, W), of the pixels' type
    used: NDArray[np.bool_] | None = None  # (H, W); None if all are
    metadata: Metadata = field(default_factory=Metadata)
    flat: bool = False  # the source had no channel axis

    @property
    def shape(self) -> tuple[int, ...]:
        """The source's own shape, alpha included."""
        height, width, channels = self.pixels.shape
        return (
            (height, width) if self.flat else (height, width, channels + (self.alpha is not None))
        )

    @property
    def is_blank(self) -> bool:
        """Whether no pixel is used."""
        return self.used is not None and not self.used.any()


def from_array(array: NDArray, alpha: bool = False, metadata: Metadata | None = None) -> Raster:
    """Check an (H, W) or (H, W, C) array, whose last channel may be alpha. It is not copied."""
    hidden = np.asarray(getattr(array, "mask", False))  # a masked array's
    array = np.asarray(array)
    if array.dtype.kind not in "biuf":
        raise InputError(f"an image must hold integers or floats, not {array.dtype}")
    if array.ndim not in (2, 3):
        raise InputError(f"an image must have the shape (H, W) or (H, W, C), not {array.shape}")
    if array.size == 0:
        raise InputError(f"the image is empty: its shape is {array.shape}")
    pixels = np.atleast_3d(array).astype(array.dtype.newbyteorder("="), copy=False)
    if pixels.dtype.itemsize > 8:  # long doubles have padding, which must not tell values apart
        pixels = np.multiply(pixels, 1, out=np.zeros_like(pixels))
    used = both(None, ~np.atleast_3d(hidden).any(axis=2))
    if pixels.dtype.kind == "f" and not np.isfinite([pixels.min(), pixels.max()]).all():
        used = both(used, np.isfinite(pixels).all(axis=2))
    opacity = None
    if alpha:
        if pixels.shape[2] < 2:
            raise InputError("alpha=True needs a channel of data beside the alpha channel")
        pixels, opacity = pixels[..., :-1], pixels[..., -1].copy()
        used = both(used, opacity > 0)
    return Raster(pixels, opacity, used, metadata or Metadata(), flat=array.ndim == 2)


def tiles(shape: Sequence[int], step: Sequence[int]) -> list[Window]:
    """Windows that cover an image, row by row."""
    return list(product(spans(shape[0], step[0]), spans(shape[1], step[1])))


def both(first: NDArray[np.bool_] | None, second: ArrayLike | None) -> NDArray[np.bool_] | None:
    """The pixels that two masks both use, where None stands for all."""
    if second is None or np.all(second):
        return first
    return np.asarray(second) if first is None else first & np.asarray(second)


def full_scale(dtype: np.dtype) -> float:
    """The value of white, and of an opaque pixel."""
    return np.iinfo(dtype).max if dtype.kind in "iu" else 1


def is_nodata(values: NDArray, nodata: float | None) -> NDArray[np.bool_] | None:
    """Which pixels, of shape (..., C), lack data.

    A sentinel such as -9999 spoils a pixel in any one band. Zero, or a value of 8 bits, is also a
    real reading in a single band, and counts only in all at once.
    """
    if nodata is None:
        return None
    is_plausible = nodata == 0 or values.itemsize == 1
    return np.asarray((np.all if is_plausible else np.any)(values == nodata, axis=-1))


def in_stored_type(means: NDArray[np.float64], dtype: np.dtype, nodata: float | None) -> NDArray:
    """Round class means, but never to a value that says "no data"."""
    if dtype.kind == "f":
        colours = means.astype(dtype)
    else:  # the largest 64-bit integers round up to a float that they cannot hold
        most = np.nextafter(2.0 ** (8 * dtype.itemsize - (dtype.kind == "i")), 0)
        colours = np.minimum(np.rint(means), most).astype(dtype)
    missing = is_nodata(colours, nodata)
    if missing is not None and nodata is not None:
        clash = missing[:, None] & (colours == nodata)
        up = (means[clash] >= nodata) & (nodata < full_scale(dtype))
        if dtype.kind == "f":
            colours[clash] = np.nextafter(
                colours[clash], np.where(up, np.inf, -np.inf).astype(dtype)
            )
        else:
            colours[clash] = [nodata + (1 if rise else -1) for rise in up]
    return colours


def noted(raster: Raster, note: str, **changes: Any) -> Raster:
    """Change a raster, and say so in its metadata."""
    metadata = replace(raster.metadata, notes=[*raster.metadata.notes, note])
    return replace(raster, metadata=metadata, **changes)


def oriented(raster: Raster, orientation: int | None) -> Raster:
    """Turn upright by an EXIF orientation. No output carries the tag, so this happens once."""
    if orientation is None or orientation not in range(2, 9):
        return raster

    def turn(plane: Any) -> Any:
        if plane is None:
            return None
        plane = plane.swapaxes(0, 1) if orientation > 4 else plane
        down, across = (
            -1 if orientation in flipped else 1 for flipped in ((3, 4, 7, 8), (2, 3, 6, 7))
        )
        return plane[::down, ::across]

    dpi = raster.metadata.dpi
    metadata = replace(raster.metadata, dpi=dpi[::-1] if dpi and orientation > 4 else dpi)
    planes = {name: turn(getattr(raster, name)) for name in ("pixels", "alpha", "used")}
    return noted(
        replace(raster, metadata=metadata),
        f"turned upright from orientation {int(orientation)}",
        **planes,
    )
