"""Pillow images, and BMP and WebP files through them."""

from pathlib import Path

import numpy as np
from PIL import BmpImagePlugin, ExifTags, Image

from ...limits import check_image
from ..convert import from_cmyk, from_lab
from ..raster import Metadata, Raster, from_array, oriented
from .pages import choose_page


def read_bmp(path: Path, page: int | None) -> Raster:
    choose_page(path, page, 1)
    with BmpImagePlugin.BmpImageFile(path) as image:
        check_image(str(path), image.height, image.width, len(image.getbands()), np.dtype("u1"))
        return from_pillow(image)


def read_webp(path: Path, page: int | None) -> Raster:
    """libvips would need its threads for this format."""
    from PIL import WebPImagePlugin

    with WebPImagePlugin.WebPImageFile(path) as image:
        check_image(str(path), image.height, image.width, 4, np.dtype("u1"))
        image.seek(choose_page(path, page, image.n_frames))
        return from_pillow(image)


def read_avif_sequence(path: Path, page: int | None) -> Raster:
    """libvips would see only the first frame."""
    with Image.open(path, formats=["AVIF"]) as image:
        image.seek(choose_page(path, page, getattr(image, "n_frames", 1)))
        return from_pillow(image)


def from_pillow(image: Image.Image) -> Raster:
    """The present frame, with palettes and colour keys expanded, and upright."""
    image.load()  # a TIFF turns itself upright here, and drops its tag
    dpi = tuple(map(float, image.info.get("dpi", (0, 0))))
    metadata = Metadata(
        name=Path(str(getattr(image, "filename", ""))).name,
        format=image.format or "",
        profile=image.info.get("icc_profile") or None,
        dpi=(dpi[0], dpi[1]) if min(dpi) > 1 else None,
    )
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    if image.mode.startswith("I") and "transparency" in image.info:  # no mode has 16-bit alpha
        grey = np.asarray(image)
        pixels = np.dstack([grey, (grey != image.info["transparency"]) * grey.dtype.type(65535)])
        return oriented(from_array(pixels, True, metadata), orientation)
    if image.has_transparency_data:
        image = image.convert("LA" if image.mode in ("1", "L", "LA", "La") else "RGBA")
    elif image.mode in ("P", "YCbCr", "HSV", "RGBX", "1"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    raster = from_array(np.asarray(image), image.mode in ("LA", "RGBA"), metadata)
    if image.mode == "CMYK":
        raster = from_cmyk(raster)
    elif image.mode == "LAB":
        raster = from_lab(raster, signed=True)
    return oriented(raster, orientation)
