"""HEIC, Netpbm and NumPy files."""

from functools import partial
from pathlib import Path

import numpy as np

from ...errors import WardsegError
from ...limits import check_image
from ..raster import WHOLE, Metadata, Raster, Window, from_array
from ..scans import Scan
from .pages import choose_page

BT_2020, DISPLAY_P3 = 9, 12  # codes of primaries, which a HEIC may have in place of a profile


def read_heic(path: Path, page: int | None) -> Raster:
    try:
        import pillow_heif
    except ImportError:
        raise WardsegError(f"{path} is HEIC, which needs `pip install pillow-heif`") from None

    file = pillow_heif.open_heif(path, convert_hdr_to_8bit=False)
    image = file[choose_page(path, page, len(file))]
    dtype = np.dtype("u2" if image.info["bit_depth"] > 8 else "u1")
    check_image(str(path), image.size[1], image.size[0], 3, dtype)
    # libheif turns it upright itself.
    profile = image.info.get("icc_profile") or None
    primaries = None if profile else image.info.get("nclx_profile", {}).get("color_primaries")
    notes = ["its BT.2020 colours are taken as sRGB"] * (primaries == BT_2020)
    if primaries == DISPLAY_P3:
        import pyvips

        profile = pyvips.Image.profile_load("p3")
    return from_array(np.array(image), image.has_alpha, Metadata(profile=profile, notes=notes))


def read_netpbm(path: Path, page: int | None) -> Raster:
    import netpbmfile

    with netpbmfile.NetpbmFile(path) as file:
        check_image(str(path), file.height, file.width, file.depth, np.dtype(file.dtype))
        choose_page(path, page, 1)
        if file.frames > 1:
            raise WardsegError(f"{path} holds several images in a row; split it into one file each")
        pixels = file.asarray().reshape(file.height, file.width, file.depth)
        if file.magicnumber in ("P1", "P4"):  # where one is black
            return from_array(np.where(pixels[..., 0], np.uint8(0), np.uint8(255)))
        metadata = Metadata(white=None if file.maxval in (255, 65535) else int(file.maxval))
        return from_array(pixels[..., 0] if file.depth == 1 else pixels, metadata=metadata)


def read_npy(path: Path, page: int | None, window: Window = WHOLE) -> Raster:
    choose_page(path, page, 1)
    mapped = np.load(path, mmap_mode="r")
    if mapped.ndim in (2, 3):
        height, width, channels = np.atleast_3d(mapped[window]).shape
        check_image(str(path), height, width, channels, mapped.dtype)
        mapped = np.array(mapped[window])
    return from_array(mapped)


def scan_npy(path: Path, page: int | None) -> Scan | None:
    mapped = np.load(path, mmap_mode="r")
    if mapped.ndim not in (2, 3) or not mapped.size:
        return None
    return Scan.of(mapped)._replace(read=partial(read_npy, path, page), is_local=False)
