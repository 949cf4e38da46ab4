"""Where each image of a collection is written."""

import os
from pathlib import Path

from ..errors import InputError, WardsegError
from ..files import PathLike, check_outputs, file_stems
from ..images.write import WRITERS, suffix_for
from ..index.pixels import entries, in_collection
from .views import View


def is_for_each(path: PathLike, is_collection: bool) -> bool:
    """Whether a path names a file for each image: it is a folder, or has ``{name}`` in it."""
    text = os.fspath(path)
    is_folder = is_collection and (os.path.isdir(path) or not Path(path).suffix)
    return "{name}" in text or text.endswith(("/", os.sep)) or is_folder


def destinations(path: PathLike, view: View, n: int) -> list[PathLike]:
    """A file for each image in n classes. Folders are made.

    None is an original, unless a lone image's caller spells out its name.
    """
    pixels, about, values = view._pixels, entries(view._pixels), view._leaves.values
    if not is_for_each(path, in_collection(pixels)):
        if len(about) > 1:
            raise InputError(
                f"{path} is one file, for {len(about):,} images; name a folder, or use {{name}}"
            )
        if in_collection(pixels):
            check_outputs([path], pixels.originals)
        return [path]
    paths: list[PathLike] = []
    for entry in about:
        stem, metadata = entry.stem or file_stems([entry.source])[0], entry.metadata
        if "{name}" in os.fspath(path):
            target = Path(os.fspath(path).replace("{name}", stem))
        else:
            target = Path(path, f"{stem}-{n}{suffix_for(values.shape[1], values.dtype, metadata)}")
        if target.suffix.lower() not in WRITERS:
            raise InputError(f"{path} should end in one of {', '.join(WRITERS)}")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise WardsegError(f"{target.parent}: cannot be made: {error.strerror}") from None
        paths.append(target)
    check_outputs(paths, pixels.originals)
    return paths
