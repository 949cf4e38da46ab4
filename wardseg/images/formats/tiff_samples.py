"""The stored samples of a TIFF page, or of a window of it."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import numpy as np
from imagecodecs import lerc_decode
from numpy.typing import NDArray
from tifffile import COMPRESSION, PHOTOMETRIC, TiffPage

from ...errors import WardsegError
from ...limits import check_image
from ..raster import GDAL_NODATA, Window


def samples_of(page: TiffPage, path: Path, window: Window | None) -> NDArray:
    """(h, w, samples), however they are laid out in the file."""
    planes, depth, height, width, samples = page.shaped
    if depth > 1 or page.dtype is None:
        raise WardsegError(
            f"{path} holds a volume or an unusual sample type; save it as a plain image"
        )
    rows, columns = window or (slice(0, height), slice(0, width))
    shape = planes, rows.stop - rows.start, columns.stop - columns.start, samples
    check_image(str(path), shape[1], shape[2], planes * samples, page.dtype)
    page.nodata = nodata_of(page, page.dtype) or 0  # fills absent tiles
    if window is None:
        check_segments(page)
        _check_codec(page, path, list(range(len(page.dataoffsets))))
        stored = page.asarray(squeeze=False)[:, 0]
    elif _is_plain_rows(page):
        stored = np.stack([_plain_rows(page, plane, rows)[:, columns] for plane in range(planes)])
    else:
        stored = np.empty(shape, page.dtype)
        _decode_into(stored, page, path, window)
    return np.moveaxis(stored[..., 0], 0, 2) if planes > 1 else stored[0]


def block_of(page: TiffPage) -> tuple[int, int]:
    """The least that can be decoded alone."""
    if page.is_tiled:
        return page.tilelength, page.tilewidth
    return 1 if _is_plain_rows(page) else page.rowsperstrip, page.imagewidth


def check_segments(page: TiffPage) -> None:
    ends = np.add(page.dataoffsets, page.databytecounts, dtype=np.float64)
    if len(ends) < np.prod(page.chunked) or ends.max() > page.parent.filehandle.size:
        raise ValueError("some of its strips or tiles are missing")


def _is_plain_rows(page: TiffPage) -> bool:
    return page.is_final and not page.is_tiled


def _plain_rows(page: TiffPage, plane: int, rows: slice) -> NDArray:
    _, _, height, width, samples = page.shaped
    dtype = np.dtype(page.dtype).newbyteorder(page.parent.byteorder)
    file, shape = page.parent.filehandle, (rows.stop - rows.start, width, samples)
    file.seek(
        page.dataoffsets[0] + (plane * height + rows.start) * width * samples * dtype.itemsize
    )
    return file.read_array(dtype, math.prod(shape)).reshape(shape)


def _decode_into(out: NDArray, page: TiffPage, path: Path, window: Window) -> None:
    (rows, columns), (high, wide) = window, block_of(page)
    down, across = -(-page.imagelength // high), -(-page.imagewidth // wide)
    places = itertools.product(
        range(len(out)),
        range(rows.start // high, -(-rows.stop // high)),
        range(columns.start // wide, -(-columns.stop // wide)),
    )
    numbers = [(plane * down + y) * across + x for plane, y, x in places]
    _check_codec(page, path, numbers)
    for data, number in _segments(page, numbers):
        part, (plane, _, top, left, _), _ = page.decode(
            data, number, jpegtables=page.jpegtables, jpegheader=page.jpegheader
        )
        y, x = top - rows.start, left - columns.start
        target = out[plane, max(y, 0) : y + high, max(x, 0) : x + wide]
        if part is None:
            target[:] = page.nodata
        else:
            target[:] = part[0, max(-y, 0) :, max(-x, 0) :][: target.shape[0], : target.shape[1]]


def _segments(page: TiffPage, numbers: list[int]) -> Iterator[tuple[bytes | None, int]]:
    offsets, sizes = (
        [part[k] for k in numbers] for part in (page.dataoffsets, page.databytecounts)
    )
    found = page.parent.filehandle.read_segments(offsets, sizes, indices=numbers)
    return cast(Iterator[tuple[bytes | None, int]], found)


def _check_codec(page: TiffPage, path: Path, numbers: list[int]) -> None:
    """Refuse the few compressed forms that tifffile would decode wrongly."""
    problem = None
    if page.compression == COMPRESSION.JPEG and page.samplesperpixel == 3:
        if page.planarconfig == 2 or page.photometric == PHOTOMETRIC.MINISBLACK:
            problem = "JPEG compression of separate bands"
    elif page.compression == COMPRESSION.LERC and any(
        lerc_decode(data, masks=True)[1] is not None for data, _ in _segments(page, numbers) if data
    ):
        problem = "LERC compression with missing pixels"
    if problem:
        raise WardsegError(f"{path} uses {problem}, which is not supported; save it with deflate")


def nodata_of(page: TiffPage, dtype: np.dtype) -> float | None:
    """The tag as a value of the samples' type, or None if they cannot have it."""
    text = page.tags.valueof(GDAL_NODATA)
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
