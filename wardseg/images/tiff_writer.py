"""TIFF out, tile by tile, with what places it on a map."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from ..parallel import usable_cores
from .picture import BAND_ROWS, Picture
from .raster import GDAL_METADATA, GDAL_NODATA, SOFTWARE, WHOLE, Metadata, Window, tiles

ASCII = 2  # a tag's type
UNTILED_PIXELS = 1 << 20
WINDOW_BYTES = 1 << 23


def write_tiff(path: Path, picture: Picture) -> None:
    metadata, dtype = picture.metadata, picture.dtype
    channels, nodata = picture.shape[2], metadata.nodata
    is_plain = channels in (1, 3) and dtype in (np.uint8, np.uint16) and not metadata.geo
    is_marked = not picture.has_gaps or nodata is not None
    has_alpha = picture.has_alpha or (is_plain and not is_marked)
    if not (has_alpha or is_marked) and dtype.kind == "f":
        nodata, is_marked = np.nan, True
    white = metadata.white if nodata is None or nodata <= (metadata.white or 0) else None
    samples, base = channels + has_alpha, 3 if channels == 3 else 1
    if dtype.kind == "b" and samples > 1:  # readers disagree on how those are packed
        dtype = np.dtype(np.uint8)
    nbytes = math.prod(picture.shape[:2]) * samples * dtype.itemsize
    with tifffile.TiffWriter(path, bigtiff=nbytes > 2**32 - 2**28) as file:
        file.write(
            photometric="rgb" if base == 3 else "minisblack",
            planarconfig="contig" if samples > 1 else None,
            extrasamples=[0] * (channels - base) + [2] * has_alpha,
            software=SOFTWARE,
            iccprofile=metadata.profile,
            resolution=metadata.dpi,
            extratags=_extra_tags(metadata, nodata),
            **_page(picture, lambda w: picture.pixels(w, has_alpha), samples, dtype, white),
        )
        if not (has_alpha or is_marked):  # GDAL's way, which adds no band
            mask = _page(
                picture, lambda w: np.asarray(picture.read(w).used)[..., None], 1, np.dtype(bool)
            )
            file.write(photometric="mask", subfiletype=4, **mask)


def _page(
    picture: Picture,
    read: Callable[[Window], NDArray],
    samples: int,
    dtype: np.dtype,
    white: int | None = None,
) -> dict[str, Any]:
    """The pixels and their layout, as tifffile takes them."""

    def stored(window: Window) -> NDArray:
        pixels = read(window).astype(dtype, copy=False)
        return pixels[..., 0] if samples == 1 else pixels

    def each_tile() -> Iterator[NDArray]:
        across = tile[1] * max(WINDOW_BYTES // (math.prod(tile) * samples * dtype.itemsize), 1)
        for part in picture.stream(stored, tiles(picture.shape, (tile[0], across))):
            yield from (part[window] for window in tiles(part.shape, tile))

    if white and dtype.kind == "u" and not white & (white + 1):
        # A depth such as 4 or 12 bits, which tifffile writes only whole and uncompressed.
        return {"data": stored(WHOLE), "bitspersample": white.bit_length(), "metadata": None}
    layout = {
        "compression": "zlib",
        "compressionargs": {"level": 3},
        "metadata": None,
        "maxworkers": picture.workers or usable_cores(),
    }
    if math.prod(picture.shape[:2]) <= UNTILED_PIXELS or picture.shape[1] == 1:
        return {"data": stored(WHOLE), **layout}
    tile = tuple(min(BAND_ROWS, -(-side // 16) * 16) for side in picture.shape[:2])
    shape = picture.shape[:2] + (samples,) * (samples > 1)
    sizes = {"shape": shape, "dtype": dtype, "tile": tile, "buffersize": 4 * WINDOW_BYTES}
    return {"data": each_tile(), **sizes, **layout}


def _extra_tags(metadata: Metadata, nodata: float | None) -> list[tuple]:
    texts = {GDAL_METADATA: metadata.bands, GDAL_NODATA: None if nodata is None else repr(nodata)}
    tags = [*metadata.geo, *((code, ASCII, [text]) for code, text in texts.items() if text)]
    return [
        (code, kind, len(values), values[0].encode() if kind == ASCII else values, True)
        for code, kind, values in tags
    ]
