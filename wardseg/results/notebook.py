"""Results as HTML, for Jupyter. The work follows the thumbnails' size, not the image's."""

import base64
import html
import io
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..clustering.partition import Partition
from ..index.pixels import IndexedImage
from . import pictures

MOST_SWATCHES = 64


def block(title: object, figures: Iterable[str]) -> str:
    row = f'<div style="display:flex;flex-wrap:wrap;gap:8px">{"".join(figures)}</div>'
    return f"<div><code>{html.escape(str(title))}</code>{row}</div>"


def figure(pixels: NDArray[np.uint8], side: int, caption: str = "") -> str:
    """An RGB or RGBA picture, shrunk to fit a square."""
    picture, data = Image.fromarray(pixels), io.BytesIO()
    picture.thumbnail((side, side))
    picture.save(data, "PNG", compress_level=1)
    source, text = base64.b64encode(data.getvalue()).decode(), html.escape(caption)
    return f'<div><img alt="{text}" src="data:image/png;base64,{source}"><br>{text}</div>'


def thumbnail(image: IndexedImage, partition: Partition, side: int, caption: str = "") -> str:
    shown = partition.leaves.display.rgb(partition.means)
    colours = np.column_stack([shown, np.full(partition.n, 255, np.uint8)])
    return figure(pictures.painted(image.shrunk(side), partition, colours, 0), side, caption)


def shares(partition: Partition, counts: NDArray[np.int64]) -> str:
    """A bar of the commonest classes, each as wide as its share."""
    order = np.argsort(-counts, kind="stable")[:MOST_SWATCHES]
    shown, total = partition.leaves.display.rgb(partition.means[order]), max(counts.sum(), 1)
    cells = (
        f'<div title="{label}: {counts[label] / total:.2%}" '
        f'style="flex:{counts[label]};background:#{colour.tobytes().hex()}"></div>'
        for label, colour in zip(order, shown, strict=True)
    )
    bar = f'<div style="display:flex;height:24px;max-width:480px">{"".join(cells)}</div>'
    return f'<div style="width:100%">{bar}</div>'
