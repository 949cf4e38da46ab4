"""What GIS programs keep in files beside an image."""

import os
from dataclasses import replace
from pathlib import Path

from ...errors import WardsegError
from ..raster import Raster

TRANSFORMATION, DOUBLE = 34264, 12


def with_world_file(raster: Raster, path: Path) -> Raster:
    """Place an image on the map by its .tfw, .pgw, .jgw or .wld, unless it has a place already."""
    own = path.suffix
    suffixes = [f"{own[:2]}{own[-1:]}w", f"{own}w", ".wld"] if own else []
    names = [
        path.with_suffix(case(suffix)) for suffix in suffixes for case in (str.lower, str.upper)
    ]
    world = next((name for name in names if os.path.isfile(name)), None)
    if world is None or raster.metadata.geo:
        return raster
    try:
        a, d, b, e, x, y = map(float, world.read_text("utf-8-sig").replace(",", ".").split())
    except ValueError:
        raise WardsegError(f"{world} should hold the six numbers of a world file") from None
    # It places the first pixel's centre, and the tag its corner.
    matrix = [a, b, 0, x - (a + b) / 2, d, e, 0, y - (d + e) / 2, *[0] * 7, 1]
    return replace(
        raster, metadata=replace(raster.metadata, geo=[(TRANSFORMATION, DOUBLE, matrix)])
    )
