"""What images must have in common for a stored value to mean the same in all of them."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .convert import between_profiles
from .raster import Metadata, Raster, full_scale, noted
from .spaces import Colouring, own_profile

UNSEEN = 1.0  # a difference in L*a*b*


@dataclass(frozen=True)
class Kind:
    NOTE: ClassVar = "brought from"

    dtype: np.dtype
    channels: int
    white: float
    profile: bytes | None
    is_picture: bool  # and not measurements, which must never be rescaled

    @classmethod
    def of(cls, values: NDArray, metadata: Metadata) -> "Kind":
        dtype, channels = values.dtype, values.shape[-1]
        is_picture = (
            dtype in (np.uint8, np.uint16) and channels in (1, 3) and not metadata.is_measured
        )
        white = metadata.white or full_scale(dtype)
        return cls(dtype, channels, white, own_profile(metadata, channels), is_picture)

    @property
    def metadata(self) -> Metadata:
        white = None if self.white == full_scale(self.dtype) else int(self.white)
        return Metadata(profile=self.profile, white=white)

    def __str__(self) -> str:
        depth = "" if self.white == full_scale(self.dtype) else f" up to {self.white}"
        return f"{self.channels} x {self.dtype}{depth}{' with a profile' * bool(self.profile)}"

    def agrees(self, other: "Kind") -> bool:
        scales = [(kind.dtype, kind.channels, kind.white) for kind in (self, other)]
        return scales[0] == scales[1] and self._looks_like(other)

    def joined(self, other: "Kind") -> "Kind | None":
        """The kind that holds both, if any: colour, the greater depth, and sRGB if they differ."""
        if self.agrees(other):
            return replace(self, is_picture=self.is_picture and other.is_picture)
        if not (self.is_picture and other.is_picture):
            return None
        dtype = np.promote_types(self.dtype, other.dtype)
        white = self.white if (self.dtype, self.white) == (other.dtype, other.white) else None
        if not self._looks_like(other):
            return Kind(dtype, 3, full_scale(dtype), None, True)
        wider = max(self, other, key=lambda kind: kind.channels)
        return Kind(dtype, wider.channels, white or full_scale(dtype), wider.profile, True)

    def convert(self, raster: Raster) -> Raster:
        """Bring an image to this kind, with a note that says so."""
        own, pixels, alpha = Kind.of(raster.pixels, raster.metadata), raster.pixels, raster.alpha
        if self.agrees(own):
            return raster
        if not (self.is_picture and own.is_picture) or own.channels > self.channels:
            raise InputError(
                f"{raster.metadata.name or 'the image'} has {own}, and cannot be brought to the "
                f"{self} of the classes; convert it first"
            )
        white, is_recoloured = own.white, not self._looks_like(own)
        if is_recoloured:
            levels = _rescaled(pixels, white, 65535, np.dtype(np.uint16))
            pixels, white = between_profiles(levels, own.profile, self.profile), 65535
        pixels = _rescaled(pixels[..., : self.channels], white, self.white, self.dtype)
        metadata = replace(raster.metadata, profile=self.profile, white=self.metadata.white)
        return noted(
            replace(raster, metadata=metadata),
            f"{self.NOTE} {own} to {self}{' in sRGB' * (is_recoloured and not self.profile)}",
            pixels=np.broadcast_to(pixels, (*pixels.shape[:2], self.channels)),
            alpha=None if alpha is None else _rescaled(alpha, own.white, self.white, self.dtype),
            flat=raster.flat and self.channels == 1,
        )

    def _looks_like(self, other: "Kind") -> bool:
        """Whether the profiles give the same colours, as none and the many of sRGB do."""
        if self.profile == other.profile:
            return True
        is_grey = 1 in (self.channels, other.channels)
        first, second = (_probe(kind.profile, kind.channels, is_grey) for kind in (self, other))
        return bool(np.linalg.norm(first - second, axis=1).max() < UNSEEN)


@lru_cache(16)
def _probe(profile: bytes | None, channels: int, is_grey: bool) -> NDArray[np.float64]:
    levels = np.arange(0, 256, 51, dtype=np.uint8)
    values = np.tile(levels[:, None], channels) if is_grey else list(product(levels, repeat=3))
    return Colouring(255, profile).lab(np.array(values))


def _rescaled(values: NDArray, white: float, wanted: float, dtype: np.dtype) -> NDArray:
    levels = np.arange(full_scale(values.dtype) + 1) * (wanted / white)
    return np.minimum(np.rint(levels), wanted).astype(dtype)[values]
