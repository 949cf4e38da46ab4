"""TIFF, BigTIFF and GeoTIFF. tifffile gives the stored samples; their meaning is read here."""

import re
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import tifffile
from imagecodecs import lerc_decode
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from ...errors import WardsegError
from ...limits import check_image
from ..convert import from_cmyk, from_lab, from_ycbcr, unmultiplied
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
        if len(pages) == 1 and (file.imagej_metadata or {}).get("images", 1) > 1:
            raise WardsegError(f"{path} is an ImageJ stack without pages; save one plane of it")
        chosen = pages[choose_page(path, page, len(pages))]
        raster = _interpret(_samples(chosen, path), chosen, path)
        for other in everything[everything.index(chosen) + 1 :]:
            if other in pages:
                break
            if other.is_mask and other.shape == raster.shape[:2]:
                raster = replace(raster, used=both(raster.used, _samples(other, path)[..., 0] > 0))
        if (beside := path.with_name(path.name + ".msk")).is_file():
            raster = replace(
                raster, used=both(raster.used, read_tiff(beside, 0).pixels.any(axis=2))
            )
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
    _check_codec(page, path)
    page.nodata = _nodata(page.tags.valueof(GDAL_NODATA), page.dtype) or 0  # fills absent tiles
    stored = page.asarray(squeeze=False)
    return np.moveaxis(stored[:, 0, :, :, 0], 0, 2) if planes > 1 else stored[0, 0]


def _check_codec(page: TiffPage, path: Path) -> None:
    """Refuse the few compressed forms that tifffile would decode wrongly."""
    problem = None
    if page.compression == COMPRESSION.JPEG and page.samplesperpixel == 3:
        if page.planarconfig == 2 or page.photometric == PHOTOMETRIC.MINISBLACK:
            problem = "JPEG compression of separate bands"
    elif page.compression == COMPRESSION.LERC:
        parts = page.parent.filehandle.read_segments(page.dataoffsets, page.databytecounts)
        if any(
            lerc_decode(cast(bytes, data), masks=True)[1] is not None for data, _ in parts if data
        ):
            problem = "LERC compression with missing pixels"
    if problem:
        raise WardsegError(f"{path} uses {problem}, which is not supported; save it with deflate")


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
    nodata, inches = page.tags.valueof(GDAL_NODATA), INCHES.get(page.resolutionunit)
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
