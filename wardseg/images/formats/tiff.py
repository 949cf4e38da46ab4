"""TIFF, BigTIFF and GeoTIFF. tifffile gives the stored samples; their meaning is read here."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffPage

from ...errors import WardsegError
from ...limits import check_image
from ..convert import from_cmyk, from_lab, unmultiplied
from ..raster import (
    GDAL_METADATA,
    GDAL_NODATA,
    Metadata,
    Raster,
    both,
    from_array,
    full_scale,
    is_nodata,
    noted,
    oriented,
)
from .pages import choose_page

GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
ORIENTATION = 274
INCHES = {2: 1, 3: 1 / 2.54}  # by resolution unit
KNOWN = ("MINISBLACK", "MINISWHITE", "RGB", "PALETTE", "SEPARATED", "CIELAB", "ICCLAB")


def read_tiff(path: Path, page: int | None) -> Raster:
    with tifffile.TiffFile(path) as file:
        file.pages.useframes = False
        everything = [p.aspage() for p in file.pages]
        pages = [p for p in everything if not (p.is_reduced or p.is_mask)] or everything[:1]
        if page is None and (file.is_svs or file.is_ndpi or file.is_philips):
            page = 0  # a slide scanner does not mark its overviews and labels as such
        chosen = pages[choose_page(path, page, len(pages))]
        raster = _interpret(_samples(chosen, path), chosen, path)
        for other in everything[everything.index(chosen) + 1 :]:
            if other in pages:
                break
            if other.is_mask and other.shape == raster.shape[:2]:
                raster = replace(raster, used=both(raster.used, _samples(other, path)[..., 0] > 0))
        # GDAL places the stored rows on the map, whatever the orientation.
        return raster if raster.metadata.geo else oriented(raster, chosen.tags.valueof(ORIENTATION))


def _samples(page: TiffPage, path: Path) -> NDArray:
    """(H, W, samples), however they are laid out in the file."""
    planes, depth, height, width, samples = page.shaped
    if depth > 1 or page.dtype is None:
        raise WardsegError(
            f"{path} holds a volume or an unusual sample type; save it as a plain image"
        )
    check_image(str(path), height, width, planes * samples, page.dtype)
    ends = np.add(page.dataoffsets, page.databytecounts, dtype=np.float64)
    if len(ends) < np.prod(page.chunked) or ends.max() > page.parent.filehandle.size:
        raise ValueError("some of its strips or tiles are missing")
    stored = page.asarray(squeeze=False)
    return np.moveaxis(stored[:, 0, :, :, 0], 0, 2) if planes > 1 else stored[0, 0]


def _interpret(samples: NDArray, page: TiffPage, path: Path) -> Raster:
    kind = getattr(page.photometric, "name", "unknown")
    if kind == "YCBCR" and page.compression in (6, 7):
        kind = "RGB"  # the JPEG decoder has converted it
    if kind not in KNOWN:
        raise WardsegError(f"{path} holds {kind} samples, which are not supported; save it as RGB")
    metadata = _metadata(page, samples.dtype)
    missing = is_nodata(samples, metadata.nodata)

    first_extra = samples.shape[2] - len(page.extrasamples)
    alphas = [k for k, extra in enumerate(page.extrasamples, first_extra) if extra and k > 0]
    if alphas and alphas[0] != samples.shape[2] - 1:
        samples = np.dstack([np.delete(samples, alphas[0], axis=2), samples[..., alphas[0]]])
    if kind == "PALETTE":
        samples, metadata = _expand(samples, page), replace(metadata, nodata=None, white=None)
    raster = from_array(
        samples[..., 0] if samples.shape[2] == 1 else samples, bool(alphas), metadata
    )
    if metadata.nodata is not None:
        missing = is_nodata(raster.pixels, metadata.nodata)
    raster = replace(raster, used=both(raster.used, None if missing is None else ~missing))

    if EXTRASAMPLE.ASSOCALPHA in page.extrasamples and raster.alpha is not None:
        raster = unmultiplied(raster)
    if page.photometric == PHOTOMETRIC.MINISWHITE and samples.dtype.kind in "bu":
        white = samples.dtype.type(metadata.white or full_scale(samples.dtype))
        return noted(raster, "inverted, since zero was white", pixels=raster.pixels ^ white)
    if kind == "SEPARATED" and raster.pixels.shape[2] == 4:
        return from_cmyk(raster)
    return from_lab(raster, signed=kind == "CIELAB") if kind.endswith("LAB") else raster


def _expand(samples: NDArray, page: TiffPage) -> NDArray:
    """Look indices up in the palette, which is 8-bit if its 16 bits only pad 8."""
    palette = np.asarray(page.colormap).T
    if palette.max() < 256:  # some writers do not scale it
        palette = palette.astype(np.uint8)
    elif not (palette % 257).any() or not (palette % 256).any():
        palette = (palette >> 8).astype(np.uint8)
    colours = palette[samples[..., 0].astype(np.uint16)]
    scale = full_scale(palette.dtype) / full_scale(samples.dtype)
    return np.dstack([colours, np.rint(samples[..., 1:] * scale).astype(palette.dtype)])


def _metadata(page: TiffPage, dtype: np.dtype) -> Metadata:
    geo = [
        (tag.code, int(tag.dtype), np.ravel(tag.value).tolist())
        for tag in page.tags
        if tag.code in GEO_TAGS
    ]
    if text := page.tags.valueof(GDAL_METADATA):  # band names, scales, units
        text = re.sub(r'\s*<Item name="STATISTICS_[^<]*</Item>', "", text)
    nodata, inches = page.tags.valueof(GDAL_NODATA), INCHES.get(page.resolutionunit)
    has_dpi = inches and "XResolution" in page.tags and min(page.resolution) > 0
    bits = page.bitspersample
    is_packed = dtype.kind == "u" and isinstance(bits, int) and bits < 8 * dtype.itemsize
    return Metadata(
        profile=page.iccprofile,
        white=2**bits - 1 if is_packed else None,
        dpi=(page.resolution[0] / inches, page.resolution[1] / inches)
        if inches and has_dpi
        else None,
        nodata=_nodata(nodata, dtype),
        geo=geo,
        bands=text,
    )


def _nodata(text: str | None, dtype: np.dtype) -> float | None:
    """The tag as a value of the samples' type, or None if they cannot have it."""
    if not text or dtype.kind == "b":
        return None
    number = float(text.replace(",", "."))
    if dtype.kind == "f":  # the text of the largest float may round to just past it
        most = float(np.finfo(dtype).max)
        return float(dtype.type(np.clip(number, -most, most))) if np.isfinite(number) else number
    value = int(text) if text.strip().lstrip("-").isdecimal() else number
    return (
        int(value)
        if value % 1 == 0 and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
        else None
    )
