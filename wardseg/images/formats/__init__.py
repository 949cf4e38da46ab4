"""Image files in: one reader for each format, chosen by the file's first bytes."""

import importlib
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...errors import WardsegError
from ...files import PathLike, is_hdf5, leading_bytes
from ..raster import Raster
from .sidecars import with_world_file


class Format(NamedTuple):
    name: str
    signature: bytes  # a regular expression
    module: str  # imported only when needed
    reader: str  # takes a path, and a page or None


FORMATS = [
    Format("PNG", rb"\x89PNG\r\n\x1a\n", "vips", "read_png"),
    Format("JPEG", rb"\xff\xd8\xff", "vips", "read_jpeg"),
    Format("TIFF", rb"II[*+]\0|MM\0[*+]", "tiff", "read_tiff"),
    Format("WebP", rb"RIFF....WEBP", "vips", "read_webp"),
    Format("GIF", rb"GIF8[79]a", "vips", "read_gif"),
    Format("AVIF", rb"....ftypavis", "pillow", "read_avif_sequence"),
    Format("AVIF", rb"....ftyp(....){0,8}avi[fs]", "vips", "read_avif"),
    Format("HEIC", rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)", "others", "read_heic"),
    Format("BMP", rb"BM....\0\0\0\0", "pillow", "read_bmp"),
    Format("PPM", rb"P[1-6]\s", "others", "read_netpbm"),
    Format("NumPy", rb"\x93NUMPY", "others", "read_npy"),
]


def read_file(path: PathLike, page: int | None) -> Raster:
    start = leading_bytes(path)
    found = next((f for f in FORMATS if re.match(f.signature, start, re.DOTALL)), None)
    if found is None and is_hdf5(path):
        raise WardsegError(f"{path} is an HDF5 file, not an image; a hierarchy opens with `load`")
    if found is None:
        names = ", ".join(dict.fromkeys(f.name for f in FORMATS))
        raise WardsegError(f"{path} is not an image in a known format ({names})")
    reader = getattr(importlib.import_module(f".{found.module}", __name__), found.reader)
    try:
        raster = reader(Path(path), page)
    except (WardsegError, MemoryError):
        raise
    except Exception as error:  # on damaged data, decoders raise whatever they trip over
        cause = str(getattr(error, "detail", "") or error).strip().split("\n")[-1]
        raise WardsegError(
            f"{path} is a damaged or cut-off {found.name} file ({cause}); get a whole copy"
        ) from error
    name = Path(path).name.encode(errors="replace").decode()  # a name need not be valid Unicode
    raster = replace(raster, metadata=replace(raster.metadata, name=name, format=found.name))
    return with_world_file(raster, Path(path))
