"""TIFF, BigTIFF and GeoTIFF. What the stored samples mean is read here."""

import os
import re
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from ...errors import WardsegError
from ..convert import from_cmyk, from_lab, from_ycbcr, unmultiplied
from ..raster import (
    GDAL_METADATA,
    Metadata,
    Raster,
    Window,
    both,
    from_array,
    full_scale,
    is_nodata,
    noted,
    oriented,
)
from ..scans import Scan
from .pages import choose_page
from .tiff_samples import block_of, check_segments, nodata_of, samples_of

GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
ORIENTATION = 274
INCHES = {2: 1, 3: 1 / 2.54}  # by resolution unit
KNOWN = ("MINISBLACK", "MINISWHITE", "RGB", "PALETTE", "SEPARATED", "CIELAB", "ICCLAB")


def read_tiff(path: Path, page: int | None, window: Window | None = None) -> Raster:
    with tifffile.TiffFile(path) as file:
        chosen, masks = _choose(file, path, page)
        raster = _interpret(samples_of(chosen, path, window), chosen, path)
        for mask in masks:
            used = samples_of(mask, path, window)[..., 0] > 0
            raster = replace(raster, used=both(raster.used, used))
        if os.path.isfile(beside := path.with_name(path.name + ".msk")):
            used = np.asarray(read_tiff(beside, 0, window).pixels.any(axis=2))
            raster = replace(raster, used=both(raster.used, used))
        return oriented(raster, _orientation(chosen))


def scan_tiff(path: Path, page: int | None) -> Scan | None:
    with tifffile.TiffFile(path) as file:
        chosen, _ = _choose(file, path, page)
        planes, _, height, width, samples = chosen.shaped
        if chosen.dtype is None or _orientation(chosen) in range(2, 9):
            return None
        check_segments(chosen)
        pixel_bytes = planes * samples * chosen.dtype.itemsize
        return Scan((height, width), pixel_bytes, block_of(chosen), partial(read_tiff, path, page))


def _choose(file: tifffile.TiffFile, path: Path, page: int | None) -> tuple[TiffPage, list]:
    """A page, and the masks that follow it."""
    file.pages.useframes = False
    everything = [p.aspage() for p in file.pages]
    pages = [p for p in everything if not (p.is_reduced or p.is_mask)] or everything[:1]
    if page is None and (file.is_svs or file.is_ndpi or file.is_philips):
        page = 0  # a slide scanner does not mark its overviews and labels as such
    if len(pages) == 1 and (file.imagej_metadata or {}).get("images", 1) > 1:
        raise WardsegError(f"{path} is an ImageJ stack without pages; save one plane of it")
    chosen = pages[choose_page(path, page, len(pages))]
    following = takewhile(lambda p: p not in pages, everything[everything.index(chosen) + 1 :])
    return chosen, [p for p in following if p.is_mask and p.shape == chosen.shaped[2:4]]


def _orientation(page: TiffPage) -> int | None:
    """GDAL places the stored rows on the map, whatever the orientation."""
    is_placed = any(code in page.tags for code in GEO_TAGS)
    return None if is_placed else page.tags.valueof(ORIENTATION)


def _gdal_item(page: TiffPage, pattern: str) -> str | None:
    found = re.search(pattern, page.tags.valueof(GDAL_METADATA) or "", re.IGNORECASE)
    return found[1] if found else None


def _interpret(samples: NDArray, page: TiffPage, path: Path) -> Raster:
    kind = getattr(page.photometric, "name", "unknown")
    if kind == "YCBCR" and page.compression in (6, 7):
        kind = "RGB"  # the JPEG decoder has converted it
    elif kind == "YCBCR" and samples.dtype == np.uint8 and samples.shape[2] == 3:
        kind, samples = "RGB", from_ycbcr(samples)
    if kind not in KNOWN:
        raise WardsegError(f"{path} holds {kind} samples, which are not supported; save it as RGB")
    metadata = _metadata(page, samples.dtype)
    missing = is_nodata(samples, metadata.nodata)

    first_extra = samples.shape[2] - len(page.extrasamples)
    alphas = [k for k, extra in enumerate(page.extrasamples, first_extra) if extra and k > 0]
    if band := _gdal_item(page, r'sample="([1-9]\d*)" role="colorinterp">alpha<'):
        alphas.append(int(band))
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

    if colour := _gdal_item(page, r'"NODATA_VALUES">([^<]+)<'):
        raster = replace(
            raster, used=both(raster.used, (samples != np.array(colour.split(), float)).any(axis=2))
        )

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
    if text := page.tags.valueof(GDAL_METADATA):  # names, scales and units hold for outputs too
        text = re.sub(
            r'\s*<Item name="(STATISTICS_|NODATA_VALUES|COLORINTERP[^>]*>[Aa]lpha)[^<]*</Item>',
            "",
            text,
        )
    inches = INCHES.get(page.resolutionunit)
    if (page.parent.imagej_metadata or {}).get("unit") in ("micron", "um", "µm", "\\u00B5m"):
        inches = 1 / 25400
    has_dpi = inches and "XResolution" in page.tags and min(page.resolution) > 0
    bits = page.bitspersample
    is_packed = dtype.kind == "u" and isinstance(bits, int) and bits < 8 * dtype.itemsize
    return Metadata(
        lossy=page.compression in (COMPRESSION.JPEG, COMPRESSION.WEBP),
        profile=page.iccprofile,
        white=2**bits - 1 if is_packed else None,
        dpi=(page.resolution[0] / inches, page.resolution[1] / inches)
        if inches and has_dpi
        else None,
        nodata=nodata_of(page, dtype),
        geo=geo,
        bands=text,
    )
