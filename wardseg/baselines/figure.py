"""The figure of a comparison: error curves, then each method's picture and error map."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import NullLocator
from numpy.typing import NDArray

from ..hierarchy import Hierarchy
from ..tables import Record
from .scores import Preview

PANEL = 2.7  # inches
HIGHEST_RATIO = 1.5
MOST_STRIPS = 12  # values of n with pictures; the curves show all


def draw(
    rows: Sequence[Record], previews: Sequence[Preview], original: NDArray, hierarchy: Hierarchy
) -> Figure:
    strips = [
        list(strip)
        for _, strip in groupby(zip(rows, previews, strict=True), lambda pair: pair[0]["n"])
    ]
    strips = strips[:: -(-len(strips) // MOST_STRIPS)]
    width = max(map(len, strips))
    panel = max(PANEL, 11 / width)
    aspect = float(np.clip(original.shape[0] / original.shape[1], 0.3, 1.1))
    heights = [3.4] + [2 * panel * aspect + 0.35] * len(strips)
    figure = Figure(figsize=(panel * width + 0.9, sum(heights)), layout="constrained")
    top, *parts = np.array(figure.subfigures(len(heights), height_ratios=heights))

    picture, errors, ratios = top.subplots(1, 3)
    picture.imshow(original)
    picture.set_title(hierarchy.info()["source"] or "original", parse_math=False)
    picture.set_axis_off()
    _draw_curves(errors, ratios, rows, hierarchy)
    for part, strip in zip(parts, strips, strict=True):
        _draw_strip(part, strip, width)
    return figure


def _draw_curves(errors: Axes, ratios: Axes, rows: Sequence[Record], hierarchy: Hierarchy) -> None:
    kmeans = {row["n"]: row["error"] for row in rows if row["method"] == "kmeans"}
    curve = hierarchy.errors(max(kmeans))
    errors.plot(np.arange(min(kmeans), len(curve) + 1), curve[min(kmeans) - 1 :], "C0", lw=1)
    methods, lines = list(dict.fromkeys(row["method"] for row in rows)), []
    for k, method in enumerate(methods):
        own = [row for row in rows if row["method"] == method and kmeans[row["n"]]]
        ns, style = (
            [row["n"] for row in own],
            {"color": f"C{k}", "marker": "os^vDP*X"[k % 8], "ms": 4},
        )
        best, worst = (
            np.array([row[key] / kmeans[row["n"]] for row in own])
            for key in ("error", "error_worst")
        )
        errors.plot(ns, [row["error"] for row in own], ls="", **style)  # type: ignore[arg-type]
        lines += ratios.plot(ns, best, lw=1, **style)  # type: ignore[arg-type]
        ratios.fill_between(ns, best, worst, color=f"C{k}", alpha=0.15, lw=0)
    if curve[min(kmeans) - 1 :].any():
        errors.set_yscale("log")
    if ratios.get_ylim()[1] > HIGHEST_RATIO:  # one hopeless rival would flatten the others
        ratios.set_ylim(min(ratios.dataLim.ymin - 0.02, 0.95), HIGHEST_RATIO)
    errors.set_title("error E")
    ratios.set_title("E over the best k-means run's")
    ticks = list(kmeans)[:: -(-len(kmeans) // 9)]
    for ax in (errors, ratios):
        ax.set(xscale="log", xlabel="n")
        ax.set_xticks(ticks, [str(n) for n in ticks])
        ax.xaxis.set_minor_locator(NullLocator())
        ax.spines[["top", "right"]].set_visible(False)
    for text, method in zip(
        errors.legend(lines, ["-"] * len(lines), frameon=False).get_texts(), methods, strict=True
    ):
        text.set(text=method, parse_math=False)


def _draw_strip(part: SubFigure, strip: list[tuple[Record, Preview]], width: int) -> None:
    axes = part.subplots(2, width, squeeze=False)
    scale = np.nanquantile([preview.differences for _, preview in strip], 0.995) or 1
    for column, (row, preview) in enumerate(strip):
        title = f"{row['method']}, n = {row['classes']}: {row['psnr']:.2f} dB"
        axes[0, column].set_title(title, fontsize=10, parse_math=False)
        axes[0, column].imshow(preview.picture)
        shown = axes[1, column].imshow(preview.differences, cmap="magma", vmin=0, vmax=scale)
    for ax in axes.flat:
        ax.set_axis_off()
    unit = "distance" if row["delta_e_mean"] is None else "ΔE"
    part.colorbar(
        shown, ax=axes, label=unit, pad=0.01, shrink=0.45, anchor=(0, 0.03), panchor=False
    )
