"""A partition of an image as a file: painted, as labels, in false colours, or as a mask."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .files import PathLike
from .images.display import false_colours
from .images.raster import Metadata, full_scale, is_nodata
from .images.write import Picture, check_format, write
from .leaves import WHOLE, IndexedImage


def in_stored_type(means: NDArray[np.float64], dtype: np.dtype, nodata: float | None) -> NDArray:
    """Round class means, but never to a value that says "no data"."""
    if dtype.kind == "f":
        colours = means.astype(dtype)
    else:  # the largest 64-bit integers round up to a float that they cannot hold
        most = np.nextafter(2.0 ** (8 * dtype.itemsize - (dtype.kind == "i")), 0)
        colours = np.minimum(np.rint(means), most).astype(dtype)
    missing = is_nodata(colours, nodata)
    if missing is not None and nodata is not None:
        clash = missing[:, None] & (colours == nodata)
        up = (means[clash] >= nodata) & (nodata < full_scale(dtype))
        if dtype.kind == "f":
            colours[clash] = np.nextafter(
                colours[clash], np.where(up, np.inf, -np.inf).astype(dtype)
            )
        else:
            colours[clash] = [nodata + (1 if rise else -1) for rise in up]
    return colours


def painted(
    image: IndexedImage, classes: NDArray, colours: NDArray, blank: float, window: tuple = WHOLE
) -> NDArray:
    """Give each pixel its class's row of ``colours``, and unused ones ``blank``."""
    table = np.concatenate([colours, np.full_like(colours[:1], blank)])
    return image.paint(table.take(np.append(classes, len(colours)), axis=0), window)


def blank_value(dtype: np.dtype, metadata: Metadata) -> float:
    """What unused pixels are painted with."""
    return metadata.nodata if metadata.nodata is not None else np.nan if dtype.kind == "f" else 0


def save_painted(path: PathLike, image: IndexedImage, classes: NDArray, colours: NDArray) -> None:
    suffix = check_format(path, (*image.shape[:2], colours.shape[1]), colours.dtype)
    used, metadata = image.used(), image.metadata
    alpha = None if image.alpha is None else image.alpha[WHOLE]
    is_small = colours.dtype == np.uint8 and len(colours) + (used is not None) <= 256
    if (
        suffix == ".png"
        and is_small
        and colours.shape[1] == 3
        and not metadata.white
        and _is_hard(alpha)
    ):
        indices = painted(
            image, classes, np.arange(len(colours), dtype=np.uint8)[:, None], len(colours) % 256
        )
        palette = colours if used is None else np.vstack([colours, np.zeros(3, np.uint8)])
        write(path, Picture(indices, replace(metadata, nodata=len(colours)), None, used, palette))
    else:
        pixels = painted(image, classes, colours, blank_value(colours.dtype, metadata))
        write(path, Picture(pixels, metadata, alpha, used))


def _is_hard(alpha: NDArray[np.uint8] | None) -> bool:
    return alpha is None or not np.any(alpha + np.uint8(1) > 1)  # only 0 and 255


def save_false_colours(path: PathLike, image: IndexedImage, classes: NDArray, n: int) -> None:
    plain = replace(image, alpha=None, metadata=image.metadata.placement())
    save_painted(path, plain, classes, false_colours(n))


def save_labels(path: PathLike, image: IndexedImage, classes: NDArray, n: int) -> None:
    """In the narrowest type that holds them. Unused pixels get its largest value; -1 in .npy."""
    used = image.used()
    is_array = Path(path).suffix.lower() == ".npy"
    dtype = np.dtype(np.int32) if is_array else np.min_scalar_type(n - (used is None))
    check_format(path, (*image.shape[:2], 1), dtype, labels=True)
    blank = -1 if is_array else int(full_scale(dtype))
    metadata = replace(image.metadata.placement(), nodata=None if used is None else blank)
    write(
        path,
        Picture(
            painted(image, classes, np.arange(n, dtype=dtype)[:, None], blank), metadata, None, used
        ),
    )


def save_mask(path: PathLike, mask: NDArray[np.bool_], metadata: Metadata) -> None:
    """255 on the chosen pixels and 0 elsewhere."""
    write(path, Picture(mask[..., None] * np.uint8(255), metadata.placement()))
