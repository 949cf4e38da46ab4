"""The explorer's side panels and slider. Each lists the artists that change, and updates them."""

import math

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.ticker import NullLocator
from numpy.typing import NDArray

from .artists import ACCENT, BACKGROUND, LINE, MUTED, PANEL, TEXT, Figures, Pixels
from .outline import Outline
from .state import Explorer


def _box(left: float, right: float, top: float, bottom: float) -> list[tuple[float, float]]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


class PalettePanel:
    """From left to right: the tree, the colours, and each class's label and share."""

    TREE, SWATCH, LABEL, BAR, BAR_END = 0.40, 0.53, 0.61, 0.64, 0.82

    def __init__(self, ax: Axes, explorer: Explorer) -> None:
        self.ax, self._explorer = ax, explorer
        ax.set(xlim=(0, 1), ylim=(1, 0))
        ax.set_axis_off()
        self._halos = LineCollection(
            [], colors=LINE, linewidths=4.2, capstyle="round", joinstyle="round"
        )
        self._branches = LineCollection([], linewidths=2.6, capstyle="round", joinstyle="round")
        self._boxes = PolyCollection([], linewidths=0.6, edgecolors=LINE)
        self._marks = PolyCollection(
            [], facecolors=to_rgba(ACCENT, 0.0), edgecolors=ACCENT, linewidths=1.6, clip_on=False
        )
        self._figures = Figures(9, TEXT)
        self.artists: list[Artist] = [
            self._halos,
            self._branches,
            Pixels(self._column),
            self._boxes,
            self._figures,
            self._marks,
        ]
        for artist in self.artists:
            ax.add_artist(artist)
        self._shown: tuple = ()

    def update(self) -> None:
        explorer, result = self._explorer, self._explorer.current
        if self._shown != (result, id(explorer.display)):
            self._shown, self.outline = (
                (result, id(explorer.display)),
                Outline(result, explorer.display),
            )
            self._lay_out()
        spans = [self.outline.span(label) for label in explorer.picked]
        self._marks.set_verts([_box(self.TREE - 0.05, 1.005, *span) for span in spans])

    def _lay_out(self) -> None:
        outline, result = self.outline, self._explorer.current
        branches = list(outline.branches * (self.TREE, 1))
        self._halos.set_segments(branches)
        self._branches.set_segments(branches)
        self._branches.set_color(outline.branch_colours / 255)  # type: ignore[arg-type]
        boxes, colours, texts = [], [], []
        if outline.has_rows:
            shares = result._counts / result.n_pixels
            for label, top, bottom in zip(
                outline.order, outline.edges, outline.edges[1:], strict=False
            ):
                middle, end = (
                    (top + bottom) / 2,
                    self.BAR + (self.BAR_END - self.BAR) * shares[label] / shares.max(),
                )
                boxes += [
                    _box(self.TREE, self.SWATCH, top + 0.003, bottom - 0.003),
                    _box(self.BAR, end, middle - 0.006, middle + 0.006),
                ]
                colours += [(*self._explorer.colours(result)[label] / 255, 1), to_rgba(LINE)]
                texts += [(self.LABEL, middle, str(label)), (0.99, middle, f"{shares[label]:.2%}")]
        else:
            texts = [
                (0.99, 0.015 + 0.97 * share, f"{share:.0%}") for share in (0, 0.25, 0.5, 0.75, 1)
            ]
        self._boxes.set_verts(boxes)
        self._boxes.set(facecolor=colours)
        self._figures.texts = texts

    def _column(self, width: int, height: int) -> NDArray[np.uint8]:
        """Too many classes for rows: each gets its share of the height."""
        if self.outline.has_rows:
            return np.zeros((1, 1, 4), np.uint8)
        places = np.searchsorted(self.outline.edges, (np.arange(height) + 0.5) / height) - 1
        line = np.full((height, 1, 4), 255, np.uint8)
        line[:, 0, :3] = self._explorer.colours(self._explorer.current)[self.outline.order[places]]
        column = np.zeros((height, int(0.87 * width)), np.uint32)
        column[:, int(self.TREE * width) :] = line.view(np.uint32)[..., 0]
        return column[..., None].view(np.uint8)


def _count_axis(ax: Axes, most: int, labels: int) -> None:
    """A logarithmic x axis of N."""
    ax.set(xscale="log", xlim=(1, max(most, 2)), facecolor=BACKGROUND)
    step = math.ceil(most.bit_length() / labels)
    ticks = [2**power for power in range(0, most.bit_length(), step)]
    ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.tick_params(which="both", colors=MUTED, labelsize=8, length=2)
    for spine in ax.spines.values():
        spine.set_color(PANEL)


class CurvePanel:
    """The error against N, with the suggested N and the present one."""

    def __init__(self, ax: Axes, explorer: Explorer) -> None:
        self.ax, self._explorer, hierarchy = ax, explorer, explorer.hierarchy
        errors, least = hierarchy._tree.errors(hierarchy.n_leaves), hierarchy.n_islands
        ns = np.unique(
            np.geomspace(least, max(int(np.count_nonzero(errors)), least), 400).round().astype(int)
        )
        ax.plot(ns, errors[ns - 1], color=TEXT, linewidth=1.2)
        self._floor = max(errors[ns[-1] - 1], errors[0] * 1e-6)
        if errors[least - 1]:
            ax.set(yscale="log", ylim=(self._floor / 2, errors[0] * 6))
            ax.yaxis.set_minor_locator(NullLocator())
        _count_axis(ax, hierarchy.n_leaves, 5)
        self._suggested = hierarchy.suggestions()
        for n in self._suggested:
            height = max(errors[n - 1], self._floor)
            ax.plot(n, height, "o", markersize=5, markerfacecolor=BACKGROUND, color=TEXT)
            ax.annotate(str(n), (n, height), (3, 5), textcoords="offset points", color=TEXT, size=8)
        (self._dot,) = ax.plot([], [], "o", color=ACCENT, markersize=7, clip_on=False)
        self.artists: list[Artist] = [self._dot]

    def update(self) -> None:
        self._dot.set_data(
            [self._explorer.current.n], [max(self._explorer.current.error, self._floor)]
        )

    def n_at(self, x: float) -> int:
        """The N under a screen position; a suggested one if that is near."""
        near = [n for n in self._suggested if abs(self.ax.transData.transform((n, 1))[0] - x) < 4]
        return near[0] if near else round(self.ax.transData.inverted().transform((x, 0))[0])


class SliderPanel:
    """N, on a logarithmic track over its whole range."""

    def __init__(self, ax: Axes, explorer: Explorer) -> None:
        self.ax, self._explorer = ax, explorer
        _count_axis(ax, explorer.hierarchy.n_leaves, 10)
        ax.set(ylim=(-1, 1), yticks=[])
        ax.spines[:].set_visible(False)
        ax.tick_params(length=0, pad=0)
        style = {"linewidth": 5, "solid_capstyle": "round", "clip_on": False}
        ax.plot(ax.get_xlim(), [0, 0], color=PANEL, **style)  # type: ignore[arg-type]
        (self._filled,) = ax.plot([], [], "-o", color=ACCENT, markevery=[1], markersize=13, **style)  # type: ignore[arg-type]
        self.artists: list[Artist] = [self._filled]

    def update(self) -> None:
        self._filled.set_data([1, self._explorer.current.n], [0, 0])

    def n_at(self, x: float) -> int:
        x = min(max(x, self.ax.bbox.x0), self.ax.bbox.x1)
        return round(self.ax.transData.inverted().transform((x, 0))[0])
