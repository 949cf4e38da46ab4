"""What a detector found."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import check_choice, counted
from ..files import PathLike
from ..images.picture import Picture
from ..images.raster import WHOLE, from_array
from ..images.read import Source, read_mask
from ..images.write import WRITERS, write
from ..index.leaves import Leaves
from ..index.pixels import IndexedImage
from ..results.components import FIELDS, Tidying
from ..tables import Record, as_csv, as_json, flattened, write_text

MOST_BOXES = 50
PARTS = {"centroid": ["x", "y"], "box": ["left", "top", "right", "bottom"]}


class Detection:
    """The pixels that were chosen, and the objects that they form. There may be none.

    Attributes
    ----------
    mask : ndarray of bool, shape (H, W)
    objects : list of dict
        As `Approximation.objects` gives them.
    """

    def __init__(
        self, image: IndexedImage, leaves: Leaves, chosen: NDArray[np.bool_], tidying: Tidying
    ) -> None:
        self._image, self._leaves = image, leaves
        self.mask, self.objects = tidying.find(chosen, image, leaves)

    def __repr__(self) -> str:
        return (
            f"<Detection of {counted(len(self.objects), 'object')}, {self.share:.2%} of the pixels>"
        )

    def _repr_html_(self) -> str:
        from ..results import notebook

        return notebook.block(self, [notebook.figure(self.overlay(), 640)])

    @property
    def share(self) -> float:
        """Of the used pixels."""
        return sum(record["area"] for record in self.objects) / max(self._image.n_pixels, 1)

    def score(self, truth: Source) -> dict[str, float]:
        """IoU, precision and recall against a true mask, over the used pixels. 0 of 0 is 1."""
        true = read_mask(truth, from_array(self.mask)) & (self._image.index[WHOLE] >= 0)
        hits, found, wanted = (
            int(np.count_nonzero(mask)) for mask in (true & self.mask, self.mask, true)
        )
        totals = {"iou": found + wanted - hits, "precision": found, "recall": wanted}
        return {name: hits / total if total else 1.0 for name, total in totals.items()}

    def overlay(self) -> NDArray[np.uint8]:
        """An sRGB picture: the rest dimmed, and the largest objects boxed and numbered from 0."""
        from PIL import Image, ImageDraw, ImageFont

        shown = np.vstack([self._leaves.display.rgb(self._leaves.values), np.zeros(3, np.uint8)])
        dimmed = self._image.paint(
            (shown.mean(axis=1, keepdims=True) * 0.35 + [30, 32, 40]).astype(np.uint8)
        )
        picture = Image.fromarray(np.where(self.mask[..., None], self._image.paint(shown), dimmed))
        draw, unit = ImageDraw.Draw(picture), max(round(max(picture.size) / 600), 1)
        font = ImageFont.load_default(13 * unit)
        for number, record in enumerate(self.objects[:MOST_BOXES]):
            (left, top, right, bottom), (x, y) = record["box"], record["centroid"]
            if record["area"] * 200 >= self.objects[0]["area"]:
                draw.rectangle((left - 1, top - 1, right, bottom), outline="#ffb638", width=unit)
                draw.circle((x, y), 2 * unit, "#ffb638", "black")
                draw.text(
                    (left + 2 * unit, top),
                    str(number),
                    "white",
                    font,
                    stroke_width=unit,
                    stroke_fill="black",
                )
        return np.asarray(picture)

    def save(self, path: PathLike) -> None:
        """Write the objects as .csv or .json, or the overlay as an image."""
        suffix = check_detection(path)
        if suffix == ".json":
            write_text(path, as_json(self.objects))
        elif suffix == ".csv":
            blank: Record = (
                dict.fromkeys(FIELDS) | {"mean": self._leaves.values[0].tolist()} | PARTS
            )
            write_text(
                path,
                as_csv(
                    [flattened(record, PARTS) for record in self.objects],
                    list(flattened(blank, PARTS)),
                ),
            )
        else:
            write(path, Picture.of(self.overlay(), self._image.metadata.placement()))

    def save_mask(self, path: PathLike) -> None:
        """Write the mask as an image of 0 and 255."""
        levels = self.mask[..., None] * np.uint8(255)
        write(path, Picture.of(levels, self._image.metadata.placement()))


def check_detection(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    check_choice(suffix, (".csv", ".json", *WRITERS), "a detection's suffix")
    return suffix
