"""Bringing CMYK, Lab and premultiplied samples to plain RGB, with a note that says so."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..parallel import spans
from .raster import Raster, full_scale, noted

FETCHED_BYTES = 1 << 19


def as_vips(pixels: NDArray, interpretation: str, profile: bytes | None = None) -> Any:
    """A libvips image of (H, W, C) pixels."""
    import pyvips

    image = pyvips.Image.new_from_array(pixels, interpretation=interpretation).copy()
    if profile:
        image.set_type(pyvips.GValue.blob_type, "icc-profile-data", profile)
    return image


def from_vips(image: Any) -> NDArray:
    """(H, W, C) pixels, computed in this thread: libvips's own threads hang a forked child."""
    import pyvips

    dtype = {"uchar": np.uint8, "ushort": np.uint16, "float": np.float32}[image.format]
    pixels, region = (
        np.empty((image.height, image.width, image.bands), dtype),
        pyvips.Region.new(image),
    )
    for rows in spans(image.height, FETCHED_BYTES // pixels[0].nbytes):
        data = region.fetch(0, rows.start, image.width, rows.stop - rows.start)
        pixels[rows] = np.frombuffer(data, dtype).reshape(-1, *pixels.shape[1:])
    return pixels


def from_cmyk(raster: Raster) -> Raster:
    """Through the file's own profile, or else a general one for print."""
    profile = raster.metadata.profile
    image = as_vips(raster.pixels, "cmyk", profile).icc_transform(
        "srgb",
        embedded=True,
        input_profile="cmyk",
        intent="relative",
        black_point_compensation=True,
        depth=8 * min(raster.pixels.itemsize, 2),
    )
    return _as_srgb(raster, image, f"CMYK by {'its own' if profile else 'a general'} profile")


def from_lab(raster: Raster, *, signed: bool) -> Raster:
    """From TIFF's L*a*b*, whose white is D50. a* and b* are ``signed``, or else offset by half."""
    stored = raster.pixels
    lab = np.zeros((*stored.shape[:2], 3), np.float32)
    lab[..., : stored.shape[2]] = stored[..., :3]
    if stored.dtype.kind != "f":
        span = 256**stored.itemsize
        lab[..., 0] = lab[..., 0] % span * (100 / (span - 1))
        opponents = lab[..., 1 : stored.shape[2]]
        opponents[:] = ((opponents + signed * span / 2) % span - span / 2) * (256 / span)
    image = as_vips(lab, "lab").icc_export(
        output_profile="srgb", pcs="lab", intent="relative", depth=8 * min(stored.itemsize, 2)
    )
    return _as_srgb(raster, image, "Lab")


def between_profiles(
    pixels: NDArray[np.uint16], own: bytes | None, wanted: bytes | None
) -> NDArray:
    """The same colours under another profile, where None stands for sRGB."""
    import pyvips

    pixels = pixels if own else np.broadcast_to(pixels, (*pixels.shape[:2], 3))
    image = as_vips(pixels, "rgb16" if pixels.shape[2] == 3 else "grey16", own)
    image = image.icc_import(
        embedded=True, input_profile="srgb", pcs="xyz", intent="relative"
    ).copy()
    if wanted:
        image.set_type(pyvips.GValue.blob_type, "icc-profile-data", wanted)
    options = {} if wanted else {"output_profile": "srgb"}
    image = image.icc_export(pcs="xyz", intent="relative", depth=16, **options)
    return from_vips(image)


def from_ycbcr(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    from PIL import Image

    return np.asarray(
        Image.frombytes("YCbCr", pixels.shape[1::-1], pixels.tobytes()).convert("RGB")
    )


def unmultiplied(raster: Raster) -> Raster:
    """Undo a multiplication by alpha, which would cluster a soft edge as a darker colour."""
    assert raster.alpha is not None
    dtype, white = raster.pixels.dtype, full_scale(raster.pixels.dtype)
    pixels, partial = raster.pixels.copy(), (raster.alpha > 0) & (raster.alpha < white)
    values = pixels[partial] * (white / raster.alpha[partial, None].astype(np.float64))
    pixels[partial] = values if dtype.kind == "f" else np.minimum(np.rint(values), white)
    return noted(raster, "divided by its premultiplied alpha", pixels=pixels)


def _as_srgb(raster: Raster, image: Any, origin: str) -> Raster:
    pixels, alpha = from_vips(image), raster.alpha
    if alpha is not None:
        alpha = np.rint(alpha * (full_scale(pixels.dtype) / full_scale(alpha.dtype))).astype(
            pixels.dtype
        )
    plain = replace(
        raster, metadata=replace(raster.metadata, profile=None, nodata=None, white=None)
    )
    return noted(plain, f"converted to sRGB from {origin}", pixels=pixels, alpha=alpha, flat=False)
