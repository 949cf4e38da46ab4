"""A table of classes as a file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, check_choice
from ..files import PathLike
from ..images.picture import Picture
from ..images.raster import Metadata
from ..images.write import write
from ..tables import Record, save_records, write_text

SUFFIXES = (".csv", ".json", ".gpl", ".css", ".png")
MOST_SWATCHES = 4096


def check_palette(path: PathLike) -> str:
    """The suffix of a palette that can be written."""
    suffix = Path(path).suffix.lower()
    check_choice(suffix, SUFFIXES, "a palette's suffix")
    return suffix


def save_palette(
    path: PathLike, table: Sequence[Record], shown: NDArray[np.uint8], name: str
) -> None:
    """Write records as `Approximation.table` gives them; ``shown`` are their screen colours."""
    suffix = check_palette(path)
    if suffix in (".gpl", ".css") and table[0]["hex"] is None:
        raise InputError(f"{path}: these values are not grey or RGB colours; use .csv or .json")
    if suffix == ".png":
        _save_swatches(path, table, shown)
    elif suffix in (".json", ".csv"):
        save_records(path, table)
    elif suffix == ".css":
        lines = [f"  --colour-{r['label']}: {r['hex']}; /* {_amount(r)} */\n" for r in table]
        write_text(path, f":root {{\n{''.join(lines)}}}\n")
    else:
        lines = [
            "{:3} {:3} {:3}\t".format(*bytes.fromhex(r["hex"][1:]))
            + f"{r['label']}: {_amount(r)}\n"
            for r in table
        ]
        write_text(
            path, f"GIMP Palette\nName: {' '.join(name.split()) or 'wardseg'}\n#\n{''.join(lines)}"
        )


def _amount(record: Record) -> str:
    return f"{record['count']} pixels, {record['share']:.4%}"


def _save_swatches(path: PathLike, table: Sequence[Record], shown: NDArray[np.uint8]) -> None:
    """A bar of the shares, over a labelled square for each class, the commonest first."""
    from PIL import Image, ImageDraw, ImageFont

    if len(table) > MOST_SWATCHES:
        raise InputError(f"{path}: a picture holds up to {MOST_SWATCHES:,} swatches; use .csv")
    order = sorted(table, key=lambda record: -record["count"])
    across = max(min(len(order), 8), int(np.sqrt(len(order))))
    side, bar = 120 if len(order) <= 256 else 80, 56
    image = Image.new("RGB", (across * side, bar + side * -(-len(order) // across)), "white")
    draw, font, left = ImageDraw.Draw(image), ImageFont.load_default(side // 8), 0.0
    for place, record in enumerate(order):
        colour = tuple(shown[record["label"]].tolist())
        draw.rectangle((round(left), 0, image.width, bar - 9), colour)
        left = min(left + record["share"] * image.width, image.width)
        x, y = place % across * side, bar + place // across * side
        draw.rectangle((x, y, x + side - 1, y + side - 1), colour)
        ink = "black" if np.dot(colour, [0.299, 0.587, 0.114]) > 135 else "white"
        lines = filter(None, [str(record["label"]), record["hex"], f"{record['share']:.2%}"])
        draw.multiline_text((x + 8, y + side - 8), "\n".join(lines), ink, font, anchor="ld")
    write(path, Picture.of(np.asarray(image), Metadata()))
