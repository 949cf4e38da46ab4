"""A partition of an image as a file: painted, as labels, in false colours, or as a mask."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..clustering.partition import Partition
from ..files import PathLike
from ..images.display import false_colours
from ..images.picture import Picture
from ..images.raster import WHOLE, Metadata, Raster, Window, full_scale, tiles
from ..images.write import check_format, write
from ..index.distinct import look_up
from ..index.pixels import TILE, IndexedImage
from ..parallel import Team


class Brush:
    """Gives each of about so many pixels its class's row of ``colours``, or else ``blank``."""

    def __init__(self, partition: Partition, colours: NDArray, blank: float, pixels: int) -> None:
        rows = np.concatenate([colours, np.full_like(colours[:1], blank)])
        # Joining the two tables takes a step for each leaf, and saves one for each pixel.
        is_joined = pixels >= len(partition.leaves)
        self._tables = [rows.take(partition.labels, 0)] if is_joined else [partition.labels, rows]

    def __call__(self, index: NDArray, workers: int | None) -> NDArray:
        with Team(workers) as team:
            for table in self._tables:
                index = look_up(table, index, team)
        return index


def painted(
    image: IndexedImage,
    partition: Partition,
    colours: NDArray,
    blank: float,
    window: Window = WHOLE,
) -> NDArray:
    index = image.index[window]
    return Brush(partition, colours, blank, index.size)(index, image.workers)


def blank_value(dtype: np.dtype, metadata: Metadata) -> float:
    """What unused pixels are painted with."""
    return metadata.nodata if metadata.nodata is not None else np.nan if dtype.kind == "f" else 0


def _save_painted(
    path: PathLike, image: IndexedImage, partition: Partition, colours: NDArray
) -> None:
    suffix = check_format(path, (*image.shape[:2], colours.shape[1]), colours.dtype)
    n, metadata = len(colours), image.metadata
    is_indexable = colours.dtype == np.uint8 and colours.shape[1] == 3 and not metadata.white
    if suffix == ".png" and is_indexable and n + image.has_gaps <= 256 and _is_hard(image):
        plain = replace(image, alpha=None, metadata=replace(metadata, nodata=n))
        picture = _picture(plain, partition, np.arange(n, dtype=np.uint8)[:, None], n % 256)
        palette = np.vstack([colours, np.zeros((int(image.has_gaps), 3), np.uint8)])
        write(path, replace(picture, palette=palette))
    else:
        write(path, _picture(image, partition, colours, blank_value(colours.dtype, metadata)))


def save_classes(path: PathLike, image: IndexedImage, partition: Partition) -> None:
    _save_painted(path, image, partition, partition.colours(image.metadata.nodata))


def save_false_colours(path: PathLike, image: IndexedImage, partition: Partition) -> None:
    _save_painted(path, _plain(image), partition, false_colours(partition.n))


def save_labels(path: PathLike, image: IndexedImage, partition: Partition) -> None:
    """In the narrowest type that holds them. Unused pixels get its largest value; -1 in .npy."""
    is_array = Path(path).suffix.lower() == ".npy"
    dtype = np.dtype(np.int32) if is_array else np.min_scalar_type(partition.n - 1 + image.has_gaps)
    check_format(path, (*image.shape[:2], 1), dtype, labels=True)
    blank = -1 if is_array else int(full_scale(dtype))
    plain = _plain(image, blank if image.has_gaps else None)
    write(path, _picture(plain, partition, np.arange(partition.n, dtype=dtype)[:, None], blank))


def save_mask(
    path: PathLike, image: IndexedImage, partition: Partition, chosen: NDArray[np.bool_]
) -> None:
    """255 on the pixels of the chosen classes and 0 elsewhere."""
    full = replace(_plain(image), n_pixels=image.size)
    write(path, _picture(full, partition, chosen[:, None] * np.uint8(255), 0))


def _plain(image: IndexedImage, nodata: int | None = None) -> IndexedImage:
    return replace(image, alpha=None, metadata=replace(image.metadata.placement(), nodata=nodata))


def _is_hard(image: IndexedImage) -> bool:
    """Whether 8-bit alpha is only 0 and 255."""
    alpha = image.alpha
    return alpha is None or not any(
        np.any(alpha[window] + np.uint8(1) > 1) for window in tiles(image.shape, TILE)
    )


def _picture(image: IndexedImage, partition: Partition, colours: NDArray, blank: float) -> Picture:
    brush = Brush(partition, colours, blank, image.size)

    def read(window: Window) -> Raster:
        index = image.index[window]
        alpha = None if image.alpha is None else image.alpha[window]
        return Raster(brush(index, 1), alpha, index >= 0 if image.has_gaps else None)

    return Picture(
        (image.shape[0], image.shape[1], colours.shape[1]),
        colours.dtype,
        image.metadata,
        read,
        has_alpha=image.alpha is not None,
        has_gaps=image.has_gaps,
        n_colours=len(colours),
        workers=image.workers,
    )
