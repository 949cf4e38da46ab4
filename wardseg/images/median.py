"""A median filter. SciPy's sorts each window, which at 3 x 3 takes fifty times as long as this."""

import numpy as np
from numpy.typing import NDArray

from ..parallel import Team, spans

STRIP_BYTES = 1 << 18


def median_filter(pixels: NDArray, side: int, team: Team) -> NDArray:
    """Of each channel of an (H, W, C) array, with the edges mirrored."""
    if side != 3:
        from scipy import ndimage

        planes = np.moveaxis(
            pixels.astype(np.float32) if pixels.dtype == np.float16 else pixels, 2, 0
        )
        return np.dstack(team.map(lambda plane: ndimage.median_filter(plane, side), list(planes)))
    padded, filtered = np.pad(pixels, ((1, 1), (1, 1), (0, 0)), "edge"), np.empty_like(pixels)

    def fill(rows: slice) -> None:
        strip = padded[rows.start : rows.stop + 2]
        low, middle, high = _sorted(strip[:-2], strip[1:-1], strip[2:])
        # With each column in order, only three of the nine can be the median.
        filtered[rows] = _sorted(
            np.maximum.reduce(_beside(low)),
            _sorted(*_beside(middle))[1],
            np.minimum.reduce(_beside(high)),
        )[1]

    team.map(fill, spans(len(pixels), STRIP_BYTES // padded[0].nbytes))
    return filtered


def _sorted(a: NDArray, b: NDArray, c: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    low, high = np.minimum(a, b), np.maximum(a, b)
    return np.minimum(low, c), np.maximum(low, np.minimum(high, c)), np.maximum(high, c)


def _beside(strip: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    return strip[:, :-2], strip[:, 1:-1], strip[:, 2:]
