"""From stored values to colours on a screen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .spaces import Colouring

DISTINCT = (
    "1f77b4 ff7f0e 2ca02c d62728 9467bd 8c564b e377c2 7f7f7f bcbd22 17becf"  # as in matplotlib
)
CLIPPED = 0.005  # the share of pixels that a stretch gives up at each end


@dataclass(frozen=True)
class Display:
    """True colour for 8-bit and profiled images; for all others, three bands under a stretch."""

    colouring: Colouring | None
    bands: tuple[int, ...] = ()
    ends: NDArray[np.float64] | None = None  # (2, 3): the values shown as black and as white

    @classmethod
    def fit(
        cls,
        values: NDArray,
        counts: NDArray,
        colouring: Colouring | None,
        bands: Sequence[int] | None = None,
    ) -> "Display":
        """Suit the (L, C) values of an image. ``bands`` names one to show as grey, or three."""
        channels = values.shape[1]
        if bands is None and colouring and (values.itemsize == 1 or colouring.profile):
            return cls(colouring)
        if bands is not None and (
            len(bands) not in (1, 3) or not set(bands) <= set(range(channels))
        ):
            raise InputError(f"bands must be one or three numbers from 0 to {channels - 1}")
        chosen = tuple(np.resize(bands or range(min(channels, 3)), 3).tolist())
        step = len(values) // 50_000 + 1
        sample = values[::step, chosen].astype(np.float64)
        ends = np.quantile(
            sample, [CLIPPED, 1 - CLIPPED], axis=0, weights=counts[::step], method="inverted_cdf"
        )
        if np.all(ends[0] == ends[1]):  # nearly all is one value
            ends = np.array([sample.min(axis=0), sample.max(axis=0)])
        if colouring and ends.min() == ends.max():  # there is nothing to stretch
            return cls(colouring)
        if colouring:  # one stretch for all keeps the hues
            ends[0], ends[1] = ends.min(), ends.max()
        return cls(None, chosen, ends)

    def rgb(self, values: NDArray) -> NDArray[np.uint8]:
        """(L, 3) sRGB for (L, C) values."""
        if self.ends is None:
            assert self.colouring is not None
            if self.colouring == Colouring(255):  # the usual case, and worth a short cut
                return np.broadcast_to(np.rint(values).astype(np.uint8), (len(values), 3))
            levels = self.colouring.srgb(values)
        else:
            low, high = self.ends
            levels = (values[:, self.bands] - low) / np.where(high > low, high - low, 1)
        return (255 * levels + 0.5).clip(0, 255).astype(np.uint8)


def false_colours(n: int) -> NDArray[np.uint8]:
    """Colours that tell labels apart: each label's own, whatever n is."""
    # An odd multiplier permutes all 2^24 colours, and this one sends neighbours far apart.
    codes = (np.arange(n, dtype=np.int64) * 0x9E6BB5 + 0x1F77B4) % 2**24
    colours = np.column_stack([codes >> 16, codes >> 8, codes]).astype(np.uint8)
    first = np.frombuffer(bytes.fromhex(DISTINCT), np.uint8).reshape(-1, 3)[:n]
    colours[: len(first)] = first
    return colours
