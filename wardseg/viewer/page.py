"""The explorer as one offline page. Its script only looks up the tables that are made here."""

import base64
import html
import io
import json
import math
import zlib
from importlib import resources
from string import Template

import numpy as np
from PIL import Image

from .._ext import lookup
from ..errors import InputError
from ..files import PathLike
from ..tables import write_text
from .frames import EXTRA, Frames, Viewport, sample
from .state import Explorer

LEVELS = 256
MOST_PIXELS, LONGEST_SIDE = 1_200_000, 1600
MARK = '<circle cx="{0}" cy="{1}" r="3.5"/><text x="{0}" y="{1}" dx="4" dy="-6">{2}</text>'
CURVE = 300, 130  # the drawing's width and height


def save_page(path: PathLike, explorer: Explorer) -> None:
    hierarchy = explorer.hierarchy
    height, width = hierarchy.shape[:2]
    scale = min(1, math.sqrt(MOST_PIXELS / (height * width)), LONGEST_SIDE / max(height, width))
    view = Viewport((width, height), (max(round(width * scale), 1), max(round(height * scale), 1)))
    least = hierarchy.n_islands
    if least > 2 * LEVELS:
        raise InputError(f"a page holds up to {2 * LEVELS} islands, and this image has {least:,}")
    finest = hierarchy.slice(max(LEVELS + least - 1, min(explorer.current.n, 2 * LEVELS)))
    classes = np.append(finest._partition.classes, finest.n + np.arange(len(EXTRA)))
    labels = classes[sample(hierarchy._image, view, hierarchy.n_leaves)].astype("<u2")
    tables = _tables(explorer, finest.n)
    page = Template(resources.files(__package__).joinpath("page.html").read_text("utf-8"))
    text = page.substitute(
        title=html.escape(explorer.name),
        width=view.pane[0],
        height=view.pane[1],
        start=min(explorer.current.n, finest.n),
        curve=" ".join("{},{}".format(*level["point"]) for level in tables["levels"][least - 1 :]),
        suggested="".join(
            MARK.format(*tables["levels"][n - 1]["point"], n) for n in hierarchy.suggestions()
        ),
        least=least,
        most=finest.n,
        original=_original(explorer, view),
        labels=_packed(labels.tobytes()),
        tables=_packed(json.dumps(tables).encode()),
    )
    write_text(path, text)


def _tables(explorer: Explorer, most: int) -> dict:
    """For each N: the class of each finest class, the palette, and the point on the curve."""
    hierarchy, finest = explorer.hierarchy, explorer.hierarchy.slice(most)
    origins = hierarchy._tree.split_labels(most)
    weights, errors = (
        np.bincount(finest._partition.classes, explorer.leaves.weights),
        hierarchy._tree.errors(most),
    )
    logs = np.log(np.maximum(errors, max(errors[0] * 1e-6, 1e-300)))
    xs = CURVE[0] * np.log(np.arange(1, most + 1)) / math.log(max(most, 2))
    ys = CURVE[1] * (logs[0] - logs) / (logs[0] - logs[-1] or 1)
    classes, levels = np.arange(most, dtype=np.int32), []
    for n in range(most, 0, -1):
        colours = explorer.display.rgb(
            lookup.class_means(finest._partition.means, weights, classes, n)[0]
        )
        shares = np.bincount(classes, finest._counts) / hierarchy.n_pixels
        levels.append(
            {
                "classes": [*classes.tolist(), *range(n, n + len(EXTRA))],
                "colours": [colour.tobytes().hex() for colour in (*colours, *EXTRA)],
                "order": np.argsort(-shares, kind="stable").tolist(),
                "shares": [f"{share:.2%}" for share in shares],
                "quality": f"error {errors[n - 1]:.4g}",
                "point": [round(xs[n - 1], 1), round(ys[n - 1], 1)],
            }
        )
        if n > 1:
            classes[classes == n - 1] = origins[n - 2]
    return {"levels": levels[::-1]}


def _original(explorer: Explorer, view: Viewport) -> str:
    frames, data = Frames(explorer), io.BytesIO()
    frames.view, explorer.mode = view, "original"
    Image.fromarray(frames.frame(explorer.current)).convert("RGB").save(data, "JPEG", quality=88)
    return base64.b64encode(data.getvalue()).decode()


def _packed(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data, 4)).decode()
