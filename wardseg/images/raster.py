"""An image in the one layout that the rest of wardseg works on."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError


@dataclass(frozen=True)
class Metadata:
    """What travels from a source to its outputs, beside the pixels."""

    name: str = ""  # the file's, without its folder
    profile: bytes | None = None  # ICC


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


def both(first: NDArray[np.bool_] | None, second: ArrayLike | None) -> NDArray[np.bool_] | None:
    """The pixels that two masks both use, where None stands for all."""
    if second is None or np.all(second):
        return first
    return np.asarray(second) if first is None else first & np.asarray(second)


def full_scale(dtype: np.dtype) -> float:
    """The value of white, and of an opaque pixel."""
    return np.iinfo(dtype).max if dtype.kind in "iu" else 1
