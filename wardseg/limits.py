"""How large a job may be, and refusing a larger one before it starts."""

import math
import os
import re
from pathlib import Path

import numpy as np

from ._ext.checks import MAX_POINTS
from .errors import WardsegError

MAX_PIXELS = 2**32  # in memory
MAX_SCANNED = 2**38
MAX_CHANNELS = 4096
IN_PIECES = "`wardseg build` and out= read a TIFF, PNG, JPEG or .npy in pieces; or crop it"
IN_CELLS = "max_leaves= (--max-leaves) makes fine cells the leaves instead"
SMALL = 1 << 26  # bytes that are not worth asking the system about


def check_image(name: str, height: int, width: int, channels: int, dtype: np.dtype) -> None:
    """Refuse, from its header, an image that is past a limit or that memory cannot hold."""
    pixels, pixel_bytes = height * width, channels * dtype.itemsize
    what = f"{name} ({width:,} x {height:,} pixels, {channels:,} x {dtype.name})"
    # The image, the decoder's copy, the index; and leaves for a quarter of the possible values.
    leaves = min(pixels, 256 ** min(pixel_bytes, 8)) // 4
    needed = pixels * (2 * pixel_bytes + 4) + leaves * leaf_bytes(channels)
    if pixels > MAX_PIXELS or channels > MAX_CHANNELS:
        raise WardsegError(
            f"{what} would need about {_size(needed)}, and is past the limit of {MAX_PIXELS:,} "
            f"pixels and {MAX_CHANNELS:,} channels; {IN_PIECES}"
        )
    check_memory(what, needed, IN_PIECES)


def check_scan(name: str, height: int, width: int) -> None:
    if height * width > MAX_SCANNED:
        raise WardsegError(
            f"{name} ({width:,} x {height:,} pixels) is past the limit of {MAX_SCANNED:,} pixels"
        )


def check_leaves(count: int, channels: int, seen: float = 1.0, possible: float = math.inf) -> None:
    """Refuse more distinct values than a build can hold, found in a share of the pixels."""
    what = f"clustering {count:,} distinct values"
    if seen < 1:
        likely = int(min(count / seen, possible))
        what = (
            f"there may be up to {likely:,} distinct values, needing "
            f"{_size(likely * leaf_bytes(channels))}; {what} from the first {seen:.0%}"
        )
    if count > MAX_POINTS:
        raise WardsegError(f"{what} is past the limit of {MAX_POINTS:,}; {IN_CELLS}")
    check_memory(what, count * leaf_bytes(channels), IN_CELLS)


def leaf_bytes(channels: int) -> int:
    """The peak memory of a build for each leaf."""
    return 130 + 26 * max(channels, 3)


def check_memory(
    what: str, needed: int, remedy: str = "crop the image, or use a larger machine"
) -> None:
    if needed > SMALL and needed > (free := free_memory()):
        raise WardsegError(
            f"{what} needs about {_size(needed)} of memory, but {_size(free)} is free; {remedy}"
        )


def free_memory() -> float:
    """What this process may still take: the least that the machine, cgroup and rlimit allow."""
    if not Path("/proc/meminfo").exists():
        known = "SC_PHYS_PAGES" in getattr(os, "sysconf_names", ())
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if known else math.inf
    own = "/proc/self/status"
    bounds = [
        1024 * (_number("/proc/meminfo", "MemAvailable:") + _number("/proc/meminfo", "SwapFree:")),
        _number("/proc/self/limits", "Max address space") - 1024 * _number(own, "VmSize:", 0),
        _number("/proc/self/limits", "Max data size") - 1024 * _number(own, "VmData:", 0),
    ]
    for limit in ("memory.max", "memory/memory.limit_in_bytes"):
        bounds.append(_number(f"/sys/fs/cgroup/{limit}", "") - 1024 * _number(own, "VmRSS:", 0))
    return max(min(bounds), 0)


def _number(path: str, key: str, default: float = math.inf) -> float:
    """The number after a key in one of Linux's status files."""
    found = os.path.exists(path) and re.search(rf"^{key}\s*(\d+)", Path(path).read_text(), re.M)
    return int(found[1]) if found else default


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"
