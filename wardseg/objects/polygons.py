"""Marking regions of an image with the mouse."""

from typing import Any, cast

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.widgets import PolygonSelector
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from ..images.read import Source
from ..index.subject import Subject
from ..parallel import Team
from ..windows import check_display

HELP = (
    "Click the corners around the object, ending on the first. Draw more, or press Enter to go on."
)


class Marker:
    """Gathers the polygons that are drawn on a figure."""

    def __init__(self, figure: Figure, source: Source) -> None:
        with Team() as team:
            image, leaves, _ = Subject.read(source).index(team)
        (height, width), self._ax = image.shape[:2], figure.subplots()
        self._mask, every = (
            Image.new("1", (width, height)),
            slice(None, None, max(height, width) // 1600 + 1),
        )
        shown = np.vstack([leaves.display.rgb(leaves.values), np.zeros(3, np.uint8)])
        self._ax.imshow(
            image.paint(shown, (every, every)), extent=(-0.5, width - 0.5, height - 0.5, -0.5)
        )
        self._ax.set_title(f"{image.metadata.name}\n{HELP}", parse_math=False, size=10)
        self._ax.set_axis_off()
        self._selector = self._new_selector()

    @property
    def mask(self) -> NDArray[np.bool_]:
        return np.asarray(self._mask.convert("L")) > 0

    def finish(self) -> None:
        """Close the polygon that is still being drawn."""
        if len(self._selector.verts) >= 3:
            self._add(self._selector.verts)

    def _new_selector(self) -> PolygonSelector:
        return PolygonSelector(self._ax, cast(Any, self._add), props={"color": "#ffb638"})

    def _add(self, corners: Any) -> None:
        ImageDraw.Draw(self._mask).polygon([(round(x), round(y)) for x, y in corners], 1)
        self._ax.fill(*np.transpose(corners), color="#ffb638", alpha=0.4)
        self._selector.set_visible(False)
        self._selector.disconnect_events()
        self._selector = self._new_selector()
        self._ax.figure.canvas.draw_idle()


def draw_mask(source: Source) -> NDArray[np.bool_]:
    """Show an image until Enter is pressed or its window is closed, and give what was marked."""
    check_display("give a mask for each image with --masks")
    figure = plt.figure(figsize=(10, 7.5), layout="constrained")
    marker = Marker(figure, source)
    figure.canvas.mpl_connect(
        "key_press_event",
        lambda event: plt.close(figure) if getattr(event, "key", "") == "enter" else None,
    )
    plt.show(block=True)
    marker.finish()
    return marker.mask
