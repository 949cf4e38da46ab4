"""Colour spaces: where distances are measured, and what stored values mean as colours.

Sums are written out channel by channel. A matrix product could round a value differently according
to its place in the array, and then a loaded hierarchy would differ from the built one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError, check_choice
from .convert import as_vips, from_vips
from .raster import Metadata, full_scale

Floats = NDArray[np.float64]

# From linear sRGB, with the white of D65.
TO_XYZ = [
    [0.412453, 0.357580, 0.180423],
    [0.212671, 0.715160, 0.072169],
    [0.019334, 0.119193, 0.950227],
]
WHITE = np.sum(TO_XYZ, axis=1)
# Björn Ottosson's Oklab.
TO_CONES = [
    [0.4122214708, 0.5363325363, 0.0514459929],
    [0.2119034982, 0.6806995451, 0.1073969566],
    [0.0883024619, 0.2817188376, 0.6299787005],
]
TO_OKLAB = [
    [0.2104542553, 0.7936177850, -0.0040720468],
    [1.9779984951, -2.4285922050, 0.4505937099],
    [0.0259040371, 0.7827717662, -0.8086757660],
]
# ITU-R BT.601.
TO_YUV = [
    [0.299, 0.587, 0.114],
    [-0.14714119, -0.28886916, 0.43601035],
    [0.61497538, -0.51496512, -0.10001026],
]


@dataclass(frozen=True)
class Colouring:
    """How an image's stored values are read as colours: by its ICC profile, or else as sRGB."""

    white: float  # the stored value of full intensity
    profile: bytes | None = None

    @classmethod
    def of(cls, values: NDArray, metadata: Metadata) -> "Colouring | None":
        """None unless these (L, C) values are grey or RGB on a known scale."""
        if values.shape[1] not in (1, 3):
            return None
        profile = own_profile(metadata, values.shape[1])
        if values.dtype.kind == "f":  # a little past 0 to 1 is ringing; far past is another scale
            return cls(1, profile) if -0.5 <= values.min() <= values.max() <= 1.5 else None
        if values.dtype not in (bool, np.uint8, np.uint16):
            return None
        return cls(metadata.white or full_scale(values.dtype), profile)

    def linear(self, values: NDArray) -> Floats:
        """Linear sRGB, (L, 3). Colours outside its gamut keep their negative parts."""
        if self.profile:
            return _mix(self._through_profile(values), np.linalg.inv(TO_XYZ))
        if values.dtype == np.uint8:
            light = _decode(np.arange(256) / self.white).take(values)
        else:
            light = _decode(values.astype(np.float64) / self.white)
        return np.broadcast_to(light, (len(values), 3))

    def srgb(self, values: NDArray) -> Floats:
        """sRGB from 0 to 1, (L, 3)."""
        if self.profile:
            light = np.clip(self.linear(values), 0, 1)
            return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        return np.broadcast_to(values.astype(np.float64) / self.white, (len(values), 3))

    def hex(self, values: NDArray) -> list[str]:
        levels = np.rint(255 * np.clip(self.srgb(values), 0, 1)).astype(np.uint8)
        return ["#" + colour.tobytes().hex() for colour in levels]

    def lab(self, values: NDArray) -> Floats:
        """CIE L*a*b* under D65."""
        xyz = _mix(self.linear(values), np.divide(TO_XYZ, WHITE[:, None]))
        x, y, z = np.where(xyz > 216 / 24389, np.cbrt(xyz), (24389 / 27 * xyz + 16) / 116).T
        return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])

    def oklab(self, values: NDArray) -> Floats:
        return _mix(np.cbrt(_mix(self.linear(values), TO_CONES)), TO_OKLAB)

    def yuv(self, values: NDArray) -> Floats:
        return _mix(self.srgb(values), TO_YUV)

    def cone(self, values: NDArray) -> Floats:
        """HSV as a cone: (S V cos H, S V sin H, V), so that reds meet across zero."""
        hue, chroma, value = hue_chroma_value(self.srgb(values))
        angle = np.radians(hue)
        return np.column_stack([chroma * np.cos(angle), chroma * np.sin(angle), value])

    def _through_profile(self, values: NDArray) -> Floats:
        levels = np.rint(np.clip(values.astype(np.float64) / self.white, 0, 1) * 65535)
        width = min(len(values), 1024)
        rows = np.resize(
            levels.astype(np.uint16), (-(-len(values) // width), width, values.shape[1])
        )
        image = as_vips(rows, "rgb16" if values.shape[1] == 3 else "grey16", self.profile)
        xyz = from_vips(image.icc_import(embedded=True, pcs="xyz", intent="relative"))
        return xyz.reshape(-1, 3)[: len(values)].astype(np.float64) / 100


def own_profile(metadata: Metadata, channels: int) -> bytes | None:
    """The profile, unless it is left over from before a conversion."""
    profile = metadata.profile
    return profile if profile and profile[16:20] == {1: b"GRAY", 3: b"RGB "}.get(channels) else None


def hue_chroma_value(rgb: Floats) -> tuple[Floats, Floats, Floats]:
    """HSV's hue in degrees, its saturation times its value, and its value."""
    red, green, blue = rgb.T
    value = np.maximum(np.maximum(red, green), blue)
    chroma = value - np.minimum(np.minimum(red, green), blue)
    sixths = np.select(
        [value == red, value == green],
        [green - blue, 2 * chroma + blue - red],
        4 * chroma + red - green,
    )
    return 60 * sixths / np.where(chroma > 0, chroma, 1) % 360, chroma, value


def _decode(levels: Floats) -> Floats:
    return np.where(levels <= 0.04045, levels / 12.92, (np.abs(levels + 0.055) / 1.055) ** 2.4)


def _mix(points: Floats, matrix: ArrayLike) -> Floats:
    x, y, z = np.ascontiguousarray(points.T)
    return np.column_stack([a * x + b * y + c * z for a, b, c in np.asarray(matrix)])


CONVERSIONS: dict[str, Callable[[Colouring, NDArray], Floats]] = {
    "lab": Colouring.lab,
    "oklab": Colouring.oklab,
    "yuv": Colouring.yuv,
    "hsv": Colouring.cone,
}
SPACES = ("native", *CONVERSIONS)


@dataclass(frozen=True)
class Space:
    """Where distances are measured. A channel's weight multiplies its squared differences."""

    name: str = "native"
    channel_weights: Sequence[float] | None = None

    def __post_init__(self) -> None:
        check_choice(self.name, SPACES, "space")
        if self.channel_weights is not None:
            weights = np.asarray(self.channel_weights, np.float64)
            if (
                weights.ndim != 1
                or not weights.any()
                or not np.all((weights >= 0) & (weights <= 1e20))
            ):
                raise InputError("channel_weights must be finite, not negative, and not all zero")
            object.__setattr__(self, "channel_weights", tuple(weights.tolist()))

    def check(self, values: NDArray, colouring: Colouring | None) -> None:
        """Refuse (L, C) values that cannot be put in this space."""
        if self.name != "native" and colouring is None:
            raise InputError(
                f'space "{self.name}" needs grey or RGB, as uint8, uint16 or floats from 0 to 1; '
                f"this image has {values.shape[1]} channels of {values.dtype}, "
                f"from {values.min():g} to {values.max():g}"
            )
        channels = values.shape[1] if self.name == "native" else 3
        if self.channel_weights is not None and len(self.channel_weights) != channels:
            raise InputError(
                f"channel_weights needs {channels} numbers here, not {len(self.channel_weights)}"
            )

    def convert(self, values: NDArray, colouring: Colouring | None) -> Floats:
        if self.name == "native" or colouring is None:
            points = values.astype(np.float64, order="C")
        else:
            points = CONVERSIONS[self.name](colouring, values)
        return points if self.channel_weights is None else points * np.sqrt(self.channel_weights)
