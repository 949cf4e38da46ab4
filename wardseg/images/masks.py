"""Which pixels a mask chooses, however it was drawn and saved."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .raster import Raster, full_scale

LOSSY = ("JPEG", "WEBP", "AVIF", "HEIC")


class MaskRule(NamedTuple):
    """A mask chooses the pixels that are neither zero nor transparent."""

    is_outline: bool  # a black shape on nothing
    threshold: float | None  # under lossy compression, ripples surround every edge

    @classmethod
    def of(cls, parts: Iterable[Raster]) -> "MaskRule":
        """From all the parts of a mask."""
        has_gaps, is_dark, is_varied, dimmest, brightest, first = (
            False,
            True,
            False,
            np.inf,
            0,
            None,
        )
        for part in parts:
            pixels, about = part.pixels, part.metadata
            is_lossy = about.lossy or about.format.upper() in LOSSY
            has_gaps |= part.used is not None
            is_dark = is_dark and part.alpha is not None and _is_dark(part)
            if is_lossy:
                dimmest, brightest = min(dimmest, pixels.max(2).min()), max(brightest, pixels.max())
            elif dimmest and not pixels.any(axis=2).all():
                dimmest = 0
            if dimmest:
                first = pixels[0, 0].copy() if first is None else first
                is_varied = is_varied or bool(np.any(pixels != first))
        if is_varied and dimmest > brightest / 2 and not has_gaps:
            raise InputError(
                "the mask has several colours, but no black; make the unwanted pixels zero"
            )
        return cls(has_gaps and is_dark, brightest / 2 if is_lossy else None)

    def choose(self, part: Raster) -> NDArray[np.bool_]:
        if self.is_outline:
            return np.ones(part.shape[:2], bool) if part.used is None else part.used
        pixels = part.pixels if self.threshold is None else part.pixels > self.threshold
        chosen = np.asarray(pixels.any(axis=2))
        return chosen if part.used is None else chosen & part.used


def _is_dark(part: Raster) -> bool:
    shown = part.pixels if part.used is None else part.pixels[part.used]
    return bool(shown.max(initial=0) <= full_scale(shown.dtype) / 16)
