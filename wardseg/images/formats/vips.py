"""PNG, JPEG, WebP, GIF and AVIF, through libvips, which keeps 16 bits."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyvips
from PIL import PngImagePlugin

from ...limits import check_image
from ..convert import from_cmyk
from ..raster import Metadata, Raster, from_array, oriented
from .pages import choose_page
from .pillow import from_pillow

# libjpeg only warns of lost picture data, just as it does of harmless things like stray bytes.
LOST_DATA = re.compile("premature end|bad huffman|bad arithmetic|instead of RST|progression", re.I)


def read_png(path: Path, page: int | None) -> Raster:
    # libvips sees neither an animation, nor a bad checksum, nor that a resolution is absent.
    with PngImagePlugin.PngImageFile(path) as header:
        number, dpi = choose_page(path, page, header.n_frames), header.info.get("dpi")
        check_image(str(path), header.height, header.width, len(header.getbands()), np.dtype("u1"))
        if number:
            header.seek(number)
            return from_pillow(header)
        header.verify()
    return _decode(_open(pyvips.Image.pngload_source, path, unlimited=True), path, dpi)


def read_jpeg(path: Path, page: int | None) -> Raster:
    choose_page(path, page, 1)  # further images in a phone's JPEG are previews and gain maps

    def attempt(fail_on: str) -> Raster:
        image = _open(pyvips.Image.jpegload_source, path, fail_on=fail_on, unlimited=True)
        return _decode(image, path, _dpi(image))

    try:
        return attempt("warning")
    except pyvips.Error as error:
        if LOST_DATA.search(error.detail):
            raise
    return attempt("error")


def read_webp(path: Path, page: int | None) -> Raster:
    return _read_frame(pyvips.Image.webpload_source, path, page)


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


def _dpi(image: pyvips.Image) -> tuple[float, float] | None:
    is_known = _field(image, "resolution-unit") and image.xres != 1  # libvips's default
    return (25.4 * image.xres, 25.4 * image.yres) if is_known else None


def _decode(image: pyvips.Image, path: Path, dpi: tuple[float, float] | None) -> Raster:
    dtype = np.dtype("u2" if image.format == "ushort" else "u1")
    check_image(str(path), image.height, image.width, image.bands, dtype)
    pixels = np.frombuffer(image.write_to_memory(), dtype).reshape(image.height, image.width, -1)
    metadata = Metadata(profile=_field(image, "icc-profile-data"), dpi=dpi)
    raster = from_array(pixels[..., 0] if image.bands == 1 else pixels, image.hasalpha(), metadata)
    if image.interpretation == "cmyk":
        raster = from_cmyk(raster)
    return oriented(raster, _field(image, "orientation"))
