"""Image files in: one reader for each format, chosen by the file's first bytes."""

import importlib
import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import WardsegError
from ...files import PathLike, is_hdf5, leading_bytes
from ...limits import check_scan
from ..raster import SOFTWARE, Raster
from ..scans import Scan
from .sidecars import with_world_file


class Format(NamedTuple):
    name: str
    signature: bytes  # a regular expression
    module: str  # imported only when needed
    reader: str  # takes a path, and a page or None
    scanner: str | None = None  # likewise, and gives a `Scan` or None


FORMATS = [
    Format("PNG", rb"\x89PNG\r\n\x1a\n", "vips", "read_png", "scan_png"),
    Format("JPEG", rb"\xff\xd8\xff", "vips", "read_jpeg", "scan_jpeg"),
    Format("TIFF", rb"II[*+]\0|MM\0[*+]", "tiff", "read_tiff", "scan_tiff"),
    Format("WebP", rb"RIFF....WEBP", "pillow", "read_webp"),
    Format("GIF", rb"GIF8[79]a", "vips", "read_gif"),
    Format("AVIF", rb"....ftypavis", "pillow", "read_avif_sequence"),
    Format("AVIF", rb"....ftyp(....){0,8}avi[fs]", "vips", "read_avif"),
    Format("HEIC", rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)", "others", "read_heic"),
    Format("BMP", rb"BM....\0\0\0\0", "pillow", "read_bmp"),
    Format("PPM", rb"P[1-6]\s", "others", "read_netpbm"),
    Format("NumPy", rb"\x93NUMPY", "others", "read_npy", "scan_npy"),
]
SUFFIXES = re.compile(
    r"\.(a?png|jpe?g|jfif|tiff?|svs|webp|gif|avif|hei[cf]|bmp|p[bgpn]m|npy)$", re.I
)
SIDECARS = re.compile(r"\.(msk|ovr|aux\.xml|xmp|prj|wld|(t|p|j)[a-z]{1,3}w|h5)$|^thumbs\.db$", re.I)


def is_image(path: Path) -> bool:
    """Whether a file in a folder is meant as an image, though it may be damaged."""
    if path.exists() and not path.is_file():
        return False
    return bool(SUFFIXES.search(path.name) or (os.access(path, os.R_OK) and _signed(path)))


def is_own_output(path: Path) -> bool:
    return os.access(path, os.R_OK) and SOFTWARE.encode() in leading_bytes(path, 4096)


def read_file(path: PathLike, page: int | None) -> Raster:
    found = _format_of(path)
    return _described(found, path, _function(found, found.reader), Path(path), page)


def scan_file(path: PathLike, page: int | None) -> Scan | None:
    found = _format_of(path)
    scan = found.scanner and _decoded(
        found, path, _function(found, found.scanner), Path(path), page
    )
    if not scan:
        return None
    check_scan(str(path), *scan.shape)
    return scan._replace(read=partial(_described, found, path, scan.read))


def _signed(path: PathLike) -> Format | None:
    start = leading_bytes(path)
    return next((f for f in FORMATS if re.match(f.signature, start, re.DOTALL)), None)


def _format_of(path: PathLike) -> Format:
    if found := _signed(path):
        return found
    if is_hdf5(path):
        raise WardsegError(
            f"{path} is an HDF5 file, not an image; give the image here, or `load` it in Python"
        )
    names = ", ".join(dict.fromkeys(f.name for f in FORMATS))
    raise WardsegError(f"{path} is not an image in a known format ({names})")


def _function(found: Format, name: str) -> Callable:
    return getattr(importlib.import_module(f".{found.module}", __name__), name)


def _decoded(found: Format, path: PathLike, decode: Callable, *args: Any) -> Any:
    try:
        return decode(*args)
    except (WardsegError, MemoryError):
        raise
    except Exception as error:  # on damaged data, decoders raise whatever they trip over
        leading_bytes(path)
        cause = str(getattr(error, "detail", "") or error).strip().split("\n")[-1]
        raise WardsegError(
            f"{path} is a damaged or cut-off {found.name} file ({cause}); get a whole copy"
        ) from error


def _described(found: Format, path: PathLike, read: Callable[..., Raster], *args: Any) -> Raster:
    raster = _decoded(found, path, read, *args)
    name = Path(path).name.encode(errors="replace").decode()  # a name need not be valid Unicode
    about = replace(raster.metadata, name=name, format=found.name, file_size=os.path.getsize(path))
    return with_world_file(replace(raster, metadata=about), Path(path))
