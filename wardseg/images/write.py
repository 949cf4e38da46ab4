"""Image files out, in the format that the suffix names. Only exact formats are written."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..files import PathLike, replacing
from .convert import as_vips
from .raster import GDAL_METADATA, GDAL_NODATA, Metadata, full_scale

PNG_LEVEL = 3
ASCII = 2  # a TIFF tag's type
PNG_DPI = 0.0254 * (2**31 - 1)
WEBP_SIDE = 16383


@dataclass(frozen=True)
class Picture:
    """What there is to write."""

    pixels: NDArray  # (H, W, C); unused ones hold the metadata's nodata, if it has one
    metadata: Metadata
    alpha: NDArray | None = None  # (H, W), the source's own
    used: NDArray[np.bool_] | None = None
    palette: NDArray[np.uint8] | None = None  # RGB; the pixels are indices into it. PNG only

    def with_alpha(self) -> NDArray:
        """The pixels, followed by alpha if any are not opaque."""
        if self.alpha is None and self.used is None:
            return self.pixels
        dtype = self.pixels.dtype
        alpha = (
            dtype.type(self.metadata.white or full_scale(dtype))
            if self.alpha is None
            else self.alpha
        )
        return np.dstack([self.pixels, alpha if self.used is None else alpha * self.used])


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
    writer = WRITERS[check_format(path, picture.pixels.shape, picture.pixels.dtype)]
    with replacing(path) as draft:
        writer(draft, picture)


def _write_png(path: Path, picture: Picture) -> None:
    metadata, dtype = picture.metadata, picture.pixels.dtype
    options: dict[str, Any] = {"compress_level": PNG_LEVEL, "dpi": metadata.dpi}
    if metadata.dpi and max(metadata.dpi) > PNG_DPI:
        raise InputError("PNG cannot hold so fine a resolution; use .tif")
    if picture.palette is not None or (
        metadata.nodata is not None and picture.pixels.shape[2] == 1 and picture.alpha is None
    ):
        # One value stands for the unused pixels, so they need no channel of their own.
        if picture.used is not None:
            options["transparency"] = metadata.nodata
        pixels = picture.pixels
    else:
        pixels = picture.with_alpha()
    if dtype.kind == "b" or metadata.white:  # PNG's white is always the largest value
        dtype = np.promote_types(dtype, np.uint8)
        scale = full_scale(dtype) / (metadata.white or 1)
        pixels = np.minimum(np.rint(picture.with_alpha() * scale), full_scale(dtype)).astype(dtype)
        options.pop("transparency", None)
    if dtype == np.uint8 or pixels.shape[2] == 1:
        _through_pillow(path, pixels, picture, "PNG", options)
    else:
        _write_deep_png(path, pixels, metadata)


def _write_deep_png(path: Path, pixels: NDArray[np.uint16], metadata: Metadata) -> None:
    import pyvips

    image = as_vips(pixels, "rgb16" if pixels.shape[2] > 2 else "grey16", metadata.profile)
    if metadata.dpi:
        image = image.copy(xres=metadata.dpi[0] / 25.4, yres=metadata.dpi[1] / 25.4)
    try:
        with open(path, "wb") as file:
            target = pyvips.Target.new_to_descriptor(file.fileno())
            image.pngsave_target(target, compression=PNG_LEVEL, keep="icc")
    except pyvips.Error as error:
        raise OSError(error.detail.strip().split("\n")[0]) from error


def _write_webp(path: Path, picture: Picture) -> None:
    _through_pillow(path, picture.with_alpha(), picture, "WEBP", {"lossless": True, "quality": 20})


def _through_pillow(
    path: Path, pixels: NDArray, picture: Picture, kind: str, options: dict
) -> None:
    from PIL import Image

    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    if picture.palette is not None:
        image.putpalette(picture.palette.tobytes())
    image.save(path, kind, icc_profile=picture.metadata.profile, **options)


def _write_tiff(path: Path, picture: Picture) -> None:
    import tifffile

    metadata, pixels = picture.metadata, picture.pixels
    channels, nodata = pixels.shape[2], metadata.nodata
    is_plain = channels in (1, 3) and pixels.dtype in (np.uint8, np.uint16) and not metadata.geo
    is_marked = picture.used is None or nodata is not None
    has_alpha = picture.alpha is not None or (is_plain and not is_marked)
    if has_alpha:
        pixels = picture.with_alpha()
    elif not is_marked and pixels.dtype.kind == "f":
        nodata, is_marked = np.nan, True
    white = metadata.white if nodata is None or nodata <= (metadata.white or 0) else None
    if pixels.dtype.kind == "b" and pixels.shape[2] > 1:  # readers disagree on how those are packed
        pixels = pixels.astype(np.uint8)
    base = 3 if channels == 3 else 1
    layout: dict[str, Any] = {
        "compression": "zlib",
        "compressionargs": {"level": 3},
        "metadata": None,
    }
    layout["tile"] = (256, 256) if min(pixels.shape[:2]) > 1024 else None
    with tifffile.TiffWriter(path, bigtiff=pixels.nbytes > 2**32 - 2**28) as file:
        file.write(
            pixels[..., 0] if pixels.shape[2] == 1 else pixels,
            photometric="rgb" if base == 3 else "minisblack",
            planarconfig="contig" if pixels.shape[2] > 1 else None,
            extrasamples=[0] * (channels - base) + [2] * has_alpha,
            iccprofile=metadata.profile,
            resolution=metadata.dpi,
            extratags=_extra_tags(metadata, nodata),
            **layout | _packing(white, pixels.dtype),
        )
        if not (has_alpha or is_marked):  # GDAL's way, which adds no band
            file.write(picture.used, photometric="mask", subfiletype=4, **layout)


def _extra_tags(metadata: Metadata, nodata: float | None) -> list[tuple]:
    texts = {GDAL_METADATA: metadata.bands, GDAL_NODATA: None if nodata is None else repr(nodata)}
    tags = [*metadata.geo, *((code, ASCII, [text]) for code, text in texts.items() if text)]
    return [
        (code, kind, len(values), values[0].encode() if kind == ASCII else values, True)
        for code, kind, values in tags
    ]


def _packing(white: int | None, dtype: np.dtype) -> dict[str, Any]:
    """Keep a depth such as 4 or 12 bits, which tifffile writes only uncompressed."""
    if not white or dtype.kind != "u" or white & (white + 1):
        return {}
    return {
        "bitspersample": white.bit_length(),
        "compression": None,
        "compressionargs": None,
        "tile": None,
    }


def _write_npy(path: Path, picture: Picture) -> None:
    pixels = picture.pixels if picture.alpha is None else picture.with_alpha()
    with open(path, "wb") as file:
        np.save(file, pixels[..., 0] if pixels.shape[2] == 1 else pixels)


WRITERS: dict[str, Callable[[Path, Picture], None]] = {
    ".png": _write_png,
    ".webp": _write_webp,
    ".tif": _write_tiff,
    ".tiff": _write_tiff,
    ".npy": _write_npy,
}
