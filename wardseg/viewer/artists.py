"""The explorer's look, and two artists that draw faster than matplotlib's general ones."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgb
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray

BACKGROUND, PANEL, LINE = "#1b1e24", "#2b303a", "#565e6d"
TEXT, MUTED, ACCENT = "#e8eaee", "#9aa3b2", "#ffb638"
ADVANCE = 0.602  # of DejaVu Sans Mono, in ems


class Pixels(Artist):
    """Fills its axes with RGBA made for exactly their size, so that nothing is resampled."""

    def __init__(self, make: Callable[[int, int], NDArray[np.uint8]]) -> None:
        super().__init__()
        self._make = make

    def draw(self, renderer: RendererBase) -> None:
        assert self.axes is not None
        x, y, width, height = (round(side) for side in self.axes.bbox.bounds)
        if width > 0 and height > 0:
            renderer.draw_image(renderer.new_gc(), x, y, self._make(width, height)[::-1])


class Figures(Artist):
    """Many short, changing texts as one outline; laying each out as text takes a millisecond."""

    def __init__(self, size: float, colour: str) -> None:
        super().__init__()
        self._size, self._colour = size, to_rgb(colour)
        self.texts: Iterable[tuple[float, float, str]] = ()  # right-aligned at data coordinates

    def draw(self, renderer: RendererBase) -> None:
        assert self.axes is not None
        em: Any = renderer.points_to_pixels(self._size)
        vertices, codes = [], []
        for x, y, text in self.texts:
            right, middle = np.round(self.axes.transData.transform((x, y)))
            for place, letter in enumerate(text, -len(text)):
                if letter != " ":
                    outline, kinds = _glyph(letter)
                    vertices.append(
                        outline * em + (right + place * ADVANCE * em, middle - round(0.36 * em))
                    )
                    codes.append(kinds)
        if vertices:
            style = renderer.new_gc()
            style.set_linewidth(0)
            style.set_snap(False)
            renderer.draw_path(
                style,
                Path(np.concatenate(vertices), np.concatenate(codes)),
                Affine2D(),
                self._colour,
            )


@cache
def _glyph(letter: str) -> tuple[NDArray, NDArray]:
    path = TextPath(
        (0, 0), letter, size=1, prop=FontProperties(family="DejaVu Sans Mono"), usetex=False
    )
    return np.asarray(path.vertices), np.asarray(path.codes)
