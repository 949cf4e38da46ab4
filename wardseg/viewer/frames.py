"""The visible part of the image as screen pixels. The work follows the screen's size alone."""

import math
from dataclasses import dataclass, replace

import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray

from ..approximation import Approximation
from ..baselines.scores import differences
from ..images.display import false_colours
from ..images.raster import WHOLE
from ..index.distinct import look_up
from ..index.pixels import IndexedImage
from ..parallel import Team
from .state import Explorer

MOST_ZOOM = 64
WHOLE_PIXELS = 1 << 25  # up to this size the index is read once, and not window by window
SQUARE = 8
# After the leaves come three more numbers: the chequerboard's squares, and what is outside.
EXTRA = np.array([[204, 204, 204], [153, 153, 153], [17, 19, 23]], np.uint8)
FADED = np.array([58, 62, 72], np.float32)


@dataclass(frozen=True)
class Viewport:
    """Which part of an image a pane of the screen shows."""

    image: tuple[int, int]  # width, height
    pane: tuple[int, int] = (1, 1)
    centre: tuple[float, float] | None = None  # None while the whole image is fitted
    zoom: float = 1.0  # screen pixels to an image pixel, unless fitted

    @property
    def scale(self) -> float:
        return self.zoom if self.centre else min(np.divide(self.pane, self.image).tolist())

    def to_image(self, x: float | NDArray, y: float | NDArray) -> tuple:
        """From a pane's coordinates, which start at its top left."""
        centre = self.centre or np.divide(self.image, 2)
        return tuple(
            c + (at - size / 2) / self.scale
            for c, at, size in zip(centre, (x, y), self.pane, strict=True)
        )

    def panned(self, dx: float, dy: float) -> "Viewport":
        centre = np.clip(self.to_image(self.pane[0] / 2 - dx, self.pane[1] / 2 - dy), 0, self.image)
        return replace(self, centre=(float(centre[0]), float(centre[1])), zoom=self.scale)

    def zoomed(self, factor: float, x: float, y: float) -> "Viewport":
        """Keeping the point under (x, y) in place."""
        fitted = replace(self, centre=None)
        zoom = min(self.scale * factor, MOST_ZOOM)
        if zoom <= fitted.scale * 1.001:
            return fitted
        return replace(self, centre=self.to_image(x, y), zoom=zoom).panned(
            x - self.pane[0] / 2, y - self.pane[1] / 2
        )


def sample(image: IndexedImage, view: Viewport, n_leaves: int) -> NDArray[np.int32]:
    """The leaf under each pixel of the pane, or one of the `EXTRA` numbers."""
    xs, ys = (
        np.floor(at).astype(np.int64)
        for at in view.to_image(*(np.arange(size) + 0.5 for size in view.pane))
    )
    columns, rows = (
        np.flatnonzero((at >= 0) & (at < size))
        for at, size in zip((xs, ys), view.image, strict=True)
    )
    leaves = np.full(view.pane[::-1], n_leaves + 2, np.int32)
    if len(rows) and len(columns):
        xs, ys = xs[columns], ys[rows]
        coarseness = max((s for s in image.overviews if s * view.scale <= 1.25), default=1)
        index, xs, ys = (
            image.overviews.get(coarseness, image.index),
            xs // coarseness,
            ys // coarseness,
        )
        step = 1 if isinstance(index, np.ndarray) else max(int(0.5 / view.scale / coarseness), 1)
        part = index[slice(ys[0], ys[-1] + 1, step), slice(xs[0], xs[-1] + 1, step)]
        part = part[(ys - ys[0]) // step].take((xs - xs[0]) // step, axis=1)
        if part.min() < 0:
            part = np.where(
                part < 0, n_leaves + np.add.outer(rows // SQUARE, columns // SQUARE) % 2, part
            )
        leaves[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] = part
    return leaves


class Frames:
    """Pictures of an explorer's state, through a viewport."""

    def __init__(self, explorer: Explorer) -> None:
        self._explorer, image = explorer, explorer.hierarchy._image
        planes = {1: image.index, **image.overviews}
        planes = {
            k: p[WHOLE] if math.prod(p.shape) <= WHOLE_PIXELS else p for k, p in planes.items()
        }
        self._image = replace(image, index=planes.pop(1), overviews=planes)
        self.view = Viewport((image.shape[1], image.shape[0]))
        self._sampled: tuple[Viewport, NDArray[np.int32]] | None = None
        self._team = Team(1)
        self.error_scale = 0.0  # the difference that the last error map showed as brightest

    def label_at(self, x: float, y: float) -> int | None:
        """The class at a point of the pane."""
        leaves, classes = self._leaves(), self._explorer.current._partition.classes
        inside = 0 <= y < len(leaves) and 0 <= x < leaves.shape[1]
        return (
            int(classes[leaf])
            if inside and (leaf := leaves[int(y), int(x)]) < len(classes)
            else None
        )

    def frame(self, result: Approximation) -> NDArray[np.uint8]:
        """RGBA, in the explorer's mode. Classes that are not picked fade, if any are."""
        explorer, leaves = self._explorer, self._leaves()
        classes = np.append(
            result._partition.classes, np.arange(result.n, result.n + 3, dtype=np.int32)
        )
        labels = look_up(classes, leaves, self._team)
        picked = explorer.picked if result is explorer.current else []
        fade = np.full(result.n, (0.85 if explorer.selected else 0.6) if picked else 0, np.float32)
        fade[picked] = 0
        if explorer.mode in ("original", "error"):
            colours = (
                self._error_map(result)
                if explorer.mode == "error"
                else explorer.display.rgb(explorer.leaves.values)
            )
            return self._paint(
                colours, fade.take(result._partition.classes) if picked else None, leaves
            )
        colours = (
            false_colours(result.n) if explorer.mode == "false colour" else explorer.colours(result)
        )
        frame = self._paint(colours, fade if picked else None, labels)
        if explorer.mode == "borders":
            edges = np.zeros(labels.shape, bool)
            edges[:, 1:] = labels[:, 1:] != labels[:, :-1]
            edges[1:] |= labels[1:] != labels[:-1]
            frame.view(np.uint32)[edges & (labels < result.n)] = np.array(
                [255, 232, 64, 255], np.uint8
            ).view(np.uint32)
        return frame

    def _leaves(self) -> NDArray[np.int32]:
        if self._sampled is None or self._sampled[0] != self.view:
            self._sampled = self.view, sample(self._image, self.view, len(self._explorer.leaves))
        return self._sampled[1]

    def _error_map(self, result: Approximation) -> NDArray[np.uint8]:
        gaps = differences(result)
        if result is self._explorer.current:  # k-means beside it gets the same scale
            self.error_scale = 3 * math.sqrt(
                np.average(gaps**2, weights=self._explorer.leaves.counts)
            )
        levels = np.minimum(gaps * (255 / (self.error_scale or 1)), 255).astype(np.uint8)
        return colormaps["magma"](np.arange(256), bytes=True)[:, :3].take(levels, axis=0)

    def _paint(
        self, colours: NDArray, fade: NDArray | None, numbers: NDArray[np.int32]
    ) -> NDArray[np.uint8]:
        table = np.full((len(colours) + 3, 4), 255, np.uint8)
        for c, column in enumerate(colours.T):
            table[:-3, c] = column if fade is None else column + fade * (FADED[c] - column)
        table[-3:, :3] = EXTRA
        return look_up(table, numbers, self._team)
