"""PNG, JPEG, GIF and AVIF, through libvips, which keeps 16 bits."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyvips
from PIL import PngImagePlugin

from ...limits import check_image
from ..convert import from_cmyk, from_vips
from ..raster import Metadata, Raster, Window, from_array, oriented
from ..scans import Scan
from .pages import choose_page
from .pillow import from_pillow

Dpi = tuple[float, float] | None
# libjpeg only warns of lost picture data, just as it does of harmless things like stray bytes.
LOST_DATA = re.compile("premature end|bad huffman|bad arithmetic|instead of RST|progression", re.I)


def read_png(path: Path, page: int | None) -> Raster:
    with PngImagePlugin.PngImageFile(path) as header:
        check_image(str(path), header.height, header.width, len(header.getbands()), np.dtype("u1"))
        if number := choose_page(path, page, header.n_frames):
            header.seek(number)
            return from_pillow(header)
    return _Rows(path, _open_png)(None)


def scan_png(path: Path, page: int | None) -> Scan | None:
    with PngImagePlugin.PngImageFile(path) as header:
        if choose_page(path, page, header.n_frames) or header.info.get("interlace"):
            return None
    return _scan(_open(pyvips.Image.pngload_source, path, unlimited=True), _Rows(path, _open_png))


def read_jpeg(path: Path, page: int | None) -> Raster:
    choose_page(path, page, 1)  # further images in a phone's JPEG are previews and gain maps
    return _Rows(path, _open_jpeg, "warning")(None)


def scan_jpeg(path: Path, page: int | None) -> Scan | None:
    choose_page(path, page, 1)
    image, _ = _open_jpeg(path, "error")
    is_progressive = _field(image, "jpeg-multiscan")
    return None if is_progressive else _scan(image, _Rows(path, _open_jpeg, "warning"))


def _open_png(path: Path, fail_on: str) -> tuple[pyvips.Image, Dpi]:
    # libvips sees neither an animation, nor a bad checksum, nor that a resolution is absent.
    with PngImagePlugin.PngImageFile(path) as header:
        dpi = header.info.get("dpi")
        header.verify()
    return _open(pyvips.Image.pngload_source, path, fail_on, unlimited=True), dpi


def _open_jpeg(path: Path, fail_on: str) -> tuple[pyvips.Image, Dpi]:
    image = _open(pyvips.Image.jpegload_source, path, fail_on, unlimited=True)
    return image, _dpi(image)


def _scan(image: pyvips.Image, rows: "_Rows") -> Scan | None:
    if _field(image, "orientation") in range(2, 9):
        return None
    pixel_bytes = image.bands * _dtype(image).itemsize
    return Scan((image.height, image.width), pixel_bytes, (1, image.width), rows, is_local=True)


class _Rows:
    """Decodes a whole image, or windows of whole rows from the top down."""

    def __init__(self, path: Path, open_file: Callable, fail_on: str = "error") -> None:
        self._path, self._open_file, self._fail_on = path, open_file, fail_on
        self._opened: tuple[pyvips.Image, Dpi] | None = None

    def __call__(self, window: Window | None) -> Raster:
        try:
            self._opened = image, dpi = self._opened or self._open_file(self._path, self._fail_on)
            if window:
                image = image.crop(
                    0, window[0].start, image.width, window[0].stop - window[0].start
                )
            return _decode(image, self._path, dpi)
        except pyvips.Error as error:
            if self._fail_on == "error" or LOST_DATA.search(error.detail):
                raise
        self._opened, self._fail_on = None, "error"
        return self(window)


def read_gif(path: Path, page: int | None) -> Raster:
    return _read_frame(pyvips.Image.gifload_source, path, page, fail_on="warning")


def read_avif(path: Path, page: int | None) -> Raster:
    return _read_frame(pyvips.Image.heifload_source, path, page)


def _read_frame(load: Callable, path: Path, page: int | None, **options: Any) -> Raster:
    number = choose_page(path, page, _field(_open(load, path, **options), "n-pages") or 1)
    image = _open(load, path, page=number, **options)
    return _decode(image, path, _dpi(image))


def _open(load: Callable, path: Path, fail_on: str = "error", **options: Any) -> pyvips.Image:
    pyvips.vips_lib.vips_error_clear()  # of an earlier file's warnings
    # By descriptor, libvips neither reads options from the name nor serves stale pixels.
    with open(path, "rb") as file:
        source = pyvips.Source.new_from_descriptor(file.fileno())
    return load(source, access="sequential", fail_on=fail_on, **options)


def _field(image: pyvips.Image, name: str) -> Any:
    return image.get(name) if image.get_typeof(name) else None


def _dpi(image: pyvips.Image) -> Dpi:
    is_known = _field(image, "resolution-unit") and image.xres != 1  # libvips's default
    return (25.4 * image.xres, 25.4 * image.yres) if is_known else None


def _dtype(image: pyvips.Image) -> np.dtype:
    return np.dtype("u2" if image.format == "ushort" else "u1")


def _decode(image: pyvips.Image, path: Path, dpi: Dpi) -> Raster:
    dtype = _dtype(image)
    check_image(str(path), image.height, image.width, image.bands, dtype)
    pixels = from_vips(image)
    metadata = Metadata(profile=_field(image, "icc-profile-data"), dpi=dpi)
    raster = from_array(pixels[..., 0] if image.bands == 1 else pixels, image.hasalpha(), metadata)
    if image.interpretation == "cmyk":
        raster = from_cmyk(raster)
    return oriented(raster, _field(image, "orientation"))
