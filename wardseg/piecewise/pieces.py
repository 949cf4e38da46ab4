"""The units of work: a whole image, or a window of a large one. Any machine can load one."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import WardsegError
from ..images.masks import MaskRule
from ..images.raster import Raster
from ..images.read import Source, check_beside, read, restricted, scan
from ..images.scans import Scan
from ..storage.layout import Place
from .members import Member


class Piece(NamedTuple):
    number: int  # the image's
    place: Place | None  # None for the whole image
    done: float  # the share of the image up to its end
    load: Callable[[], Raster]


def pieces_of(member: Member, number: int) -> Iterator[Piece]:
    """If the image turns out to be unreadable, the last piece fails to load."""
    try:
        found = scan(member.source, member.page)
        if found is None or found.step == found.shape or (found.is_local and not found.is_large):
            options = {"mask": member.mask, "alpha": member.alpha, "page": member.page}
            yield Piece(number, None, 1.0, partial(read, member.source, **options))  # type: ignore[arg-type]
        else:
            yield from _windows(member, number, found)
    except WardsegError as error:
        yield Piece(number, None, 1.0, partial(_fail, error))


def _windows(member: Member, number: int, found: Scan) -> Iterator[Piece]:
    bits = None if member.mask is None else _packed_mask(member.mask, found.shape)
    windows = found.windows()
    for done, window in enumerate(windows, 1):
        content = found.read(window) if found.is_local else partial(found.read, window)
        rows, columns = window
        mask = None if bits is None else bits[rows, columns.start // 8 : -(-columns.stop // 8)]
        place = Place(found.shape, found.step, window)
        yield Piece(number, place, done / len(windows), partial(_load, content, member.alpha, mask))


def _load(content: Raster | Callable[[], Raster], alpha: bool, bits: NDArray | None) -> Raster:
    raster = content() if callable(content) else content
    used = None if bits is None else np.unpackbits(bits, 1, raster.shape[1]).view(bool)
    return restricted(raster, alpha, used)


def _fail(error: WardsegError) -> Raster:
    raise error


def _packed_mask(source: Source, shape: tuple[int, int]) -> NDArray[np.uint8]:
    """A bit for each pixel."""

    def parts() -> Iterator[tuple[tuple[int, int], Raster]]:
        if found := scan(source, None):
            check_beside(found.shape, shape, "mask")
            yield from (((w[0].start, w[1].start // 8), found.read(w)) for w in found.windows())
        else:
            check_beside((whole := read(source)).shape, shape, "mask")
            yield (0, 0), whole

    rule = MaskRule.of(part for _, part in parts())
    bits = np.empty((shape[0], -(-shape[1] // 8)), np.uint8)
    for (top, left), part in parts():
        packed = np.packbits(rule.choose(part), axis=1)
        bits[top : top + len(packed), left : left + packed.shape[1]] = packed
    return bits
